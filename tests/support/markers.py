"""A pytest plugin that decides which tests `make test-fast` leaves out, and which tests share a process."""

import pytest

SLOW_FIXTURES = {"browser", "create_deployment", "installation", "live_server", "trained_queen"}


@pytest.hookimpl(tryfirst=True)  # before `-m` and xdist read the markers
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "topology" in item.fixturenames:  # the fault tests of one topology share a running deployment
            item.add_marker(pytest.mark.xdist_group(item.callspec.params["topology"]))


@pytest.fixture(autouse=True)
def _forbid_encoder_in_fast_tests(request, monkeypatch):
    def fail_test(*arguments):
        pytest.fail("This test needs the model hub. Mark it with @pytest.mark.slow.")

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("providers.encoders.selection.resolve_encoder", fail_test)
        monkeypatch.setattr("providers.encoders.preparation.fetch_encoder_files", fail_test)

"""Fixtures for the tests of the crawler."""

from contextlib import ExitStack
from typing import NamedTuple

import pytest

from tests.support.http_server import run_http_server


class LoopbackHost(NamedTuple):
    """A running test server: its base URL, and the paths that it has received so far."""

    url: str
    requested_paths: list[str]


@pytest.fixture
def start_host(db, settings):
    """A function that starts an allowlisted server for `responses_by_path`, and returns its `LoopbackHost`.

    Each value of `responses_by_path` is a response, or a function that returns one. Other paths get a 404.
    """
    settings.CONTACT = "ops@example.org"
    settings.FETCHABLE_PRIVATE_HOSTS = []

    def start_server(responses_by_path):
        requested_paths = []

        def handle_request(request):
            requested_paths.append(request.path)
            response = responses_by_path.get(request.path, (404, {}, ""))
            return response() if callable(response) else response

        url = servers.enter_context(run_http_server(handle_request))
        settings.FETCHABLE_PRIVATE_HOSTS.append(url.removeprefix("http://"))
        return LoopbackHost(url, requested_paths)

    with ExitStack() as servers:
        yield start_server

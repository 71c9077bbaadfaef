"""Changing the site's settings and checking sources through the API."""

import pytest

from labeling.accounts.models import SiteSettings


def test_a_patch_changes_only_the_given_settings(admin_api):
    updated_settings = admin_api.patch("settings", {"training_documents": 40, "sources": ["local"]})
    assert updated_settings["training_documents"] == 40
    assert updated_settings["test_contexts"] == 10
    sources = admin_api.get("sources")["sources"]
    assert [source["name"] for source in sources if source["chosen"]] == ["local"]


@pytest.mark.parametrize(
    "invalid_setting", [{"pool_size": -1}, {"voters": []}, {"chosen_provider": "x"}, {"searxng_url": "x"}]
)
def test_a_patch_with_an_invalid_setting_changes_nothing(admin_api, invalid_setting):
    admin_api.patch("settings", {"training_documents": 40} | invalid_setting, expected_status=400)
    assert SiteSettings.load().training_documents == 24


def test_a_setting_from_the_environment_cannot_be_changed(admin_api, wiki):
    current_settings = admin_api.get("settings")
    assert admin_api.patch("settings", current_settings)["contact"] == "ops@example.org"
    response_body = admin_api.patch("settings", {"contact": "a@example.org"}, expected_status=400)
    assert "CLEARSENSE_CONTACT" in response_body["error"]["message"]


def test_a_source_check_reports_whether_the_source_works(admin_api, wiki):
    assert admin_api.post("sources/wikipedia/check")["works"]
    assert admin_api.post("sources/local/check") == {"works": False, "message": "No documents have been imported."}

"""Planning a study in Chromium."""

import pytest
from playwright.sync_api import expect

from labeling.judging.models import Study
from tests.browser.test_every_page import copy_session_to_browser
from tests.support.studies import add_scored_contexts, train_album_model

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_preview_follows_the_form_and_one_click_saves_it(page, live_server, admin_client, queen):
    add_scored_contexts(train_album_model(queen), 12)
    copy_session_to_browser(admin_client, page, live_server)
    page.goto(f"{live_server.url}/studies/new")
    preview = page.locator("#preview")
    expect(preview).to_contain_text("At most 200 judgments")

    page.get_by_role("button", name="None").click()
    expect(preview).to_contain_text("Tick a term.")
    page.get_by_role("button", name="All", exact=True).click()
    page.locator("[value=measure]").check()
    expect(preview).to_contain_text("About 12 judgments, 2 minutes")
    expect(page.get_by_label("Budget:")).to_be_hidden()
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("heading", name="Study 1")).to_be_visible()
    assert Study.objects.get().work == "measure"
    page.context.close()  # A later request from the page would race with the flush of the test database.

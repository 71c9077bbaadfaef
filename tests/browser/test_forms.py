"""The form handling that all pages share, in Chromium."""

import pytest
from playwright.sync_api import expect

from labeling.accounts.models import Token
from tests.support.pages import click_button, log_in

pytestmark = pytest.mark.django_db(transaction=True)

FILTER_FORM_SCRIPT = """() => document.querySelector("main").insertAdjacentHTML(
  "beforeend", '<form data-submit-on-change><input type="checkbox" name="only" value="mine" aria-label="Mine"></form>'
)"""


@pytest.fixture
def open_page(page, live_server, admin):
    """A function that opens a path as the admin, in a window so low that long forms scroll."""

    def open_path(path):
        page.set_viewport_size({"width": 1280, "height": 400})
        page.goto(live_server.url + path)
        log_in(page, admin.username)
        page.wait_for_url(live_server.url + path)

    yield open_path
    page.context.close()


def test_a_refused_save_focuses_a_summary_that_links_to_the_field(page, open_page):
    open_page("/settings")
    field = page.get_by_label("Training documents")
    field.fill("5000")
    field.evaluate("(input) => { input.form.noValidate = true; }")
    click_button(page, "Save")

    summary = page.locator(".error-summary")
    expect(summary).to_be_focused()
    expect(summary).to_be_in_viewport(ratio=1)
    summary.get_by_role("link", name="Training documents").click()
    expect(field).to_be_focused()
    expect(field).to_be_in_viewport()
    expect(field).to_have_value("5000")


def test_a_save_keeps_the_scroll_position_and_shows_its_message(page, open_page):
    open_page("/settings")
    button = page.get_by_role("button", name="Save", exact=True)
    button.scroll_into_view_if_needed()
    button_top = button.bounding_box()["y"]
    assert page.evaluate("scrollY") > 0

    button.click()

    expect(page.locator(".notice.success")).to_be_in_viewport(ratio=1)
    assert button.bounding_box()["y"] == pytest.approx(button_top, abs=2)


def test_a_filter_applies_on_change(page, open_page):
    open_page("/settings/tokens")
    page.evaluate(FILTER_FORM_SCRIPT)
    page.get_by_label("Mine").click()
    page.wait_for_url("**/settings/tokens?only=mine")


def test_reloading_a_new_token_does_not_create_another(page, open_page):
    open_page("/settings/tokens")
    page.get_by_label("Name").fill("search")
    click_button(page, "Create the token")
    expect(page.locator("#secret")).to_be_in_viewport()

    page.reload()

    expect(page.get_by_text("That token exists already")).to_be_visible()
    assert Token.objects.count() == 1

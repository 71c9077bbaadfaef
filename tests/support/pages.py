"""Actions that several browser tests perform on a Playwright page."""

from playwright.sync_api import expect

from tests.support.factories import PASSWORD

expect.set_options(timeout=90_000)  # in milliseconds; these tests wait for real workers to collect and train


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def click_link(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def log_in(page, username):
    """Submit the login form, which `page` must be showing."""
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    click_button(page, "Log in")


def create_account(page, username, button_name):
    """Fill in the form for a new account, which `page` must be showing, and submit it with `button_name`."""
    page.locator("[name=username]").fill(username)
    page.locator("[name=password1]").fill(PASSWORD)
    page.locator("[name=password2]").fill(PASSWORD)
    click_button(page, button_name)

"""Annotating a text in the playground, in Chromium."""

import json
import shlex

from playwright.sync_api import expect

from tests.support.pages import click_button, click_link, create_account
from tests.support.polling import wait_until

TEXT = (
    "White's queen took a rook and a pawn, and checkmate followed on the next move across the chess board. "
    "That evening we read how the Cassini spacecraft photographed the rings of Saturn and its moon Titan."
)


def fetch_trained_term_names(page):
    """Reload the playground, and return the names of the trained terms that it lists."""
    page.reload()
    return set(page.locator(".chip").all_inner_texts())


def test_user_annotates_a_text_switches_provider_and_copies_the_curl_command(installation, page):
    installation.start("--demo")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(installation.setup_url)
    create_account(page, "lead", "Create the account")
    click_link(page, "Playground")
    page.wait_for_url("**/playground")
    wait_until(lambda: {"queen", "saturn"} <= fetch_trained_term_names(page))

    page.get_by_label("Text").fill(TEXT)
    click_button(page, "Annotate")
    expect(page.locator(".prose mark")).to_have_text(["queen", "Saturn"])
    expect(page.locator(".prose .badge")).to_contain_text(["Chess piece", "Planet"])
    expect(page.locator(".attribution").first).to_be_visible()

    [provider] = page.get_by_label("Provider").select_option(index=2)
    expect(page.locator("#curl")).to_contain_text(provider)

    click_button(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    curl_arguments = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert curl_arguments[1] == f"{installation.url}/api/v1/annotate"
    assert json.loads(curl_arguments[-1]) == {"text": TEXT, "explain": True, "provider": provider}

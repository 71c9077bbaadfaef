"""Learning a term from its name alone, in Chromium."""

from playwright.sync_api import expect

from tests.support.fake_wiki import FakeWiki
from tests.support.http_server import run_http_server
from tests.support.pages import click_button, click_link, create_account


def test_admin_learns_a_term_from_a_wiki_and_excludes_its_documents(installation, page):
    with run_http_server(FakeWiki()) as wiki_url:
        installation.env["CLEARSENSE_WIKIPEDIA_URL"] = wiki_url
        installation.start()
        page.goto(installation.setup_url)
        page.get_by_label("Contact").fill("ops@example.org")
        create_account(page, "lead", "Create the account")

        click_link(page, "Sources")
        click_button(page, "Test wikipedia")
        expect(page.get_by_text("Reached Test wiki.")).to_be_visible()
        click_button(page, "Test local")
        expect(page.get_by_text("No documents have been imported.")).to_be_visible()

        click_link(page, "Terms")
        click_link(page, "Add a term")
        page.get_by_label("Term", exact=True).fill("crane")
        click_button(page, "Add and learn")
        expect(page.get_by_label("Crane (bird)")).to_be_checked()
        expect(page.get_by_label("Crane (surname)")).not_to_be_checked()

        click_button(page, "Train")
        page.get_by_label("Text to try").fill("A crane lifted the beam onto the ship.")
        click_button(page, "Predict")
        expect(page.locator(".answer")).to_have_text("Crane (machine)")
        expect(page.locator(".attribution").first).to_be_visible()

        click_link(page, "Data health")
        click_button(page, "Exclude a link to the article")
        expect(page.get_by_text("The model is out of date")).to_be_visible()
        click_button(page, "Restore a link to the article")
        expect(page.get_by_text("Nothing looks wrong")).to_be_visible()

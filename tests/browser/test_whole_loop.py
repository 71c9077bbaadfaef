"""An end-to-end test from the first login to the dashboard, with a real server, a real worker and Chromium."""

import csv

from playwright.sync_api import expect

from tests.support.factories import PASSWORD, TOPIC_WORDS, generate_sentences
from tests.support.pages import click_button, click_link, create_account, log_in

TERM = "AT&T"
TERM_WITH_MARKUP = "<b onmouseover=x>AT&T</b>"
"""How the documents mention the term. Pages must show it as text."""
EDITOR_USERNAME = "judge"
TEST_CONTEXT_COUNT = 20


def disable_natural_test_contexts(page):
    """Change the settings so that the term gets exactly `TEST_CONTEXT_COUNT` test contexts, all from seed phrases."""
    click_link(page, "Settings")
    page.get_by_label("Natural test contexts").fill("0")
    click_button(page, "Save")


def add_term(page):
    """Add `TERM` with the meanings Band (the target) and Chess, leaving an empty row between them in the form."""
    click_link(page, "Terms")
    click_link(page, "Add a term")
    page.get_by_label("Term", exact=True).fill(TERM)
    page.get_by_text("Write the meanings yourself").click()
    click_button(page, "Another meaning")
    for row_index, meaning_name in ((0, "Band"), (2, "Chess")):
        fieldset = page.get_by_role("group", name="Meaning").nth(row_index)
        fieldset.get_by_label("Meaning", exact=True).fill(meaning_name)
        fieldset.get_by_label("Seed phrases").fill("\n".join(TOPIC_WORDS[meaning_name][:4]))
    page.get_by_label("This is the target meaning").first.check()
    click_button(page, "Add and learn")
    expect(page.get_by_role("heading", level=1)).to_have_text(TERM)


def import_documents(page, csv_path):
    """Write 90 documents for each meaning to `csv_path`, and import that file."""
    with csv_path.open("w", newline="") as csv_file:
        writer = csv.writer(csv_file)
        writer.writerow(["text"])
        for meaning_name in TOPIC_WORDS:
            for sentence in generate_sentences(meaning_name, 90):
                writer.writerow([sentence.replace("queen", TERM_WITH_MARKUP)])
    click_link(page, "Import")
    page.get_by_label("Documents").check()
    page.locator("[name=file]").set_input_files(csv_path)
    click_button(page, "Preview")
    click_button(page, "Import")
    expect(page.locator(".notice.success")).to_be_visible()


def check_prediction(page):
    """On the term's page, wait for its training, and then check one prediction."""
    expect(page.get_by_label("Text to try")).to_be_visible()  # its jobs are queued behind the demo's
    page.get_by_label("Text to try").fill(f"{TERM} took the rook and the bishop")
    click_button(page, "Predict")
    expect(page.locator(".answer")).to_have_text("Chess")


def invite_editor(page, site_url):
    """Invite `EDITOR_USERNAME`, and return the invitation link."""
    page.goto(f"{site_url}/settings/people")
    page.get_by_label("Username").fill(EDITOR_USERNAME)
    click_button(page, "Create a link")
    return page.get_by_label(f"The link for {EDITOR_USERNAME}").input_value()


def accept_invitation(page, invitation_url):
    """Set the editor's password, which logs the editor in and opens the judging page."""
    page.goto(invitation_url)
    page.locator("[name=new_password1]").fill(PASSWORD)
    page.locator("[name=new_password2]").fill(PASSWORD)
    click_button(page, "Set the password")
    expect(page.locator("#question")).to_be_visible()


def press_correct_key(page):
    """Judge the current context correctly: key 1 is Band, and key 2 is Chess."""
    context_text = page.locator("#context").inner_text()
    is_band = any(word in context_text for word in TOPIC_WORDS["Band"])
    page.keyboard.press("1" if is_band else "2")


class UnreliableConnection:
    """While `is_dropping`, the judgments of `page` reach the server, but fail in the browser.

    Create it before loading the page: a route that is added to a loaded page can miss the next request.
    """

    def __init__(self, page):
        self.is_dropping = False
        page.route("**/judgments", self.handle_route)

    def handle_route(self, route):
        if self.is_dropping:
            route.fetch()
            route.abort()
        else:
            route.continue_()


def judge_all_contexts(page, connection):
    """Give one "other", one "cannot tell" and 18 correct meanings, despite a lost response and an expired session."""
    progress_counts = page.locator("#progress-counts")
    save_status = page.locator("#save-status")
    expect(page.locator("#context")).to_contain_text(TERM_WITH_MARKUP)

    # A key that is held down repeats, but judges only one context.
    for _ in range(3):
        page.keyboard.down("0")
    page.keyboard.up("0")
    expect(progress_counts).to_have_text("1 judged · 19 waiting")
    expect(save_status).to_have_text("Saved")

    # A judgment whose response is lost is sent again, and counts once.
    connection.is_dropping = True
    page.keyboard.press("x")
    expect(save_status).to_have_text("Not saved")
    connection.is_dropping = False
    expect(save_status).to_have_text("Saved")
    page.unroute_all(behavior="wait")

    # A judgment that is made without a session is saved after the next login.
    page.context.clear_cookies()
    press_correct_key(page)
    click_link(page, "Log in again")
    log_in(page, EDITOR_USERNAME)

    for judged_count in range(3, TEST_CONTEXT_COUNT):
        expect(progress_counts).to_have_text(f"{judged_count} judged · {TEST_CONTEXT_COUNT - judged_count} waiting")
        expect(page.locator("#context")).to_be_visible()
        press_correct_key(page)
    expect(page.get_by_text("All done")).to_be_visible()


def test_a_term_is_added_trained_judged_and_shown_on_the_dashboard(installation, page, tmp_path):
    installation.start("--demo")
    page.goto(installation.setup_url)
    create_account(page, "lead", "Create the account")
    expect(page.get_by_text("model-written")).to_be_visible()

    disable_natural_test_contexts(page)
    import_documents(page, tmp_path / "documents.csv")
    add_term(page)
    check_prediction(page)
    judging_url = installation.url + page.get_by_role("link", name="Judge 20 more").get_attribute("href")

    invitation_url = invite_editor(page, installation.url)
    page.goto(f"{installation.url}/dashboard")
    expect(page.get_by_role("row").filter(has_text=TERM)).to_contain_text("Not measured yet")
    click_button(page, "Log out")

    accept_invitation(page, invitation_url)
    connection = UnreliableConnection(page)
    page.goto(judging_url)
    judge_all_contexts(page, connection)
    click_button(page, "Log out")

    log_in(page, "lead")
    click_link(page, "Dashboard")
    term_row = page.get_by_role("row").filter(has_text=TERM)
    expect(term_row).to_contain_text("94.7%")
    expect(term_row).to_contain_text("18 of 19")
    expect(term_row).to_contain_text("Undecided")

"""From two spreadsheets to a report with verdicts, with a real server, a real worker and Chromium."""

import csv

from playwright.sync_api import expect

from tests.support.factories import TOPIC_WORDS, generate_sentences
from tests.support.pages import click_button, click_link, create_account

MAX_CLICK_COUNT = 15


def write_spreadsheets(directory):
    """Write a terms file and a documents file for "queen" into `directory`, and return their paths."""
    term_rows = [("queen", name, "; ".join(words[:4])) for name, words in TOPIC_WORDS.items()]
    document_rows = [(text,) for name in TOPIC_WORDS for text in generate_sentences(name, 300)]
    tables = {
        "terms.csv": [("term", "meaning", "seed_phrases"), *term_rows],
        "documents.csv": [("text",), *document_rows],
    }
    for file_name, rows in tables.items():
        with (directory / file_name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return [directory / file_name for file_name in tables]


def answer_other_until_done(page):
    """Judge every context as "other", which soon fails the term."""
    completion_heading = page.get_by_text("All done")
    while True:
        expect(page.locator("#context:visible").or_(completion_heading.filter(visible=True))).to_be_visible()
        if completion_heading.is_visible():
            return
        page.keyboard.press("0")
        expect(page.locator("#save-status")).to_have_text("Saved")


def test_two_spreadsheets_become_a_report_in_few_clicks(installation, page, tmp_path):
    terms_path, documents_path = write_spreadsheets(tmp_path)
    installation.start()
    page.goto(installation.setup_url)
    create_account(page, "lead", "Create the account")
    clicks = []

    def click_control(click, name):
        clicks.append(name)
        click(page, name)

    for link_name, path in (("Import a file", terms_path), ("Import", documents_path)):
        click_control(click_link, link_name)
        clicks.append("Choose the file")
        page.locator("[name=file]").set_input_files(path)
        click_control(click_button, "Preview")
        click_control(click_button, "Import")
    click_control(click_button, "Train all")
    expect(page.get_by_role("link", name="Judge 20 more")).to_be_visible()
    click_control(click_link, "Plan a study")
    click_control(click_button, "Save")
    click_control(click_link, "Judge")
    answer_other_until_done(page)
    click_control(click_link, "Write a report")
    click_control(click_button, "Save the report")

    expect(page.locator(".notice.success")).to_be_visible()
    assert "1 fails" in page.request.get(f"{installation.url}/dashboard/reports/1").text()
    assert len(clicks) <= MAX_CLICK_COUNT

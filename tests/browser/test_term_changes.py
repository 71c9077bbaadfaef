"""Merging a meaning, and deleting a term whose page is open, in Chromium."""

import pytest
from playwright.sync_api import expect

from labeling.workflows.jobs import create_inline_job
from labeling.workflows.meanings import delete_term
from tests.support import factories
from tests.support.pages import click_button, log_in

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_merge_dialog_names_the_chosen_destination(page, live_server, admin):
    term = factories.create_term("crane", {"Bird": [], "Machine": [], "Heron": []})
    questions = []

    def accept_dialog(dialog):
        questions.append(dialog.message)
        dialog.accept()

    page.on("dialog", accept_dialog)
    page.goto(f"{live_server.url}/terms/{term.pk}/meanings/{term.meanings.get(name='Bird').pk}")
    log_in(page, admin.username)
    page.get_by_label("Merge into").select_option(label="Heron")
    click_button(page, "Merge")

    expect(page.get_by_text("Merged into Heron", exact=True)).to_be_visible()
    assert questions == ["Merge “Bird” into “Heron”? This cannot be undone."]


def test_the_page_of_a_deleted_term_stops_polling_and_says_so(page, live_server, admin, queen):
    create_inline_job("train", queen)
    page.goto(f"{live_server.url}/terms/{queen.pk}")
    log_in(page, admin.username)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()

    delete_term(queen)

    expect(page.get_by_text("what it showed has been removed")).to_be_visible()

"""The "Other meanings" tab in Chromium: ticking contexts in several groups, errors, and what the message says."""

import pytest
from playwright.sync_api import expect

from labeling.corpus.models import Context
from labeling.discovery.context_groups import ContextGroup
from labeling.judging.models import Study
from labeling.judging.services.studies import save_study
from tests.browser.test_every_page import copy_session_to_browser, find_layout_problems
from tests.support import factories
from tests.support.judging import judge_context
from tests.support.pages import click_button

pytestmark = pytest.mark.django_db(transaction=True)

DISPUTED_TEXT = "The queen of the hive sang."
TEST_TEXT = "The queen left the hive."
TRAINING_TEXT = "A queen lays eggs."


@pytest.fixture
def open_tab(page, live_server, admin_client, queen, editor, second_editor, monkeypatch):
    """A function that opens the tab with a group for each of its arguments, which are words of the texts above."""
    save_study(Study(name="study", work="measure", overlap=2), [queen], [])
    disputed_context = factories.create_context(queen, DISPUTED_TEXT, test_set="set")
    judge_context(editor, disputed_context, "other", note="a bee")
    judge_context(second_editor, disputed_context, queen.target_id)
    factories.create_context(queen, TEST_TEXT, "other", test_set="set")
    factories.create_context(queen, TRAINING_TEXT, "other")
    copy_session_to_browser(admin_client, page, live_server)

    def open_with_groups(*words):
        def group_by_word(term, contexts):
            return [ContextGroup([word], [context for context in contexts if word in context.text]) for word in words]

        monkeypatch.setattr("labeling.workflows.other_labels.group_contexts", group_by_word)
        page.goto(f"{live_server.url}/terms/{queen.pk}/others")

    yield open_with_groups
    page.context.close()  # A later request from the page would race with the flush of the test database.


def test_a_disputed_context_shows_its_votes_and_can_get_an_existing_meaning(page, open_tab, queen):
    open_tab("hive")
    expect(page.get_by_label(TEST_TEXT)).to_be_checked()
    expect(page.get_by_label(DISPUTED_TEXT)).not_to_be_checked()
    expect(page.locator("[data-group] small")).to_have_text(["editor: other “a bee”", "second-editor: Band"])

    page.get_by_label(DISPUTED_TEXT).check()
    page.get_by_label("Meaning", exact=True).select_option(label="Chess")
    expect(page.get_by_label("Description")).to_be_hidden()
    click_button(page, "Save")

    expect(page.get_by_text("2 contexts got the label “Chess”.", exact=True)).to_be_visible()
    assert Context.objects.get(text=DISPUTED_TEXT).meanings == [queen.meanings.get(name="Chess").pk]


def test_two_groups_become_one_meaning_and_an_error_keeps_the_input(page, open_tab, queen):
    open_tab("hive", "eggs")
    expect(page.locator("#ticked-count")).to_have_text("0 contexts are ticked.")
    for button in page.get_by_role("button", name="Tick this group").all():
        button.click()
    expect(page.get_by_label("Seed phrases")).to_have_value("hive\neggs")
    page.get_by_label("Seed phrases").fill("hive\nhoney")
    page.get_by_label("Name", exact=True).fill("Bee")
    page.get_by_label("Go back to the editors").check()
    click_button(page, "Save")

    expect(page.get_by_text("Nothing was saved.")).to_be_in_viewport()
    expect(page.get_by_role("alert").get_by_text("Describe the new meaning")).to_be_visible()
    expect(page.locator("#ticked-count")).to_have_text("2 contexts are ticked.")
    assert find_layout_problems(page) == []
    page.get_by_label("Description").fill("The female bee of a hive")
    click_button(page, "Save")

    message = "Added “Bee”. 1 context went back to the editors. 1 context got the label “Bee”, because"
    expect(page.get_by_text(message)).to_be_visible()
    bee = queen.meanings.get(name="Bee")
    assert [seed_phrase.text for seed_phrase in bee.seed_phrases.all()] == ["hive", "honey"]
    labels = {context.text: (context.verdict, context.waiting) for context in Context.objects.all()}
    assert labels == {DISPUTED_TEXT: ("disputed", False), TEST_TEXT: ("", True), TRAINING_TEXT: ("meaning", False)}

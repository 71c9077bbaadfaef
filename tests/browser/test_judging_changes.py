"""The judging page in Chromium: notes, undoing revisions and skips, and meanings that change while it is open."""

import pytest
from playwright.sync_api import expect

from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning, update_meaning
from labeling.judging.models import Judgment
from labeling.workflows.meanings import delete_term, merge_meanings, retire_meaning
from tests.browser.test_judging import (
    create_term_with_contexts,
    find_accessibility_violations,
    log_in_and_wait_for_queue,
    press_keys,
    wait_for_saved_answers,
)
from tests.support import factories

pytestmark = pytest.mark.django_db(transaction=True)

POLL_INTERVAL_MS = 10_000


@pytest.fixture
def term(page, live_server, editor):
    """A term whose contexts `page` is showing. The keys 1 to 3 choose Band, Chess and Royalty. No poll runs unasked."""
    new_term = create_term_with_contexts("queen", ["Band", "Chess", "Royalty"], context_count=5)
    page.clock.install(time=0)
    page.clock.pause_at(1)
    page.goto(f"{live_server.url}/judge")
    log_in_and_wait_for_queue(page, editor)
    yield new_term
    page.context.close()  # A later request from the page would race with the flush of the test database.


def type_note(page, note):
    press_keys(page, "n")
    page.keyboard.type(note)


def test_a_typed_note_is_saved_with_any_answer_unless_it_is_cancelled(page, term):
    type_note(page, "a bee")
    page.locator("#other").click()
    type_note(page, "a tribute act")
    page.locator("#add-note").click()
    page.locator(".choice").first.click()
    type_note(page, "too short")
    page.locator("#context").click()
    press_keys(page, "x")
    type_note(page, "a mistake")
    press_keys(page, "Escape", "0")

    assert wait_for_saved_answers(page) == ["other", "Band", "cannot tell", "other"]
    notes = Judgment.objects.order_by("id").values_list("note", flat=True)
    assert list(notes) == ["a bee", "a tribute act", "too short", ""]


def test_undo_restores_each_revised_answer_even_after_a_reload(page, term):
    type_note(page, "a bee")
    press_keys(page, "Enter", "1")
    recent_answers = page.locator("#recent strong")
    recent_answers.last.click()
    press_keys(page, "2")
    recent_answers.first.click()
    press_keys(page, "3")
    assert wait_for_saved_answers(page) == ["Band", "Royalty"]
    page.reload()
    expect(page.locator("#progress-counts")).to_have_text("2 judged · 3 waiting")

    press_keys(page, "u")
    assert wait_for_saved_answers(page) == ["Band", "Chess"]
    press_keys(page, "u")
    assert wait_for_saved_answers(page) == ["Band", "other"]
    expect(recent_answers).to_have_text(["Band", "Other: a bee"])
    expect(page.locator("#progress-counts")).to_have_text("2 judged · 3 waiting")

    press_keys(page, "u")
    assert wait_for_saved_answers(page) == ["other"]
    assert Judgment.objects.get(current=True).note == "a bee"


def test_undoing_a_skip_records_nothing(page, term, editor):
    skipped_text = page.locator("#context").inner_text()
    press_keys(page, "s", "u")

    assert wait_for_saved_answers(page) == []
    expect(page.locator("#context")).to_have_text(skipped_text)
    assert not Judgment.objects.exists()
    assert not editor.leases.filter(skipped=True).exists()


def test_an_idle_page_gets_the_current_choices_and_no_key_changes_its_meaning(page, term):
    band, chess, royalty = term.meanings.all()
    type_note(page, "unfinished")
    retire_meaning(band)
    update_meaning(royalty, {"name": "Monarch"})
    save_meaning(Meaning(term=term, name="Bee"))

    page.clock.run_for(POLL_INTERVAL_MS)

    expect(page.locator(".choice strong")).to_have_text(["Chess", "Monarch", "Bee"])
    expect(page.locator(".choice kbd")).to_have_text(["2", "3", "4"])
    expect(page.locator("#choices-notice")).to_be_visible()
    expect(page.locator("#note")).to_have_value("unfinished")
    page.clock.resume()
    assert find_accessibility_violations(page) == []
    press_keys(page, "Escape", "1", "2", "4")
    assert wait_for_saved_answers(page) == ["Chess", "Bee"]
    assert Judgment.objects.get(meaning_name="Chess").meanings == [chess.pk]


def test_an_answer_with_a_merged_meaning_counts_for_its_successor_and_updates_the_choices(page, term):
    band, _, royalty = term.meanings.all()
    merge_meanings(band, royalty)

    press_keys(page, "1")

    expect(page.locator(".choice strong")).to_have_text(["Chess", "Royalty"])
    expect(page.locator("#recent strong")).to_have_text(["Band"])
    assert Judgment.objects.get().meanings == [royalty.pk]


def test_other_from_outdated_choices_is_asked_again_with_its_note(page, term):
    first_text = page.locator("#context").inner_text()
    save_meaning(Meaning(term=term, name="Bee"))
    type_note(page, "an insect")
    press_keys(page, "Enter")
    second_text = page.locator("#context").inner_text()

    expect(page.locator("#rejection")).to_contain_text("“Bee” has been added")
    expect(page.locator("#context")).to_have_text(second_text)
    press_keys(page, "1")
    expect(page.locator("#context")).to_have_text(first_text)
    press_keys(page, "4")

    assert wait_for_saved_answers(page) == ["Band", "Bee"]
    assert Judgment.objects.values_list("context__text", "note").get(meaning_name="Bee") == (first_text, "an insect")
    expect(page.locator("#progress-counts")).to_have_text("2 judged · 3 waiting")


def test_an_idle_page_drops_the_contexts_of_a_deleted_term(page, term):
    delete_term(term)
    page.clock.run_for(POLL_INTERVAL_MS)
    expect(page.locator("#finished h2:visible")).to_have_text("Nothing to judge")


def test_the_test_set_parameter_offers_only_that_set(page, live_server, term):
    press_keys(page, "1")
    assert wait_for_saved_answers(page) == ["Band"]
    context = factories.create_context(term, "The only queen.", test_set="Chosen")

    page.goto(f"{live_server.url}/judge?test_set={context.test_set_id}")

    expect(page.get_by_text("Only the test set “Chosen” is shown")).to_be_visible()
    expect(page.locator("#progress-counts")).to_have_text("0 judged · 1 waiting")
    expect(page.locator("#recent li")).to_have_count(0)
    expect(page.locator("#context")).to_have_text(context.text)
    press_keys(page, "2")
    expect(page.locator("#finished h2:visible")).to_have_text("All done")

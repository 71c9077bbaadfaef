"""The judging page in Chromium: guidelines, flags, the tally, decided terms, keyboard layouts and text direction."""

import pytest
from playwright.sync_api import expect

from labeling.inventory.services import update_meaning, update_term
from labeling.judging.models import Flag, Judgment, Study
from labeling.judging.services.flags import resolve_flags
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.studies import save_study_and_start_training
from labeling.workflows.verdict_studies import refresh_verdict_studies
from tests.browser.test_judging import (
    create_term_with_contexts,
    find_accessibility_violations,
    log_in_and_wait_for_queue,
    press_keys,
    wait_for_saved_answers,
)
from tests.support import factories
from tests.support.evaluation import CHESS_WORDS, ContextSpec, create_scored_term

pytestmark = pytest.mark.django_db(transaction=True)

POLL_INTERVAL_MS = 10_000
PRESS_KEY_SCRIPT = (
    "(init) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {...init, bubbles: true}))"
)


@pytest.fixture
def open_page(page, live_server, editor):
    """A function that opens the judging page in `page`, logged in as `editor`."""

    def open_judging_page():
        page.clock.install()
        page.goto(f"{live_server.url}/judge")
        log_in_and_wait_for_queue(page, editor)

    yield open_judging_page
    page.context.close()  # A later request from the page would race with the flush of the test database.


@pytest.fixture
def term(db):
    return create_term_with_contexts("queen", ["Band", "Chess"], context_count=5)


def expect_after_poll(page, selector, expected_text):
    """Advance the clock until the page has polled, and expect the element `selector` to have `expected_text`."""
    page.wait_for_load_state("networkidle")
    page.clock.run_for(POLL_INTERVAL_MS)
    expect(page.locator(selector)).to_have_text(expected_text)


def test_guidelines_and_examples_are_rendered_and_follow_changes(page, open_page, term):
    save_study(Study(name="study", guidelines="Be **brief**. <img src=x>"), [term], [])
    open_page()
    expect(page.locator("#study-guidelines strong")).to_have_text("brief")
    expect(page.locator("#study-guidelines")).to_contain_text("<img src=x>")
    expect(page.locator("#guidelines-changed")).to_be_hidden()

    update_meaning(term.meanings.get(name="Band"), {"examples": ["<b>Queen</b> *toured*"]})
    update_term(term.pk, {"guidelines": "- Tribute acts"})

    expect_after_poll(page, "#term-guidelines li", ["Tribute acts"])
    expect(page.locator("#examples li")).to_have_text(["<b>Queen</b> *toured*"])
    expect(page.locator("#guidelines-changed")).to_be_visible()
    expect(page.locator("#choices-notice")).to_be_hidden()


def test_an_editor_flags_a_context_and_gets_it_back_with_the_reply(page, open_page):
    create_term_with_contexts("queen", ["Band", "Chess"], context_count=1)
    open_page()
    press_keys(page, "f")
    page.keyboard.type("A mistake")
    press_keys(page, "Enter", "u", "f")
    page.keyboard.type("1 band, or 2?")
    press_keys(page, "Enter")

    expect(page.locator("#flags p")).to_have_text(["1 band, or 2?", "No reply yet"])
    expect(page.locator("#finished")).to_be_visible()
    expect(page.locator("#progress-counts")).to_have_text("0 judged · 0 waiting")
    assert not Judgment.objects.exists()

    flag = Flag.objects.get()
    resolve_flags(flag.context_id, [flag.pk], "One <band>")
    expect_after_poll(page, "#reply-text", "One <band>")
    expect(page.locator("#reply-notice")).to_be_visible()
    assert find_accessibility_violations(page) == []


def test_the_tally_counts_down_to_zero_with_gold_mixed_in(page, open_page, admin):
    term = create_term_with_contexts("queen", ["Band", "Chess"], context_count=20)
    for context in term.contexts.all()[:8]:
        save_ruling(admin, context.pk, "other", gold=True)
    save_study(Study(name="study", gold_percent=50), [term], [])
    open_page()

    tallies = []
    while page.locator("#question").is_visible():
        tallies.append(page.locator("#progress-counts").inner_text().split(" · ")[1])
        press_keys(page, "1")
        wait_for_saved_answers(page)
        page.locator("#question:visible, #finished:visible").wait_for()

    assert len(tallies) > 12
    assert tallies[-3:] == ["3 waiting", "2 waiting", "1 waiting"]


def test_the_page_drops_the_contexts_of_a_decided_term(page, open_page, admin):
    term = create_scored_term([ContextSpec(f"{CHESS_WORDS} {number}") for number in range(40)])
    save_study_and_start_training(Study(name="study", work="verdict"), [term], [])
    open_page()
    for context in term.contexts.filter(split="test", leases=None)[:20]:
        save_ruling(admin, context.pk, "other")  # The model answers Chess, so the term fails.
    refresh_verdict_studies()

    press_keys(page, "1")

    expect(page.locator("#progress-counts")).to_have_text("1 judged · 1 waiting")


def test_shortcuts_work_on_other_keyboard_layouts(page, open_page, term):
    open_page()
    key_events = [
        {"key": "!", "code": "Digit1", "shiftKey": True},  # US: no shortcut
        {"key": "q", "code": "KeyX"},  # Dvorak: no shortcut
        {"key": "&", "code": "Digit1"},  # AZERTY
        {"key": "2", "code": "Digit2", "shiftKey": True},  # AZERTY
        {"key": "à", "code": "Digit0"},  # AZERTY
        {"key": "ч", "code": "KeyX"},  # Russian
        {"key": "x", "code": "KeyB"},  # Dvorak
    ]
    for key_event in key_events:
        page.evaluate(PRESS_KEY_SCRIPT, key_event)
    assert wait_for_saved_answers(page) == ["Band", "Chess", "other", "cannot tell", "cannot tell"]


def test_right_to_left_text_starts_on_the_right_even_with_a_latin_word(page, open_page):
    term = create_term_with_contexts("queen", ["Band", "Chess"], context_count=0)
    factories.create_context(term, "queen הופיעה אתמול", test_set="set")
    open_page()
    mention_box = page.locator("#context mark").bounding_box()
    rest_box = page.locator("#context span").last.bounding_box()
    assert mention_box["x"] > rest_box["x"]

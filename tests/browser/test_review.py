"""The review page and the ruling form in Chromium."""

import pytest
from playwright.sync_api import expect

from labeling.corpus.models import Context
from labeling.inventory.models import Term
from labeling.judging.models import Flag, Judgment, Study
from labeling.judging.services.flags import save_flag
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from tests.browser.test_judging import find_accessibility_violations, press_keys
from tests.support.evaluation import WRONGLY_PREDICTED, create_scored_term
from tests.support.judging import create_waiting_contexts
from tests.support.pages import log_in
from tests.support.reviews import create_dispute

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def open_page(page, live_server, admin):
    """A function that opens a path in `page`, logged in as `admin`."""

    def open_path(path):
        page.goto(live_server.url + path)
        log_in(page, admin.username)
        page.locator("#question:visible, #finished:visible, section.card summary").first.wait_for()

    yield open_path
    page.context.close()  # A later request from the page would race with the flush of the test database.


@pytest.fixture
def disputes(queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    return [create_dispute(queen, f"Text {number} of the queen", editor, second_editor) for number in range(4)]


def wait_for_labels(page):
    """Wait until `page` has saved all reviews, then return each context's verdict and gold status."""
    expect(page.locator("#save-status")).to_have_text("Saved")
    return list(Context.objects.filter(split="test").order_by("id").values_list("verdict", "gold"))


def test_disputes_are_settled_skipped_revised_and_undone_by_keyboard(page, open_page, disputes):
    open_page("/studies/disputes")
    expect(page.locator("#progress-counts")).to_have_text("4 left")
    expect(page.locator("#evidence dd")).to_have_text(["other “a <bee>”", "Band"])
    expect(page.locator(".choice .chip")).to_have_text(["second-editor"])
    assert find_accessibility_violations(page) == []

    press_keys(page, "n")
    page.keyboard.type("1 tour, a band")
    press_keys(page, "Enter", "c", "a", "1")
    expect(page.locator("#term-guidelines")).to_contain_text("Answer: Band. 1 tour, a band")
    press_keys(page, "s", "c", "0", "x", "u")
    expect(page.locator("#context")).to_have_text(disputes[3].text)
    expect(page.locator("#progress-counts")).to_have_text("2 left")
    assert wait_for_labels(page) == [("meaning", False), ("disputed", False), ("other", True), ("disputed", False)]

    page.locator("#recent button").last.click()
    press_keys(page, "a", "x", "0")
    expect(page.locator("#finished h2:visible")).to_have_text("Only skipped contexts are left")
    page.get_by_role("button", name="Show the one that you skipped").click()
    expect(page.locator("#context")).to_have_text(disputes[1].text)
    press_keys(page, "2")
    expect(page.locator("#finished h2:visible")).to_have_text("Nothing to settle")
    assert wait_for_labels(page) == [("cannot tell", False), ("meaning", False), ("other", True), ("other", False)]
    assert Term.objects.get().guidelines == ""


def test_a_stale_review_is_refused_and_the_context_on_the_page_stays(page, open_page, admin, disputes):
    open_page("/studies/review")
    save_ruling(admin, disputes[0].pk, "other")

    press_keys(page, "1")

    expect(page.locator("#rejection")).to_contain_text("The label is now “other”.")
    expect(page.locator("#context")).to_have_text(disputes[1].text)
    expect(page.locator("#recent li")).to_have_count(0)
    assert Context.objects.get(pk=disputes[0].pk).verdict == "other"


def test_a_wrong_answer_shows_the_model_and_its_label_can_be_kept(page, open_page):
    create_scored_term([WRONGLY_PREDICTED])
    open_page("/studies/review?kind=errors")
    expect(page.locator("#evidence strong")).to_have_text(["Chess", "Band"])
    expect(page.locator(".choice .chip")).to_have_text(["Label", "Model"])

    press_keys(page, "k")

    expect(page.locator("#finished h2:visible")).to_have_text("No wrong answer to review")
    assert Judgment.objects.get().meaning_name == "Band"


def test_a_flag_gets_a_reply_with_or_without_a_ruling(page, open_page, queen, editor):
    for context in create_waiting_contexts(queen, 2):
        save_flag(editor, context.pk, "Is it <b>live</b>?")
    open_page("/studies/review?kind=flags")
    expect(page.locator("#evidence")).to_contain_text("editor asksIs it <b>live</b>?")

    press_keys(page, "r")
    page.keyboard.type("Read on")
    press_keys(page, "Enter", "n")
    page.keyboard.type("Yes")
    press_keys(page, "Enter", "1")

    expect(page.locator("#finished h2:visible")).to_have_text("No open question")
    assert list(Flag.objects.values_list("reply", "context__verdict")) == [("Read on", ""), ("Yes", "meaning")]


def test_the_ruling_form_needs_a_choice_and_keeps_the_scroll_position(page, open_page, disputes):
    page.set_viewport_size({"width": 1000, "height": 500})
    open_page("/studies/history")
    card = page.locator("section.card", has_text=disputes[0].text)
    card.get_by_text("Settle it").click()
    card.get_by_label("Also use it as a gold context").press("Enter")
    expect(card.get_by_label("Band")).to_be_focused()
    assert not Judgment.objects.filter(kind="ruling").exists()

    card.get_by_label("Chess").check()
    card.get_by_role("button", name="Save the label").click()

    expect(card.locator(".badge")).to_have_text(["Chess"])
    assert page.evaluate("scrollY") > 0

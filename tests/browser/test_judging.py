"""The judging page in Chromium: shortcuts, network failures, expired logins, many meanings and accessibility."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from labeling.corpus.models import Context
from labeling.judging.models import Assignment, Judgment, Study
from labeling.judging.services.queue import get_editor_progress, lease_contexts, skip_context
from tests.support import factories
from tests.support.judging import judge_context
from tests.support.pages import log_in

pytestmark = pytest.mark.django_db(transaction=True)

JUDGMENTS_URL_PATTERN = "**/judgments"


def create_term_with_contexts(name, meaning_names, context_count):
    """Create and return the term `name` with `meaning_names` and `context_count` unjudged test contexts."""
    term = factories.create_term(name, {meaning_name: [] for meaning_name in meaning_names})
    for number in range(context_count):
        factories.create_context(term, f"Text {number} about the {name}.", test_set="set")
    return term


@pytest.fixture
def five_meaning_term(db):
    """A term with five unjudged contexts. The keys 1 to 5 choose Band, Chess, Royalty, Bee and Card."""
    return create_term_with_contexts("queen", ["Band", "Chess", "Royalty", "Bee", "Card"], context_count=5)


def log_in_and_wait_for_queue(page, user):
    """Submit the login form as `user`, and wait until the judging page shows a context or an empty queue."""
    log_in(page, user.username)
    page.locator("#question:visible, #finished:visible").wait_for()


@pytest.fixture
def open_judging_page(page, live_server, editor):
    """A function that opens the judging page in `page`, logged in as `editor`."""

    def open_page():
        page.goto(f"{live_server.url}/judge")
        log_in_and_wait_for_queue(page, editor)

    yield open_page
    page.context.close()  # A later request from the page would race with the flush of the test database.


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_for_saved_answers(page):
    """Wait until `page` has saved all answers, then return the current judgments' choices as text, oldest first."""
    expect(page.locator("#save-status")).to_have_text("Saved")
    judgments = Judgment.objects.filter(current=True).order_by("id")
    return [judgment.meaning_name or judgment.verdict for judgment in judgments]


def find_accessibility_violations(page):
    """Return (rule id, selectors of the elements) for each axe rule that `page` violates."""
    violations = []
    for violation in Axe().run(page).response["violations"]:
        selectors = [node["target"] for node in violation["nodes"]]
        violations.append((violation["id"], selectors))
    return violations


def test_two_terms_can_be_judged_with_only_the_keyboard(page, open_judging_page, five_meaning_term, editor):
    create_term_with_contexts("apple", ["Fruit", "Company"], context_count=2)
    lease_contexts(editor, five_meaning_term.pk)  # Makes "queen" the editor's current term.
    open_judging_page()
    expect(page.locator(".choice")).to_have_count(5)

    # Neither the repeats of a held key nor typing in the note field count as answers.
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    press_keys(page, "n")
    page.keyboard.type("1 bed size, x")
    assert wait_for_saved_answers(page) == ["Band"]
    press_keys(page, "Enter", "0", "x", "5")

    expect(page.locator(".choice strong")).to_have_text(["Fruit", "Company"])
    expect(page.locator("#new-term")).to_be_visible()
    expect(page.locator("#announcer")).to_contain_text("New term: apple, 2 meanings.")
    press_keys(page, "5", "2")  # "apple" has no fifth meaning.
    expect(page.locator("#new-term")).to_be_hidden()
    assert wait_for_saved_answers(page) == ["Band", "other", "other", "cannot tell", "Card", "Company"]
    expect(page.locator("#progress-counts")).to_have_text("6 judged · 1 waiting")
    assert Judgment.objects.exclude(note="").get().note == "1 bed size, x"
    assert not Judgment.objects.filter(seconds=None).exists()


def test_a_lost_response_saves_once_and_a_revision_keeps_the_history(page, open_judging_page, five_meaning_term):
    def drop_response(route):
        route.fetch()
        route.abort()

    page.route(JUDGMENTS_URL_PATTERN, drop_response)
    open_judging_page()
    press_keys(page, "2")
    expect(page.locator("#save-status")).to_have_text("Not saved")
    page.unroute_all(behavior="wait")
    assert wait_for_saved_answers(page) == ["Chess"]

    page.reload()
    page.locator("#recent").get_by_role("button", name="Chess").click()
    expect(page.locator(".choice[aria-current]")).to_contain_text("Chess")
    press_keys(page, "3")
    assert wait_for_saved_answers(page) == ["Royalty"]
    assert Judgment.objects.count() == 2
    expect(page.locator("#progress-counts")).to_have_text("1 judged · 4 waiting")


def test_the_status_is_saving_until_the_response_arrives(page, open_judging_page, five_meaning_term):
    paused_routes = []
    page.route(JUDGMENTS_URL_PATTERN, lambda route: paused_routes.append(route))
    open_judging_page()
    with page.expect_request(JUDGMENTS_URL_PATTERN):
        press_keys(page, "1")
    expect(page.locator("#save-status")).to_have_text("Saving")

    paused_routes[0].continue_()
    assert wait_for_saved_answers(page) == ["Band"]


def test_an_answer_given_while_logged_out_is_sent_only_for_the_same_editor(
    page, open_judging_page, five_meaning_term, editor, second_editor
):
    open_judging_page()
    judging_url = page.url
    page.context.clear_cookies(name="sessionid")
    press_keys(page, "2")
    expect(page.locator("#request-error")).to_contain_text("You are logged out. 1 answer is kept")
    expect(page.locator("#question")).to_be_hidden()

    other_tab = page.context.new_page()
    other_tab.goto(judging_url)
    log_in_and_wait_for_queue(other_tab, second_editor)
    with page.expect_response(judging_url):  # Wait for the first tab's next retry.
        pass
    page.close()
    assert not Judgment.objects.exists()

    other_tab.context.clear_cookies()
    other_tab.goto(judging_url)
    log_in_and_wait_for_queue(other_tab, editor)
    assert wait_for_saved_answers(other_tab) == ["Chess"]
    assert Judgment.objects.get().editor == editor


def test_several_answers_can_be_undone_offline(page, open_judging_page, five_meaning_term):
    open_judging_page()
    press_keys(page, "1")
    second_text = page.locator("#context").inner_text()

    page.context.set_offline(True)
    press_keys(page, "2", "s", "0", "u", "u", "u")
    assert page.locator("#context").inner_text() == second_text
    press_keys(page, "4")
    expect(page.locator("#save-status")).to_have_text("Not saved")

    page.context.set_offline(False)
    assert wait_for_saved_answers(page) == ["Band", "Bee"]
    assert Judgment.objects.get(meaning_name="Bee").context.text == second_text
    expect(page.locator("#progress-counts")).to_have_text("2 judged · 3 waiting")


def test_unsent_answers_survive_a_reload_and_are_saved_once_from_two_tabs(page, open_judging_page, five_meaning_term):
    open_judging_page()
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect(other_tab.locator("#question")).to_be_visible()

    page.context.route(JUDGMENTS_URL_PATTERN, lambda route: route.abort())
    press_keys(page, "1", "2")
    expect(other_tab.locator("#request-error")).to_contain_text("2 answers are kept")
    press_keys(other_tab, "3")
    page.reload()
    expect(page.locator("#request-error")).to_contain_text("3 answers are kept")

    page.context.unroute_all(behavior="wait")
    assert wait_for_saved_answers(page) == ["Band", "Chess", "Royalty"]
    assert Judgment.objects.count() == 3


def test_a_rejected_answer_is_reported_and_does_not_block_later_answers(page, open_judging_page, five_meaning_term):
    open_judging_page()
    Context.objects.filter(text=page.locator("#context").inner_text()).delete()
    with page.expect_response("**/queue"):
        press_keys(page, "1")
    expect(page.locator("#rejection")).to_contain_text("There is no context")
    expect(page.locator("#question")).to_be_visible()

    press_keys(page, "2")
    assert wait_for_saved_answers(page) == ["Chess"]


@pytest.mark.parametrize("prefix", ["🚀🚀 ", "İİ ", "<b onmouseover=x>"])
def test_the_mention_is_highlighted_after_emoji_special_casing_or_html(page, open_judging_page, prefix):
    term = create_term_with_contexts("Saturn", ["Rocket", "Planet"], context_count=0)
    factories.create_context(term, f"{prefix}Saturn V lifted off", test_set="set")
    open_judging_page()
    assert page.locator("#context > *").all_text_contents() == [prefix, "Saturn", " V lifted off"]


def test_an_empty_queue_shows_the_reason(page, open_judging_page, second_editor):
    create_term_with_contexts("apple", ["Fruit", "Company"], context_count=1)
    lease_contexts(second_editor)
    open_judging_page()
    heading = page.locator("#finished h2:visible")
    expect(heading).to_have_text("Other editors hold the rest")

    second_editor.leases.all().delete()
    page.reload()
    page.get_by_role("button", name="Skip").click()
    expect(heading).to_have_text("Only skipped contexts are left")
    assert find_accessibility_violations(page) == []

    page.get_by_role("button", name="Show the one that you skipped").click()
    page.get_by_role("button", name="Fruit").click()
    expect(heading).to_have_text("All done")


def test_forty_meanings_can_be_chosen_by_keyboard_and_on_a_phone(page, open_judging_page):
    create_term_with_contexts("set", [f"Sense {number:02}" for number in range(1, 41)], context_count=5)
    open_judging_page()
    shortcuts = page.locator(".choice kbd").all_text_contents()
    empty_or_reserved_shortcuts = {"", "0", "G", "N", "S", "U", "X"}
    assert len(set(shortcuts) - empty_or_reserved_shortcuts) == 40
    press_keys(page, "a", shortcuts[-1].replace("⇧", "Shift+"), "/")
    page.keyboard.type("se 23")
    press_keys(page, "Enter")

    page.set_viewport_size({"width": 375, "height": 667})
    page.get_by_role("button", name="Sense 38").click()
    page.locator(".action-bar").get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Sense 39").click()
    expect(page.locator("#context mark")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert wait_for_saved_answers(page) == ["Sense 10", "Sense 40", "Sense 23", "Sense 39"]
    assert find_accessibility_violations(page) == []


def test_the_page_has_small_scripts_is_accessible_and_toggles_guidelines(page, open_judging_page, five_meaning_term):
    study = Study.objects.create(name="Pilot", guidelines="<i>Tribute</i> acts")
    Assignment.objects.create(term=five_meaning_term, study=study)
    open_judging_page()
    script_sizes = page.evaluate(
        """performance.getEntriesByType("resource")
            .filter((entry) => entry.name.endsWith(".js"))
            .map((entry) => entry.decodedBodySize)"""
    )
    assert min(script_sizes) > 0
    assert sum(script_sizes) < 100_000

    # Show the revision notice and the note form, so that axe checks them too.
    press_keys(page, "1")
    page.locator("#recent button").click()
    press_keys(page, "n")
    assert wait_for_saved_answers(page) == ["Band"]
    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        assert find_accessibility_violations(page) == []

    expect(page.get_by_text("<i>Tribute</i> acts")).to_be_visible()
    press_keys(page, "Escape", "g")
    expect(page.get_by_text("<i>Tribute</i> acts")).to_be_hidden()


def test_the_term_parameter_restricts_the_counts_and_the_recent_answers(
    page, open_judging_page, live_server, five_meaning_term, editor
):
    other_term = create_term_with_contexts("apple", ["Fruit", "Company"], context_count=2)
    judged_context, skipped_context = other_term.contexts.all()
    judge_context(editor, judged_context, "other")
    skip_context(editor, skipped_context.pk)
    open_judging_page()
    expect(page.locator("#progress-counts")).to_have_text("1 judged · 6 waiting")

    page.goto(f"{live_server.url}/judge?term={five_meaning_term.pk}")
    expect(page.locator("#progress-counts")).to_have_text("0 judged · 5 waiting")
    expect(page.locator("#recent li")).to_have_count(0)
    assert get_editor_progress(editor, five_meaning_term.pk)["skipped"] == 0

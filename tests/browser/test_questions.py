"""The ten questions in Chromium: from the term's overview, through training, to a new meaning."""

import pytest
from playwright.sync_api import expect

from labeling.judging.models import Judgment, Lease
from tests.browser.test_every_page import find_layout_problems
from tests.support.factories import TOPIC_WORDS
from tests.support.jobs import run_queued_jobs
from tests.support.pages import click_button, click_link, log_in
from tests.support.questions import BEE_TEXTS, create_pool_context

pytestmark = pytest.mark.django_db(transaction=True)


def check_layout(page):
    """Assert that `page` is accessible and fits narrow and wide viewports, and restore the wide one."""
    assert find_layout_problems(page) == []
    page.set_viewport_size({"width": 1280, "height": 800})


def answer_questions(page, numbers):
    """Press the correct key for the questions with `numbers`, each after the page shows its number."""
    for number in numbers:
        expect(page.locator("#progress-counts")).to_have_text(f"{number} of 10")
        text = page.locator("#context").inner_text()
        keys = [key for key, words in zip("12", TOPIC_WORDS.values(), strict=True) if any(map(text.count, words))]
        page.keyboard.press(keys[0] if keys else "0")


def test_ten_questions_lead_to_a_result_and_a_new_meaning(page, live_server, admin, trained_queen):
    page.goto(f"{live_server.url}/terms/{trained_queen.pk}")
    log_in(page, admin.username)
    page.get_by_text("Improve it with ten questions").wait_for()
    check_layout(page)
    click_button(page, "Ask me ten questions")
    answer_questions(page, [1, 2])
    page.keyboard.press("s")
    expect(page.locator("#progress-counts")).to_have_text("4 of 10")
    page.keyboard.press("u")
    page.keyboard.press("u")
    answer_questions(page, [2, 3])
    expect(page.locator("#save-status")).to_have_text("Saved")
    check_layout(page)

    page.locator(".breadcrumbs a").click()
    expect(page.get_by_text("3 of 10 answered")).to_be_visible()
    click_link(page, "Continue")
    expect(page.locator("#recent li")).to_have_count(3)
    answer_questions(page, range(4, 11))
    expect(page.get_by_text("Retraining with your 10 answers")).to_be_visible()
    expect(page.get_by_text("No worker is running.")).to_be_visible()
    assert Judgment.objects.filter(current=True, context__split="train").count() == 10
    assert not Lease.objects.exists()

    for text in BEE_TEXTS:
        create_pool_context(trained_queen, text)
    run_queued_jobs()
    expect(page.get_by_role("heading", name="of 10 wrong")).to_be_visible()
    expect(page.get_by_role("button", name="Ask ten more")).to_be_visible()
    check_layout(page)

    click_link(page, "See whether a meaning is missing")
    page.get_by_role("button", name="Tick this group").first.click()
    expect(page.get_by_label("Seed phrases")).not_to_be_empty()
    check_layout(page)
    page.get_by_label("Name", exact=True).fill("Bee")
    page.get_by_label("Description").fill("The female bee of a hive")
    click_button(page, "Save")
    expect(page.get_by_text("got the label “Bee”. The term is retraining.")).to_be_visible()
    assert trained_queen.jobs.first().state == "queued"
    page.context.close()  # A later request from the page would race with the flush of the test database.

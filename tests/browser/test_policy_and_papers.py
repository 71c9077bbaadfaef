"""The utility-crossover chart, the papers' page and their settings, in a browser."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from labeling.accounts.services import update_site_settings
from labeling.evaluation.metrics import EvaluationFilter
from labeling.evaluation.models import Run
from labeling.experiments.services import start_experiment
from labeling.serving.policy import Policy, get_policy
from tests.browser.test_every_page import copy_session_to_browser
from tests.support.evaluation import CORRECTLY_PREDICTED, create_scored_term
from tests.support.jobs import run_job_inline, run_queued_jobs
from tests.support.predictions import store_predictions

pytestmark = pytest.mark.django_db(transaction=True)

POLL_TIMEOUT_MILLISECONDS = 30_000
SERVE_AT_COST_4 = "If a wrong answer costs 4, serve naive-bayes when at least 80% confident."


@pytest.fixture
def term(db):
    update_site_settings(chosen_provider="naive-bayes")
    term = create_scored_term([CORRECTLY_PREDICTED] * 20)
    store_predictions(term, "naive-bayes", [("Chess", 0.99)] * 12 + [("Band", 0.6)] * 8)
    return term


@pytest.fixture
def open_page(page, live_server, admin_client):
    """A function that opens the named route as an admin."""
    copy_session_to_browser(admin_client, page, live_server)
    return lambda route_name: page.goto(live_server.url + reverse(route_name))


def get_axis_point(page, cost):
    """Return the viewport coordinates of `cost` on a chart whose axis ends at 5."""
    box = page.locator("#cost-drag-area").bounding_box()
    return {"x": box["x"] + box["width"] * cost / 5, "y": box["y"] + 340}


def test_the_cost_is_dragged_and_typed_and_its_policy_is_saved(page, open_page, term):
    open_page("dashboard-serve")
    page.mouse.move(**get_axis_point(page, 1))
    page.mouse.down()
    page.mouse.move(**get_axis_point(page, 4))
    expect(page.locator("#advice")).to_have_text(SERVE_AT_COST_4)
    expect(page.locator("[data-rows=comparison] [data-text=abstained]")).to_have_text(["0.0", "40.0"])
    page.mouse.up()

    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#cost-cursor text")).to_have_text("4.1")
    assert get_policy().name == "always"

    page.get_by_role("button", name="Use this policy").click()
    expect(page.locator("#advice")).to_have_text("If a wrong answer costs 4.1, keep the current policy.")
    assert get_policy() == Policy("confident", "naive-bayes", 4.1)


def test_the_cost_is_dragged_by_touch(page, open_page, term):
    open_page("dashboard-serve")
    session = page.context.new_cdp_session(page)
    for event_type, cost in [("touchStart", 1), ("touchMove", 2), ("touchMove", 4)]:
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [get_axis_point(page, cost)]})
    expect(page.locator("#advice")).to_have_text(SERVE_AT_COST_4)


def test_a_chart_that_arrives_live_is_drawn(page, open_page, term):
    Run.objects.all().delete()
    open_page("papers")
    expect(page.get_by_text("They are being scored now.")).to_be_visible()

    run_job_inline("score", term)

    expect(page.locator("#providers .main-svg").first).to_be_visible(timeout=POLL_TIMEOUT_MILLISECONDS)


def test_the_numbers_stay_open_while_jobs_run(page, open_page, term):
    start_experiment(EvaluationFilter(), "noise")
    open_page("papers")
    page.locator("#providers-summary").click()

    run_queued_jobs()

    expect(page.locator("#run-noise")).to_be_visible(timeout=POLL_TIMEOUT_MILLISECONDS)
    expect(page.locator("#providers table")).to_be_visible()


def test_running_a_lower_experiment_keeps_it_in_view(page, open_page, term):
    start_experiment(EvaluationFilter(), "similarity")
    run_queued_jobs()
    open_page("papers")

    page.locator("#run-similarity").click()

    expect(page.locator("#figure-5-3")).to_contain_text("Terms finished: 0 of 1")
    expect(page.locator("#figure-5-3")).to_be_in_viewport()


def test_no_voter_is_hidden_in_a_scrolling_box(page, open_page):
    open_page("settings")
    page.get_by_text("The papers’ providers and their settings").click()
    assert page.locator("#id_voters").evaluate("(box) => box.scrollHeight <= box.clientHeight")
    expect(page.locator("#id_voters :checked")).to_have_count(2)

"""Tests of the utility-crossover chart, and of the advice above it."""

import pytest
from django.urls import reverse

from clearsense.dashboards.crossover_chart import LABEL_HEIGHT_PIXELS, PLOT_BOTTOM_PIXELS, spread_labels
from labeling.accounts.services import update_site_settings
from labeling.serving.policy import Policy, set_policy
from tests.support.evaluation import CHESS_WORDS, CORRECTLY_PREDICTED, ContextSpec, create_scored_term
from tests.support.jobs import run_job_inline
from tests.support.predictions import store_predictions

CONFIDENT_RIGHT = ("Chess", 0.99)
DOUBTFUL_RIGHT = ("Chess", 0.6)
DOUBTFUL_WRONG = ("Band", 0.6)


@pytest.fixture
def term(db):
    """A term whose active model, naive-bayes, is doubtful on 20 of 50 contexts, and wrong on half of those."""
    update_site_settings(chosen_provider="naive-bayes")
    term = create_scored_term([CORRECTLY_PREDICTED] * 50)
    store_predictions(term, "naive-bayes", [CONFIDENT_RIGHT] * 30 + [DOUBTFUL_RIGHT] * 10 + [DOUBTFUL_WRONG] * 10)
    return term


def load_advice(admin_client, **query):
    return admin_client.get(reverse("dashboard-serve"), query).context["advice"]


def get_state(advice, cost):
    [state] = [state for state in advice.states if state["cost"] == cost]
    return state


def list_outcomes(rows):
    return [(row["title"], row["right"], row["wrong"], row["abstained"], row["score"]) for row in rows]


def test_the_conclusion_follows_the_cost(admin_client, term):
    advice = load_advice(admin_client)

    assert [get_state(advice, cost)["sentence"] for cost in (1, 2, 4)] == [
        "If a wrong answer costs 1, keep the current policy.",
        "If a wrong answer costs 2, it is too close to call whether to serve naive-bayes when at least 67% confident.",
        "If a wrong answer costs 4, serve naive-bayes when at least 80% confident.",
    ]
    assert list_outcomes(get_state(advice, 4)["comparison"]) == [
        ("Current", "80.0", "20.0", "0.0", "0.0"),
        ("Proposed", "60.0", "0.0", "40.0", "60.0"),
    ]
    assert advice.chart.crossover_mark.title == "Crossover at 1.5"


def test_the_current_policy_has_its_threshold_at_every_cost(admin_client, term):
    set_policy(Policy("confident", "naive-bayes", 4))

    advice = load_advice(admin_client)

    assert advice.initial_state["sentence"] == "If a wrong answer costs 4, keep the current policy."
    assert list_outcomes(get_state(advice, 0)["comparison"]) == [
        ("Current", "60.0", "0.0", "40.0", "60.0"),
        ("Proposed", "80.0", "20.0", "0.0", "80.0"),
    ]
    assert advice.chart.series[-1].title == "Current"


def test_another_provider_is_proposed_if_it_is_better(admin_client, admin, create_api_client, term):
    store_predictions(term, "logistic", [CONFIDENT_RIGHT] * 50)

    state = load_advice(admin_client).initial_state
    proposals = create_api_client(admin).get("/api/v1/dashboard/serving").json()["proposals"]

    assert (state["provider"], state["policy"], state["conclusion"]) == ("logistic", "always", "better")
    assert [row["title"] for row in state["ranking"]] == ["logistic", "naive-bayes"]
    [proposal] = [row for row in proposals if row["cost"] == 1]
    assert (proposal["provider"], proposal["right"], proposal["gain"]) == ("logistic", 50, 0.4)


def test_providers_are_compared_on_the_contexts_that_all_have(admin_client, term):
    create_scored_term([CORRECTLY_PREDICTED] * 5, name="rook")
    run_job_inline("train", term, provider="logistic")

    choice = load_advice(admin_client).choice

    assert (choice.context_count, choice.judged_count, choice.partial_providers) == (50, 55, [])


def test_a_provider_that_few_terms_have_is_compared_only_if_it_is_selected(admin_client, term):
    run_job_inline("train", create_scored_term([CORRECTLY_PREDICTED], name="rook"), provider="logistic")

    choice = load_advice(admin_client).choice
    selected_choice = load_advice(admin_client, provider="logistic").choice

    assert (choice.context_count, choice.partial_providers) == (51, ["logistic"])
    assert selected_choice.context_count == 1
    assert {candidate.provider for candidate in selected_choice.candidates} == {"logistic"}


def test_the_axis_reaches_a_high_saved_cost_or_the_requested_one(admin_client, term):
    assert load_advice(admin_client).chart.max_cost == 5
    assert [state["cost"] for state in load_advice(admin_client, max_cost=20).states] == list(range(21))
    assert admin_client.get(reverse("dashboard-serve"), {"max_cost": 7}).status_code == 404

    set_policy(Policy("confident", "naive-bayes", 9))
    assert load_advice(admin_client).initial_state["cost"] == 9


def test_the_csv_file_has_every_policy_at_every_cost(admin_client, term):
    lines = admin_client.get(reverse("dashboard-serve"), {"csv": "utility"}).text.splitlines()
    assert '"confident",4.0,30,0,20,30.0,"naive-bayes when confident","naive-bayes"' in lines


def test_there_is_no_chart_without_judgments(admin_client):
    create_scored_term([ContextSpec(CHESS_WORDS)])
    assert "Not known yet" in admin_client.get(reverse("dashboard-serve")).text


def test_labels_keep_their_order_and_stay_above_the_axis():
    lowest_y = PLOT_BOTTOM_PIXELS - LABEL_HEIGHT_PIXELS / 2
    label_ys = spread_labels([PLOT_BOTTOM_PIXELS, 100, PLOT_BOTTOM_PIXELS - 1, 101])
    assert label_ys == [lowest_y, 100, lowest_y - LABEL_HEIGHT_PIXELS, 100 + LABEL_HEIGHT_PIXELS]

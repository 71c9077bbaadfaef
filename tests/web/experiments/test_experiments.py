"""Tests of experiments, on their page and in the API."""

import pytest
from django.urls import reverse

from labeling.accounts.models import SiteSettings
from labeling.experiments import trials
from labeling.experiments.models import Trial
from labeling.serving.models import ModelVersion
from tests.support import factories
from tests.support.evaluation import CORRECTLY_PREDICTED, WRONGLY_PREDICTED, create_scored_term
from tests.support.jobs import run_job_inline, run_queued_jobs
from tests.support.panels import load_panel


@pytest.mark.parametrize(("kind", "expected_row_count"), [("size", 4), ("similarity", 4), ("noise", 4)])
def test_experiment_pools_terms_and_changes_no_model_version(
    admin_client, admin, create_api_client, kind, expected_row_count
):
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED], examples_per_meaning=7)
    create_scored_term([CORRECTLY_PREDICTED], name="rook", examples_per_meaning=7)
    versions_before = list(ModelVersion.objects.values())
    api_client = create_api_client(admin)
    url = reverse("api-experiment", args=[kind])

    assert api_client.post(url).status_code == 202
    assert api_client.post(url).status_code == 409
    run_queued_jobs()

    results = api_client.get(url).json()
    assert results["finished"] == 2
    assert results["progress"] == 1
    assert len(results["rows"]) == expected_row_count
    assert {row["n"] for row in results["rows"] if row["data"] == "test"} == {3}
    if kind == "size":
        assert [(row["examples_a_meaning"], row["correct"]) for row in results["rows"][:2]] == [(6, 2), (7, 2)]
    assert list(ModelVersion.objects.values()) == versions_before
    assert f'id="run-{kind}"' in admin_client.get(reverse("papers")).text


@pytest.mark.parametrize(
    ("examples_per_meaning", "expected_sizes"),
    [(12, [("6", 6), ("12", 12)]), (13, [("6", 6), ("12", 12), ("all", 13)])],
)
def test_the_learning_curve_has_only_the_sizes_that_were_trained(admin_client, examples_per_meaning, expected_sizes):
    create_scored_term([CORRECTLY_PREDICTED], examples_per_meaning=examples_per_meaning)
    admin_client.post(reverse("dashboard-experiments-change"), {"kind": "size", "action": "start"})
    run_queued_jobs()

    panel = load_panel(admin_client, "figure-5-2")

    rows = [row for row in panel.rows if row["provider"] == "naive-bayes"]
    assert [(row["value"], row["examples_a_meaning"]) for row in rows] == expected_sizes
    assert panel.chart["data"][0]["x"] == [size for _, size in expected_sizes]


def test_a_variant_that_cannot_be_trained_is_not_plotted_as_zero(admin_client, queen):
    factories.create_context(queen, "queen rook", "Chess")
    factories.create_context(queen, "queen album", "Band")
    factories.create_context(queen, "the queen and a rook", "Chess", test_set="first")
    run_job_inline("train", queen, provider="naive-bayes")
    admin_client.post(reverse("dashboard-experiments-change"), {"kind": "size", "action": "start"})
    run_queued_jobs()

    panel = load_panel(admin_client, "figure-5-2")

    assert [(row["provider"], row["accuracy"]) for row in panel.rows] == [("naive-bayes", 1)]


def test_topic_count_is_chosen_by_cross_validation_and_not_by_test_accuracy(admin_client, monkeypatch):
    monkeypatch.setattr(trials, "TOPIC_COUNTS", (5, 10))
    create_scored_term([CORRECTLY_PREDICTED], examples_per_meaning=3)

    def post_action(action):
        url = reverse("dashboard-experiments-change")
        return admin_client.post(url, {"kind": "topics", "action": action}, follow=True)

    post_action("start")
    assert "to its end first" in post_action("use").text
    assert "Terms finished: 0 of 1" in post_action("cancel").text
    post_action("start")
    run_queued_jobs()
    trial = Trial.objects.get()
    assert [point["counts"]["cross-validation"][0] for point in trial.points] == [6, 6]

    # Make 5 topics better on the test set, and 10 topics better in cross-validation.
    five_topics, ten_topics = trial.points
    five_topics["counts"] |= {"editorial": [1, 1], "cross-validation": [6, 4]}
    ten_topics["counts"] |= {"editorial": [1, 0], "cross-validation": [6, 5]}
    trial.save()
    post_action("use")
    assert SiteSettings.load().lda_topics == 10


def test_job_routes_reject_the_kind_experiment(admin_client, admin, create_api_client, queen):
    assert admin_client.post(reverse("term-start", args=[queen.pk]), {"kind": "experiment"}).status_code == 400
    assert create_api_client(admin).post(reverse("api-jobs-list"), {"kind": "experiment"}).status_code == 400

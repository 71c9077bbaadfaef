"""Tests of the dashboard "What should we fix?", on its pages and in the API."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from labeling.evaluation.error_analysis.ranking import rank_terms_by_errors
from labeling.evaluation.metrics import EvaluationFilter
from tests.support.evaluation import (
    BAND_WORDS,
    CHESS_WORDS,
    CORRECTLY_PREDICTED,
    WRONGLY_PREDICTED,
    ContextSpec,
    create_scored_term,
)
from tests.support.jobs import run_job_inline

UNJUDGED = ContextSpec(BAND_WORDS)
LABELLED_OTHER = ContextSpec(CHESS_WORDS, label="other")
WRONGLY_ASSUMED = ContextSpec(CHESS_WORDS, label="Band", assumed="Chess")


@pytest.mark.parametrize(
    ("test_contexts", "seed_phrases", "expected_action", "expected_link"),
    [
        ([WRONGLY_PREDICTED, UNJUDGED], ["pawn"], "judge more", "/judge?term={term_id}"),
        ([CORRECTLY_PREDICTED, LABELLED_OTHER], ["pawn"], "add a meaning", "/terms/{term_id}/others"),
        ([WRONGLY_ASSUMED] * 3, ["pawn"], "repair a seed phrase", "/terms/{term_id}/health"),
        ([CORRECTLY_PREDICTED, WRONGLY_PREDICTED], ["pawn"], "collect more", "/terms/{term_id}/start"),
        ([CORRECTLY_PREDICTED, WRONGLY_PREDICTED], [], "import examples", "/import?kind=examples"),
    ],
)
def test_each_cause_of_errors_links_to_its_action(
    admin_client, test_contexts, seed_phrases, expected_action, expected_link
):
    term = create_scored_term(test_contexts, seed_phrases=seed_phrases)
    response = admin_client.get(reverse("dashboard-fix"))
    assert response.context["page"][0]["action"] == expected_action
    assert expected_link.format(term_id=term.pk) in response.text


def test_terms_are_ranked_in_a_fixed_number_of_queries(admin_client):
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    with CaptureQueriesContext(connection) as queries_for_one_term:
        rank_terms_by_errors(EvaluationFilter())
    create_scored_term([WRONGLY_PREDICTED] * 3, name="rook")
    create_scored_term([CORRECTLY_PREDICTED], name="bishop")
    with CaptureQueriesContext(connection) as queries_for_three_terms:
        ranking = rank_terms_by_errors(EvaluationFilter())

    assert len(queries_for_one_term) == len(queries_for_three_terms)
    assert [(row["term"], row["share_of_errors"]) for row in ranking.rows] == [("rook", 0.75), ("queen", 0.25)]
    assert "1 term causes 75.0% of the errors" in admin_client.get(reverse("dashboard-fix")).text
    csv_lines = admin_client.get(reverse("dashboard-fix"), {"csv": "terms"}).text.splitlines()
    assert len(csv_lines) == 3


def test_pages_explain_missing_data_and_missing_judgments(admin_client):
    for url_name in ("dashboard-fix", "papers"):
        assert "Nothing to measure yet" in admin_client.get(reverse(url_name)).text

    term = create_scored_term([ContextSpec(CHESS_WORDS, assumed="Band")])
    for url in (reverse("dashboard-fix"), reverse("term", args=[term.pk])):
        assert "against assumed labels" in admin_client.get(url).text
    assert "Not known yet" in admin_client.get(reverse("papers")).text


def test_term_errors_have_a_confusion_matrix_and_explanations(admin_client, admin, create_api_client):
    term = create_scored_term(
        [
            CORRECTLY_PREDICTED,
            CORRECTLY_PREDICTED,
            ContextSpec(f"{CHESS_WORDS} <b>", label="Band"),
            LABELLED_OTHER,
            ContextSpec(BAND_WORDS, label="cannot tell"),
            ContextSpec(BAND_WORDS, label=["Chess", "Band"]),
        ]
    )
    api_client = create_api_client(admin)

    errors = api_client.get(reverse("api-fix-term", args=[term.pk])).json()
    assert errors["n"] == 5
    assert errors["left_out"] == 1
    cells = {(cell["label"], cell["answer"]): cell["contexts"] for cell in errors["confusion"] if cell["contexts"]}
    assert cells == {("Chess", "Chess"): 2, ("Band", "Chess"): 1, ("Band", "Band"): 1, ("other", "Chess"): 1}
    precision_and_recall = {row["meaning"]: (row["precision"], row["recall"]) for row in errors["meanings"]}
    assert precision_and_recall == {"Band": (1, 0.5), "Chess": (0.5, 1)}
    assert sorted(row["label"] for row in errors["wrong"]) == ["Band", "other"]
    assert "&lt;b&gt;" in admin_client.get(reverse("term", args=[term.pk])).text

    context_id = errors["wrong"][0]["id"]
    fragment = admin_client.get(reverse("dashboard-explanation", args=[context_id]), {"provider": "naive-bayes"}).text
    assert 'class="attribution"' in fragment
    attributions = api_client.get(reverse("api-fix-explanation", args=[context_id])).json()["explanation"]
    assert attributions[0]["text"] in CHESS_WORDS


def test_error_overlap_compares_the_selected_providers(admin_client, admin, create_api_client):
    term = create_scored_term([CORRECTLY_PREDICTED, CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    run_job_inline("train", term, provider="logistic")
    api_client = create_api_client(admin)
    page_url = reverse("papers")

    overlap_rows = api_client.get(reverse("api-fix-overlap")).json()["overlap"]
    assert [row["contexts"] for row in overlap_rows] == [2, 0, 1, 2]
    assert "perfect combination would get 66.7%" in admin_client.get(page_url).text
    assert "logistic is right on 66.7%" in admin_client.get(page_url, {"with": "logistic"}).text
    assert api_client.get(reverse("api-fix-overlap"), {"with": "nobody"}).status_code == 404


def test_moved_pages_keep_their_downloads(admin_client):
    term = create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    term_url = f"/dashboard/fix/terms/{term.pk}"
    expected_columns = {
        f"{term_url}?csv=wrong&provider=naive-bayes": "confidence",
        f"{term_url}?csv=confusion": "answer",
        f"{term_url}?csv=meanings": "precision",
        "/dashboard/fix/overlap?csv=providers": "alone",
        "/dashboard?csv=terms": "baseline_meaning",
        "/dashboard?csv=by_meanings": "meanings",
    }

    for url, column in expected_columns.items():
        response = admin_client.get(url, follow=True)
        assert response["Content-Type"] == "text/csv", url
        assert column in response.text.splitlines()[0], url
    assert admin_client.get("/dashboard?csv=unknown").status_code == 404

"""Each term's verdict, through the command and the API, and terms that are held back until they pass."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Split, TestSet
from labeling.evaluation.models import Run
from labeling.evaluation.verdicts import load_selected_verdicts, load_target_scores, release_passed_terms
from labeling.inventory.models import Term
from labeling.inventory.services import update_term
from labeling.serving.predictor import preview_prediction
from tests.support import factories
from tests.support.jobs import run_job_inline
from tests.support.judging import judge_context

QUESTION = {"term": "queen", "context": "The queen album tour."}


@pytest.fixture
def api(create_api_client, admin):
    return create_api_client(admin)


@pytest.fixture
def term(queen):
    """`queen` with a model that answers Band for "album" and Chess for "rook"."""
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_context(queen, "queen album", "Band")
    factories.create_context(queen, "queen rook", "Chess")
    assert run_job_inline("train", queen).state == "done"
    return queen


def add_test_contexts(term, count, word="album", label="Band", test_set="set"):
    for number in range(count):
        factories.create_context(term, f"{word} queen {number}", label, test_set=test_set)
    run_job_inline("score", term)


def evaluate_by_term(*arguments):
    output = io.StringIO()
    call_command("evaluate", "--by-term", "--json", *arguments, stdout=output, stderr=io.StringIO())
    return json.loads(output.getvalue())


def test_the_command_and_the_api_give_the_same_rows(term, api):
    factories.create_term("crane", {"Bird": []})
    add_test_contexts(term, 40)

    crane_row, queen_row = evaluate_by_term()

    assert api.get("/api/v1/dashboard/verdicts").json()["terms"] == [crane_row, queen_row]
    expected_values = {"test_set": "set", "n": 40, "correct": 40, "verdict": "pass", "judgments_needed": 0, "high": 1}
    assert queen_row.items() >= expected_values.items()
    assert 0.9 < queen_row["low"] < 0.92
    assert crane_row.items() >= {"test_set": None, "n": 0, "verdict": "undecided", "is_trained": False}.items()


def test_the_target_comes_from_the_request_the_term_or_the_site(term, api):
    add_test_contexts(term, 20)
    assert evaluate_by_term()[0]["verdict"] == "undecided"

    assert api.patch("/api/v1/settings", {"target_accuracy": 0.7}).status_code == 200
    assert evaluate_by_term()[0]["verdict"] == "pass"

    assert api.patch(f"/api/v1/terms/{term.pk}", {"target_accuracy": 0.95}).status_code == 200
    assert evaluate_by_term()[0]["verdict"] == "undecided"
    assert evaluate_by_term("--target-accuracy", "0.6")[0]["verdict"] == "pass"


@pytest.mark.parametrize("value", ["90", "0", "1", "nan"])
def test_an_invalid_target_is_refused(term, api, value):
    with pytest.raises(CommandError, match="Give a target accuracy from 50%"):
        evaluate_by_term("--target-accuracy", value)
    assert api.get("/api/v1/dashboard/verdicts", {"target_accuracy": value}).status_code == 400


def test_a_set_that_seed_phrases_chose_decides_only_if_it_is_the_only_one_or_is_named(term):
    add_test_contexts(term, 40, test_set="seeds")
    TestSet.objects.update(kind=TestSet.Kind.SEEDS)
    assert evaluate_by_term()[0]["verdict"] == "pass"

    add_test_contexts(term, 5, label="Chess", test_set="natural")

    assert evaluate_by_term()[0].items() >= {"test_set": "natural", "verdict": "fail"}.items()
    assert evaluate_by_term("--test-set", "seeds")[0]["verdict"] == "pass"


def test_a_term_that_is_not_fully_scored_is_undecided(term):
    add_test_contexts(term, 40)
    factories.create_context(term, "rook queen", "Band", test_set="set")

    [verdict] = load_selected_verdicts()

    assert (verdict.outcome, verdict.is_scored) == ("undecided", False)


def test_precision_and_recall_are_those_of_the_target_meaning(term):
    add_test_contexts(term, 6)
    add_test_contexts(term, 2, word="album", label="Chess")
    add_test_contexts(term, 4, word="rook", label="Band")

    scores = load_target_scores(load_selected_verdicts())[term.pk]

    assert (scores.meaning_name, scores.precision, scores.recall) == ("Band", 0.75, 0.6)


def test_a_term_is_held_back_from_callers_until_it_passes(term, api):
    add_test_contexts(term, 30)
    assert api.patch(f"/api/v1/terms/{term.pk}", {"held_back": True}).json()["held_back"]
    release_passed_terms()

    response = api.post("/api/v1/predict", QUESTION | {"provider": "naive-bayes"})
    assert (response.status_code, response.json()["error"]["code"]) == (409, "held_back")
    assert api.post("/api/v1/annotate", {"text": QUESTION["context"]}).json()["mentions"] == []
    assert preview_prediction(QUESTION)["meaning"] == "Band"

    add_test_contexts(term, 10)
    release_passed_terms()

    assert api.post("/api/v1/predict", QUESTION).json()["meaning"] == "Band"


def test_holding_a_term_back_keeps_it_out_of_exported_models(term, tmp_path):
    update_term(term.pk, {"is_withheld": True})

    with pytest.raises(CommandError, match="There are no models"):
        call_command("export", "models", tmp_path / "models.zip")


def test_added_contexts_extend_the_natural_sample_and_keep_its_judgments(queen, editor):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    documents = factories.create_queen_documents()
    assert run_job_inline("collect and train", queen).state == "done"
    natural_contexts = queen.contexts.filter(test_set__kind=TestSet.Kind.NATURAL)
    first_count = natural_contexts.count()
    judge_context(editor, natural_contexts.first(), queen.target_id)
    changed_at = Term.objects.get().changed_at

    assert "Test contexts added: 5." in run_job_inline("add test contexts", queen, count=5).message

    [verdict] = load_selected_verdicts()
    assert (verdict.n, verdict.unjudged_count, verdict.is_scored) == (1, first_count + 4, True)
    assert Term.objects.get().changed_at == changed_at

    assert "import documents" in run_job_inline("add test contexts", queen, count=100).message
    test_document_ids = [document.pk for document in documents if document.side == Split.TEST]
    assert sorted(natural_contexts.values_list("document", flat=True)) == test_document_ids
    assert "Import more documents" in run_job_inline("add test contexts", queen, count=1).message


def test_the_dashboards_of_a_new_test_set_are_incomplete_and_not_missing(term, api):
    factories.create_context(term, "rook queen", "Band", test_set="set")

    for dashboard_name in ("accuracy", "fix", "serving"):
        assert api.get(f"/api/v1/dashboard/{dashboard_name}").json()["is_complete"] is False


def test_an_unscored_provider_that_is_not_active_leaves_the_verdict(term):
    add_test_contexts(term, 40)
    assert run_job_inline("train", term, provider="logistic").state == "done"
    Run.objects.filter(version__provider="logistic").delete()

    assert load_selected_verdicts()[0].outcome == "pass"


def test_added_contexts_do_not_overlap_the_training_data(term):
    documents = factories.create_queen_documents()
    first_document, *other_documents = [document for document in documents if document.side == Split.TEST]
    factories.create_context(term, f"They wrote: {first_document.text}", "Band")

    assert run_job_inline("add test contexts", term, count=100).state == "done"

    assert set(term.contexts.filter(split=Split.TEST).values_list("document", flat=True)) == {
        document.pk for document in other_documents
    }

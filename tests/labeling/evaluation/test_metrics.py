"""Tests of which contexts the accuracy and the coverage count."""

import pytest

from labeling.evaluation.coverage import Coverage
from labeling.evaluation.metrics import EvaluationMetrics, Scenario, find_test_sets
from labeling.inventory.services import save_term
from labeling.judging.services.judgments import save_judgment
from labeling.workflows.jobs import claim_and_run_job, find_unscored_terms, queue_scoring_jobs
from tests.support import factories
from tests.support.jobs import run_job_inline

CHESS_TEXT = "queen rook pawn"
BAND_TEXT = "queen album tour"


@pytest.fixture
def scored_queen(queen):
    """The term "queen" with six test contexts. Its model predicts Chess for `CHESS_TEXT` and Band for `BAND_TEXT`."""
    factories.create_context(queen, f"{CHESS_TEXT} gambit", "Chess")
    factories.create_context(queen, f"{BAND_TEXT} guitar", "Band")
    for text, label, assumed in [
        (CHESS_TEXT, "Chess", "Chess"),
        (CHESS_TEXT, "Band", "Chess"),
        (CHESS_TEXT, "other", "Chess"),
        (BAND_TEXT, "cannot tell", "Chess"),
        (BAND_TEXT, ["Band", "Chess"], None),
        (BAND_TEXT, None, "Band"),
    ]:
        factories.create_context(queen, text, label, assumed, test_set="first")
    run_job_inline("train", queen, provider="naive-bayes")
    return queen


def load_metrics(test_set_name="first"):
    return EvaluationMetrics(find_test_sets(test_set_name)[0])


def count_correct_and_total(mode, label_kind, test_set_name="first"):
    accuracy = load_metrics(test_set_name).get_accuracy(Scenario("naive-bayes", mode, label_kind))
    return accuracy.correct, accuracy.n


def test_cannot_tell_is_excluded_and_other_is_an_error_in_m_way_mode(scored_queen):
    assert count_correct_and_total("m-way", "editorial") == (2, 4)


def test_other_is_a_true_negative_in_binary_mode(scored_queen):
    assert count_correct_and_total("binary", "editorial") == (3, 4)


def test_assumed_labels_are_counted_regardless_of_editorial_labels(scored_queen):
    assert count_correct_and_total("m-way", "assumed") == (4, 5)


def test_counts_are_refreshed_after_a_judgment(scored_queen, editor):
    assert count_correct_and_total("m-way", "editorial") == (2, 4)
    save_judgment(editor, scored_queen.contexts.get(waiting=True).pk, scored_queen.target_id, key="key")
    assert count_correct_and_total("m-way", "editorial") == (3, 5)


def test_new_contexts_are_scored_separately_for_each_test_set(scored_queen):
    factories.create_context(scored_queen, CHESS_TEXT, "Chess", test_set="first")
    factories.create_context(scored_queen, CHESS_TEXT, "Band", test_set="second")
    queue_scoring_jobs()
    claim_and_run_job(scored_queen.jobs.get(kind="score").pk)
    assert find_unscored_terms() == []
    assert count_correct_and_total("m-way", "editorial") == (3, 5)
    assert count_correct_and_total("m-way", "editorial", test_set_name="Second") == (0, 1)


def test_binary_model_for_a_former_target_is_not_counted(scored_queen):
    scored_queen.target = scored_queen.meanings.get(name="Chess")
    save_term(scored_queen)
    assert count_correct_and_total("binary", "editorial") == (0, 0)


def test_coverage_counts_excluded_contexts_by_reason(scored_queen):
    untrained_term = factories.create_term("mole", {"Spy": []})
    factories.create_context(untrained_term, "a mole", "Spy", test_set="first")
    assert load_metrics().coverage == Coverage(
        context_count=7,
        unjudged_count=1,
        cannot_tell_count=1,
        disputed_count=0,
        other_count=1,
        untrained_count=1,
        program_judged_count=0,
        training_overlap_count=0,
        double_labelled_count=3,
        confirmed_count=1,
        single_meaning_term_count=1,
    )


def test_coverage_counts_test_contexts_that_are_also_training_examples(scored_queen):
    factories.create_context(scored_queen, BAND_TEXT.upper(), "Band")
    run_job_inline("train", scored_queen, provider="naive-bayes")
    assert load_metrics().coverage.training_overlap_count == 3


def test_versions_of_an_uninstalled_provider_are_not_served(trained_queen):
    trained_queen.versions.filter(provider="naive-bayes").update(provider="gone")
    assert set(trained_queen.versions.filter_served().values_list("provider", flat=True)) == {"cascade"}

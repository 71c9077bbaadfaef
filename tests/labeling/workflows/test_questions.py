"""Rounds of ten questions: their labels, their training and their result."""

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Split
from labeling.judging.models import QuestionRound, Study
from labeling.judging.services.queue import get_waiting_contexts
from labeling.judging.services.studies import save_study
from labeling.serving.models import ActiveModel
from labeling.training.datasets import build_training_set
from labeling.workflows.jobs import retry_job
from labeling.workflows.meanings import merge_meanings
from labeling.workflows.question_results import get_round_result
from labeling.workflows.questions import answer_question, finish_round, start_round
from tests.support.jobs import run_job_inline, run_queued_jobs
from tests.support.questions import BEE_TEXTS, answer_open_questions, create_pool_context


@pytest.fixture
def question_round(trained_queen):
    return start_round(trained_queen)[0]


def get_stored_round():
    return QuestionRound.objects.first()


def test_answers_become_training_labels_that_survive_collecting(trained_queen, admin, editor):
    save_study(Study(name="Measure only", overlap=2), [trained_queen], [editor])
    question_round, _ = start_round(trained_queen)
    contexts = answer_open_questions(question_round, admin)
    assert [(context.split, context.document.side) for context in contexts] == [(Split.TRAIN, Split.TRAIN)] * 10

    run_job_inline("collect", trained_queen)
    examples = build_training_set(trained_queen).examples
    editorial_texts = [example.context.text for example in examples if example.origin == "editorial"]
    assert sorted(editorial_texts) == sorted(context.text for context in contexts)


def test_open_questions_stay_out_of_the_editors_queue(question_round):
    assert not get_waiting_contexts().filter(split=Split.TRAIN).exists()


def test_a_round_in_progress_is_continued_and_the_next_has_new_questions(question_round, admin):
    term = question_round.term
    assert start_round(term) == (question_round, False)
    first_contexts = answer_open_questions(question_round, admin, "skip", max_count=2)
    first_contexts += answer_open_questions(question_round, admin)
    assert question_round.state == "training"
    assert start_round(term) == (question_round, False)

    run_queued_jobs()
    second_round, is_new = start_round(term)
    assert is_new
    assert not second_round.questions.filter(context__in=first_contexts).exists()


def test_the_result_counts_the_wrong_and_the_changed_answers(question_round, admin):
    band_id = question_round.term.meanings.get(name="Band").pk
    expected_wrong_count = question_round.questions.exclude(predicted_meaning_id=band_id).count()
    answer_open_questions(question_round, admin, band_id)
    assert get_round_result(question_round) is None
    run_queued_jobs()

    result = get_round_result(get_stored_round())
    assert (result["labelled_count"], result["wrong_count"]) == (10, expected_wrong_count)
    comparison = result["comparison"]
    assert [share["meaning"] for share in comparison["shares"]] == ["Band", "Chess", "other"]
    assert sum(share["new"] for share in comparison["shares"]) == pytest.approx(1)
    moved_share = sum(abs(share["new"] - share["old"]) for share in comparison["shares"]) / 2
    assert comparison["changed_count"] >= round(moved_share * comparison["context_count"])
    assert len(comparison["examples"]) == min(comparison["changed_count"], 5)
    assert get_stored_round().result == result


def test_a_model_that_was_held_back_changes_nothing(question_round, admin, monkeypatch):
    monkeypatch.setattr("labeling.training.services.get_rejection_reason", lambda *_, **__: "It is worse.")
    answer_open_questions(question_round, admin, "other")
    run_queued_jobs()
    result = get_round_result(get_stored_round())
    assert result["rejection_reason"] == "It is worse."
    assert result["comparison"]["changed_count"] == 0


def test_a_later_round_asks_the_questions_that_were_open_at_the_finish(question_round):
    context_ids = set(question_round.questions.values_list("context", flat=True))
    finish_round(question_round)

    next_round, is_new = start_round(question_round.term)

    assert is_new
    assert context_ids & set(next_round.questions.values_list("context", flat=True))


def test_a_cancelled_training_can_be_repeated_from_either_page(question_round, admin):
    answer_open_questions(question_round, admin)
    question_round.job.request_cancellation()
    assert get_stored_round().state == "failed"
    finish_round(question_round)
    assert get_stored_round().state == "training"

    question_round.job.request_cancellation()
    retry_job(question_round.job)
    run_queued_jobs()
    assert get_stored_round().state == "done"


def test_undoing_the_last_answer_reopens_the_round(question_round, admin):
    last_context = answer_open_questions(question_round, admin)[-1]
    answer_question(question_round.term, admin, last_context.pk, "undo", "undo key")
    assert get_stored_round().state == "asking"
    assert [question.context for question in question_round.get_open_questions()] == [last_context]


def test_a_resent_last_answer_does_not_train_again(question_round, admin):
    answer_open_questions(question_round, admin, max_count=9)
    context_id = question_round.get_open_questions().get().context_id
    answer_question(question_round.term, admin, context_id, "other", "key")
    run_queued_jobs()
    answer_question(question_round.term, admin, context_id, "other", "key")
    assert get_stored_round().state == "done"


def test_skipping_everything_trains_nothing(question_round, admin):
    answer_open_questions(question_round, admin, "skip")
    assert question_round.job is None
    assert get_round_result(question_round)["labelled_count"] == 0


@pytest.mark.slow
def test_a_term_with_few_or_no_candidates(queen):
    with pytest.raises(UserError, match="Train “queen” first"):
        start_round(queen)
    run_job_inline("train", queen)
    with pytest.raises(UserError, match="no unlabelled context left"):
        start_round(queen)
    assert not QuestionRound.objects.exists()

    for text in BEE_TEXTS[:3]:
        create_pool_context(queen, text)
    assert start_round(queen)[0].question_count == 3


def test_the_result_counts_a_merged_prediction_as_its_successor(trained_queen, question_round, admin):
    band, chess = trained_queen.meanings.all()
    question_round.questions.update(predicted_meaning_id=band.pk)
    answer_open_questions(question_round, admin, band.pk)
    merge_meanings(band, chess)
    run_queued_jobs()

    result = get_round_result(get_stored_round())

    assert (result["labelled_count"], result["wrong_count"]) == (10, 0)
    assert {share["meaning"] for share in result["comparison"]["shares"]} == {"Chess", "other"}


def test_the_result_says_that_a_rollback_holds_the_old_model(trained_queen, question_round, admin):
    ActiveModel.objects.update(held_providers=[question_round.version.provider])
    answer_open_questions(question_round, admin)
    run_queued_jobs()

    assert get_round_result(get_stored_round())["rejection_reason"].startswith("A rollback holds")

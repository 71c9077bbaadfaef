"""Rounds of ten questions: selects uncertain contexts for an admin, saves the answers, and retrains the term."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Question, QuestionRound
from labeling.judging.services.judgments import SKIP_CHOICE, UNDO_CHOICE, UNSKIP_CHOICE, save_judgment
from labeling.serving.active import get_active_version
from labeling.serving.model_cache import load_model
from labeling.serving.models import ModelVersion
from labeling.training.candidates import (
    PredictedContext,
    load_candidates_with_documents,
    save_in_training_split,
    select_uncertain_candidates,
)
from labeling.workflows.jobs import start_jobs

QUESTIONS_PER_ROUND = 10


class NoQuestionsError(UserError):
    """A term has no context that a new round could ask about."""


def start_round(term: Term) -> tuple[QuestionRound, bool]:
    """Return the round of `term` that is in progress, or else a new one, and whether it is new.

    Raises `UserError` if the term is not trained, and `NoQuestionsError` if it has no context to ask about.
    """
    if current_round := _find_round_in_progress(term):
        return current_round, False
    version = get_active_version(term)
    if version is None or not term.get_current_meanings():
        raise UserError(f"Train “{term}” first: its model chooses the questions.", "not_trained")
    selection = _select_questions(term, version)

    with transaction.atomic():
        load_locked_term(term.pk)
        # A concurrent request may have started a round while the model was predicting.
        if current_round := _find_round_in_progress(term):
            return current_round, False
        stored_version = term.versions.filter(pk=version.pk).first()  # A training may have pruned it meanwhile.
        question_round = QuestionRound.objects.create(term=term, version=stored_version)
        for context, meaning_id in selection:
            if save_in_training_split(context):
                Question.objects.create(round=question_round, context=context, predicted_meaning_id=meaning_id)
        if not question_round.questions.exists():
            raise NoQuestionsError(
                f"“{term}” has no unlabelled context left to ask about. "
                "Import documents that contain the term itself, or switch on a web source, and then collect again.",
                "conflict",
            )
    return question_round, True


def _find_round_in_progress(term: Term) -> QuestionRound | None:
    """Return the newest round of `term` if it still waits for answers or for training."""
    newest_round = term.question_rounds.first()
    if newest_round and newest_round.state in (QuestionRound.State.ASKING, QuestionRound.State.TRAINING):
        return newest_round
    return None


def _select_questions(term: Term, version: ModelVersion) -> list[PredictedContext]:
    """Return the contexts on which `version` is least certain, except those of earlier rounds and their duplicates."""
    asked_texts = Question.objects.filter(round__term=term).values_list("context__text", flat=True)
    model = load_model(version.pk, version.digest)
    candidates = load_candidates_with_documents(term)
    return select_uncertain_candidates(term, model, candidates, QUESTIONS_PER_ROUND, asked_texts)


@transaction.atomic
def answer_question(term: Term, admin: User, context_id: int, choice: int | str, key: str, **details: Any) -> Judgment:
    """Save the answer of `admin` to the question on `context_id`, and queue the training if it was the last one.

    `choice` is "skip", "unskip" or a choice of `save_judgment`, which also takes `key` and `details`. The result is
    unsaved for a skip and for the undoing of one. Changing an answer reopens a finished round.
    """
    questions = Question.objects.filter(round__term=term, context=context_id)
    load_locked_term(term.pk)
    question = questions.select_related("round").first()
    if question is None:
        raise UserError(f"Context {context_id} is not a question about “{term}”.", "not_found")

    answer_rows = questions.values_list("skipped", "context__verdict", "context__meanings")
    previous_answer = answer_rows.first()
    if choice in (SKIP_CHOICE, UNSKIP_CHOICE) or (choice == UNDO_CHOICE and question.skipped):
        judgment = Judgment(context_id=context_id, key=key, verdict=str(choice))
    else:
        judgment = save_judgment(admin, context_id, choice, key, **details)
    questions.update(skipped=choice == SKIP_CHOICE)

    question_round = question.round
    if answer_rows.first() != previous_answer:
        _save_round_state(question_round, is_finished=False)
    if not question_round.get_open_questions().exists():
        finish_round(question_round)
    return judgment


@transaction.atomic
def finish_round(question_round: QuestionRound) -> None:
    """Drop the open questions of `question_round` and queue its training, unless that is queued or has succeeded."""
    load_locked_term(question_round.term_id)
    question_round.refresh_from_db()
    if question_round.state in (QuestionRound.State.ASKING, QuestionRound.State.FAILED):
        question_round.get_open_questions().delete()  # so that a later round can ask them
        _save_round_state(question_round, is_finished=True)


def _save_round_state(question_round: QuestionRound, is_finished: bool) -> None:
    """Save `question_round` as finished or open, without a result. A finished round with answers gets a "train" job."""
    question_round.finished_at = timezone.now() if is_finished else None
    question_round.result = None
    question_round.job = None
    if is_finished and question_round.answered_count:
        [question_round.job] = start_jobs("train", [question_round.term])
    question_round.save()

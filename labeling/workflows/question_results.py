"""Computes what a round of questions changed. The keys of the result are stored, and sent by the API."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from labeling.corpus.models import Context, Verdict
from labeling.inventory.models import OTHER_NAME, Term, map_replaced_meanings
from labeling.judging.models import QuestionRound
from labeling.serving.active import get_active_version
from labeling.serving.model_cache import load_model
from labeling.serving.models import ActiveModel, Mode, ModelVersion
from labeling.training.candidates import PredictedContext, load_candidates_with_documents, predict_candidates
from labeling.workflows.other_answers import select_groupable_contexts
from providers.base import ProviderError
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.text.mentions import extract_window

MAX_CHANGED_EXAMPLES = 5
EXCERPT_RADIUS_CHARS = 130
ABSTAINED_NAME = "abstained"

type MeaningNames = dict[int, str]


def get_round_result(question_round: QuestionRound) -> dict[str, Any] | None:
    """Return the result of `question_round`, or None until its training has succeeded.

    The first call computes and stores it, so later training does not change it.
    """
    if question_round.state != QuestionRound.State.DONE:
        return None
    if question_round.result is None:
        question_round.result = _compute_result(question_round)
        # The filter matches nothing if a changed answer has reopened the round meanwhile.
        unchanged_round = QuestionRound.objects.filter(pk=question_round.pk, finished_at=question_round.finished_at)
        unchanged_round.update(result=question_round.result)
    return question_round.result


def _compute_result(question_round: QuestionRound) -> dict[str, Any]:
    """Compare the model that chose the questions with their answers, and with the model that is active now."""
    term = question_round.term
    active_version = get_active_version(term)  # first, so that `meaning_names` has all the meanings that it knows
    meaning_names = dict(term.meanings.values_list("id", "name"))
    meaning_names |= {OTHER_MEANING_ID: OTHER_NAME, ABSTAINED_ID: ABSTAINED_NAME}
    answers = _list_answers(question_round, meaning_names)
    return {
        "labelled_count": len(answers),
        "wrong_count": sum(answer["is_wrong"] for answer in answers),
        "answers": answers,
        "rejection_reason": _find_rejection_reason(question_round, active_version),
        "comparison": _compare_versions(term, question_round.version, active_version, meaning_names),
    }


def _list_answers(question_round: QuestionRound, meaning_names: MeaningNames) -> list[dict[str, Any]]:
    """Return each question that got a meaning or "other" as its label, with the model's answer from before."""
    questions = question_round.questions.filter(context__verdict__in=[Verdict.MEANING, Verdict.OTHER])
    replacement_ids = map_replaced_meanings(question_round.term.meanings.all())
    answers = []
    for question in questions.select_related("context"):
        stored_label_ids = question.context.meanings or [OTHER_MEANING_ID]
        label_ids = [replacement_ids.get(meaning_id, meaning_id) for meaning_id in stored_label_ids]
        predicted_id = replacement_ids.get(question.predicted_meaning_id, question.predicted_meaning_id)
        answer = {
            "excerpt": _build_excerpt(question.context),
            "label": ", ".join(meaning_names[meaning_id] for meaning_id in label_ids),
            "predicted": meaning_names[predicted_id],
            "is_wrong": predicted_id not in label_ids,
        }
        answers.append(answer)
    return answers


def _find_rejection_reason(question_round: QuestionRound, active_version: ModelVersion | None) -> str:
    """Return why the successor of `active_version` from after the round is not served, or "" if it is."""
    if active_version is None:
        return ""
    new_versions = question_round.term.versions.filter(
        provider=active_version.provider, mode=Mode.M_WAY, trained_at__gte=question_round.finished_at
    )
    newest_version = new_versions.order_by("-trained_at").first()
    if newest_version is None or newest_version.live:
        return ""
    if newest_version.provider in ActiveModel.list_held_providers(question_round.term):
        return "A rollback holds the earlier version. Release it under Models to serve the new one."
    return newest_version.rejection_reason


def _compare_versions(
    term: Term, old_version: ModelVersion | None, new_version: ModelVersion | None, meaning_names: MeaningNames
) -> dict[str, Any] | None:
    """Compare the versions' answers on the unlabelled contexts of `term`. Return None if either cannot be loaded."""
    if old_version is None or new_version is None:
        return None
    contexts = load_candidates_with_documents(term)
    try:
        old_predictions = predict_candidates(term, load_model(old_version.pk, old_version.digest), contexts)
        new_predictions = predict_candidates(term, load_model(new_version.pk, new_version.digest), contexts)
    except ProviderError:
        return None

    changes: dict[tuple[int, int], list[dict[str, Any]]] = {}  # keyed by the old and the new meaning id
    for (context, old_id), (_, new_id) in zip(old_predictions, new_predictions, strict=True):
        if old_id != new_id:
            change = {"excerpt": _build_excerpt(context), "old": meaning_names[old_id], "new": meaning_names[new_id]}
            changes.setdefault((old_id, new_id), []).append(change)
    # Round-robin order gives each kind of change an example before any kind gets a second one.
    interleaved_changes = [change for change in chain.from_iterable(zip_longest(*changes.values())) if change]
    return {
        "context_count": len(contexts),
        "changed_count": len(interleaved_changes),
        "shares": _compute_shares(term, old_predictions, new_predictions, meaning_names),
        "examples": interleaved_changes[:MAX_CHANGED_EXAMPLES],
        "has_other_groups": bool(select_groupable_contexts(term, new_predictions)),
    }


def _compute_shares(
    term: Term,
    old_predictions: Sequence[PredictedContext],
    new_predictions: Sequence[PredictedContext],
    meaning_names: MeaningNames,
) -> list[dict[str, Any]]:
    """Return the old and the new share of each current meaning, of "other", and of any further answer that occurs."""
    if not old_predictions:
        return []
    old_counts = Counter(prediction.meaning_id for prediction in old_predictions)
    new_counts = Counter(prediction.meaning_id for prediction in new_predictions)
    current_ids = [meaning.pk for meaning in term.get_current_meanings()]
    return [
        {
            "meaning": meaning_names[meaning_id],
            "old": old_counts[meaning_id] / len(old_predictions),
            "new": new_counts[meaning_id] / len(new_predictions),
        }
        for meaning_id in dict.fromkeys([*current_ids, OTHER_MEANING_ID, *old_counts, *new_counts])
    ]


def _build_excerpt(context: Context) -> dict[str, str]:
    """Return the mention of `context` and the text around it, with an ellipsis on each side that was cut."""
    marked_text = context.marked_text
    window = extract_window(marked_text, EXCERPT_RADIUS_CHARS)
    return {
        "before": window.before if window.before == marked_text.before else f"… {window.before}",
        "mention": window.mention,
        "after": window.after if window.after == marked_text.after else f"{window.after} …",
    }

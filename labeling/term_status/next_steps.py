"""The one action that helps a term most: first towards a model, then towards a verdict, then against its errors."""

from math import ceil
from typing import NamedTuple

from labeling.corpus.models import TestSet
from labeling.evaluation.error_analysis.diagnosis import Diagnosis, NextAction
from labeling.evaluation.verdicts import TermVerdict
from labeling.judging.models import Assignment
from labeling.term_status.stages import TermStage, TermStatus
from providers.metrics.sequential import Outcome

CONTEXT_COUNT_STEP = 10
MAX_SUGGESTED_CONTEXTS = 200
"""A close call can be forecast to take thousands of judgments, and that forecast changes as they arrive."""


class NextStep(NamedTuple):
    """An action, with the reason for it as whole sentences."""

    action: NextAction | None
    """None if there is nothing to do."""
    reason: str
    item_count: int = 0
    """How many contexts to judge or to add, or how many disputes to settle."""


def select_next_step(
    status: TermStatus, verdict: TermVerdict, diagnosis: Diagnosis | None, waiting_count: int
) -> NextStep:
    """Return the next step of a term.

    `diagnosis` is given if it fails. `waiting_count` is how many contexts of its test set editors are offered.
    """
    if model_step := _select_model_step(status):
        return model_step
    if not verdict.is_scored:
        return NextStep(NextAction.WAIT, "Its model has not been scored on all test contexts yet.")
    if verdict.outcome == Outcome.PASS:
        return NextStep(None, "Its accuracy is above the target.")
    if diagnosis:
        return _select_remedy(status, diagnosis)
    return _select_measuring_step(status, verdict, waiting_count)


def suggest_context_count(verdict: TermVerdict) -> int:
    """Return how many contexts to add to a term's test set: those that `verdict` lacks, rounded up."""
    step_count = max(ceil(verdict.missing_context_count / CONTEXT_COUNT_STEP), 1)
    return min(step_count * CONTEXT_COUNT_STEP, MAX_SUGGESTED_CONTEXTS)


def _select_model_step(status: TermStatus) -> NextStep | None:
    """Return the step towards an up-to-date model, or None if the term has the model that it is meant to have."""
    failure_message = status.job.message if status.job and status.has_failed else ""
    match status.stage:
        case TermStage.WORKING:
            return NextStep(NextAction.WAIT, "A job is under way.")
        case TermStage.CHOOSING:
            reason = "The most used ones are ticked. One click collects examples, trains and sets aside test contexts."
            return NextStep(NextAction.CHOOSE_MEANINGS, reason)
        case TermStage.NEEDS_MEANINGS if failure_message:
            return NextStep(NextAction.WRITE_MEANING, failure_message)
        case TermStage.NEEDS_MEANINGS:
            reason = "Name the meanings that you care about, or let ClearSense propose them. One is enough."
            return NextStep(NextAction.FIND_MEANINGS, reason)
        case TermStage.NEEDS_DOCUMENTS:
            reason = "Its seed phrases need documents to search for examples of each meaning."
            return NextStep(NextAction.IMPORT_DOCUMENTS, reason)
        case TermStage.FAILED:
            return NextStep(NextAction.RETRY, failure_message)
        case TermStage.UNTRAINED:
            return NextStep(NextAction.TRAIN, _describe_first_training(status))
        case TermStage.STALE:
            differences = " ".join(difference.value for difference in status.differences)
            return NextStep(NextAction.TRAIN, f"{differences} The old model answers until you train again.")
    return None


def _describe_first_training(status: TermStatus) -> str:
    reason = "Once it is trained, you can try it and call it through the API."
    if status.is_described or status.has_seed_phrases or status.has_examples:
        return reason
    return f"{reason} A name is enough, but a description and seed phrases for each meaning give better answers."


def _select_remedy(status: TermStatus, diagnosis: Diagnosis) -> NextStep:
    """Return the step for a failing term."""
    if status.stage == TermStage.PINNED:
        return NextStep(NextAction.REVIEW_MODELS, f"{diagnosis.cause} A newer model may do better.")
    if diagnosis.action == NextAction.IMPORT_EXAMPLES and status.has_hits:
        # Its collected documents supply the questions, which is quicker than finding labelled examples elsewhere.
        return NextStep(NextAction.ANSWER_QUESTIONS, diagnosis.cause)
    return NextStep(diagnosis.action, diagnosis.cause)


def _select_measuring_step(status: TermStatus, verdict: TermVerdict, waiting_count: int) -> NextStep:
    """Return the step that brings an undecided term closer to a verdict."""
    disputed_count = verdict.disputed_count
    if disputed_count and (not waiting_count or disputed_count >= verdict.judgments_needed):
        return NextStep(NextAction.SETTLE_DISPUTES, "Disputed contexts count once they are settled.", disputed_count)
    assignment = getattr(status.term, "assignment", None)
    if not waiting_count and assignment and assignment.stop_reason == Assignment.StopReason.BUDGET_USED:
        return NextStep(
            NextAction.RAISE_BUDGET, "It is too close to the target for a verdict within its study's budget."
        )
    if waiting_count:
        judgment_count = min(waiting_count, verdict.judgments_needed)
        return NextStep(NextAction.JUDGE_MORE, "Its test contexts are waiting for editors.", judgment_count)
    if verdict.unjudged_count and assignment:
        return NextStep(NextAction.REVIEW_STUDY, "Its study does not offer the remaining test contexts to editors.")
    return _select_test_data_step(status, verdict)


def _select_test_data_step(status: TermStatus, verdict: TermVerdict) -> NextStep:
    """Return the step that gets more test contexts for a term that has none left to judge."""
    test_set = verdict.test_set
    reason = f"“{test_set}” has no context left to judge." if test_set else "It has no test contexts."
    if test_set and test_set.kind == TestSet.Kind.IMPORTED:
        return NextStep(NextAction.IMPORT_TEST_EXAMPLES, reason)
    if status.can_add_contexts:
        return NextStep(NextAction.ADD_CONTEXTS, reason, suggest_context_count(verdict))
    if test_set is None and status.has_examples:
        return NextStep(NextAction.IMPORT_TEST_EXAMPLES, reason)
    return NextStep(NextAction.IMPORT_DOCUMENTS, f"{reason} New ones are drawn from documents that mention it.")

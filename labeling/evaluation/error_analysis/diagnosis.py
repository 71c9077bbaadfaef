"""The likely cause of a term's errors, and the action that addresses it. The causes are heuristics."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from labeling.corpus.models import TestPart
from labeling.evaluation.count_cache import CONFIRMED_KEY, DOUBLE_LABELLED_KEY
from labeling.evaluation.coverage import TermSummary, load_term_summaries
from labeling.evaluation.data_quality import MIN_JUDGED_DOCUMENTS
from labeling.evaluation.scoring import EDITORIAL, OUTCOME_DTYPE, apply_min_confidence
from labeling.evaluation.verdicts import TermVerdict, get_active_runs
from providers.base import Array
from providers.labels import OTHER_MEANING_ID
from providers.metrics.accuracy import OutcomeCounts

MAX_UNCONFIRMED_SHARE = 0.25
"""If editors reject a larger share of a term's assumed labels, a seed phrase is the likely cause of its errors."""


class NextAction(StrEnum):
    """What an admin should do next for a term. The API reports the values of those that address errors."""

    # Towards a model
    WAIT = "wait"
    CHOOSE_MEANINGS = "choose meanings"
    FIND_MEANINGS = "find meanings"
    WRITE_MEANING = "write a meaning"
    IMPORT_DOCUMENTS = "import documents"
    TRAIN = "train"
    RETRY = "retry"
    # Towards a verdict
    JUDGE_MORE = "judge more"
    SETTLE_DISPUTES = "settle disputes"
    ADD_CONTEXTS = "add contexts"
    IMPORT_TEST_EXAMPLES = "import test examples"
    REVIEW_STUDY = "review the study"
    RAISE_BUDGET = "raise the budget"
    # Against errors
    REPAIR_SEED_PHRASE = "repair a seed phrase"
    ADD_MEANING = "add a meaning"
    ANSWER_QUESTIONS = "answer ten questions"
    MARK_COMPLETE = "mark the meanings complete"
    REVIEW_TERM = "review the term"
    REVIEW_MODELS = "review the models"
    COLLECT_MORE = "collect more"
    IMPORT_EXAMPLES = "import examples"
    COMPARE_PROVIDERS = "compare providers"
    REVIEW_POLICY = "review the policy"


class Diagnosis(NamedTuple):
    """The likely cause of a term's errors, as a sentence, and the action that addresses it."""

    cause: str
    action: NextAction


class OtherAnswers(NamedTuple):
    """Whether a term's model can answer "other", and how often that answer is correct and wrong by editorial labels."""

    is_possible: bool = False
    correct_count: int = 0
    wrong_count: int = 0


def count_errors(counts: OutcomeCounts) -> float:
    """Return the number of wrong predictions and abstentions in `counts`. Partial credit makes it fractional."""
    return counts.n - counts.correct


def count_other_answers(outcomes: Array) -> OtherAnswers:
    """Count the answer "other" in the `OUTCOME_DTYPE` records `outcomes` of a model that can give it."""
    other_credits = outcomes["credit"][outcomes["meaning"] == OTHER_MEANING_ID]
    correct_count = int(np.count_nonzero(other_credits))
    return OtherAnswers(True, correct_count, len(other_credits) - correct_count)


def diagnose_verdicts(verdicts: Sequence[TermVerdict]) -> dict[int, Diagnosis]:
    """Diagnose the active model's errors on the test set of each of `verdicts`, by term id, in two queries.

    It never advises collecting more, because an up-to-date term would find the same documents again.
    """
    if not verdicts:
        return {}
    verdicts_by_part = {verdict.part_id: verdict for verdict in verdicts if verdict.part_id}
    parts = TestPart.objects.filter(pk__in=verdicts_by_part)
    summaries = {summary.term_id: summary for summary in load_term_summaries(parts)}
    runs = get_active_runs().filter(part__in=verdicts_by_part)
    rows = runs.values_list("part", "can_answer_other", "min_confidence", "outcomes", "version__trained_on")
    diagnoses = {}
    for part_id, can_answer_other, min_confidence, packed_outcomes, trained_on in rows:
        verdict = verdicts_by_part[part_id]
        outcomes = apply_min_confidence(np.frombuffer(packed_outcomes, OUTCOME_DTYPE), min_confidence)
        diagnoses[verdict.term_id] = diagnose_errors(
            summaries[verdict.term_id],
            verdict.counts,
            EDITORIAL,
            other_answers=count_other_answers(outcomes) if can_answer_other else OtherAnswers(),
            example_count=trained_on.get("editorial", 0) + trained_on.get("assumed", 0),
            can_collect_more=False,
            min_confidence=min_confidence,
        )
    return diagnoses


def diagnose_errors(
    term: TermSummary,
    counts: OutcomeCounts,
    label_kind: str,
    other_answers: OtherAnswers,
    example_count: int | None,
    can_collect_more: bool,
    min_confidence: float,
) -> Diagnosis:
    """Return the first of the possible causes that fits the `counts` of `term`, which are against `label_kind`.

    `example_count` is the size of the model's training set, or None for an imported system. `min_confidence` is the
    threshold that `counts` reflect.
    """
    half_of_errors = count_errors(counts) / 2
    if min_confidence and counts.abstained >= half_of_errors:
        cause = f"It abstains on {counts.abstained:,} of {counts.n:,} contexts, below {min_confidence:.1%} confidence."
        return Diagnosis(cause, NextAction.REVIEW_POLICY)

    if label_kind == EDITORIAL:
        if other_answers.wrong_count >= half_of_errors and example_count is not None:
            return _diagnose_wrong_other_answers(term, counts.n, other_answers)
        if term.other_count - other_answers.correct_count >= half_of_errors:
            return _diagnose_missed_other_labels(term, counts.n, other_answers)

    double_labelled_count = term.label_counts.get(DOUBLE_LABELLED_KEY, 0)
    confirmed_count = term.label_counts.get(CONFIRMED_KEY, 0)
    is_often_unconfirmed = double_labelled_count - confirmed_count > MAX_UNCONFIRMED_SHARE * double_labelled_count
    if double_labelled_count >= MIN_JUDGED_DOCUMENTS and is_often_unconfirmed:
        cause = f"Editors confirm only {confirmed_count:,} of {double_labelled_count:,} assumed labels."
        return Diagnosis(cause, NextAction.REPAIR_SEED_PHRASE)

    if counts.abstained >= half_of_errors:
        cause = f"It gives no answer for {counts.abstained:,} of {counts.n:,} contexts."
        return Diagnosis(cause, NextAction.COMPARE_PROVIDERS)

    if example_count is None:
        return Diagnosis("These answers were imported, so their training is unknown.", NextAction.COMPARE_PROVIDERS)

    training_summary = f"It learned {term.meaning_count} meanings from {example_count:,} examples"
    if can_collect_more:
        return Diagnosis(f"{training_summary}, fewer than collecting aims for.", NextAction.COLLECT_MORE)
    return Diagnosis(f"{training_summary}, and still confuses them.", NextAction.IMPORT_EXAMPLES)


def _diagnose_wrong_other_answers(term: TermSummary, judged_count: int, other_answers: OtherAnswers) -> Diagnosis:
    """Return the diagnosis for a model that answers "other" on contexts that have a listed meaning."""
    listed_count = judged_count - term.other_count
    cause = f"It answers “other” for {other_answers.wrong_count:,} of {listed_count:,} contexts with a listed meaning."
    if term.meanings_complete:
        return Diagnosis(f"{cause} Check the excluded phrases, and train it again.", NextAction.REVIEW_TERM)
    # With one meaning, a complete term would get that meaning in every context.
    if not term.other_count and term.meaning_count > 1:
        return Diagnosis(f"{cause} Editors never chose “other”.", NextAction.MARK_COMPLETE)
    return Diagnosis(cause, NextAction.ANSWER_QUESTIONS)


def _diagnose_missed_other_labels(term: TermSummary, judged_count: int, other_answers: OtherAnswers) -> Diagnosis:
    """Return the diagnosis for a model that does not answer "other" on contexts that have that label."""
    cause = f"Editors chose “other” for {term.other_count:,} of {judged_count:,} contexts"
    if term.meanings_complete:
        return Diagnosis(f"{cause}, but the meanings are marked complete.", NextAction.REVIEW_TERM)
    if other_answers.is_possible:
        missed_count = term.other_count - other_answers.correct_count
        return Diagnosis(f"{cause}, and it misses {missed_count:,} of those.", NextAction.ANSWER_QUESTIONS)
    return Diagnosis(f"{cause}, which this model cannot answer. A meaning may be missing.", NextAction.ADD_MEANING)

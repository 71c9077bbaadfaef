"""Finds the contexts that wait for an admin's review: disputes, the active models' wrong answers, and flags."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Min, Prefetch, QuerySet, TextChoices

from labeling.corpus.models import Context, TestSet, Verdict
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import OUTCOME_DTYPE
from labeling.evaluation.verdicts import get_active_runs, load_verdicts
from labeling.inventory.models import Term
from labeling.judging.models import Flag, Judgment, Study
from providers.base import Array
from providers.labels import ABSTAINED_ID

REVIEW_BATCH_SIZE = 20


class ReviewKind(TextChoices):
    """The reason why a context needs a review."""

    DISPUTES = "disputes"
    ERRORS = "errors", "Wrong answers"
    FLAGS = "flags"


@dataclass(frozen=True)
class ReviewFilter:
    """Restricts a review to a term, the terms of a study, and a test set, where they are given."""

    term: Term | None = None
    study: Study | None = None
    test_set: TestSet | None = None

    def get_terms(self) -> QuerySet[Term]:
        terms = self.study.terms if self.study else Term.objects.all()
        return terms.filter(pk=self.term.pk) if self.term else terms

    def get_test_set_ids(self) -> list[int]:
        """Return the ids of the sets among which each term's deciding set is chosen. An empty list means all sets."""
        if self.test_set:
            return [self.test_set.pk]
        return list(self.study.test_sets.values_list("id", flat=True)) if self.study else []

    def get_contexts(self) -> QuerySet[Context]:
        contexts = Context.objects.all()
        if self.term or self.study:
            contexts = contexts.filter(term__in=self.get_terms())
        return contexts.filter(test_set=self.test_set) if self.test_set else contexts


class WrongAnswer(NamedTuple):
    """An active model's answer that differs from the editorial label. `meaning_id` is 0 for "other"."""

    meaning_id: int
    confidence: float


class ReviewBatch(NamedTuple):
    """The next contexts to review, each with the model's answer if the kind is `ERRORS`."""

    items: list[tuple[Context, WrongAnswer | None]]
    waiting_count: int
    """All contexts that need the review, including skipped ones."""
    skipped_count: int


def load_review_batch(kind: ReviewKind, review_filter: ReviewFilter, skipped_ids: Collection[int] = ()) -> ReviewBatch:
    """Return the first `REVIEW_BATCH_SIZE` contexts that need a review of `kind`, leaving out `skipped_ids`."""
    wrong_answers = {}
    if kind == ReviewKind.ERRORS:
        wrong_answers = find_wrong_answers(review_filter)
        waiting_ids = list(wrong_answers)
    elif kind == ReviewKind.FLAGS:
        waiting_ids = find_flagged_ids(review_filter)
    else:
        waiting_ids = find_disputed_ids(review_filter)

    skipped_id_set = set(skipped_ids)
    offered_ids = [context_id for context_id in waiting_ids if context_id not in skipped_id_set]
    batch_ids = offered_ids[:REVIEW_BATCH_SIZE]
    contexts_by_id = prefetch_review_data(Context.objects.all()).in_bulk(batch_ids)
    items = [
        (contexts_by_id[context_id], wrong_answers.get(context_id))
        for context_id in batch_ids
        if context_id in contexts_by_id
    ]
    return ReviewBatch(items, waiting_count=len(waiting_ids), skipped_count=len(waiting_ids) - len(offered_ids))


def prefetch_review_data(contexts: QuerySet[Context]) -> QuerySet[Context]:
    """Return `contexts` with their terms' meanings, and with their judgments and flags and the editors of those."""
    judgments = Prefetch("judgments", Judgment.objects.select_related("editor").order_by("id"))
    flags = Prefetch("flags", Flag.objects.select_related("editor"))
    return contexts.prefetch_related("term__meanings", judgments, flags)


def find_disputed_ids(review_filter: ReviewFilter) -> list[int]:
    """Return the ids of the contexts on which editors disagree, term by term."""
    contexts = review_filter.get_contexts().filter(verdict=Verdict.DISPUTED)
    return list(contexts.order_by("term_id", "id").values_list("id", flat=True))


def find_flagged_ids(review_filter: ReviewFilter) -> list[int]:
    """Return the ids of the contexts that have an open flag, oldest flag first."""
    flags = Flag.objects.filter(resolved_at=None, context__in=review_filter.get_contexts())
    rows = flags.values("context").annotate(first_flag_id=Min("id")).order_by("first_flag_id")
    return [row["context"] for row in rows]


def find_wrong_answers(review_filter: ReviewFilter) -> dict[int, WrongAnswer]:
    """Return the active models' wrong answers by context id: term by term, and the most confident first.

    Each term's answers are those on the test set that decides its verdict, unless the filter names one. A context
    that an admin has ruled on counts as reviewed. An abstention is left out, because no label would make it right.
    """
    verdicts = load_verdicts(review_filter.get_terms(), review_filter.get_test_set_ids())
    part_ids = [verdict.part_id for verdict in verdicts if verdict.correct + verdict.abstained < verdict.n]
    runs = get_active_runs().filter(part__in=part_ids).order_by("part__term")
    errors, run_indexes = _load_errors(runs)
    sorted_errors = errors[np.lexsort((errors["context"], -errors["confidence"], run_indexes))]
    ruled_ids = set(Judgment.objects.filter(kind=Judgment.Kind.RULING).values_list("context", flat=True))
    return {
        context_id: WrongAnswer(meaning_id, confidence)
        for context_id, meaning_id, confidence, _ in sorted_errors.tolist()
        if context_id not in ruled_ids
    }


def _load_errors(runs: QuerySet[Run]) -> tuple[Array, Array]:
    """Return the `OUTCOME_DTYPE` records of the wrong answers that callers get from `runs`, and each one's run index.

    All runs share one array, because filtering a thousand small ones takes several times as long.
    """
    rows = list(runs.values_list("min_confidence", "outcomes"))
    outcomes = np.frombuffer(b"".join(packed_outcomes for _, packed_outcomes in rows), OUTCOME_DTYPE)
    outcome_counts = [len(packed_outcomes) // OUTCOME_DTYPE.itemsize for _, packed_outcomes in rows]
    run_indexes = np.repeat(np.arange(len(rows)), outcome_counts)
    min_confidences = np.array([min_confidence for min_confidence, _ in rows])[run_indexes]
    is_answered = (outcomes["meaning"] != ABSTAINED_ID) & (outcomes["confidence"] >= min_confidences)
    is_error = is_answered & (outcomes["credit"] < 1)
    return outcomes[is_error], run_indexes[is_error]

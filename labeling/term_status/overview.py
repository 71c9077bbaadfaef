"""What the dashboard, the list of terms and a term's page show: a row for each term, and the totals of many."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, QuerySet

from labeling.corpus.models import Split, TestPart, TestSet
from labeling.evaluation.coverage import count_training_overlap
from labeling.evaluation.error_analysis.diagnosis import diagnose_verdicts
from labeling.evaluation.verdicts import (
    TargetScores,
    TermVerdict,
    estimate_remaining_effort,
    load_target_scores,
    load_verdicts,
    release_passed_terms,
)
from labeling.inventory.models import Term
from labeling.judging.effort import Effort, Pace, measure_pace
from labeling.judging.services.queue import get_waiting_contexts
from labeling.term_status.next_steps import NextStep, select_next_step
from labeling.term_status.stages import TermStatus, get_term_statuses
from providers.metrics.accuracy import Accuracy
from providers.metrics.sequential import Outcome


class TermRow(NamedTuple):
    """Where one term stands, and what to do next."""

    status: TermStatus
    verdict: TermVerdict
    target_scores: TargetScores | None
    """None without a target meaning or a judged context."""
    next_step: NextStep


def load_current_verdicts(terms: QuerySet[Term], test_set_ids: Collection[int] = ()) -> list[TermVerdict]:
    """Release the held-back terms that pass, then call `load_verdicts`. No page then shows a pass as held back."""
    release_passed_terms()
    return load_verdicts(terms, test_set_ids)


def load_term_rows(verdicts: Sequence[TermVerdict], statuses: Sequence[TermStatus] = ()) -> list[TermRow]:
    """Return the row of each of `verdicts`, in their order and in a constant number of queries.

    Pass the terms' `statuses` if they are loaded already.
    """
    term_ids = [verdict.term_id for verdict in verdicts]
    statuses_by_term = {status.term.pk: status for status in statuses or get_term_statuses(term_ids)}
    target_scores = load_target_scores(verdicts)
    diagnoses = diagnose_verdicts([verdict for verdict in verdicts if verdict.outcome == Outcome.FAIL])
    waiting_counts = _count_waiting_contexts(term_ids)
    rows = []
    for verdict in verdicts:
        status = statuses_by_term.get(verdict.term_id)
        if status is None:  # the term has just been deleted
            continue
        waiting_count = waiting_counts[verdict.term_id, verdict.test_set.pk] if verdict.test_set else 0
        next_step = select_next_step(status, verdict, diagnoses.get(verdict.term_id), waiting_count)
        rows.append(TermRow(status, verdict, target_scores.get(verdict.term_id), next_step))
    return rows


def _count_waiting_contexts(term_ids: Sequence[int]) -> Counter[tuple[int, int]]:
    """Count the test contexts of `term_ids` that editors are offered, by term id and test set id."""
    contexts = get_waiting_contexts().filter(term__in=term_ids, split=Split.TEST)
    groups = contexts.values_list("term", "test_set").annotate(Count("id"))
    return Counter({(term_id, test_set_id): count for term_id, test_set_id, count in groups})


class TestSetAccuracy(NamedTuple):
    """The accuracy of the served terms that are measured on `test_set`."""

    test_set: TestSet
    accuracy: Accuracy


@dataclass(frozen=True)
class VerdictSummary:
    """The totals of many terms' verdicts."""

    pass_count: int
    fail_count: int
    undecided_count: int
    withheld_count: int
    unscored_count: int
    remaining_effort: Effort
    """The work that would probably decide the undecided terms, each under the settings of its study."""
    pace: Pace
    accuracies: list[TestSetAccuracy]
    """What callers get, on each test set with a judged context. The one that says most about real text is first."""
    cannot_tell_count: int
    disputed_count: int
    training_overlap_count: int


def summarize_verdicts(verdicts: Sequence[TermVerdict]) -> VerdictSummary:
    """Return the totals of `verdicts`, in a constant number of queries."""
    outcome_counts = Counter(verdict.outcome for verdict in verdicts)
    pace = measure_pace()
    parts = TestPart.objects.filter(pk__in=[verdict.part_id for verdict in verdicts if verdict.part_id])
    return VerdictSummary(
        pass_count=outcome_counts[Outcome.PASS],
        fail_count=outcome_counts[Outcome.FAIL],
        undecided_count=outcome_counts[Outcome.UNDECIDED],
        withheld_count=sum(verdict.is_withheld for verdict in verdicts),
        unscored_count=sum(not verdict.is_scored for verdict in verdicts),
        remaining_effort=estimate_remaining_effort(verdicts, pace),
        pace=pace,
        accuracies=_compute_served_accuracies(verdicts),
        cannot_tell_count=sum(verdict.cannot_tell_count for verdict in verdicts),
        disputed_count=sum(verdict.disputed_count for verdict in verdicts),
        training_overlap_count=count_training_overlap(parts),
    )


def _compute_served_accuracies(verdicts: Sequence[TermVerdict]) -> list[TestSetAccuracy]:
    """Return the accuracy of the terms that are not held back, for each test set. Sets are never pooled."""
    counts_by_test_set = defaultdict(list)
    for verdict in verdicts:
        if verdict.test_set and verdict.n and not verdict.is_withheld:
            counts_by_test_set[verdict.test_set].append(verdict.counts)
    rows = [TestSetAccuracy(test_set, Accuracy.from_counts(counts)) for test_set, counts in counts_by_test_set.items()]
    return sorted(rows, key=lambda row: (row.test_set.kind == TestSet.Kind.SEEDS, -row.accuracy.n))

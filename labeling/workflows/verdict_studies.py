"""Keeps the studies whose goal is a verdict in step with the verdicts: stops, resumes and extends their terms."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from labeling.corpus.models import TestPart, TestSet, Verdict, get_newest_local_document_id
from labeling.corpus.services.extension import MAX_ADDED_CONTEXTS
from labeling.evaluation.verdicts import TermVerdict, load_verdicts
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Term
from labeling.jobs.services import enqueue_jobs
from labeling.judging.models import Assignment, Study
from labeling.judging.study_scope import get_verdict_assignments
from labeling.workflows.job_kinds import JOB_KINDS
from providers.metrics.sequential import Outcome, is_futile

EXTENSION_JOB_KIND = "add test contexts"
MIN_UNJUDGED_CONTEXTS = 20
"""A natural sample is extended when fewer are left, so that editors have work while the job runs."""

_LABEL_VERDICTS = Verdict.values
# Raw SQL, because `bulk_update` takes half a second for a thousand terms.
_UPDATE_ASSIGNMENT_SQL = (
    f"UPDATE {Assignment._meta.db_table} SET test_set_id = %s, stop_reason = %s, forecast_count = %s, "
    "part_revision = %s, requested_size = %s WHERE term_id = %s"
)


@dataclass(frozen=True, slots=True)
class BudgetedVerdict:
    """A term's `verdict`, and what follows from it in `study`."""

    verdict: TermVerdict
    study: Study

    @property
    def judged_count(self) -> int:
        """The contexts of the deciding set that have a judgment or a label, whenever they got it."""
        return sum(self.verdict.label_counts.get(value, 0) for value in _LABEL_VERDICTS)

    @property
    def set_size(self) -> int:
        return self.judged_count + self.verdict.unjudged_count

    @property
    def max_needed_count(self) -> int:
        """The contexts that are judged if the term stays undecided."""
        verdict = self.verdict
        remaining_count = self.study.budget - self.judged_count
        if verdict.outcome != Outcome.UNDECIDED or remaining_count <= 0:
            return 0
        if self.study.stops_early and is_futile(verdict.correct, verdict.n, verdict.target_accuracy, remaining_count):
            return 0
        return remaining_count

    @property
    def needed_count(self) -> int:
        """The contexts that will probably be judged until the term stops."""
        return min(self.verdict.judgments_needed, self.max_needed_count)

    @property
    def stop_reason(self) -> str:
        """An `Assignment.StopReason`, or "" if the study goes on offering the term."""
        if self.verdict.outcome != Outcome.UNDECIDED:
            return Assignment.StopReason.DECIDED
        if not self.max_needed_count:
            return Assignment.StopReason.BUDGET_USED
        return "" if self.verdict.is_trained else Assignment.StopReason.UNTRAINED

    @property
    def has_natural_sample(self) -> bool:
        return self.verdict.test_set is not None and self.verdict.test_set.kind == TestSet.Kind.NATURAL

    @property
    def needs_extension(self) -> bool:
        """Whether the deciding set is a natural sample that is about to run out."""
        is_short = self.verdict.unjudged_count < min(self.needed_count, MIN_UNJUDGED_CONTEXTS)
        return is_short and self.has_natural_sample and self.verdict.is_scored and not self.stop_reason


def refresh_verdict_studies(term_id: int | None = None) -> None:
    """Refresh every term in a verdict study, or only the term `term_id`."""
    assignments = get_verdict_assignments()
    refresh_assignments(assignments.filter(term=term_id) if term_id else assignments)


def refresh_relabelled_terms() -> None:
    """Refresh the terms in verdict studies whose test labels or contexts have changed since their last refresh."""
    parts = TestPart.objects.filter(term=OuterRef("term"), test_set=OuterRef("test_set"))
    refresh_assignments(get_verdict_assignments().filter(Exists(parts.exclude(revision=OuterRef("part_revision")))))


def refresh_assignments(assignments: QuerySet[Assignment]) -> None:
    """Store the current state of `assignments`, which are in verdict studies, and extend the sets that run short."""
    assignments_by_study_id: dict[int, dict[int, Assignment]] = defaultdict(dict)
    for assignment in assignments:
        assignments_by_study_id[assignment.study_id][assignment.term_id] = assignment
    for study in Study.objects.filter(pk__in=assignments_by_study_id):
        _refresh_study_assignments(study, assignments_by_study_id[study.pk])


def _refresh_study_assignments(study: Study, assignments_by_term: dict[int, Assignment]) -> None:
    # Read before the verdicts, so that a judgment which arrives in between leaves its term stale.
    revisions = dict(TestPart.objects.filter(term__in=assignments_by_term).values_list("id", "revision"))
    test_set_ids = list(study.test_sets.values_list("id", flat=True))
    changed_assignments = []
    short_terms = []
    for verdict in load_verdicts(Term.objects.filter(pk__in=assignments_by_term), test_set_ids):
        assignment = assignments_by_term[verdict.term_id]
        budgeted_verdict = BudgetedVerdict(verdict, study)
        previous_row = _build_row(assignment)
        _apply_verdict(assignment, budgeted_verdict)
        assignment.part_revision = revisions.get(verdict.part_id or 0, -1)
        if _build_row(assignment) != previous_row:
            changed_assignments.append(assignment)
        if budgeted_verdict.needs_extension:
            short_terms.append((assignment, budgeted_verdict.set_size))
    if changed_assignments:
        with transaction.atomic(), connection.cursor() as cursor:
            lock_terms(assignment.term_id for assignment in changed_assignments)
            cursor.executemany(_UPDATE_ASSIGNMENT_SQL, [_build_row(assignment) for assignment in changed_assignments])
    if short_terms:
        _queue_extensions(short_terms, study.budget)


def _apply_verdict(assignment: Assignment, budgeted_verdict: BudgetedVerdict) -> None:
    """Set the fields of `assignment` that follow from `budgeted_verdict`, without saving it."""
    verdict = budgeted_verdict.verdict
    test_set_id = verdict.test_set.pk if verdict.test_set else None
    if assignment.test_set_id != test_set_id:
        assignment.test_set_id = test_set_id
        assignment.requested_size = 0
    # Every term is undecided while a new model is being scored, which is no reason to resume it.
    if verdict.is_scored or assignment.stop_reason != Assignment.StopReason.DECIDED:
        assignment.stop_reason = budgeted_verdict.stop_reason
    available_count = 0 if assignment.stop_reason else verdict.unjudged_count
    assignment.forecast_count = min(budgeted_verdict.needed_count, available_count)


def _build_row(assignment: Assignment) -> tuple[int | str | None, ...]:
    """Return the parameters of `_UPDATE_ASSIGNMENT_SQL`."""
    return (
        assignment.test_set_id,
        str(assignment.stop_reason),
        assignment.forecast_count,
        assignment.part_revision,
        assignment.requested_size,
        assignment.term_id,
    )


def can_extend(assignment: Assignment, set_size: int, newest_document_id: int) -> bool:
    """Return whether the last extension of `assignment` got all that it asked for, or documents were imported since."""
    return set_size >= assignment.requested_size or newest_document_id > assignment.newest_document_id


def _queue_extensions(short_terms: Sequence[tuple[Assignment, int]], budget: int) -> None:
    """Queue jobs that extend sets to `budget` contexts. `short_terms` pairs assignments with the sizes of sets."""
    document_id = get_newest_local_document_id()
    extendable_terms = [
        (assignment, size) for assignment, size in short_terms if can_extend(assignment, size, document_id)
    ]
    if not extendable_terms:
        return
    term_ids_by_request = defaultdict(list)
    for assignment, size in extendable_terms:
        term_ids_by_request[assignment.test_set_id, size].append(assignment.term_id)
    with transaction.atomic():
        lock_terms(assignment.term_id for assignment, _ in extendable_terms)
        for (test_set_id, size), term_ids in term_ids_by_request.items():
            count = min(budget - size, MAX_ADDED_CONTEXTS)
            request = {"requested_size": size + count, "newest_document_id": document_id}
            # A concurrent refresh may have made the same request.
            unrequested = Assignment.objects.filter(term__in=term_ids).exclude(**request)
            new_term_ids = list(unrequested.values_list("term", flat=True))
            unrequested.update(**request)
            arguments = {"count": count, "test_set_id": test_set_id}
            enqueue_jobs(EXTENSION_JOB_KIND, new_term_ids, arguments, JOB_KINDS[EXTENSION_JOB_KIND].first_queue)

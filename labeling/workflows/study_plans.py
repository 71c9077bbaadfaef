"""The work that is left in a study, by term and in hours. It serves the form's preview and the study's page."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Greatest
from django.db.models.lookups import GreaterThan

from labeling.corpus.models import Context, Split, TestPart, TestSet, get_newest_local_document_id
from labeling.evaluation.count_cache import UNJUDGED_KEY
from labeling.evaluation.verdicts import TermVerdict, load_verdicts
from labeling.inventory.models import Term
from labeling.jobs.models import ACTIVE_STATES, Job
from labeling.judging.effort import SECONDS_PER_HOUR, Effort, Pace, estimate_effort, measure_pace
from labeling.judging.models import Assignment, Study
from labeling.judging.selection import build_vote_count_expression
from labeling.judging.study_scope import build_superseded_condition
from labeling.training.active_learning import MAX_QUEUED_CONTEXTS
from labeling.workflows.verdict_studies import EXTENSION_JOB_KIND, BudgetedVerdict, can_extend
from providers.metrics.sequential import Outcome


class TermState(Enum):
    """Why a study does or does not offer a term. Those that need an admin come first. Pages show the values."""

    UNTRAINED = "Waits for training"
    NO_TEST_SET = "Has no test contexts"
    OUT_OF_CONTEXTS = "Out of contexts"
    BUDGET_USED = "Needs a larger budget"
    OPEN = "In progress"
    EXTENDING = "Adding contexts"
    SCORING = "Scoring its model"
    SECOND_OPINIONS = "Waits for second opinions"
    DECIDED = "Decided"
    FINISHED = "All judged"


_STATE_ORDER = {state: index for index, state in enumerate(TermState)}


@dataclass(frozen=True, slots=True)
class TermPlan:
    """One term's progress in a study."""

    verdict: TermVerdict
    state: TermState
    judged_count: int
    needed_count: int
    """The unjudged contexts that editors will probably get."""
    max_needed_count: int
    missing_vote_count: int
    """The second opinions that judged contexts lack."""
    is_short: bool = False
    """Whether `needed_count` is more than the test set has, or can get automatically."""


@dataclass(frozen=True)
class StudyPlan:
    """The terms of a study, in the order of `TermState` and then by name, and the work that is left."""

    study: Study
    terms: list[TermPlan]
    pace: Pace
    effort: Effort
    max_effort: Effort
    """If every undecided term of a verdict study uses its budget. For another goal it equals `effort`."""

    def count_terms(self, *states: TermState) -> int:
        return sum(term.state in states for term in self.terms)

    @property
    def untrained_count(self) -> int:
        return self.count_terms(TermState.UNTRAINED)

    @property
    def untested_count(self) -> int:
        return self.count_terms(TermState.NO_TEST_SET)

    @property
    def exhausted_budget_count(self) -> int:
        return self.count_terms(TermState.BUDGET_USED)

    @property
    def short_count(self) -> int:
        return sum(term.is_short for term in self.terms)

    @property
    def decided_count(self) -> int:
        return sum(term.verdict.outcome != Outcome.UNDECIDED for term in self.terms)

    @property
    def seed_set_count(self) -> int:
        """The number of terms whose verdict is the goal, and rests on contexts that seed phrases found."""
        if self.study.work != Study.Work.VERDICT:
            return 0
        test_sets = (term.verdict.test_set for term in self.terms)
        return sum(test_set is not None and test_set.kind == TestSet.Kind.SEEDS for test_set in test_sets)

    @property
    def has_obstacles(self) -> bool:
        """Whether a term cannot reach the study's goal without an admin."""
        state_count = self.untrained_count + self.untested_count + self.exhausted_budget_count
        return bool(state_count or self.short_count or self.seed_set_count)


def plan_study(study: Study, terms: QuerySet[Term], test_sets: Collection[TestSet], is_stored: bool) -> StudyPlan:
    """Return the work that is left in `study` with these `terms` and `test_sets`.

    `is_stored` says that exactly these settings have been saved, so that `Context.waiting` reflects them.
    """
    verdicts = load_verdicts(terms, [test_set.pk for test_set in test_sets])
    if study.work == Study.Work.VERDICT:
        term_plans = _plan_verdicts(study, terms, verdicts, is_stored)
    else:
        term_plans = _plan_fixed_work(study, terms, test_sets, verdicts, is_stored)
    term_plans.sort(key=lambda term_plan: _STATE_ORDER[term_plan.state])

    pace = measure_pace()
    missing_vote_count = sum(term.missing_vote_count for term in term_plans)
    max_effort = _estimate_total_effort(
        sum(term.max_needed_count for term in term_plans), missing_vote_count, study, pace
    )
    # Within its budget, a verdict study replaces the contexts that are judged "cannot tell".
    offered_counts = (
        min(term.needed_count / (1 - pace.cannot_tell_share), term.max_needed_count) for term in term_plans
    )
    effort = _estimate_total_effort(round(sum(offered_counts)), missing_vote_count, study, pace)
    return StudyPlan(study, term_plans, pace, effort, max_effort)


def _estimate_total_effort(context_count: int, vote_count: int, study: Study, pace: Pace) -> Effort:
    """Return the work of judging exactly `context_count` new contexts, and of `vote_count` second opinions."""
    context_effort = estimate_effort(context_count, study, pace._replace(cannot_tell_share=0))
    additional_vote_count = round(vote_count * (1 + study.gold_per_regular_context))
    hours = context_effort.hours + additional_vote_count * pace.seconds_per_judgment / SECONDS_PER_HOUR
    return Effort(context_effort.judgment_count + additional_vote_count, hours)


def _plan_verdicts(
    study: Study, terms: QuerySet[Term], verdicts: Sequence[TermVerdict], is_stored: bool
) -> list[TermPlan]:
    vote_counts = _count_missing_votes(study, terms, is_stored)
    assignments = Assignment.objects.filter(term__in=terms, requested_size__gt=0).in_bulk()
    active_jobs = Job.objects.filter(kind=EXTENSION_JOB_KIND, state__in=ACTIVE_STATES)
    extending_term_ids = set(active_jobs.values_list("term", flat=True))
    document_id = get_newest_local_document_id()
    term_plans = []
    for verdict in verdicts:
        budgeted = BudgetedVerdict(verdict, study)
        assignment = assignments.get(verdict.term_id)
        will_extend = budgeted.has_natural_sample and (
            assignment is None
            or verdict.term_id in extending_term_ids
            or can_extend(assignment, budgeted.set_size, document_id)
        )
        missing_vote_count = vote_counts.get((verdict.term_id, verdict.test_set.pk), 0) if verdict.test_set else 0
        lacks_contexts = verdict.test_set is not None and verdict.unjudged_count < budgeted.needed_count
        term_plan = TermPlan(
            verdict=verdict,
            state=_get_verdict_state(budgeted, will_extend, missing_vote_count),
            judged_count=budgeted.judged_count,
            needed_count=budgeted.needed_count,
            max_needed_count=budgeted.max_needed_count,
            missing_vote_count=missing_vote_count,
            is_short=lacks_contexts and not will_extend,
        )
        term_plans.append(term_plan)
    return term_plans


def _get_verdict_state(budgeted: BudgetedVerdict, will_extend: bool, missing_vote_count: int) -> TermState:
    """Return the state of a term in a verdict study. The checks run in order of precedence."""
    verdict = budgeted.verdict
    if budgeted.stop_reason == Assignment.StopReason.UNTRAINED:
        return TermState.UNTRAINED
    if verdict.test_set is None:
        return TermState.NO_TEST_SET
    if not verdict.is_scored:
        return TermState.SCORING
    if budgeted.stop_reason and missing_vote_count:
        return TermState.SECOND_OPINIONS
    if budgeted.stop_reason:
        return TermState.DECIDED if budgeted.stop_reason == Assignment.StopReason.DECIDED else TermState.BUDGET_USED
    if verdict.unjudged_count:
        return TermState.OPEN
    return TermState.EXTENDING if will_extend else TermState.OUT_OF_CONTEXTS


def _plan_fixed_work(
    study: Study,
    terms: QuerySet[Term],
    test_sets: Collection[TestSet],
    verdicts: Sequence[TermVerdict],
    is_stored: bool,
) -> list[TermPlan]:
    """Plan a study that offers all contexts of its test sets, or training contexts, or both.

    Improving a model has no end, so it counts as the contexts that are waiting, or as one round before it starts.
    """
    term_ids = [verdict.term_id for verdict in verdicts]
    judged_counts = dict.fromkeys(term_ids, 0)
    needed_counts = dict.fromkeys(term_ids, 0)
    missing_vote_counts = dict.fromkeys(term_ids, 0)
    vote_counts = _count_missing_votes(study, terms, is_stored)
    if Split.TEST in study.splits:
        # `load_verdicts` has just refreshed the counts of these parts.
        part_rows = _get_offered_parts(study, terms, test_sets).values_list("term", "test_set", "size", "label_counts")
        for term_id, test_set_id, size, label_counts in part_rows:
            unjudged_count = label_counts.get(UNJUDGED_KEY, 0)
            judged_counts[term_id] += size - unjudged_count
            needed_counts[term_id] += unjudged_count
            missing_vote_counts[term_id] += vote_counts.get((term_id, test_set_id), 0)
    if Split.TRAIN in study.splits:
        contexts = Context.objects.filter(term__in=terms, split=Split.TRAIN)
        waiting_counts = _count_by_term(contexts.filter(waiting=True, verdict=""))
        training_judged_counts = _count_by_term(contexts.filter(judgments__current=True))
        for term_id in term_ids:
            judged_counts[term_id] += training_judged_counts.get(term_id, 0)
            needed_counts[term_id] += max(waiting_counts.get(term_id, 0), 0 if is_stored else MAX_QUEUED_CONTEXTS)
            missing_vote_counts[term_id] += vote_counts.get((term_id, None), 0)

    term_plans = []
    for verdict in verdicts:
        term_id = verdict.term_id
        needed_count = needed_counts[term_id]
        state = _get_fixed_work_state(study, verdict, needed_count, missing_vote_counts[term_id])
        term_plans.append(
            TermPlan(verdict, state, judged_counts[term_id], needed_count, needed_count, missing_vote_counts[term_id])
        )
    return term_plans


def _get_fixed_work_state(study: Study, verdict: TermVerdict, needed_count: int, missing_vote_count: int) -> TermState:
    if needed_count:
        return TermState.OPEN
    if missing_vote_count:
        return TermState.SECOND_OPINIONS
    if Split.TRAIN in study.splits:
        return TermState.FINISHED if verdict.is_trained else TermState.UNTRAINED
    return TermState.FINISHED if verdict.test_set else TermState.NO_TEST_SET


def _get_offered_parts(study: Study, terms: QuerySet[Term], test_sets: Collection[TestSet]) -> QuerySet[TestPart]:
    parts = TestPart.objects.filter(term__in=terms)
    if test_sets:
        return parts.filter(test_set__in=test_sets)
    return parts if study.include_seed_sets else parts.exclude(build_superseded_condition())


def _count_by_term(contexts: QuerySet[Context]) -> dict[int, int]:
    return dict(contexts.values_list("term").annotate(Count("id", distinct=True)))


def _count_missing_votes(study: Study, terms: QuerySet[Term], is_stored: bool) -> dict[tuple[int, int | None], int]:
    """Return the votes that the judged contexts of `terms` lack in `study`, by term id and test set id."""
    if study.overlap == 1:
        return {}
    contexts = Context.objects.filter(term__in=terms, split__in=study.splits, ruled=False).exclude(verdict="")
    if is_stored:
        contexts = contexts.filter(waiting=True)
    required_count = study.required_judgment_count_expression
    missing_count = Greatest(required_count - build_vote_count_expression(), 0)
    rows = (
        contexts.filter(GreaterThan(required_count, 1))
        .values_list("term", "test_set")
        .annotate(total=Sum(missing_count))
    )
    return {(term_id, test_set_id): total for term_id, test_set_id, total in rows}

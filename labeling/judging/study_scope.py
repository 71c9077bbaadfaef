"""Queries for the test sets and contexts that studies offer, whoever the editor is."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling.corpus.models import Context, Split, TestPart, TestSet
from labeling.judging.models import Assignment, Study


def get_verdict_assignments() -> QuerySet[Assignment]:
    """Return the assignments of the studies whose goal is a verdict."""
    return Assignment.objects.filter(study__work=Study.Work.VERDICT)


def build_superseded_condition() -> Q:
    """Return the condition that a `TestPart` was found by seed phrases, and its term has a part that was not."""
    unbiased_parts = TestPart.objects.filter(term=OuterRef("term")).exclude(test_set__kind=TestSet.Kind.SEEDS)
    return Q(Exists(unbiased_parts), test_set__kind=TestSet.Kind.SEEDS)


def get_excluded_parts() -> QuerySet[TestPart]:
    """Return the test parts that their terms' studies do not offer.

    A verdict study offers the deciding set. Any other offers the sets that it names, or by default all, with
    superseded seed-phrase sets only if it has `include_seed_sets`.
    """
    is_verdict = Q(term__in=get_verdict_assignments().values("term"))
    is_deciding = Exists(Assignment.objects.filter(term=OuterRef("term"), test_set=OuterRef("test_set")))
    names_sets = Q(term__in=Assignment.objects.filter(study__test_sets__isnull=False).values("term"))
    is_named = Exists(Assignment.objects.filter(term=OuterRef("term"), study__test_sets=OuterRef("test_set")))
    omits_seed_sets = Q(term__in=Assignment.objects.filter(study__include_seed_sets=False).values("term"))
    return TestPart.objects.filter(
        (is_verdict & ~is_deciding)
        | (~is_verdict & names_sets & ~is_named)
        | (~is_verdict & ~names_sets & omits_seed_sets & build_superseded_condition())
    )


def get_offered_contexts(include_forecast: bool = True) -> QuerySet[Context]:
    """Return the contexts that need another judgment, and that their terms' studies offer.

    A term that a verdict study has stopped keeps offering the contexts that lack a second opinion. Without
    `include_forecast`, that applies to all its terms, whose other contexts `Assignment.forecast_count` estimates.
    """
    improving_only = Assignment.objects.filter(study__work=Study.Work.IMPROVE)
    measuring_only = Assignment.objects.filter(study__work__in=[Study.Work.VERDICT, Study.Work.MEASURE])
    stopped = get_verdict_assignments()
    if include_forecast:
        stopped = stopped.exclude(stop_reason="")
    excluded_parts = TestPart.objects.filter(
        term=OuterRef("term"), test_set=OuterRef("test_set"), pk__in=get_excluded_parts()
    )
    is_for_measuring = (
        Q(split=Split.TEST)
        & ~Q(term__in=improving_only.values("term"))
        & ~Q(term__in=stopped.values("term"), verdict="")
        & ~Exists(excluded_parts)
    )
    is_for_improving = Q(split=Split.TRAIN) & ~Q(term__in=measuring_only.values("term"))
    return Context.objects.filter(is_for_measuring | is_for_improving, waiting=True)

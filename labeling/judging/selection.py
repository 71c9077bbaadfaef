"""Selects an editor's next batch from one locked term. The order is random, and never depends on an answer."""

import random
from enum import StrEnum
from functools import partial
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan

from labeling.accounts.models import User
from labeling.corpus.models import Context, Split, TestPart, TestSet, Verdict, generate_sort_key
from labeling.inventory.models import Meaning
from labeling.judging.compiled_queries import compile_query
from labeling.judging.models import Assignment, Judgment, Lease, QueueCursor, Study
from labeling.judging.study_scope import get_excluded_parts

LEASE_SIZE = 10
"""The number of contexts in one batch, not counting gold contexts."""
VERDICT_LEASE_SIZE = 5
"""The same in a verdict study. The contexts that are leased when a term is decided are judged in vain."""
CALIBRATION_SIZE = 10
"""In a study with partial overlap, an editor's first this many contexts are among those with overlap."""


class _Subset(StrEnum):
    """A restriction of the available contexts."""

    ALL = "all"
    WITH_OVERLAP = "with overlap"
    PARTLY_JUDGED = "partly judged"


def filter_by_test_set(contexts: QuerySet[Context], test_set_id: int | None) -> QuerySet[Context]:
    """Return the `contexts` in the test set `test_set_id`, or all of them if it is None."""
    return contexts.filter(test_set=test_set_id) if test_set_id else contexts


def build_vote_count_expression() -> Coalesce:
    """Return an expression, for a query on `Context`, that counts each context's current votes."""
    return _build_count_expression(Judgment.objects.filter(current=True, kind=Judgment.Kind.VOTE))


def _build_count_expression(related_rows: QuerySet) -> Coalesce:
    """Return an expression, for a query on `Context`, that counts the `related_rows` of each context."""
    rows_of_context = related_rows.filter(context=OuterRef("pk"))
    count = rows_of_context.values("context").annotate(count=Count("*")).values("count")
    return Coalesce(Subquery(count), Value(0))


def exclude_judged(contexts: QuerySet[Context], editor: User) -> QuerySet[Context]:
    """Return the `contexts` on which `editor` has no current judgment."""
    # `all_objects` omits the check for unpublished imports, so that the index alone answers the subquery. That is
    # safe, because an unpublished judgment always belongs to an unpublished context.
    return contexts.filter(~Exists(Judgment.all_objects.filter(context=OuterRef("pk"), editor=editor, current=True)))


def exclude_judged_or_leased(contexts: QuerySet[Context], editor: User) -> QuerySet[Context]:
    """Return the `contexts` that `editor` has not judged, leased or skipped."""
    has_lease = Exists(Lease.objects.filter(context=OuterRef("pk"), editor=editor))
    return exclude_judged(contexts, editor).filter(~has_lease)


def select_next_contexts(cursor: QueueCursor, study: Study, test_set_id: int | None) -> list[Context]:
    """Return the next available contexts for the editor and term of `cursor`, and advance `cursor.last_sort_key`.

    A batch comes from one split. If `study` has two splits, consecutive batches alternate between them.
    """
    if study.work == Study.Work.VERDICT:
        return _select_verdict_contexts(cursor, study, test_set_id)
    splits = study.splits
    if cursor.lease_count % 2:
        splits.reverse()
    for split in splits:
        if split == Split.TEST:
            contexts = _select_test_contexts(cursor, study, test_set_id)
        else:
            # Each training run changes the order of the training contexts, so the cursor does not apply to them.
            contexts = _fetch_contexts(cursor, study, test_set_id, split=Split.TRAIN)
        if contexts:
            return contexts
    return []


def _select_test_contexts(cursor: QueueCursor, study: Study, test_set_id: int | None) -> list[Context]:
    """Return the next test contexts of a `study` whose goal is not a verdict, and advance `cursor`."""
    for offered_set_id in _list_offered_set_ids(cursor.term_id, study, test_set_id):
        if contexts := _select_calibration_contexts(cursor, study, offered_set_id):
            return contexts
        fetch_contexts = partial(_fetch_contexts, cursor, study, offered_set_id)
        # At the end of the queue, start again, because contexts whose lease expired are behind the cursor.
        if contexts := fetch_contexts(after_sort_key=cursor.last_sort_key) or fetch_contexts():
            cursor.last_sort_key = contexts[-1].queue_sort_key
            return contexts
    return []


def _list_offered_set_ids(term_id: int, study: Study, test_set_id: int | None) -> list[int | None]:
    """Return the ids of the test sets to lease from, in order. None stands for all sets at once.

    A study that offers all sets of the term mixes them. Otherwise the set that decides the term's verdict is first.
    """
    parts = _fetch_term_parts(term_id)
    offered_parts = [part for part in parts if not part.is_excluded]
    if len(offered_parts) == len(parts) and (study.pk or len(parts) < 2):
        return [test_set_id]
    offered_parts.sort(key=_rank_part, reverse=True)
    return [part.test_set_id for part in offered_parts if test_set_id in (None, part.test_set_id)]


def _rank_part(part: Any) -> tuple[int, ...]:
    return rank_test_part(part.test_set_id, part.kind, part.size, part.label_counts)


def rank_test_part(test_set_id: int, kind: str, size: int, label_counts: dict[str, int]) -> tuple[int, ...]:
    """Return a sort key that is highest for the part that decides its term's verdict.

    It does not depend on the model's answers, which would bias the test.
    """
    judged_count = label_counts.get(Verdict.MEANING, 0) + label_counts.get(Verdict.OTHER, 0)
    return kind != TestSet.Kind.SEEDS, judged_count, size, test_set_id


def _select_verdict_contexts(cursor: QueueCursor, study: Study, test_set_id: int | None) -> list[Context]:
    """Return contexts of the deciding set that lack a second opinion, or else new ones unless the term has stopped."""
    assignment = Assignment.objects.get(term=cursor.term_id)
    if assignment.test_set_id is None or test_set_id not in (None, assignment.test_set_id):
        return []
    fetch_contexts = partial(_fetch_contexts, cursor, study, assignment.test_set_id)
    if study.overlap > 1 and (contexts := fetch_contexts(subset=_Subset.PARTLY_JUDGED)):
        return contexts[:VERDICT_LEASE_SIZE]
    if assignment.stop_reason:
        return []
    contexts = _select_calibration_contexts(cursor, study, assignment.test_set_id) or fetch_contexts()
    return contexts[: _compute_verdict_batch_size(assignment, study.budget)]


def _compute_verdict_batch_size(assignment: Assignment, budget: int) -> int:
    """Return how many unjudged contexts to lease: fewer as a decision nears, and none beyond `budget`."""
    contexts = Context.objects.filter(term=assignment.term_id, split=Split.TEST, test_set=assignment.test_set_id)
    is_leased = Exists(Lease.objects.filter(context=OuterRef("pk"), skipped=False))
    counts = contexts.aggregate(
        judged=Count("pk", filter=~Q(verdict="")), leased=Count("pk", filter=Q(is_leased, verdict=""))
    )
    # At least one, because the forecast may be too low, and the editor would be told that all is done.
    useful_count = max(assignment.forecast_count - counts["leased"], 1)
    allowed_count = max(budget - counts["judged"] - counts["leased"], 0)
    return min(VERDICT_LEASE_SIZE, useful_count, allowed_count)


def _select_calibration_contexts(cursor: QueueCursor, study: Study, test_set_id: int | None) -> list[Context]:
    """Return the first contexts with overlap if `study` has partial overlap and the editor is new to it."""
    if study.overlap == 1 or study.overlap_percent == 100:
        return []
    study_cursors = QueueCursor.objects.filter(editor=cursor.editor_id, term__assignment__study=study)
    if study_cursors.exclude(pk=cursor.pk).exists():
        return []
    own_rows = Q(editor=cursor.editor_id, context__term=cursor.term_id, context__split=Split.TEST)
    seen_count = Judgment.objects.filter(own_rows, current=True)[:CALIBRATION_SIZE].count()
    seen_count += Lease.objects.filter(own_rows).count()
    if seen_count >= CALIBRATION_SIZE:
        return []
    return _fetch_contexts(cursor, study, test_set_id, subset=_Subset.WITH_OVERLAP)


def sample_gold_contexts(
    editor: User, study: Study, term_id: int, test_set_id: int | None, batch_size: int
) -> list[Context]:
    """Return random gold contexts that `editor` has not seen, to add to a batch of `batch_size` regular contexts.

    On average, they make up `study.gold_percent` of the combined batch. A context that is labelled with a retired
    meaning is left out, because editors cannot choose that meaning.
    """
    gold_count = sum(random.random() < study.gold_per_regular_context for _ in range(batch_size))
    if not gold_count:
        return []
    gold_contexts = Context.objects.filter(term=term_id, gold=True).order_by("queue_sort_key")
    for retired_id in Meaning.objects.filter(term=term_id, retired=True).values_list("id", flat=True):
        gold_contexts = gold_contexts.exclude(meanings=[retired_id])
    unseen_contexts = exclude_judged_or_leased(filter_by_test_set(gold_contexts, test_set_id), editor)
    # Sort keys are random, so reading from a random key is a random sample that can use the index.
    start_key = generate_sort_key()
    sample = list(unseen_contexts.filter(queue_sort_key__gte=start_key)[:gold_count])
    if missing_count := gold_count - len(sample):  # wrap around to the lowest keys
        sample += unseen_contexts.filter(queue_sort_key__lt=start_key)[:missing_count]
    return sample


def _fetch_contexts(
    cursor: QueueCursor,
    study: Study,
    test_set_id: int | None,
    *,
    split: str = Split.TEST,
    subset: _Subset = _Subset.ALL,
    after_sort_key: int | None = None,
) -> list[Context]:
    """Call `_fetch_available_contexts` for the editor and term of `cursor`."""
    overlap_settings = (study.overlap, study.overlap_percent)
    return _fetch_available_contexts(
        cursor.editor_id, *overlap_settings, cursor.term_id, test_set_id, split, subset, after_sort_key
    )


# Precompiled queries. They take ids and numbers instead of model instances, as `compile_query` requires.


@compile_query
def _fetch_available_contexts(
    editor_id: int,
    overlap: int,
    overlap_percent: int,
    term_id: int,
    test_set_id: int | None,
    split: str,
    subset: _Subset,
    after_sort_key: int | None,
) -> QuerySet[Context]:
    """Return the first `LEASE_SIZE` contexts of `subset` after `after_sort_key` that the editor can lease.

    A context is available while its votes and its leases together are fewer than its study requires.
    """
    required_count = Study(overlap=overlap, overlap_percent=overlap_percent).required_judgment_count_expression
    contexts = filter_by_test_set(Context.objects.filter(term=term_id, split=split, waiting=True), test_set_id)
    if subset == _Subset.WITH_OVERLAP:
        contexts = contexts.filter(GreaterThan(required_count, 1))
    elif subset == _Subset.PARTLY_JUDGED:
        contexts = contexts.exclude(verdict="")
    if after_sort_key is not None:
        contexts = contexts.filter(queue_sort_key__gt=after_sort_key)
    assigned_count = build_vote_count_expression() + _build_count_expression(Lease.objects.filter(skipped=False))
    return (
        exclude_judged_or_leased(contexts, User(pk=editor_id))
        .alias(assigned_count=assigned_count)
        .filter(assigned_count__lt=required_count)
        .order_by("queue_sort_key")[:LEASE_SIZE]
    )


@compile_query
def _fetch_term_parts(term_id: int) -> QuerySet[Any]:
    """Return the term's test parts, each with the `kind` of its set, and `is_excluded` if its study omits it."""
    is_excluded = Exists(get_excluded_parts().filter(pk=OuterRef("pk")))
    return TestPart.objects.filter(term=term_id).annotate(kind=F("test_set__kind"), is_excluded=is_excluded)

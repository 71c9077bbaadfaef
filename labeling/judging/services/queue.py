"""Leases contexts to editors: in random order, one term at a time, and to no more editors than a context needs.

The optional parameters `term_id` and `test_set_id` restrict a function to that term and to that test set.
"""

import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from enum import IntEnum
from functools import partial
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models import Case, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.utils import timezone

from labeling.accounts.models import Role, User
from labeling.batches.services import ROWS_PER_QUERY
from labeling.corpus.models import Context, Split, TestPart, TestSet
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Meaning, Term
from labeling.judging.compiled_queries import compile_query
from labeling.judging.labels import clear_labels
from labeling.judging.locking import load_locked_context
from labeling.judging.models import Judgment, Lease, QueueCursor, Study
from labeling.judging.selection import (
    LEASE_SIZE,
    VERDICT_LEASE_SIZE,
    exclude_judged,
    exclude_judged_or_leased,
    filter_by_test_set,
    sample_gold_contexts,
    select_next_contexts,
)
from labeling.judging.study_scope import build_superseded_condition, get_offered_contexts, get_verdict_assignments

LEASE_DURATION = timedelta(minutes=10)
SKIP_DURATION = timedelta(hours=8)
CONSECUTIVE_BATCHES_PER_TERM = 3
"""An editor gets this many batches of one term before the queue moves to the next term."""
CONSECUTIVE_VERDICT_BATCHES_PER_TERM = 10
"""The same in a verdict study, where it is enough to decide a term that is always right."""
MAX_PROGRESS_COUNT = 10_000
REOPENED_SORT_KEY = -100_000
"""Reopened training contexts have a `queue_sort_key` of at most this, ahead of those that active learning selects."""


class _Priority(IntEnum):
    """The queue offers a term only when no term with a lower value has contexts for the editor."""

    VERDICT = 0
    NORMAL = 1
    DEFERRED = 2
    """The term is in no study, and only a seed-phrase set that does not decide its verdict is left."""


# Which contexts an editor may judge


def can_judge_context(editor: User, context_id: int) -> bool:
    """Return whether `editor` has access to the term of the context `context_id`, or has leased or judged it before."""
    has_lease = Exists(Lease.objects.filter(context=context_id, editor=editor))
    has_judgment = Exists(Judgment.objects.filter(context=context_id, editor=editor))
    has_term_access = Q(term__in=_get_accessible_terms(editor))
    return Context.objects.filter(has_term_access | has_lease | has_judgment, pk=context_id).exists()


def get_waiting_contexts(
    editor: User | None = None, term_id: int | None = None, test_set_id: int | None = None
) -> QuerySet[Context]:
    """Return the contexts that need another judgment, leased or not. With `editor`, only those that they can judge."""
    terms = _get_judgeable_terms(editor, term_id)
    contexts = filter_by_test_set(get_offered_contexts().filter(term__in=terms), test_set_id)
    if editor is None:
        return contexts
    return exclude_judged(contexts, editor)


def get_editor_progress(editor: User, term_id: int | None = None, test_set_id: int | None = None) -> dict[str, int]:
    """Return the numbers of contexts that `editor` has "judged", that are "waiting" for them, and that they "skipped".

    The first two stop at `MAX_PROGRESS_COUNT`, so that their cost does not grow with the study. "waiting" includes gold
    contexts and the forecasts of verdict studies. It is exact once the editor has leased their last batch.
    """
    context_filter = _build_context_filter(term_id, test_set_id)
    leases = editor.leases.filter(context_filter, skipped=False)
    leased_gold_count = leases.filter(context__gold=True).count()
    leased_count = leases.count() - leased_gold_count
    terms = _get_judgeable_terms(editor, term_id)
    waiting_count = max(_count_waiting_contexts(editor, terms, test_set_id), leased_count) + leased_gold_count
    if leased_count:  # Gold contexts come only with regular ones.
        waiting_count += _forecast_gold_count(editor, terms, test_set_id)
    return {
        "judged": editor.judgments.filter(context_filter, current=True)[:MAX_PROGRESS_COUNT].count(),
        "waiting": min(waiting_count, MAX_PROGRESS_COUNT),
        "skipped": editor.leases.filter(context_filter, skipped=True, context__waiting=True).count(),
    }


def _count_waiting_contexts(editor: User, terms: QuerySet[Term], test_set_id: int | None) -> int:
    """Return how many regular contexts of `terms` will probably be offered to `editor`."""
    contexts = get_offered_contexts(include_forecast=False).filter(term__in=terms)
    contexts = exclude_judged(filter_by_test_set(contexts, test_set_id), editor)
    assignments = get_verdict_assignments().filter(term__in=terms)
    if test_set_id:
        assignments = assignments.filter(test_set=test_set_id)
    forecast_count = assignments.aggregate(total=Sum("forecast_count", default=0))["total"]
    return contexts[:MAX_PROGRESS_COUNT].count() + forecast_count


def _forecast_gold_count(editor: User, terms: QuerySet[Term], test_set_id: int | None) -> int:
    """Return how many gold contexts will probably come with the batches of `terms` that `editor` has yet to lease."""
    gold_count = 0
    for study in Study.objects.filter(gold_percent__gt=0, assignments__term__in=terms).distinct():
        study_terms = terms.filter(assignment__study=study)
        reserved_count = editor.leases.filter(context__term__in=study_terms, context__waiting=True).count()
        unleased_count = max(_count_waiting_contexts(editor, study_terms, test_set_id) - reserved_count, 0)
        gold_contexts = filter_by_test_set(Context.objects.filter(term__in=study_terms, gold=True), test_set_id)
        expected_count = round(unleased_count * study.gold_per_regular_context)
        gold_count += exclude_judged_or_leased(gold_contexts, editor)[:expected_count].count()
    return gold_count


def _build_context_filter(term_id: int | None, test_set_id: int | None) -> Q:
    """Return a filter for judgments or leases that applies `term_id` and `test_set_id` to their contexts."""
    term_filter = Q(context__term=term_id) if term_id else Q()
    test_set_filter = Q(context__test_set=test_set_id) if test_set_id else Q()
    return term_filter & test_set_filter


def _get_accessible_terms(editor: User | None) -> QuerySet[Term]:
    """Return all terms except those whose study is restricted to other editors. None and admins get all terms."""
    if editor is None or editor.role == Role.ADMIN:
        return Term.objects.all()
    studies_of_other_editors = Study.objects.filter(editors__isnull=False).exclude(editors=editor)
    return Term.objects.exclude(assignment__study__in=studies_of_other_editors)


def _get_judgeable_terms(editor: User | None, term_id: int | None) -> QuerySet[Term]:
    """Return the terms that `editor` has access to and that have at least one meaning to choose."""
    has_meanings = Exists(Meaning.objects.filter(term=OuterRef("pk"), retired=False))
    terms = _get_accessible_terms(editor).filter(has_meanings)
    return terms.filter(pk=term_id) if term_id else terms


# Leasing


def lease_contexts(editor: User, term_id: int | None = None, test_set_id: int | None = None) -> list[Context]:
    """Release the contexts that `editor` has leased, then lease and return a new batch."""
    _release_leases(editor)
    return _lease_next_batch(editor, term_id, test_set_id)


def prefetch_contexts(editor: User, term_id: int | None = None, test_set_id: int | None = None) -> list[Context]:
    """Lease and return another batch if `is_prefetch_due`; otherwise return an empty list."""
    return _lease_next_batch(editor, term_id, test_set_id) if is_prefetch_due(editor) else []


def is_prefetch_due(editor: User) -> bool:
    """Return whether `editor` has half a batch or nothing left.

    This is called after every answer. Leasing at the halfway point means that the editor never waits for a batch.
    """
    now = timezone.now()
    leases = [lease for lease in _fetch_editor_leases(editor.pk) if lease.expires_at > now]
    if not leases:
        return True
    batch_size = VERDICT_LEASE_SIZE if leases[-1].work == Study.Work.VERDICT else LEASE_SIZE
    return len(leases) == batch_size // 2


def reserve_context(editor: User, context_id: int) -> None:
    """Lease the context `context_id` to `editor` for `LEASE_DURATION`."""
    _save_lease(editor, context_id, LEASE_DURATION, skipped=False)


def skip_context(editor: User, context_id: int) -> None:
    """Release the context `context_id` to other editors, and hide it from `editor` for `SKIP_DURATION`."""
    _save_lease(editor, context_id, SKIP_DURATION, skipped=True)


@transaction.atomic
def _save_lease(editor: User, context_id: int, duration: timedelta, skipped: bool) -> None:
    """Create or replace the lease of `editor` on the context `context_id`, unless they may not judge it."""
    load_locked_context(context_id)
    if can_judge_context(editor, context_id):
        fields = {"skipped": skipped, "expires_at": timezone.now() + duration}
        Lease.objects.update_or_create(context_id=context_id, editor=editor, defaults=fields)


def reopen_contexts(contexts: Sequence[Context]) -> None:
    """Clear the labels of `contexts`, whose term is locked, and offer them to all editors again.

    Training contexts move to the front of the queue, which retraining would otherwise keep filling ahead of them. Test
    contexts keep their random positions, so that a partly judged test set stays a random sample.
    """
    clear_labels(contexts)
    Lease.objects.filter(context__in=contexts, skipped=True).delete()
    training_contexts = [context for context in contexts if context.split == Split.TRAIN]
    for context in training_contexts:
        # The last two digits decide whether several editors judge the context.
        context.queue_sort_key = REOPENED_SORT_KEY - abs(context.queue_sort_key) % 100
    Context.objects.bulk_update(training_contexts, ["queue_sort_key"])


def _release_leases(editor: User) -> None:
    """Delete the leases of `editor`, and move their cursors back, so that reloading the page skips no contexts."""
    leases = editor.leases.filter(skipped=False)
    test_leases = leases.filter(context__split=Split.TEST, context__waiting=True)
    first_sort_keys = dict(test_leases.values_list("context__term").annotate(Min("context__queue_sort_key")))
    _delete_leases(leases)
    for term_id, sort_key in first_sort_keys.items():
        editor.queue_cursors.filter(term=term_id).update(last_sort_key=sort_key - 1)


def _delete_leases(leases: QuerySet[Lease]) -> None:
    """Delete `leases` under the locks of their terms. If there are none, this takes no lock."""
    term_ids_by_lease_id = dict(leases.values_list("id", "context__term"))
    if not term_ids_by_lease_id:
        return
    with transaction.atomic():
        lock_terms(set(term_ids_by_lease_id.values()))
        for id_batch in batched(term_ids_by_lease_id, ROWS_PER_QUERY):
            leases.filter(pk__in=id_batch).delete()


def _lease_next_batch(editor: User, term_id: int | None, test_set_id: int | None) -> list[Context]:
    """Delete all expired leases, then lease a batch from the first term that has contexts available for `editor`."""
    _delete_leases(Lease.objects.filter(expires_at__lte=timezone.now()))
    for candidate_term_id in _iterate_candidate_term_ids(editor, term_id, test_set_id):
        if contexts := _lease_batch_from_term(editor, candidate_term_id, test_set_id):
            return contexts
    return []


def _iterate_candidate_term_ids(editor: User, term_id: int | None, test_set_id: int | None) -> Iterator[int]:
    """Yield the ids of the terms to lease from, in order of preference.

    The editor's current term comes first, until they have had its consecutive batches or only a deferred test set is
    left of it. Then come all terms with waiting contexts, in the order of `_fetch_waiting_terms`.
    """
    fetch_terms = partial(_fetch_waiting_terms, editor.pk, editor.role, test_set_id)
    current_term_id = _find_current_term_id(editor, term_id)
    current_terms = fetch_terms(current_term_id) if current_term_id else []
    yield from (term.pk for term in current_terms if term.priority != _Priority.DEFERRED)
    waiting_terms = fetch_terms(term_id or None)
    waiting_terms.sort(key=lambda term: (term.priority, term.pk != current_term_id))
    yield from (term.pk for term in waiting_terms)


def _find_current_term_id(editor: User, term_id: int | None) -> int | None:
    """Return the id of the term that `editor` leased from last, unless they have had all its consecutive batches."""
    cursor = editor.queue_cursors.order_by("-visited_at").first()
    if cursor is None or term_id not in (None, cursor.term_id):
        return None
    is_verdict = Study.get_for_term(cursor.term_id).work == Study.Work.VERDICT
    batch_count = CONSECUTIVE_VERDICT_BATCHES_PER_TERM if is_verdict else CONSECUTIVE_BATCHES_PER_TERM
    return cursor.term_id if cursor.lease_count % batch_count else None


@transaction.atomic
def _lease_batch_from_term(editor: User, term_id: int, test_set_id: int | None) -> list[Context]:
    """Lease and return the next contexts of the term `term_id` for `editor`, with gold contexts at random positions."""
    lock_terms([term_id])  # so that each editor sees the leases of the others
    term = Term.all_objects.filter(pk=term_id).first()
    if term is None:  # It has just been deleted, and the caller continues with the next term.
        return []
    study = Study.get_for_term(term_id)
    cursor, _ = QueueCursor.objects.get_or_create(editor=editor, term=term)
    contexts = select_next_contexts(cursor, study, test_set_id)
    cursor.lease_count += 1
    cursor.save()

    for gold_context in sample_gold_contexts(editor, study, term_id, test_set_id, batch_size=len(contexts)):
        contexts.insert(random.randint(0, len(contexts)), gold_context)
    expires_at = timezone.now() + LEASE_DURATION
    Lease.objects.bulk_create([Lease(context=context, editor=editor, expires_at=expires_at) for context in contexts])
    for context in contexts:
        context.term = term  # Saves one query per context when the caller reads the term.
    return contexts


# Precompiled queries. They take ids and numbers instead of model instances, as `compile_query` requires.


@compile_query
def _fetch_waiting_terms(editor_id: int, role: str, test_set_id: int | None, term_id: int | None) -> QuerySet[Any]:
    """Return the editor's terms that have waiting contexts, each with its `priority`, least recently visited first.

    Among unvisited terms, those with overlap are in the same order for all editors, so that their agreement is known
    early. The others are in random order, which spreads the editors over the terms.
    """
    contexts = filter_by_test_set(get_offered_contexts().filter(term=OuterRef("pk")), test_set_id)
    terms = _get_judgeable_terms(User(pk=editor_id, role=role), term_id).filter(Exists(contexts))
    superseded_parts = TestPart.objects.filter(build_superseded_condition(), term=OuterRef("pk"))
    preferred_contexts = Context.objects.filter(term=OuterRef("pk"), waiting=True).exclude(
        test_set__kind=TestSet.Kind.SEEDS
    )
    is_deferred = Q(assignment=None) & Exists(superseded_parts) & ~Exists(preferred_contexts)
    priority = Case(
        When(assignment__study__work=Study.Work.VERDICT, then=_Priority.VERDICT.value),
        When(is_deferred, then=_Priority.DEFERRED.value),
        default=_Priority.NORMAL.value,
    )
    visited_at = Subquery(QueueCursor.objects.filter(editor=editor_id, term=OuterRef("pk")).values("visited_at"))
    shared_order = Case(When(assignment__study__overlap__gt=1, then="pk"))
    ordering = [visited_at.asc(nulls_first=True), shared_order.asc(nulls_last=True)]
    return terms.annotate(priority=priority).order_by(*ordering, "?").only("pk")


@compile_query
def _fetch_editor_leases(editor_id: int) -> QuerySet[Any]:
    """Return the editor's leases, including expired ones but not skips, oldest first, each with its study's `work`."""
    leases = Lease.objects.filter(editor=editor_id, skipped=False)
    return leases.annotate(work=F("context__term__assignment__study__work")).order_by("expires_at").only("expires_at")

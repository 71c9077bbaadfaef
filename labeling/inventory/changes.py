"""The two steps around every write to a term's meanings, labels or examples: locking and invalidating.

A transaction calls `lock_terms` before it writes anything else, and once for all its terms. That one lock then covers
the terms' meanings, contexts, judgments and model versions, so concurrent writers neither interleave nor deadlock.
"""

from collections.abc import Iterable
from enum import Flag, auto
from itertools import batched

from django.db import connection
from django.dispatch import Signal
from django.utils import timezone

from labeling.accounts.cache import invalidate_cache
from labeling.batches.services import ROWS_PER_QUERY
from labeling.core.exceptions import UserError
from labeling.inventory.models import Term

# Raw SQL, because every judgment runs it. "NO KEY" lets other transactions insert rows that refer to the terms.
_LOCK_TERMS_SQL = f"SELECT id FROM {Term._meta.db_table} WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE"

test_data_changed = Signal()
"""Sent by `invalidate_terms`, with `term_ids` and `is_resized`, to the `corpus` app above this one."""


class Change(Flag):
    """What a write changed, which determines the derived data that `invalidate_terms` marks as stale."""

    DEFINITION = auto()
    """The term's own fields, its meanings or their seed phrases."""
    TRAINING_DATA = auto()
    """Its training documents, its unlabelled pool, or its training contexts and their labels."""
    TEST_LABELS = auto()
    TEST_CONTEXTS = auto()
    """Test contexts were added or deleted."""


def lock_terms(term_ids: Iterable[int]) -> None:
    """Lock the terms `term_ids`, in ascending order, until the current transaction ends. Unknown ids are ignored.

    On SQLite there is nothing to do, because every transaction holds the database's write lock.
    """
    if not connection.in_atomic_block:
        raise RuntimeError("lock_terms must be called inside a transaction.")
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            cursor.execute(_LOCK_TERMS_SQL, [list(term_ids)])


def load_locked_term(term_id: int) -> Term:
    """Lock the term `term_id` and return it as it is stored now. Raise `UserError` if it has been deleted."""
    lock_terms([term_id])
    term = Term.all_objects.filter(pk=term_id).first()
    if term is None:
        raise UserError("The term has been deleted.", "not_found")
    return term


def invalidate_terms(term_ids: Iterable[int], change: Change) -> None:
    """Mark everything as stale that is derived from the `change`d data of `term_ids`. The terms must be locked."""
    timestamps = {}
    if Change.DEFINITION in change:
        timestamps["edited_at"] = timezone.now()
    if Change.TRAINING_DATA in change:
        timestamps["changed_at"] = timezone.now()
    id_batches = list(batched(set(term_ids), ROWS_PER_QUERY))
    for id_batch in id_batches:
        if timestamps:
            Term.all_objects.filter(pk__in=id_batch).update(**timestamps)
        if change & (Change.TEST_LABELS | Change.TEST_CONTEXTS):
            test_data_changed.send(Term, term_ids=id_batch, is_resized=Change.TEST_CONTEXTS in change)
    if id_batches and Change.DEFINITION in change:
        invalidate_cache()

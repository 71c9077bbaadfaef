"""Withdraws an editor's leased contexts when their answers are no longer needed."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from labeling.accounts.models import User
from labeling.inventory.changes import lock_terms
from labeling.judging.compiled_queries import compile_query
from labeling.judging.models import Assignment, Lease, Study


def withdraw_decided_contexts(editor: User, pending_ids: Collection[int]) -> list[int]:
    """Release the leases of `editor` on decided terms, and return those of `pending_ids` that are no longer leased.

    A context that lacks a second opinion stays leased. This runs after every answer, usually as one query.
    """
    leases = _fetch_leases(editor.pk)
    decided_leases = [lease for lease in leases if _is_unneeded(lease)]
    if decided_leases:
        with transaction.atomic():
            lock_terms({lease.term_id for lease in decided_leases})
            Lease.objects.filter(pk__in=[lease.pk for lease in decided_leases], skipped=False).delete()
    leased_ids = {lease.context_id for lease in leases if not _is_unneeded(lease)}
    return sorted(set(pending_ids) - leased_ids)


def _is_unneeded(lease: Any) -> bool:
    is_decided = lease.work == Study.Work.VERDICT and lease.stop_reason == Assignment.StopReason.DECIDED
    lacks_votes = lease.verdict and lease.waiting
    return is_decided and not lacks_votes


@compile_query
def _fetch_leases(editor_id: int) -> QuerySet[Any]:
    """Return the editor's leases, without skips, with the fields of their contexts and studies that decide on them."""
    leases = Lease.objects.filter(editor=editor_id, skipped=False).only("context")
    return leases.annotate(
        term_id=F("context__term"),
        verdict=F("context__verdict"),
        waiting=F("context__waiting"),
        work=F("context__term__assignment__study__work"),
        stop_reason=F("context__term__assignment__stop_reason"),
    )

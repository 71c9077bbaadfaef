"""Saves the questions that editors ask about a context instead of answering it, and admins' replies.

An open flag comes with a skip that does not expire, so the queue offers its context only to other editors.
"""

from collections.abc import Collection
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, NullIf
from django.utils import timezone

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.judging.locking import build_unknown_context_error, load_locked_context
from labeling.judging.models import Flag, Judgment, Lease
from labeling.judging.services.queue import MAX_PROGRESS_COUNT, can_judge_context, get_editor_progress, reserve_context

FLAG_CHOICE = "flag"
UNFLAG_CHOICE = "unflag"
_FLAG_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC)
"""The `expires_at` of the skip that belongs to an open flag."""


@transaction.atomic
def save_flag(editor: User, context_id: int, question: str) -> None:
    """Save the `question` of `editor` about the context `context_id`, and release the context to other editors.

    It replaces the editor's open question about that context, so a repeated call saves nothing new.
    """
    if not question:
        raise UserError("A flag needs a question. Give it as the note.")
    load_locked_context(context_id)
    if not can_judge_context(editor, context_id):
        raise build_unknown_context_error(context_id)
    flag, _ = Flag.objects.update_or_create(
        context_id=context_id, editor=editor, resolved_at=None, defaults={"question": question}
    )
    _hide_flagged_context(flag)


def _hide_flagged_context(flag: Flag) -> None:
    fields = {"skipped": True, "expires_at": _FLAG_EXPIRY}
    Lease.objects.update_or_create(context_id=flag.context_id, editor_id=flag.editor_id, defaults=fields)


@transaction.atomic
def withdraw_flag(editor: User, context_id: int) -> None:
    """Delete the open flag of `editor` on the context `context_id`, if any, and lease the context to them again."""
    load_locked_context(context_id)
    Flag.objects.filter(context=context_id, editor=editor, resolved_at=None).delete()
    reserve_context(editor, context_id)


def resolve_flags(context_id: int, flag_ids: Collection[int], reply: str) -> None:
    """Close the flags `flag_ids` on the context `context_id` with `reply`. Its term must be locked."""
    flags = Flag.objects.filter(pk__in=flag_ids, resolved_at=None)
    Lease.objects.filter(context=context_id, editor__in=flags.values("editor"), skipped=True).delete()
    flags.update(reply=reply, resolved_at=timezone.now())


def get_resolved_flags(flag_ids: Collection[int], reply: str) -> QuerySet[Flag]:
    """Return those of the flags `flag_ids` that were closed with `reply`."""
    return Flag.objects.filter(pk__in=flag_ids, reply=reply, resolved_at__isnull=False)


def reopen_flags(context_id: int, flag_ids: Collection[int], reply: str) -> None:
    """Undo `resolve_flags`, except for editors who have flagged the context again since."""
    open_flags = Flag.objects.filter(context=context_id, resolved_at=None)
    flags = get_resolved_flags(flag_ids, reply).exclude(editor__in=open_flags.values("editor"))
    for flag in flags:
        _hide_flagged_context(flag)
    flags.update(reply="", resolved_at=None)


def annotate_rulings(flags: QuerySet[Flag]) -> QuerySet[Flag]:
    """Add `ruling` to `flags`: the label of the newest ruling since the flag was saved, as text, or None."""
    rulings = Judgment.objects.filter(
        context=OuterRef("context"), kind=Judgment.Kind.RULING, created_at__gte=OuterRef("created_at")
    )
    answer = Coalesce(NullIf("meaning_name", Value("")), "verdict", output_field=TextField())
    return flags.annotate(ruling=Subquery(rulings.order_by("-id").values(answer=answer)[:1]))


def end_unflagged_skips(editor: User, term_id: int | None, test_set_id: int | None) -> None:
    """Let the skips of `editor` expire, except those of open flags. The next lease then offers their contexts."""
    skips = _get_skips(editor, term_id, test_set_id).exclude(expires_at=_FLAG_EXPIRY)
    skips.update(expires_at=timezone.now())


def get_unflagged_progress(editor: User, term_id: int | None, test_set_id: int | None) -> dict[str, int]:
    """Return `get_editor_progress`, with the contexts that `editor` has flagged neither waiting nor skipped."""
    progress = get_editor_progress(editor, term_id, test_set_id)
    skips = _get_skips(editor, term_id, test_set_id)
    flagged_count = skips.filter(expires_at=_FLAG_EXPIRY, context__waiting=True).count()
    for count_name in ("waiting", "skipped"):
        if progress[count_name] < MAX_PROGRESS_COUNT:
            progress[count_name] = max(progress[count_name] - flagged_count, 0)
    return progress


def _get_skips(editor: User, term_id: int | None, test_set_id: int | None) -> QuerySet[Lease]:
    skips = editor.leases.filter(skipped=True)
    if term_id:
        skips = skips.filter(context__term=term_id)
    return skips.filter(context__test_set=test_set_id) if test_set_id else skips

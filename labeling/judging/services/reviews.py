"""Saves and undoes an admin's review of a context: a ruling, a reply to its flags, and an entry in the guidelines.

A review names the `ContextState` that the admin saw. That refuses a stale review, and tells an undo what to restore.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.core import signing
from django.db import transaction

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.core.stale_writes import FieldValues, reject_stale_write
from labeling.corpus.models import Context
from labeling.judging.labels import set_ruled_label, update_context_labels
from labeling.judging.locking import load_locked_context
from labeling.judging.models import Flag, Judgment, Study
from labeling.judging.services.flags import get_resolved_flags, reopen_flags, resolve_flags
from labeling.judging.services.guidelines import Destination, publish_ruling, unpublish_ruling
from labeling.judging.services.judgments import (
    PUBLISHED_KEY_PREFIX,
    apply_rulings,
    build_ruling,
    get_label_values,
    is_ruling_published,
    reject_outdated_choice,
)

REPLY_CHOICE = "reply"
"""The choice that resolves a context's flags without a ruling."""
_UNPUBLISHED_KEY_PREFIX = "review:"
_SIGNING_SALT = "context-state"


class ContextState(NamedTuple):
    """A context's label and open flags at one time. Clients hold it as a signed token."""

    context_id: int
    verdict: str
    meaning_ids: list[int]
    ruled: bool
    gold: bool
    flag_ids: list[int]
    label_values: FieldValues

    @classmethod
    def from_context(cls, context: Context) -> ContextState:
        """Return the state of `context`. For many contexts, prefetch `term__meanings`, `judgments` and `flags`."""
        flag_ids = [flag.pk for flag in get_open_flags(context)]
        label_values = get_label_values(context)
        return cls(context.pk, context.verdict, context.meanings, context.ruled, context.gold, flag_ids, label_values)

    @classmethod
    def from_token(cls, token: str, context_id: int) -> ContextState:
        """Decode the result of `to_token`. Raise `UserError` unless it describes the context `context_id`."""
        try:
            state = cls(*signing.Signer(salt=_SIGNING_SALT).unsign_object(token))
        except signing.BadSignature:
            state = None
        if state is None or state.context_id != context_id:
            raise UserError(f"The state is not one of context {context_id}. Load the context again.")
        return state

    def to_token(self) -> str:
        return signing.Signer(salt=_SIGNING_SALT).sign_object(self)


@dataclass(frozen=True)
class Review:
    """What an admin decided about the context of `state`."""

    state: ContextState
    choice: int | str
    """A meaning id, "other", "cannot tell", "keep" or "reply"."""
    key: str
    """An idempotency key."""
    reason: str = ""
    """Stored with the ruling, and sent as the reply to the context's open flags."""
    gold: bool = False
    destination: Destination | None = None
    offered_ids: Collection[int] | None = None

    @property
    def ruling_key(self) -> str:
        prefix = PUBLISHED_KEY_PREFIX if self.destination else _UNPUBLISHED_KEY_PREFIX
        return prefix + self.key


def get_open_flags(context: Context) -> list[Flag]:
    """Return the unresolved flags of `context`. It filters in Python, so prefetched `flags` cost no query."""
    return [flag for flag in context.flags.all() if flag.resolved_at is None]


@transaction.atomic
def save_review(admin: User, review: Review) -> None:
    """Save `review`. A repeated call saves nothing new. Raises `StaleWriteError` if the context has changed.

    A flag that arrived after `review.state` was read stays open, because the admin has not seen its question.
    """
    context = load_locked_context(review.state.context_id)
    if review.choice == REPLY_CHOICE:
        _save_reply(review)
        return
    if _find_ruling(admin, review):
        return
    reject_stale_write(context, review.state.label_values, get_label_values(context))
    if review.offered_ids is not None:
        reject_outdated_choice(review.choice, review.offered_ids, list(context.term.meanings.all()))
    if review.gold and review.destination:
        raise UserError("Editors read the guidelines, so a context cannot both be added to them and be gold.")

    ruling = build_ruling(admin, context, review.choice, review.reason)
    ruling.key = review.ruling_key
    apply_rulings([ruling], review.gold)
    resolve_flags(review.state.context_id, review.state.flag_ids, review.reason)
    if review.destination:
        publish_ruling(ruling, review.destination)
        context.leases.filter(skipped=False).delete()  # Answers on it are now refused, so open pages must drop it.


def _save_reply(review: Review) -> None:
    """Resolve the flags of `review`, whose choice is `REPLY_CHOICE`."""
    if not review.state.flag_ids:
        raise UserError("This context has no question to reply to.")
    if not review.reason:
        raise UserError("Write a reply, or choose a label.")
    if review.gold or review.destination:
        raise UserError("Choose a label to make the context gold or to add it to the guidelines.")
    resolve_flags(review.state.context_id, review.state.flag_ids, review.reason)
    if not get_resolved_flags(review.state.flag_ids, review.reason).exists():
        raise UserError("The question has been withdrawn, or another admin has replied to it.", "conflict")


@transaction.atomic
def undo_review(admin: User, review: Review) -> None:
    """Restore what `save_review` changed. It does nothing if `review` was never saved or has been undone.

    Raises `UserError` if the context has been ruled on or relabelled since.
    """
    context = load_locked_context(review.state.context_id)
    if review.choice != REPLY_CHOICE:
        ruling = _find_ruling(admin, review)
        if ruling is None or ruling.kind == Judgment.Kind.UNDO:
            return
        _undo_ruling(context, ruling, review)
    reopen_flags(context.pk, review.state.flag_ids, review.reason)


def _find_ruling(admin: User, review: Review) -> Judgment | None:
    """Return the ruling that `review` saved, which has the kind `UNDO` if it has been undone."""
    ruling = Judgment.objects.filter(editor=admin, key=review.ruling_key).first()
    if ruling and ruling.context_id != review.state.context_id:
        raise UserError("This key was already used for another context. Give each review its own.", "conflict")
    return ruling


def _undo_ruling(context: Context, ruling: Judgment, review: Review) -> None:
    """Retract `ruling`, and give `context` the label that it had in `review.state`, or that its votes now give."""
    has_newer_ruling = context.judgments.filter(kind=Judgment.Kind.RULING, pk__gt=ruling.pk).exists()
    has_same_label = context.ruled and (context.verdict, context.meanings) == (ruling.verdict, ruling.meanings)
    if has_newer_ruling or not has_same_label:
        raise UserError(f"“{context}” has been labelled again since, so nothing was undone.", "conflict")
    if review.destination:
        unpublish_ruling(ruling, review.destination)
    # The row stays for its key. Exports list every ruling, so it must not remain one.
    Judgment.objects.filter(pk=ruling.pk).update(
        kind=Judgment.Kind.UNDO, verdict="", meanings=[], meaning_name="", note=""
    )

    state = review.state
    if state.ruled:
        successor_ids = dict(context.term.meanings.exclude(merged_into=None).values_list("id", "merged_into"))
        meaning_ids = {successor_ids.get(meaning_id, meaning_id) for meaning_id in state.meaning_ids}
        is_gold = state.gold and not is_ruling_published(context.pk)
        set_ruled_label([context], (state.verdict, list(meaning_ids)), is_gold)
    else:
        context.ruled = False
        judgments = list(context.judgments.filter(current=True))
        update_context_labels([context], {context.pk: judgments}, Study.get_for_term(context.term_id))

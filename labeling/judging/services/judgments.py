"""Saves editors' judgments and admins' rulings, and updates the labels of their contexts.

`save_judgment` runs on every key press of every editor, so its queries are few and precompiled.
"""

import uuid
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from django.db import transaction
from django.db.models import QuerySet

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.core.stale_writes import FieldValues, reject_stale_write
from labeling.corpus.models import Context, Verdict
from labeling.inventory.models import Meaning, map_replaced_meanings
from labeling.judging.compiled_queries import compile_query
from labeling.judging.labels import set_ruled_label, update_context_labels
from labeling.judging.locking import build_unknown_context_error, load_locked_context
from labeling.judging.models import Flag, Judgment, Lease, Study
from labeling.judging.services.queue import can_judge_context, reserve_context
from providers.labels import OTHER_MEANING_ID

UNDO_CHOICE = Judgment.Kind.UNDO.value
SKIP_CHOICE = "skip"
UNSKIP_CHOICE = "unskip"
KEEP_CHOICE = "keep"
"""The choice of a ruling that confirms the context's label, which may have several meanings."""
PUBLISHED_KEY_PREFIX = "published:"
"""Starts the `key` of a ruling that was added to the guidelines. An undo keeps it: editors may have read them."""

# Raw SQL, because `compile_query` would compile a query again for each new string argument.
_SELECT_BY_KEY_SQL = f"SELECT * FROM {Judgment._meta.db_table} WHERE editor_id = %s AND key = %s"


@transaction.atomic
def save_judgment(
    editor: User,
    context_id: int,
    choice: int | str,
    key: str,
    *,
    note: str = "",
    seconds: float | None = None,
    by_program: bool = False,
    offered_ids: Collection[int] | None = None,
) -> Judgment:
    """Save the answer of `editor` on the context `context_id`, replacing their previous one, and return it.

    `choice` is a meaning id, "other", "cannot tell", or "undo", which retracts the previous answer. `key` is an
    idempotency key: a repeated call returns the judgment that the first call saved. An answer is accepted even after
    its lease has expired. An "undo" with no answer to retract only leases the context, and its result is unsaved.

    `offered_ids` are the meanings that the editor chose from, by default the current ones. If they have changed in a
    way that invalidates `choice`, this raises `UserError`. So does any answer or "undo" on a context whose ruling was
    shown in the guidelines, because it would raise the editors' agreement or gold accuracy.
    """
    context = load_locked_context(context_id)
    if duplicate := _find_judgment_by_key(editor, key):
        if duplicate.context_id != context_id:
            raise UserError("This key was already used for another context. Give each answer its own.", "conflict")
        return duplicate

    previous_judgment = None
    other_judgments = []
    for current_judgment in _fetch_current_judgments(context_id):
        if current_judgment.editor_id == editor.pk:
            previous_judgment = current_judgment
        else:
            other_judgments.append(current_judgment)
    study = Study.get_for_term(context.term_id)
    vote_count = sum(other.kind == Judgment.Kind.VOTE for other in other_judgments)
    needs_votes = vote_count < study.get_required_judgment_count(context)

    # A lease proves access, which saves the query of `can_judge_context` in the usual case.
    deleted_lease_count, _ = Lease.objects.filter(context=context, editor=editor).delete()
    if not (deleted_lease_count or can_judge_context(editor, context_id)):
        raise build_unknown_context_error(context_id)
    if context.ruled and is_ruling_published(context_id):
        raise UserError("An admin has settled this context in the guidelines, so its answers can no longer change.")

    judgment = Judgment(context=context, editor=editor, key=key, note=note, seconds=seconds, by_program=by_program)
    if choice == UNDO_CHOICE:
        judgment.kind = Judgment.Kind.UNDO
        judgment.current = False
        reserve_context(editor, context_id)
        if previous_judgment is None:
            return judgment
    else:
        meanings = _fetch_term_meanings(context.term_id)
        judgment.kind = _select_judgment_kind(editor, context, previous_judgment, needs_votes)
        _set_choice(judgment, choice, meanings)
        if offered_ids is not None:
            reject_outdated_choice(choice, offered_ids, meanings)
            judgment.offered = [meaning.pk for meaning in meanings if meaning.pk in offered_ids]
    if previous_judgment:
        Judgment.all_objects.filter(pk=previous_judgment.pk).update(current=False)
    judgment.save()

    current_judgments = [*other_judgments, judgment] if judgment.current else other_judgments
    update_context_labels([context], {context_id: current_judgments}, study)
    return judgment


@transaction.atomic
def save_ruling(
    admin: User,
    context_id: int,
    choice: int | str,
    gold: bool = False,
    loaded_values: FieldValues | None = None,
    reason: str = "",
) -> None:
    """Set the label of the context `context_id` to `choice`, overriding all past and future votes.

    `choice` is a meaning id, "other", "cannot tell" or "keep". With `gold`, the context is also used to test editors.
    `loaded_values` is what `get_ruling_values` returned when the admin's page was loaded. If the context has changed
    since, this raises `StaleWriteError`. `reason` is stored as the ruling's note.
    """
    context = load_locked_context(context_id)
    reject_stale_write(context, loaded_values, get_ruling_values(context))
    apply_rulings([build_ruling(admin, context, choice, reason)], gold)


def save_rulings(admin: User, contexts: Sequence[Context], choice: int | str) -> None:
    """Save the same ruling on all `contexts`, which belong to one locked term. Their judgments stay current."""
    if contexts:
        meanings = _fetch_term_meanings(contexts[0].term_id)
        apply_rulings([_build_ruling(admin, context, choice, meanings) for context in contexts], gold=False)


def build_ruling(admin: User, context: Context, choice: int | str, reason: str) -> Judgment:
    """Return the unsaved ruling of `admin` on `context`, or raise `UserError` if `choice` is invalid."""
    ruling = _build_ruling(admin, context, choice, _fetch_term_meanings(context.term_id))
    ruling.note = reason
    return ruling


def _build_ruling(admin: User, context: Context, choice: int | str, meanings: Sequence[Meaning]) -> Judgment:
    ruling = Judgment(context=context, editor=admin, key=uuid.uuid4().hex, kind=Judgment.Kind.RULING, current=False)
    if choice == KEEP_CHOICE:
        _copy_label(ruling, context, meanings)
        return ruling
    for meaning in meanings:
        if meaning.pk == choice and meaning.retired and not meaning.merged_into_id:
            raise UserError(f"“{meaning}” has been retired. Choose again, or restore it first.", "conflict")
    _set_choice(ruling, choice, meanings)
    return ruling


def _copy_label(ruling: Judgment, context: Context, meanings: Sequence[Meaning]) -> None:
    """Give the unsaved `ruling` the label of `context`, or raise `UserError` if it has none."""
    if context.verdict in ("", Verdict.DISPUTED):
        raise UserError("This context has no label to keep. Choose one.")
    ruling.verdict = context.verdict
    ruling.meanings = context.meanings
    ruling.meaning_name = format_label(context, meanings) if context.meanings else ""
    ruling.offered = [meaning.pk for meaning in meanings if not meaning.retired]


def apply_rulings(rulings: Sequence[Judgment], gold: bool) -> None:
    """Save `rulings`, which have one label and one locked term, and give their contexts that label and `gold`."""
    Judgment.objects.bulk_create(rulings)
    if gold and any(is_ruling_published(ruling.context_id) for ruling in rulings):
        raise UserError("The guidelines have shown editors the answer to this context, so it cannot be gold.")
    set_ruled_label([ruling.context for ruling in rulings], (rulings[0].verdict, rulings[0].meanings), gold)


def is_ruling_published(context_id: int) -> bool:
    """Return whether a ruling on the context `context_id` has ever been added to the guidelines."""
    return any(map(is_published, _fetch_past_judgments(context_id)))


def is_published(judgment: Judgment) -> bool:
    """Return whether `judgment` is a ruling that was added to the guidelines, even if it was undone later."""
    is_ruling = judgment.kind in (Judgment.Kind.RULING, Judgment.Kind.UNDO)
    return is_ruling and judgment.key.startswith(PUBLISHED_KEY_PREFIX)


def get_ruling_values(context: Context) -> FieldValues:
    """Return what an admin's ruling on `context` replaces or is based on.

    For many contexts, prefetch `term__meanings` and `judgments`.
    """
    meaning_names = [meaning.name for meaning in context.term.get_current_meanings()]
    return get_label_values(context) | {"list of meanings": "; ".join(meaning_names)}


def get_label_values(context: Context) -> FieldValues:
    """Return those of `get_ruling_values` that describe `context` itself."""
    judgments = sorted(context.judgments.all(), key=attrgetter("pk"))
    votes = [judgment for judgment in judgments if judgment.current and judgment.kind == Judgment.Kind.VOTE]
    return {
        "label": format_label(context, context.term.meanings.all()),
        "gold status": "gold" if context.gold else "not gold",
        "list of votes": "; ".join(vote.meaning_name or vote.verdict for vote in votes),
        "number of rulings": str(sum(judgment.kind == Judgment.Kind.RULING for judgment in judgments)),
    }


def format_label(row: Context | Judgment, meanings: Iterable[Meaning]) -> str:
    """Return the names of the meanings of `row`, or else its verdict. `meanings` are all those of its term."""
    return ", ".join(meaning.name for meaning in meanings if meaning.pk in row.meanings) or row.verdict


def _find_judgment_by_key(editor: User, key: str) -> Judgment | None:
    judgments = Judgment.all_objects.raw(_SELECT_BY_KEY_SQL, [editor.pk, key])
    return next(iter(judgments), None)


def _select_judgment_kind(
    editor: User, context: Context, previous_judgment: Judgment | None, needs_votes: bool
) -> Judgment.Kind:
    """Return the kind of the new answer of `editor` on `context`.

    The answer is a vote if it replaces the editor's vote `previous_judgment`, or if the context `needs_votes` and has
    no ruling. Any other answer is recorded without affecting the label. A gold context does not test an editor who
    has flagged it, because the reply may have given the answer.
    """
    replaces_vote = previous_judgment is not None and previous_judgment.kind == Judgment.Kind.VOTE
    if replaces_vote or (needs_votes and not context.ruled):
        return Judgment.Kind.VOTE
    if context.gold and not _fetch_editor_flags(context.pk, editor.pk):
        return Judgment.Kind.GOLD
    return Judgment.Kind.SURPLUS


def _set_choice(judgment: Judgment, choice: int | str, meanings: Sequence[Meaning]) -> None:
    """Set the fields of the unsaved `judgment` that record `choice`, or raise `UserError` if `choice` is invalid.

    `meanings` are all those of the term. A retired or merged one is accepted, because it may have changed while the
    request was in transit.
    """
    meanings_by_id = {meaning.pk: meaning for meaning in meanings}
    judgment.current_meanings = [meaning for meaning in meanings if not meaning.retired]
    judgment.offered = [meaning.pk for meaning in judgment.current_meanings]
    if choice in (Verdict.OTHER, Verdict.CANNOT_TELL):
        judgment.verdict = str(choice)
    elif type(choice) is int and choice in meanings_by_id:  # `isinstance` would also accept True as the id 1.
        meaning = meanings_by_id[choice]
        judgment.verdict = Verdict.MEANING
        judgment.meanings = [meaning.merged_into_id or meaning.pk]
        judgment.meaning_name = meaning.name
    else:
        raise UserError("The choice must be the id of one of the term's meanings, “other” or “cannot tell”.")


def reject_outdated_choice(choice: int | str, offered_ids: Collection[int], meanings: Sequence[Meaning]) -> None:
    """Raise `UserError` if `choice` is a retired meaning, or is "other" while `offered_ids` lacks a current meaning.

    Any other answer still says what the editor meant: a merged meaning stands for its successor.
    """
    replacement_ids = map_replaced_meanings(meanings)
    for meaning in meanings:
        if choice == meaning.pk and replacement_ids.get(meaning.pk) == OTHER_MEANING_ID:
            raise UserError(f"The meaning “{meaning}” has been retired.", "conflict")
        if choice == Verdict.OTHER and not meaning.retired and meaning.pk not in offered_ids:
            raise UserError(f"The meaning “{meaning}” has been added, so “other” may no longer be right.", "conflict")


@compile_query
def _fetch_current_judgments(context_id: int) -> QuerySet[Judgment]:
    return Judgment.objects.filter(context=context_id, current=True).only("editor", "kind", "verdict", "meanings")


@compile_query
def _fetch_past_judgments(context_id: int) -> QuerySet[Judgment]:
    return Judgment.objects.filter(context=context_id, current=False).only("kind", "key")


@compile_query
def _fetch_editor_flags(context_id: int, editor_id: int) -> QuerySet[Flag]:
    return Flag.objects.filter(context=context_id, editor=editor_id).only("pk")


@compile_query
def _fetch_term_meanings(term_id: int) -> QuerySet[Meaning]:
    return Meaning.objects.filter(term=term_id).only("name", "description", "examples", "retired", "merged_into")

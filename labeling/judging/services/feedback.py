"""Stores the contexts that clients send for editors to judge.

Clients do not choose these contexts at random, so they never enter a test set. They are used for training once judged.
"""

from typing import Annotated, Any

import msgspec
from django.db import transaction

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.core.validation import check_text_length, convert_to_struct
from labeling.corpus.models import CONTEXT_WINDOW_CHARS, Context, Document, Split, compute_digest
from labeling.corpus.overlap import load_test_texts
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import OTHER_NAME, Meaning, Term
from labeling.judging.models import Feedback
from labeling.judging.services.queue import get_waiting_contexts
from labeling.serving.model_cache import get_term_entry
from providers.answering import MAX_TEXT_LENGTH
from providers.text.mentions import MarkedContext, extract_window
from providers.text.overlap import find_overlap
from providers.text.tokenization import compute_fingerprint, normalize_name, split_words

MAX_WAITING_FEEDBACK_PER_TERM = 1000
"""Limits unjudged feedback, so that a faulty client cannot flood the editors' queue."""

_MeaningName = Annotated[str, msgspec.Meta(max_length=1000)]


class FeedbackRequest(msgspec.Struct):
    """The body of `POST feedback`."""

    term: Annotated[
        str,
        msgspec.Meta(
            min_length=1, max_length=1000, description="The term or one of its other spellings, in any letter case."
        ),
    ]
    # `submit_feedback` enforces this length itself, in order to report the error code "too_large".
    context: Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": MAX_TEXT_LENGTH})]
    start: Annotated[int | None, msgspec.Meta(description="Default: the first mention.")] = None
    end: int | None = None
    meaning: Annotated[_MeaningName | None, msgspec.Meta(description="The right meaning's name, or “other”.")] = None


def submit_feedback(sender: User, payload: object) -> dict[str, Any]:
    """Queue the context in `payload` (a `FeedbackRequest`) for the editors, unless it is test data or a duplicate.

    Return the name of the "term", whether the context is "new", and whether it is "waiting" for editors. Only a window
    around the mention is stored. Test data is not stored at all, because training on it would inflate the accuracy.
    """
    request = convert_to_struct(payload, FeedbackRequest)
    check_text_length("context", request.context)
    [term] = Term.get_by_names([get_term_entry(request.term).name])
    full_text = _locate_mention(term, request)
    window = _extract_valid_window(full_text)
    is_test_data = _is_test_data(term, request.context, window)  # before the lock, as it reads every test context
    with transaction.atomic():
        term = load_locked_term(term.pk)  # so that two concurrent copies are stored once
        suggested_meaning = _find_suggested_meaning(term, request.meaning)
        if is_test_data:
            return {"term": term.name, "new": False, "waiting": False}

        duplicate = _find_duplicate_context(term, full_text, window)
        context = duplicate or _create_training_context(term, window)
        # A request without a meaning keeps the sender's earlier correction.
        correction = {"meaning": suggested_meaning, "is_other": suggested_meaning is None} if request.meaning else {}
        Feedback.objects.update_or_create(context=context, sender=sender, defaults=correction)
    is_waiting = get_waiting_contexts(term_id=term.pk).filter(pk=context.pk).exists()
    return {"term": term.name, "new": duplicate is None, "waiting": is_waiting}


def _find_suggested_meaning(term: Term, meaning_name: str | None) -> Meaning | None:
    """Return the meaning of `term` called `meaning_name`, or None if that name is empty or "other"."""
    if not meaning_name:
        return None
    meaning_key = normalize_name(meaning_name)
    if meaning_key == OTHER_NAME:
        return None
    meanings = term.get_current_meanings()
    for meaning in meanings:
        if meaning.key == meaning_key:
            return meaning
    valid_names = ", ".join([str(meaning) for meaning in meanings] + [OTHER_NAME])
    raise UserError(f"“{term}” has no meaning “{meaning_name}”. Give one of: {valid_names}.", "unknown_meaning")


def _locate_mention(term: Term, request: FeedbackRequest) -> MarkedContext:
    """Return the whole text of `request` with the mention of `term` marked, or raise `UserError` for bad offsets."""
    try:
        return term.mention_finder.locate_mention(request.context, request.start, request.end)
    except ValueError as error:
        raise UserError(str(error)) from error


def _extract_valid_window(full_text: MarkedContext) -> MarkedContext:
    """Return the window of `full_text` that editors will see, or raise `UserError` if it cannot be stored."""
    window = extract_window(full_text, CONTEXT_WINDOW_CHARS)
    check_text_length("mention", window.mention, CONTEXT_WINDOW_CHARS)
    if "\0" in window.text or not split_words(window.text):
        raise UserError("context: Give a text that has words and no NUL character.")
    return window


def _is_test_data(term: Term, text: str, window: MarkedContext) -> bool:
    """Return whether the `window` of `text` overlaps a test context of `term`, or `text` is a test-side document."""
    if Document.objects.filter(digest=compute_digest(text), side=Split.TEST).exists():
        return True
    return bool(find_overlap(load_test_texts(term), [window.text]).test_indices)


def _find_duplicate_context(term: Term, full_text: MarkedContext, window: MarkedContext) -> Context | None:
    """Return the training context of `term` that has the same words and mention as `full_text` or `window`, if any."""
    # The fingerprint of the text before the mention identifies the mention, regardless of case and punctuation.
    signatures = {
        (compute_fingerprint(marked_text.text), compute_fingerprint(marked_text.before))
        for marked_text in (full_text, window)
    }
    text_fingerprints = [text_fingerprint for text_fingerprint, _ in signatures]
    for context in term.contexts.filter(split=Split.TRAIN, fingerprint__in=text_fingerprints):
        if (context.fingerprint, compute_fingerprint(context.marked_text.before)) in signatures:
            return context
    return None


def _create_training_context(term: Term, window: MarkedContext) -> Context:
    """Save `window` as a waiting training context, or raise `UserError` at `MAX_WAITING_FEEDBACK_PER_TERM`."""
    waiting_count = Feedback.objects.filter(context__term=term, context__waiting=True).count()
    if waiting_count >= MAX_WAITING_FEEDBACK_PER_TERM:
        raise UserError(
            f"Editors have {MAX_WAITING_FEEDBACK_PER_TERM:,} pieces of feedback on “{term}” to judge. Send more later.",
            "conflict",
        )
    identity = compute_digest("feedback", window.text, window.start, window.end)
    context = Context.from_marked_text(window, term=term, split=Split.TRAIN, identity=identity, waiting=True)
    context.save()
    return context

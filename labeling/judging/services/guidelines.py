"""Shows a ruling to editors, as an entry in its term's guidelines or as an example of its meaning."""

import re
from enum import StrEnum

from django.utils.text import Truncator

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import MAX_EXAMPLE_LENGTH, MAX_EXAMPLES, MAX_GUIDELINES_LENGTH, Meaning, Term
from labeling.judging.locking import build_unknown_context_error
from labeling.judging.models import Judgment
from labeling.judging.services.queue import can_judge_context
from providers.text.mentions import extract_window

QUOTED_RADIUS_CHARS = 100
"""How much text is quoted on each side of the mention."""
_ENTRY_SEPARATOR = "\n\n"
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*_\[\]<>&~|]")


class Destination(StrEnum):
    """Where a ruling is shown to editors."""

    GUIDELINES = "guidelines"
    EXAMPLES = "examples"


def get_context_term(editor: User, context_id: int) -> Term:
    """Return the term of the context `context_id`, or raise `UserError` if `editor` may not judge that context."""
    term = Term.objects.filter(contexts=context_id).first()
    if term is None or not can_judge_context(editor, context_id):
        raise build_unknown_context_error(context_id)
    return term


def publish_ruling(ruling: Judgment, destination: Destination) -> None:
    """Append the context, answer and reason of `ruling` to `destination`, or raise `UserError` if that is full.

    A ruling that does not choose exactly one meaning goes into the guidelines. Its term must be locked.
    """
    term = Term.all_objects.get(pk=ruling.context.term_id)
    if meaning := _find_example_meaning(ruling, destination):
        if len(meaning.examples) >= MAX_EXAMPLES:
            raise UserError(f"“{meaning}” already has {MAX_EXAMPLES} examples. Remove one, or add to the guidelines.")
        _save_examples(meaning, [*meaning.examples, _format_example(ruling)])
        return
    guidelines = f"{term.guidelines.rstrip()}{_ENTRY_SEPARATOR}{_format_entry(ruling)}".lstrip("\n")
    if len(guidelines) > MAX_GUIDELINES_LENGTH:
        raise UserError(f"The guidelines of “{term}” would exceed {MAX_GUIDELINES_LENGTH:,} characters. Shorten them.")
    _save_guidelines(term, guidelines)


def unpublish_ruling(ruling: Judgment, destination: Destination) -> None:
    """Remove the text that `publish_ruling` added, unless someone has edited it since. Its term must be locked."""
    term = Term.all_objects.get(pk=ruling.context.term_id)
    if meaning := _find_example_meaning(ruling, destination):
        example = _format_example(ruling)
        _save_examples(meaning, [text for text in meaning.examples if text != example])
        return
    text_before, entry, text_after = term.guidelines.replace("\r\n", "\n").rpartition(_format_entry(ruling))
    is_whole_entry = entry and text_after[:1] in ("", "\n")
    if is_whole_entry:
        _save_guidelines(term, (text_before.removesuffix(_ENTRY_SEPARATOR) + text_after).lstrip("\n"))


def _find_example_meaning(ruling: Judgment, destination: Destination) -> Meaning | None:
    """Return the meaning that gets `ruling` as an example, or None if it goes into the guidelines."""
    if destination != Destination.EXAMPLES or len(ruling.meanings) != 1:
        return None
    return Meaning.objects.filter(pk=ruling.meanings[0], retired=False).first()


def _save_examples(meaning: Meaning, examples: list[str]) -> None:
    Meaning.objects.filter(pk=meaning.pk).update(examples=examples)
    invalidate_terms([meaning.term_id], Change.DEFINITION)


def _save_guidelines(term: Term, guidelines: str) -> None:
    Term.all_objects.filter(pk=term.pk).update(guidelines=guidelines)
    invalidate_terms([term.pk], Change.DEFINITION)


def _format_example(ruling: Judgment) -> str:
    """Return `ruling` as plain text for `Meaning.examples`."""
    example = "".join(_quote_context(ruling.context))
    if ruling.note:
        example += f" ({_collapse_whitespace(ruling.note)})"
    return Truncator(example).chars(MAX_EXAMPLE_LENGTH)


def _format_entry(ruling: Judgment) -> str:
    """Return `ruling` as an item of a Markdown list: the context on one line, the answer and reason on the next."""
    before, mention, after = map(_escape_markdown, _quote_context(ruling.context))
    bold_mention = f"**{mention}**" if mention else ""
    answer = _escape_markdown(ruling.meaning_name or ruling.verdict.capitalize())
    entry = f"- “{before}{bold_mention}{after}”\n  Answer: **{answer}**"
    if ruling.note:
        entry += f". {_escape_markdown(_collapse_whitespace(ruling.note))}"
    return entry


def _quote_context(context: Context) -> tuple[str, str, str]:
    """Return the text before the mention, the mention and the text after it, on one line, with "…" where it is cut."""
    window = extract_window(context.marked_text, QUOTED_RADIUS_CHARS)
    before = _collapse_whitespace(window.before).lstrip()
    after = _collapse_whitespace(window.after).rstrip()
    if len(window.before) < context.start:
        before = f"…{before}"
    if len(window.after) < len(context.text) - context.end:
        after = f"{after}…"
    return before, _collapse_whitespace(window.mention), after


def _collapse_whitespace(text: str) -> str:
    return re.sub(r"\s+", " ", text)


def _escape_markdown(text: str) -> str:
    """Escape the characters of `text` that are Markdown syntax within a line."""
    return _MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", text)

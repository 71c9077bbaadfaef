"""Prepare predictions for display: split a text into plain and highlighted segments, and describe answer flags."""

from collections.abc import Iterable
from typing import NamedTuple

from providers.answering import Answer
from providers.text.mentions import MarkedContext, extract_window

DISPLAY_RADIUS_CHARS = 300
"""How much text is shown on each side of a mention on a page about one context."""
EXCERPT_RADIUS_CHARS = 130
"""How much text is shown on each side of a mention in a list of contexts."""

# The kinds of segment that `includes/highlighted_text.html` renders.
PLAIN_KIND = ""
MENTION_KIND = "mention"
ATTRIBUTION_KIND = "attribution"

FLAG_DESCRIPTIONS = {
    "term_absent": "The term does not occur in this text, so the answer rests on the other words.",
    "no_evidence": "The model knows none of these words, so the answer is only a guess.",
    "abstained": "The model is not sure enough to answer.",
    "unfamiliar": "This is unlike the contexts of the listed meanings. It may be a meaning that is missing.",
    "decided_by_rule": "An alias, an excluded phrase or a definition in the text decided this answer.",
    "fallback": "No encoder was available, so a model that reads words alone answered.",
}
INFORMATIVE_FLAGS = frozenset(["decided_by_rule"])
"""The flags that are no reason to doubt an answer."""


class HighlightSpan(NamedTuple):
    """The offsets of a part of a text to highlight, and its kind. `end` is exclusive."""

    start: int
    end: int
    kind: str


class FlagDescription(NamedTuple):
    """A sentence for users about one flag of an answer, and the `level` of its notice: "info" or "warning"."""

    message: str
    level: str


class TextSegment(NamedTuple):
    """A part of a text, and its kind, which decides how it is rendered."""

    text: str
    kind: str = PLAIN_KIND


def describe_flags(answer: Answer) -> list[FlagDescription]:
    """Return a description for each flag of `answer`."""
    return [
        FlagDescription(FLAG_DESCRIPTIONS.get(flag, flag), "info" if flag in INFORMATIVE_FLAGS else "warning")
        for flag in answer["flags"]
    ]


def prepare_answer(answer: Answer) -> Answer:
    """Return `answer` with the template variables `is_other`, `has_warning` and `flag_descriptions`.

    If a rule decided the answer, its explanation is dropped, because those words did not.
    """
    displayed_answer = answer | {
        "is_other": answer["meaning"] is not None and answer["meaning_id"] is None,
        "has_warning": not INFORMATIVE_FLAGS.issuperset(answer["flags"]),
        "flag_descriptions": describe_flags(answer),
    }
    if "decided_by_rule" in answer["flags"]:
        displayed_answer["explanation"] = []
    return displayed_answer


def split_into_segments(
    text: str, spans: Iterable[HighlightSpan], start: int = 0, end: int | None = None
) -> list[TextSegment]:
    """Split `text[start:end]` into a highlighted segment for each of `spans` and plain segments around them."""
    segments = []
    position = start
    for span in sorted(spans):
        segments.append(TextSegment(text[position : span.start]))
        segments.append(TextSegment(text[span.start : span.end], span.kind))
        position = span.end
    segments.append(TextSegment(text[position:end]))
    return segments


def get_attribution_spans(answer: Answer) -> list[HighlightSpan]:
    """Return the spans of the words in the explanation of `answer`, if it has one."""
    return [HighlightSpan(word["start"], word["end"], ATTRIBUTION_KIND) for word in answer.get("explanation", [])]


def filter_spans(spans: Iterable[HighlightSpan], start: int, end: int) -> list[HighlightSpan]:
    """Return the `spans` that lie entirely between the offsets `start` and `end`."""
    return [span for span in spans if start <= span.start and span.end <= end]


def highlight_answer(text: str, answer: Answer) -> list[TextSegment]:
    """Return the part of `text` around the mention in `answer`, with the mention and its explanation highlighted.

    An ellipsis marks each side on which `text` was cut.
    """
    context = MarkedContext(text, answer["start"] or 0, answer["end"] or 0)
    window = extract_window(context, DISPLAY_RADIUS_CHARS)
    window_start = context.start - window.start
    window_end = window_start + len(window.text)
    spans = filter_spans(get_attribution_spans(answer), window_start, window_end)
    if context.mention:
        spans.append(HighlightSpan(context.start, context.end, MENTION_KIND))
    return [
        TextSegment("… " if window_start > 0 else ""),
        *split_into_segments(text, spans, window_start, window_end),
        TextSegment(" …" if window_end < len(text) else ""),
    ]

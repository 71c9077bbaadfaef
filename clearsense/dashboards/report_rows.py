"""The rows of a report's table of verdicts, each with its interval drawn against the target.

They are formatted here, because a template takes ten times as long for a thousand terms, and its indentation would
double the file's size.
"""

from collections.abc import Sequence
from math import ceil

from django.utils.html import escape
from django.utils.safestring import SafeString

from labeling.corpus.models import TestSet
from labeling.evaluation.verdicts import TermVerdict
from providers.metrics.sequential import MAX_JUDGMENTS_NEEDED, Outcome

MAX_TERM_NAME_CHARS = 60
NAME_LINE_CHARS = 20
ZOOMED_AXIS_START = 0.5
AXIS_MARGIN = 0.03
ROW_HTML = (
    '<tr class="{outcome}"><th>{name}{footnote}</th><td><b>{status}</b></td><td>{drawing}</td>'
    "<td>{accuracy}</td><td>{interval}</td><td>{target}</td><td>{n}</td><td>{needed}</td></tr>"
)
# The view box is stretched to the cell, so report.css keeps the strokes from scaling. The dot is a line of length 0.
INTERVAL_HTML = (
    '<svg viewBox="0 0 100 2" preserveAspectRatio="none">'
    '<path d="M{low} 1H{high}"/><path d="M{target} 0v2"/><path d="M{accuracy} 1h0"/></svg>'
)


def select_axis_start(verdicts: Sequence[TermVerdict]) -> float:
    """Return the accuracy at the left end of the drawings: `ZOOMED_AXIS_START` if every dot and target fits, or 0."""
    values = [min(verdict.accuracy, verdict.target_accuracy) for verdict in verdicts if verdict.accuracy is not None]
    return ZOOMED_AXIS_START if min(values, default=1) >= ZOOMED_AXIS_START + AXIS_MARGIN else 0


def format_verdict_rows(
    verdicts: Sequence[TermVerdict], axis_start: float, test_sets: Sequence[TestSet]
) -> list[SafeString]:
    """Return a `<tr>` for each of `verdicts`. If there are several `test_sets`, each name has its set's number."""
    footnotes = {test_set: f"<sup>{number}</sup>" for number, test_set in enumerate(test_sets, start=1)}
    rows = []
    for verdict in verdicts:
        is_judged = verdict.accuracy is not None
        row = ROW_HTML.format(
            outcome=verdict.outcome.value,
            name=escape(_truncate_name(verdict.term_name)),  # the only value that users write
            footnote=footnotes[verdict.test_set] if verdict.test_set and len(test_sets) > 1 else "",
            status=verdict.outcome.value.capitalize(),
            drawing=_draw_interval(verdict, axis_start) if is_judged else _explain_missing_interval(verdict),
            accuracy=f"{verdict.accuracy:.1%}" if is_judged else "–",
            interval=f"{100 * verdict.low:.1f}–{verdict.high:.1%}" if is_judged else "–",
            target=f"{100 * verdict.target_accuracy:g}%",
            n=f"{verdict.n:,}",
            needed=_format_judgments_needed(verdict),
        )
        rows.append(SafeString(row))
    return rows


def count_fitting_rows(verdicts: Sequence[TermVerdict], max_line_count: int) -> int:
    """Return how many of the first `verdicts` fit in `max_line_count` printed lines. A long name takes several."""
    line_count = 0
    for index, verdict in enumerate(verdicts):
        line_count += ceil(len(_truncate_name(verdict.term_name)) / NAME_LINE_CHARS)
        if line_count > max_line_count:
            return index
    return len(verdicts)


def _truncate_name(name: str) -> str:
    return name if len(name) <= MAX_TERM_NAME_CHARS else f"{name[: MAX_TERM_NAME_CHARS - 1]}…"


def _draw_interval(verdict: TermVerdict, axis_start: float) -> str:
    """Return an SVG of the interval, the target and the accuracy of `verdict`, on an axis from `axis_start` to 1."""
    shares = {"low": verdict.low, "high": verdict.high, "target": verdict.target_accuracy, "accuracy": verdict.accuracy}
    coordinates = {
        name: f"{100 * max((share or 0) - axis_start, 0) / (1 - axis_start):.3g}" for name, share in shares.items()
    }
    return INTERVAL_HTML.format(**coordinates)


def _explain_missing_interval(verdict: TermVerdict) -> str:
    if not verdict.is_trained:
        return "No model yet"
    return "Not judged yet" if verdict.test_set else "No test examples yet"


def _format_judgments_needed(verdict: TermVerdict) -> str:
    if verdict.outcome != Outcome.UNDECIDED or not verdict.is_trained:
        return ""
    suffix = "+" if verdict.judgments_needed >= MAX_JUDGMENTS_NEEDED else ""
    return f"{verdict.judgments_needed:,}{suffix}"

"""Parsing the columns of an examples file that describe a judgment: kind, note, by_program, seconds and time."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from labeling.core.exceptions import UserError
from labeling.formats.readers.examples import JUDGMENT_COLUMNS
from labeling.formats.readers.rows import Row, quote_value
from labeling.judging.models import MAX_NOTE_LENGTH, Judgment

# Plain strings, not enum members, because they are passed to raw SQL.
VOTE = Judgment.Kind.VOTE.value
SURPLUS = Judgment.Kind.SURPLUS.value
RULING = Judgment.Kind.RULING.value
IMPORTABLE_KINDS = [kind for kind in Judgment.Kind.values if kind != Judgment.Kind.UNDO]


class JudgmentDetails(NamedTuple):
    """The fields of an imported `Judgment` other than its context, editor and label."""

    kind: str = VOTE
    note: str = ""
    by_program: bool = False
    seconds: float | None = None
    created_at: datetime | None = None
    """None means the time of the import."""


_DEFAULT_DETAILS = JudgmentDetails()


def parse_judgment_details(row: Row) -> JudgmentDetails:
    """Return the judgment details in `row`. Raise `UserError` if one of them is invalid."""
    if row.cells.keys().isdisjoint(JUDGMENT_COLUMNS):  # fast path: most files have none of these columns
        return _DEFAULT_DETAILS
    kind = row.get_trimmed_text("kind").lower() or VOTE
    if kind not in IMPORTABLE_KINDS:
        raise UserError(f"The kind must be one of {', '.join(IMPORTABLE_KINDS)}, not {quote_value(kind)}.")
    return JudgmentDetails(
        kind=kind,
        note=row.get_required_text("note", MAX_NOTE_LENGTH) if "note" in row.cells else "",
        by_program=bool(row.get_boolean("by_program")),
        seconds=_parse_seconds(row),
        created_at=_parse_time(row),
    )


def _parse_seconds(row: Row) -> float | None:
    """Return the cell `seconds` of `row` as a finite, non-negative number, or None if it is blank."""
    text = row.get_trimmed_text("seconds")
    if not text:
        return None
    with suppress(ValueError):
        seconds = float(text.replace(",", "."))  # accept a decimal comma
        if 0 <= seconds < math.inf:
            return seconds
    raise UserError(f"The seconds must be a number such as 2.5, not {quote_value(text)}.")


def _parse_time(row: Row) -> datetime | None:
    """Return the ISO 8601 cell `time` of `row` in UTC, or None if it is blank. A time with no offset is in UTC."""
    text = row.get_trimmed_text("time")
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise UserError(f"The time must be written like 2026-01-31T09:30:00Z, not {quote_value(text)}.") from None

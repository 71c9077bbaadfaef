"""Matching the headings of a file with the columns that an importer expects."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from labeling.core.exceptions import UserError
from labeling.core.limits import check_column_count
from labeling.formats.readers.rows import quote_value

MAX_HEADING_CHARS = 200
MAX_LISTED_HEADINGS = 12
MAX_IGNORED_HEADINGS = 20
MIN_MISSPELLING_SIMILARITY = 0.8
MIN_SPELL_CHECKED_CHARS = 5
"""Shorter optional columns are not spell-checked, because unrelated words resemble them: “model” is not “mode”."""
_COLUMN_ALIASES = {"seeds": "seed_phrases", "seed_phrase": "seed_phrases"}


def _normalize_heading(heading: object) -> str:
    """Convert `heading` to a snake_case column name, so that `Seed Phrases` becomes `seed_phrases`."""
    if heading is None:
        return ""
    words = re.findall(r"[^\W_]+", str(heading)[:MAX_HEADING_CHARS].casefold())
    name = "_".join(words)
    return _COLUMN_ALIASES.get(name, name)


@dataclass
class ColumnSchema:
    """The columns that are expected in one file. It also records the unknown headings that the file has."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    ignored_headings: dict[str, None] = field(default_factory=dict)
    """An ordered set of the unknown headings seen so far, each in quotation marks."""

    @property
    def known_columns(self) -> tuple[str, ...]:
        return self.required + self.optional

    def count_matches(self, headings: Iterable[object]) -> tuple[int, int]:
        """Return how many required columns and how many optional columns occur in `headings`."""
        names = {_normalize_heading(heading) for heading in headings}
        return len(names.intersection(self.required)), len(names.intersection(self.optional))

    def match_headings(self, headings: Sequence[object]) -> list[str | None]:
        """Return the column name for each of `headings`, or None for an unknown one, which `ignored_headings` records.

        Raise `UserError` if a column is duplicated, misspelt, or required and missing.
        """
        check_column_count(len(headings))
        names = [_normalize_heading(heading) for heading in headings]
        unknown_columns = {
            name: heading
            for name, heading in zip(names, headings, strict=True)
            if name and name not in self.known_columns
        }

        for column in self.known_columns:
            if names.count(column) > 1:
                raise UserError(f"There are two columns “{column}”. Remove or rename one.")
            if column not in names:
                self._check_not_misspelt(column, unknown_columns)
        self._check_required_columns(names, headings)

        if len(self.ignored_headings) < MAX_IGNORED_HEADINGS:
            for heading in unknown_columns.values():
                self.ignored_headings[quote_value(heading)] = None
        return [name if name in self.known_columns else None for name in names]

    def _check_not_misspelt(self, absent_column: str, unknown_columns: dict[str, object]) -> None:
        """Raise `UserError` if one of `unknown_columns` (headings by normalized name) resembles `absent_column`."""
        if absent_column not in self.required and len(absent_column) < MIN_SPELL_CHECKED_CHARS:
            return
        similar_names = get_close_matches(absent_column, unknown_columns, n=1, cutoff=MIN_MISSPELLING_SIMILARITY)
        if similar_names:
            heading = unknown_columns[similar_names[0]]
            raise UserError(f"The column {quote_value(heading)} looks like “{absent_column}”. Rename it.")

    def _check_required_columns(self, names: list[str], headings: Sequence[object]) -> None:
        """Raise `UserError`, listing `headings`, if a required column is not among the normalized `names`."""
        missing_columns = [f"“{column}”" for column in self.required if column not in names]
        if missing_columns:
            quoted_headings = [quote_value(heading) for heading in headings if heading]
            heading_list = ", ".join(quoted_headings[:MAX_LISTED_HEADINGS]) or "nothing"
            raise UserError(f"There is no column {' or '.join(missing_columns)}. Found: {heading_list}.")

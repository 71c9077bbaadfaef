"""`Row`, the format-independent record that readers produce, and the conversion of its cell values."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from labeling.core.exceptions import UserError

MAX_QUOTED_CHARS = 60
MAX_LIST_CHARS = 100_000
TRUE_SPELLINGS = ("yes", "y", "true", "1", "1.0", "x")
FALSE_SPELLINGS = ("no", "n", "false", "0", "0.0")
_INTEGER_PATTERN = re.compile(r"(-?\d{1,15})(?:[.,]0{1,2})?")
"""An integer, optionally followed by the zero decimals that spreadsheets add, as in `21.0` or `21,00`."""

type SourceLocation = int | str
"""A row number as a spreadsheet shows it, or a label such as a file name, `Task 7` or `Instance art.40001`."""


def quote_value(value: object) -> str:
    """Return `value` in quotation marks for an error message, truncated to `MAX_QUOTED_CHARS`."""
    text = str(value)
    if len(text) > MAX_QUOTED_CHARS:
        return f"“{text[:MAX_QUOTED_CHARS]}…”"
    return f"“{text}”"


def format_row_error(source_location: SourceLocation, error: str | Exception) -> str:
    """Return the message of `error`, prefixed with `source_location`."""
    if isinstance(source_location, int):
        return f"Row {source_location}: {error}"
    return f"{source_location}: {error}"


def _convert_to_text(value: Any) -> str:
    """Convert the scalar cell `value` to a string. Raise `UserError` for a list, a dict or a NUL character."""
    if isinstance(value, list | dict):
        value_json = msgspec.json.encode(value).decode()
        raise UserError(f"Expected text but found {quote_value(value_json)}.")
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # spreadsheets and JSON often turn the text "21" into 21.0
    text = str(value)
    if "\0" in text:
        raise UserError("There is a NUL character. Remove it, or save the file again as UTF-8.")
    return text


def is_json_list_text(value: object) -> bool:
    """Return whether the cell `value` is a string that is read as a JSON list."""
    return isinstance(value, str) and value.lstrip().startswith('["')


def _convert_to_list(value: Any, separator_pattern: str | None) -> list[str]:
    """Convert the cell `value` to a list of non-empty strings with collapsed whitespace.

    `value` is a list, a string that holds a JSON list, or text to split at `separator_pattern`. Without a pattern,
    plain text is a single item.
    """
    if len(str(value)) > MAX_LIST_CHARS:
        raise UserError(f"{quote_value(value)} is longer than the limit of {MAX_LIST_CHARS:,} characters.")

    if isinstance(value, list):
        items = value
    elif is_json_list_text(value):
        try:
            items = msgspec.json.decode(value, type=list[str])
        except msgspec.DecodeError:
            raise UserError(f'{quote_value(value)} is not a list such as ["one", "two"].') from None
    elif separator_pattern:
        items = re.split(separator_pattern, _convert_to_text(value))
    else:
        items = [value]

    texts = [" ".join(_convert_to_text(item).split()) for item in items if item is not None]
    return [text for text in texts if text]


class Row(NamedTuple):
    """One record of an input file. Its getters convert a cell, and raise `UserError` if the value is invalid."""

    source_location: SourceLocation
    cells: dict[str, Any]
    """Cell values by column name. Blank cells are omitted."""
    error: str = ""
    """Why the reader could not parse this row. Empty if it could."""

    def get_text(self, column: str) -> str:
        """Return the cell in `column` as text with its whitespace intact, or "" if it is blank."""
        value = self.cells.get(column)
        if type(value) is str and "\0" not in value:  # fast path for nearly every cell
            return value
        return "" if value is None else _convert_to_text(value)

    def get_required_text(self, column: str, max_length: int | None = None) -> str:
        """Return the cell in `column` as text, which must be neither empty nor longer than `max_length`."""
        text = self.get_text(column)
        if not text:
            raise UserError(f"The {column} is empty.")
        if max_length and len(text) > max_length:
            raise UserError(f"The {column} has {len(text):,} characters, and the limit is {max_length:,}.")
        return text

    def get_trimmed_text(self, column: str) -> str:
        """Return the cell in `column` as stripped text with collapsed whitespace, or "" if it is blank."""
        if column not in self.cells:
            return ""
        return " ".join(self.get_text(column).split())

    def get_identifier(self, column: str) -> str:
        """Return the cell in `column` as an id, in which `21.0` becomes `21`.

        Data frame libraries write an integer column as floats when some of its values are missing.
        """
        text = self.get_trimmed_text(column)
        if text.endswith(".0") and text[:-2].isdigit():
            return text[:-2]
        return text

    def get_integer(self, column: str) -> int | None:
        """Return the cell in `column` as an integer, or None if it is blank."""
        value = self.cells.get(column)
        if value is None or type(value) is int:
            return value
        match = _INTEGER_PATTERN.fullmatch(_convert_to_text(value).strip())
        if not match:
            raise UserError(f"The {column} must be a whole number in plain digits, not {quote_value(value)}.")
        return int(match[1])

    def get_boolean(self, column: str) -> bool | None:
        """Return the cell in `column` as a boolean, or None if it is blank."""
        spelling = self.get_trimmed_text(column).lower()
        if not spelling:
            return None
        if spelling not in TRUE_SPELLINGS + FALSE_SPELLINGS:
            raise UserError(f"The {column} must be yes, no or empty, not {quote_value(spelling)}.")
        return spelling in TRUE_SPELLINGS

    def get_list(self, column: str, separator_pattern: str | None = None) -> list[str]:
        """Return the items of the cell in `column`: a JSON list, or text split at the regex `separator_pattern`."""
        if column not in self.cells:
            return []
        return _convert_to_list(self.cells[column], separator_pattern)


def build_cells(column_names: Iterable[str | None], values: Iterable[Any]) -> dict[str, Any]:
    """Pair `column_names` with `values` for `Row.cells`, omitting blank values and columns whose name is None."""
    return {
        name: value
        for name, value in zip(column_names, values, strict=False)
        if name and value is not None and value != "" and not (type(value) is str and value.isspace())
    }

"""Reading CSV and TSV files, with detection of the delimiter and the quoting style."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from labeling.core.exceptions import UserError
from labeling.core.limits import (
    MAX_COLUMNS,
    MAX_ROW_BYTES,
    MAX_ROWS,
    MEGABYTE,
    TooLargeError,
    check_column_count,
    check_row_count,
)
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.rows import Row
from labeling.formats.readers.tables import HEADER_SEARCH_ROWS, TableRecord, find_header_index, read_table_rows
from labeling.formats.readers.text import count_line_breaks, iterate_lines

DELIMITERS = ",;\t|"
FORMULA_PATTERN = re.compile(r"'*[=+\-@＝＋－＠\t\r\n]")
"""The start of a cell that a spreadsheet would evaluate. Exports prepend an apostrophe, which reading removes."""
_UNIT_SEPARATOR = "\x1f"
"""The delimiter of a file with one column. It does not occur in text, so commas and semicolons do not split cells."""
_FULLY_QUOTED_TSV = re.compile(r'[^\n]*+\n(?:(?:"(?:[^"]++|"")*+"|[\d.]++)(?:\t|\r?\n|\Z))*+')
"""A header line, and then only quoted cells and numbers, as exports write them."""


def read_delimited_rows(text: str, schema: ColumnSchema) -> Iterator[Row]:
    """Return the rows of the CSV or TSV `text`, detecting its dialect from the header that `schema` describes."""
    dialect = _detect_dialect(text, schema)
    if count_line_breaks(text) > MAX_ROWS:
        # A cell can span lines, so only parsing gives the row count. Counting fails much sooner than importing would.
        records = islice(_parse_records(text, **dialect), MAX_ROWS + 1)
        check_row_count(sum(1 for _ in records))
    return read_table_rows(_read_unescaped_records(text, dialect), schema)


def _read_unescaped_records(text: str, dialect: dict[str, Any]) -> Iterator[TableRecord]:
    """Yield the records of `text`, parsed strictly in `dialect`, without the apostrophes that escape formulas."""
    for record in _parse_records(text, strict=True, **dialect):
        check_column_count(len(record))
        yield [cell[1:] if cell[:1] == "'" and FORMULA_PATTERN.match(cell) else cell for cell in record]


def _parse_records(text: str, **dialect: Any) -> Iterator[list[str]]:
    """Yield the records of `text`, passing `dialect` to `csv.reader`.

    Raise `UserError` for malformed quoting, and for a record that is longer than `MAX_ROW_BYTES`.
    """
    row_number = 1
    record_length = 0

    def iterate_checked_lines() -> Iterator[str]:
        """Yield the lines of `text`, checking the length of the current record before the parser buffers it."""
        nonlocal record_length
        for line in iterate_lines(text):
            record_length += len(line)
            if record_length > MAX_ROW_BYTES:
                raise TooLargeError(
                    f"Row {row_number} is longer than the limit of {MAX_ROW_BYTES // MEGABYTE} MB. "
                    "Shorten it, or close its quotes."
                )
            yield line

    csv.field_size_limit(MAX_ROW_BYTES)
    try:
        for record in csv.reader(iterate_checked_lines(), **dialect):
            row_number += 1
            record_length = 0
            yield record
    except csv.Error:
        raise UserError(
            f"Row {row_number}: A quoted cell does not end properly. Close it, and double any quote inside."
        ) from None


def _detect_dialect(text: str, schema: ColumnSchema) -> dict[str, Any]:
    """Return the `csv.reader` options for `text`, using the delimiter whose header matches `schema` best.

    Excel's `sep=` line needs no special handling: it is skipped like any title above the header.
    """
    headers = {delimiter: _find_header(text, delimiter, schema) for delimiter in DELIMITERS}

    def score_delimiter(delimiter: str) -> tuple[tuple[int, int], int]:
        return schema.count_matches(headers[delimiter]), len(headers[delimiter])

    delimiter = max(headers, key=score_delimiter)
    header = headers[delimiter]
    if not header:
        return {}  # parsing with the default dialect reports the error
    if len(header) == 1:
        return {"delimiter": _UNIT_SEPARATOR}

    # Leading spaces count towards a context's offsets, so they are skipped only if the headings have them too.
    has_padding = not header[0].startswith(" ") and all(heading.startswith(" ") for heading in header[1:] if heading)
    dialect = {"delimiter": delimiter, "skipinitialspace": has_padding}
    if delimiter == "\t" and '"' in text and _is_unquoted_tsv(text, len(header)):
        dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _find_header(text: str, delimiter: str, schema: ColumnSchema) -> TableRecord:
    """Return the most likely header of `text` when it is split at `delimiter`, or an empty record if there is none."""
    candidates: list[TableRecord] = [[]]
    with suppress(UserError):  # with the wrong delimiter, valid quoting can be unparsable
        for record in islice(_parse_records(text, delimiter=delimiter), HEADER_SEARCH_ROWS):
            candidates.append(record[:MAX_COLUMNS])
    return candidates[find_header_index(candidates, schema)]


def _is_unquoted_tsv(text: str, column_count: int) -> bool:
    """Return whether the quotation marks in the TSV `text`, which has `column_count` columns, are literal characters.

    Spreadsheets quote the cells of a TSV file, but most scripts do not.
    """
    if _FULLY_QUOTED_TSV.fullmatch(text):
        return False
    has_malformed_quoting = False
    for record in islice(_parse_records(text, delimiter="\t", quoting=csv.QUOTE_NONE), MAX_ROWS):
        if not any('"' in cell for cell in record):
            continue
        if len(record) != column_count:
            return False  # a quoted cell contains a tab or a line break
        if any(cell.startswith('"') and not _is_valid_quoted_cell(cell) for cell in record):
            has_malformed_quoting = True
    return has_malformed_quoting


def _is_valid_quoted_cell(cell: str) -> bool:
    """Return whether `cell`, which starts with a quotation mark, ends with one and doubles all those in between."""
    without_escaped_quotes = cell[1:].replace('""', "")
    return without_escaped_quotes.endswith('"') and without_escaped_quotes.count('"') == 1

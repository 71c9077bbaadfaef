"""Writing records as CSV, TSV, XLSX or JSON Lines, in a form that the readers parse back unchanged."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import batched
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import msgspec

from labeling.core.exceptions import UserError
from labeling.core.limits import MEGABYTE
from labeling.formats.readers.delimited import FORMULA_PATTERN

type Record = dict[str, Any]
"""The values of one output row, by column name."""
type Writer = Callable[[Sequence[str], Iterable[Record]], Iterator[bytes]]
"""Takes column names and records, and yields the file in chunks. Record keys that are not columns are ignored."""

_RECORDS_PER_CHUNK = 100
_SEMICOLON_SEPARATED_COLUMNS = (
    "seed_phrases",
    "spellings",
    "query_templates",
    "aliases",
    "excluded_phrases",
    "former_names",
)


def _format_cell(column: str, value: Any) -> str | int:
    """Convert `value` to a table cell of `column`.

    A list becomes JSON, unless `column` takes semicolon-separated items and that form would be unambiguous.
    """
    if value is None:
        return ""
    if not isinstance(value, list):
        return value
    if column in _SEMICOLON_SEPARATED_COLUMNS:
        joined_items = "; ".join(value)
        is_ambiguous = joined_items.startswith('["') or any(";" in item for item in value)
        if not is_ambiguous:
            return joined_items
    return msgspec.json.encode(value).decode()


def _select_non_empty_values(columns: Sequence[str], record: Record) -> Record:
    return {column: record[column] for column in columns if record.get(column) not in (None, "", [])}


def _write_json_lines(columns: Sequence[str], records: Iterable[Record]) -> Iterator[bytes]:
    """Yield `records` as JSON Lines, with those of `columns` that are not empty."""
    for chunk in batched(records, _RECORDS_PER_CHUNK):
        json_objects = [_select_non_empty_values(columns, record) for record in chunk]
        yield msgspec.json.Encoder().encode_lines(json_objects)


def _write_delimited(delimiter: str, columns: Sequence[str], records: Iterable[Record]) -> Iterator[bytes]:
    """Yield a header of `columns` and then `records`, separated by `delimiter`. Formulas are escaped."""
    header = delimiter.join(columns) + "\r\n"
    yield header.encode("utf-8-sig")  # Excel needs the byte order mark to detect UTF-8
    for chunk in batched(records, _RECORDS_PER_CHUNK):
        buffer = StringIO()
        # All text is quoted. Otherwise, in locales where Excel splits at semicolons, a formula could start mid-cell.
        writer = csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        for record in chunk:
            cells = (_format_cell(column, record.get(column)) for column in columns)
            escaped_cells = (
                f"'{cell}" if isinstance(cell, str) and FORMULA_PATTERN.match(cell) else cell for cell in cells
            )
            writer.writerow(escaped_cells)
        yield buffer.getvalue().encode()


def _write_workbook(columns: Sequence[str], records: Iterable[Record]) -> Iterator[bytes]:
    """Yield an XLSX workbook with a header of `columns` and then `records`. It is built first, in a temporary file."""
    from xlsxwriter import Workbook  # deferred, because it is slow to import

    with TemporaryDirectory() as temporary_directory, TemporaryFile() as file:
        with Workbook(file, {"constant_memory": True, "tmpdir": temporary_directory}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
            for row_index, record in enumerate(records, 1):
                _write_sheet_row(sheet, row_index, columns, record)
        file.seek(0)
        yield from iter(partial(file.read, MEGABYTE), b"")


def _write_sheet_row(sheet: Any, row_index: int, columns: Sequence[str], record: Record) -> None:
    """Write the `columns` of `record` to `sheet` at `row_index`. Raise `UserError` if they exceed Excel's limits."""
    for column_index, column in enumerate(columns):
        cell = _format_cell(column, record.get(column))
        if cell == "":
            continue
        # The generic `sheet.write` would store text that starts with "=" as a formula.
        write_cell = sheet.write_string if isinstance(cell, str) else sheet.write_number
        error_code = write_cell(row_index, column_index, cell)
        if error_code:
            raise UserError(
                f"Row {row_index + 1:,} does not fit XLSX, which holds 32,767 characters in a cell and "
                "1,048,576 rows. Export CSV or JSON Lines instead."
            )


WRITERS: dict[str, Writer] = {
    "csv": partial(_write_delimited, ","),
    "tsv": partial(_write_delimited, "\t"),
    "xlsx": _write_workbook,
    "jsonl": _write_json_lines,
}
"""The writer for each file suffix."""


def format_senseval_answer(request: dict[str, Any], prediction: dict[str, Any]) -> str:
    """Return the line of a Senseval answer file for `prediction`, the result of the prediction `request`.

    The line names every meaning that ties for the highest score. An abstention gives an empty string.
    """
    if "id" not in request:
        raise UserError("The Senseval format needs an id for each row.")
    if not prediction["meaning"]:
        return ""
    best_meanings = [name for name, score in prediction["scores"].items() if score == prediction["confidence"]]
    word = request.get("lexelt", request["term"])
    fields = [word, request["id"], *best_meanings]
    fields_without_spaces = ["_".join(str(field).split()) for field in fields]
    return " ".join(fields_without_spaces) + "\n"

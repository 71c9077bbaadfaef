"""The columns of an examples file, and reading its rows as prediction requests for tagging."""

from collections.abc import Iterable, Iterator
from typing import Any

from labeling.core.exceptions import UserError
from labeling.formats.readers.annotation_tools import AnnotationToolConverter
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.dispatch import read_rows
from labeling.formats.readers.json_records import read_json_rows
from labeling.formats.readers.rows import Row, format_row_error

JUDGMENT_COLUMNS = ("kind", "note", "by_program", "seconds", "time")
REQUIRED_EXAMPLE_COLUMNS = ("term", "context")
OPTIONAL_EXAMPLE_COLUMNS = (
    "id",
    "start",
    "end",
    "meaning",
    "assumed",
    "editor",
    "split",
    "test_set",
    "language",
    "repeat",
    "gold",
    *JUDGMENT_COLUMNS,
    "test_set_kind",
    "waiting",
)

_MENTION_COLUMNS = ("term", "context", "start", "end")
_REQUEST_CELL_GETTERS = {
    "start": Row.get_integer,
    "end": Row.get_integer,
    "provider": Row.get_trimmed_text,
    "mode": Row.get_trimmed_text,
    "explain": Row.get_boolean,
}
"""The optional columns of a prediction request that need conversion, each with the `Row` method that converts it."""

type RequestOrError = dict[str, Any] | str
"""The fields of a prediction request, or the error message of an invalid row."""


def read_file_requests(content: bytes, file_name: str) -> Iterator[RequestOrError]:
    """Return a prediction request or an error for each row of the examples file `content`, in any format."""
    rows = read_rows(content, file_name, _create_request_schema(), _convert_to_mention_rows)
    return _convert_rows(rows)


def read_json_lines_requests(lines: Iterable[bytes], first_line_number: int) -> Iterator[RequestOrError]:
    """Return a prediction request or an error for each row of `lines`, which start at `first_line_number` of a file."""
    rows = read_json_rows(lines, _create_request_schema(), _convert_to_mention_rows, first_line_number)
    return _convert_rows(rows)


def _create_request_schema() -> ColumnSchema:
    return ColumnSchema(required=REQUIRED_EXAMPLE_COLUMNS, optional=("id", *_REQUEST_CELL_GETTERS))


def _convert_to_mention_rows(line_number: int, record: dict[str, Any]) -> list[Row] | None:
    """Return an unlabelled row for each distinct mention in the Label Studio or doccano `record`, or else None.

    A mention that several annotators labelled gives one row.
    """
    labelled_rows = AnnotationToolConverter().convert_record(line_number, record)
    if not labelled_rows:
        return None
    distinct_rows = {}
    for row in labelled_rows:
        mention_cells = {column: row.cells[column] for column in _MENTION_COLUMNS if column in row.cells}
        mention_row = row._replace(cells=mention_cells)
        distinct_rows[repr(mention_row)] = mention_row  # a row is not hashable
    return list(distinct_rows.values())


def _convert_rows(rows: Iterator[Row]) -> Iterator[RequestOrError]:
    """Yield the prediction request of each of `rows`, or an error message with the row's location."""
    for row in rows:
        try:
            yield _build_request(row)
        except UserError as error:
            yield format_row_error(row.source_location, error)


def _build_request(row: Row) -> dict[str, Any]:
    """Return the cells of `row`, converted to the field types of a prediction request."""
    if row.error:
        raise UserError(row.error)
    request = row.cells | {"term": row.get_required_text("term"), "context": row.get_text("context")}
    for column, get_value in _REQUEST_CELL_GETTERS.items():
        if column in request:
            request[column] = get_value(row, column)
    return request

"""Converting the records of a table (CSV, TSV or XLSX) to rows, after locating its header."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from labeling.core.exceptions import UserError
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.rows import Row, build_cells, format_row_error

HEADER_SEARCH_ROWS = 31
"""How many leading records are searched for the header. Up to 30 rows of titles can precede it."""
_MARKDOWN_FENCE = ["```"]
"""The record that ends a table that was copied from a Markdown code block."""

type TableRecord = Sequence[Any]
"""The cell values of one table row, from left to right."""


def find_header_index(records: Sequence[TableRecord], schema: ColumnSchema) -> int:
    """Return the index of the first of `records` that has every required column of `schema`.

    If none has, return the index of the most likely header, so that the error message describes the right row.
    """

    def score_record(index: int) -> tuple[int, int]:
        required_count, optional_count = schema.count_matches(records[index])
        if required_count == len(schema.required):
            return required_count, 0  # all complete headers tie, and `max` returns the first
        has_content = any(records[index])
        return required_count, optional_count + has_content

    return max(range(len(records)), key=score_record)


def read_table_rows(records: Iterator[TableRecord], schema: ColumnSchema) -> Iterator[Row]:
    """Yield a row for each of `records` below the header, skipping empty records and repeated headers."""
    leading_records = list(islice(records, HEADER_SEARCH_ROWS))
    header_index = find_header_index(leading_records, schema)
    header = leading_records[header_index]
    header_row_number = header_index + 1
    try:
        column_names = schema.match_headings(header)
    except UserError as error:
        raise UserError(format_row_error(header_row_number, error)) from None

    # Blank headings at the end of the header are not columns.
    column_count = max(position for position, heading in enumerate(header, 1) if heading)
    body_records = chain(leading_records[header_index + 1 :], records)
    for row_number, record in enumerate(body_records, header_row_number + 1):
        if len(record) > column_count and any(str(cell or "").strip() for cell in record[column_count:]):
            message = "There are more cells than columns. Put quotes around text that holds the separator."
            yield Row(row_number, {}, message)
        elif record not in (header, _MARKDOWN_FENCE):
            cells = build_cells(column_names, record)
            if cells:
                yield Row(row_number, cells)

"""Reading XLSX workbooks, with size checks that run before openpyxl parses them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from labeling.core.exceptions import UserError
from labeling.core.limits import (
    MAX_FILE_BYTES,
    MEGABYTE,
    TooLargeError,
    check_column_count,
    check_row_count,
    check_xml_limits,
    check_zip_compression,
)
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.rows import Row
from labeling.formats.readers.tables import HEADER_SEARCH_ROWS, TableRecord, read_table_rows

MAX_CELLS = 30_000_000
_TOO_LARGE_MESSAGE = f"The workbook unpacks to more than the limit of {MAX_FILE_BYTES // MEGABYTE} MB. Split it."
_ESCAPE_PATTERN = re.compile("_x(00[01][0-9A-F]|005F)_")
"""Excel's escape sequence for a control character or an underscore, such as `_x000D_` for a carriage return."""


def read_workbook_rows(content: bytes, schema: ColumnSchema) -> Iterator[Row]:
    """Yield the rows of the sheet of the XLSX file `content` that has the required columns of `schema`."""
    from openpyxl import load_workbook  # deferred, because it is slow to import

    warnings.filterwarnings("ignore", module="openpyxl")  # its warnings concern styles and other unused parts
    try:
        _check_archive(ZipFile(BytesIO(content)))
        with closing(load_workbook(BytesIO(content), read_only=True, data_only=True)) as workbook:
            sheet = _select_sheet(workbook, schema)
            has_content = any(any(record) for record in _read_records(sheet))
            if has_content:
                yield from read_table_rows(_read_records(sheet), schema)
    except UserError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, zlib, the XML parser or openpyxl itself
        raise UserError("This is not a readable XLSX workbook. Save it again as XLSX or CSV.") from error


def _check_archive(archive: ZipFile) -> None:
    """Raise an error if the members of `archive` exceed the size, compression or XML limits, or misstate their size."""
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise TooLargeError(_TOO_LARGE_MESSAGE)
    check_zip_compression(archive)

    for member in archive.infolist():
        # openpyxl would decompress all of a member that is longer than declared. Reading one extra byte detects that.
        declared_size = member.file_size
        member.file_size = declared_size + 1
        with archive.open(member) as stream:
            chunks = iter(partial(stream.read, MEGABYTE), b"")
            check_xml_limits(chunks, record_tags=("row", "si"))  # sheet rows and shared strings
            for _ in chunks:
                pass  # the XML check stops early on a member that is not XML, so read the remainder
            if stream.tell() > declared_size:
                raise BadZipFile(f"{member.filename} is longer than its declared size of {declared_size} bytes")


def _select_sheet(workbook: Any, schema: ColumnSchema) -> Any:
    """Return the only visible sheet of `workbook` that has a header for `schema`, or else the first visible sheet."""
    visible_sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    matching_sheets = [sheet for sheet in visible_sheets if _has_header(sheet, schema)]
    if len(matching_sheets) > 1:
        first, second = matching_sheets[:2]
        raise UserError(f"The sheets “{first.title}” and “{second.title}” both hold rows. Keep only one.")
    return matching_sheets[0] if matching_sheets else visible_sheets[0]


def _has_header(sheet: Any, schema: ColumnSchema) -> bool:
    """Return whether one of the leading rows of `sheet` has every required column of `schema`."""
    for record in islice(_read_records(sheet), HEADER_SEARCH_ROWS):
        required_count, _ = schema.count_matches(record)
        if required_count == len(schema.required):
            return True
    return False


def _read_records(sheet: Any) -> Iterator[TableRecord]:
    """Yield the cell values of each row of `sheet`, enforcing the limits on rows, columns, cells and characters.

    The file size does not bound these, because cells share their strings, and empty rows and cells are not stored.
    """
    sheet.reset_dimensions()  # some programs declare wrong dimensions, and rows beyond them would be lost
    cell_count = 0
    character_count = 0
    for row_number, record in enumerate(sheet.iter_rows(values_only=True), 1):
        check_row_count(row_number)
        check_column_count(len(record))
        cell_count += len(record)
        if cell_count > MAX_CELLS:
            raise TooLargeError(f"The sheet has more than the limit of {MAX_CELLS:,} cells. Save it as CSV.")
        character_count += sum(len(cell) for cell in record if type(cell) is str)
        if character_count > MAX_FILE_BYTES:
            raise TooLargeError(_TOO_LARGE_MESSAGE)
        yield [_ESCAPE_PATTERN.sub(_decode_escape, cell) if type(cell) is str else cell for cell in record]


def _decode_escape(match: re.Match[str]) -> str:
    """Return the character that `match`, a match of `_ESCAPE_PATTERN`, encodes."""
    return chr(int(match[1], 16))

"""Detecting the format of a file from its content, and calling the matching reader."""

import re
from collections.abc import Iterator

from labeling.core.exceptions import UserError
from labeling.core.limits import check_row_count
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.delimited import read_delimited_rows
from labeling.formats.readers.json_records import RecordConverter, read_json_rows, split_json_array
from labeling.formats.readers.rows import Row
from labeling.formats.readers.senseval import is_lexical_sample, read_lexical_sample_rows
from labeling.formats.readers.text import count_line_breaks, decode_text, iterate_lines
from labeling.formats.readers.xlsx import read_workbook_rows

_ZIP_SIGNATURE = b"PK\x03\x04"
_UNSUPPORTED_SIGNATURES = (
    b"\xd0\xcf\x11\xe0",  # XLS, or XLSX with a password
    b"\x1f\x8b",  # gzip
    b"%PDF-",
    b"PAR1",  # Parquet
    b"\x89PNG",
    b"\xff\xd8\xff",  # JPEG
)
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON_ARRAY_START = re.compile(r"\s*\[\s*(\{|\]\s*$)")
_JSON_OBJECT_START = re.compile(r"\s*\{")


def read_rows(
    content: bytes, file_name: str, schema: ColumnSchema, convert_record: RecordConverter | None = None
) -> Iterator[Row]:
    """Return the non-empty rows of the file `content`, in any supported format, with the columns of `schema`.

    The content determines the format. The suffix of `file_name` only marks otherwise unrecognized text as JSON Lines.
    `convert_record` converts JSON objects that are in another tool's format.
    """
    if content.startswith(_ZIP_SIGNATURE):
        return read_workbook_rows(content, schema)
    if content.startswith(_UNSUPPORTED_SIGNATURES):
        raise UserError("This kind of file cannot be read. Save it as CSV, TSV, JSON Lines or XLSX with no password.")

    text = decode_text(content)
    if _JSON_ARRAY_START.match(text):
        return read_json_rows(split_json_array(text), schema, convert_record)
    if is_lexical_sample(text):
        return read_lexical_sample_rows(text)
    if _JSON_OBJECT_START.match(text) or file_name.lower().endswith(_JSON_SUFFIXES):
        check_row_count(count_line_breaks(text))
        return read_json_rows(iterate_lines(text), schema, convert_record)
    if not text or text.isspace():
        return iter(())
    return read_delimited_rows(text, schema)

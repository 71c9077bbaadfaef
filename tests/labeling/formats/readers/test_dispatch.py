"""Detecting the format, encoding and dialect of a file."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from labeling.core.exceptions import UserError
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.dispatch import read_rows

EXPECTED_CELLS = [{"term": "Café", "context": 'a "band",\nfrom Köln'}, {"term": "NA", "context": "not available"}]
COMMA_CSV = 'term,context\nCafé,"a ""band"",\nfrom Köln"\nNA,not available\n'
SEMICOLON_CSV = 'term;context\r\nCafé;"a ""band"",\nfrom Köln"\r\nNA;not available\r\n'


def read_all_rows(content):
    """Return the rows of the file `content`, which is named like a CSV file whatever its format."""
    schema = ColumnSchema(required=("term", "context"), optional=("meaning", "start"))
    return list(read_rows(content, "file.csv", schema))


def build_workbook(*records):
    """Return an XLSX file with a row for each of `records`."""
    workbook = Workbook()
    for record in records:
        workbook.active.append(record)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


EQUIVALENT_FILES = {
    "semicolons in UTF-8": SEMICOLON_CSV.encode(),
    "semicolons in UTF-8 with BOM": SEMICOLON_CSV.encode("utf-8-sig"),
    "semicolons in UTF-16": SEMICOLON_CSV.encode("utf-16"),
    "semicolons in Windows-1252": SEMICOLON_CSV.encode("cp1252"),
    "commas": COMMA_CSV.encode(),
    "tabs in UTF-16": SEMICOLON_CSV.replace(";", "\t").encode("utf-16"),
    "sep line": f"sep=;\r\n{SEMICOLON_CSV}".encode(),
    "title and padded header": f"Our terms, 2027\n\n{COMMA_CSV}\n,\n".replace(
        "term,context", " TERM ,Context "
    ).encode(),
    "JSON Lines": "\n\n".join(json.dumps(cells) for cells in EXPECTED_CELLS).replace("term", "Term").encode(),
    "XLSX": build_workbook(["A title"], [], ["Term", "Context"], *(list(cells.values()) for cells in EXPECTED_CELLS)),
}


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_every_format_encoding_and_dialect_gives_the_same_cells(variant):
    rows = read_all_rows(EQUIVALENT_FILES[variant])
    assert [row.cells for row in rows] == EXPECTED_CELLS


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"word,context\na,b", "no column “term”"),
        (b"term,context,meanng\na,b,c", "looks like “meaning”"),
        (b'term,context\na,b\nc,"open', "Row 3"),
        (b"%PDF-1.7", "cannot be read"),
        (b"PK\x03\x04junk", "not a readable XLSX"),
    ],
)
def test_an_unreadable_file_raises_an_error_that_names_the_cause(content, expected_message):
    with pytest.raises(UserError, match=expected_message):
        read_all_rows(content)


def test_an_unquoted_delimiter_in_a_cell_is_a_row_error():
    [row] = read_all_rows(b"term,context\nqueen,rock, and roll")
    assert row.source_location == 2
    assert "more cells than columns" in row.error


@given(st.binary(max_size=60) | st.text('term,context{}":\n\t;', max_size=60).map(str.encode))
def test_arbitrary_bytes_give_rows_or_an_error_with_a_row_number(content):
    try:
        assert all(row.cells or row.error for row in read_all_rows(b"term,context\n" + content))
    except UserError as error:
        assert "Row" in str(error)

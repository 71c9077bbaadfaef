"""Writing files that the readers parse back unchanged."""

import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.dispatch import read_rows
from labeling.formats.writers import WRITERS, format_senseval_answer

FORMULAS = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    "\n=1",
    "＝1",
    "'=1",
    "{=A1}",
    "a;=1",
    '<r><t>a</t></r></is></c><c r="C2"><f>1+1</f></c><c r="D2" t="inlineStr"><is><r><t>b</t></r>',
]

cell_texts = st.text("ab é🚀\"',;\t\n=+-@", min_size=1).filter(str.strip)
record_lists = st.lists(st.fixed_dictionaries({"term": cell_texts, "context": cell_texts}), max_size=3)


def write_records(suffix, records):
    """Return `records` as a file in the format `suffix`, with the columns term and context."""
    return b"".join(WRITERS[suffix](["term", "context"], records))


def read_records(content, file_name="file.csv"):
    """Return the cells of each row of the file `content`."""
    schema = ColumnSchema(required=("term", "context"), optional=("meaning", "start"))
    return [row.cells for row in read_rows(content, file_name, schema)]


@given(suffix=st.sampled_from(list(WRITERS)), records=record_lists)
@example(suffix="tsv", records=[{"term": ";\t\n", "context": ";"}])  # each line has two cells, as in unquoted TSV
def test_records_round_trip_through_every_format(suffix, records):
    content = write_records(suffix, records)
    assert read_records(content, f"file.{suffix}") == records


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_formulas_are_escaped_and_round_trip(suffix):
    records = [{"term": "queen", "context": formula} for formula in FORMULAS]
    content = write_records(suffix, records)
    assert read_records(content) == records

    if suffix == "xlsx":
        for row in load_workbook(io.BytesIO(content)).active:
            assert {cell.data_type for cell in row} == {"s"}
    else:
        delimiter = "," if suffix == "csv" else "\t"
        _, *rows = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=delimiter)
        first_characters = {context[0] for _, context in rows}
        assert first_characters == set("'{a<")


def test_a_senseval_answer_names_every_tied_meaning():
    prediction = {"meaning": "a", "confidence": 0.4, "scores": {"a": 0.4, "b c": 0.4, "d": 0.2}}
    assert format_senseval_answer({"term": "x", "id": 7}, prediction) == "x 7 a b_c\n"

"""Whatever an imported or tagged file holds, the result is a success or a `UserError`, and never another exception."""

import csv
import io
import json
from contextlib import suppress
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.core.exceptions import UserError
from labeling.formats.importers.documents import OPTIONAL_DOCUMENT_COLUMNS, DocumentImporter
from labeling.formats.importers.terms import OPTIONAL_TERM_COLUMNS
from labeling.formats.readers.examples import OPTIONAL_EXAMPLE_COLUMNS
from labeling.formats.readers.senseval import parse_answer_file
from labeling.formats.services import create_importer
from labeling.formats.writers import WRITERS
from labeling.tagging.chunks import read_chunks, tag_chunk
from tests.support.fuzzing import corrupt_bytes, generate_text, mutate_json

EXAMPLE_RECORD = {"term": "queen", "context": "the queen", "meaning": "Band", "editor": "ann"}
EXAMPLE_WORKBOOK = b"".join(WRITERS["xlsx"](list(EXAMPLE_RECORD), [EXAMPLE_RECORD]))
LABEL_STUDIO_TASK = {
    "id": 1,
    "data": {"text": "🚀 queen"},
    "annotations": [
        {
            "result": [{"type": "labels", "value": {"start": 3, "end": 8, "text": "queen", "labels": ["Band"]}}],
            "completed_by": {"id": 1},
            "lead_time": 2.5,
            "created_at": "2026-01-31",
        }
    ],
}
DOCCANO_RECORD = {
    "text": "a queen",
    "label": [[2, 7, "Band"]],
    "entities": [{"start_offset": 2, "end_offset": 7, "label": "A"}],
}
SENSEVAL_TEMPLATE = (
    '<corpus lang="en"><lexelt item="queen.n"><instance id="1"><context>{}</context></instance></lexelt></corpus>'
)
SENSEVAL_CONTEXT_FRAGMENTS = [
    "<head>queen</head>",
    "<head/>",
    "a ",
    "&",
    "&amp;",
    "&bquo;",
    "&#0;",
    "&#xD800;",
    "&x;",
    "[p]",
    "<![CDATA[",
    "]]>",
    '<answer senseid="a/b"/>',
    "<instance/>",
    "<lexelt/>",
    "</context><context>",
    "<a:b/>",
]
SENSEVAL_ANSWER_FRAGMENTS = ["queen ", "1 ", "a", "/", "0", ".5", "9" * 400, " ", "\n", "!!", "queen.1 ", "/0 ", "²"]
TABLE_FRAGMENTS = ["term", "context", ",", "\t", ";", '"', "\n", "\r", "{", "[", "\ufeff"]
HTML_FRAGMENTS = [
    "<html>",
    "<p>",
    "a queen ",
    "<title>",
    "<table><tr><td colspan=",
    "<!--",
    "<?xml ",
    "\0",
    "&#1;",
    ">",
    "<a ",
]
UTF_16_BYTE_ORDER_MARK = b"\xff\xfe"


def encode_json(records):
    return json.dumps(records).encode()


def encode_json_lines(records):
    return b"\n".join(encode_json(record) for record in records)


def encode_csv(records):
    """Return `records` as CSV, with a column for every key that any of them has."""
    column_names = list(dict.fromkeys(chain.from_iterable(records)))
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, column_names)
    writer.writeheader()
    writer.writerows(records)
    return buffer.getvalue().encode()


def generate_table(valid_record, optional_columns):
    """Return a strategy for one or two mutated copies of `valid_record`, as JSON Lines, CSV or a JSON array."""
    records = st.lists(mutate_json(valid_record, optional_columns), min_size=1, max_size=2)
    return records.map(encode_json_lines) | records.map(encode_csv) | records.map(encode_json)


def generate_bytes(prefix):
    """Return a strategy for random bytes that begin with `prefix`."""
    return st.binary().map(lambda content: prefix + content)


# A strategy for file contents, by the kind of import and the format.
FILE_STRATEGIES = {
    ("examples", "table"): generate_table(EXAMPLE_RECORD, OPTIONAL_EXAMPLE_COLUMNS),
    ("terms", "table"): generate_table({"term": "queen", "meaning": "Band"}, OPTIONAL_TERM_COLUMNS),
    ("documents", "table"): generate_table({"text": "the queen"}, OPTIONAL_DOCUMENT_COLUMNS),
    ("examples", "Label Studio"): st.lists(mutate_json(LABEL_STUDIO_TASK), max_size=2).map(encode_json_lines),
    ("examples", "doccano"): st.lists(mutate_json(DOCCANO_RECORD), max_size=2).map(encode_json_lines),
    ("examples", "Senseval"): generate_text(SENSEVAL_CONTEXT_FRAGMENTS).map(SENSEVAL_TEMPLATE.format).map(str.encode),
    ("examples", "XLSX"): corrupt_bytes(EXAMPLE_WORKBOOK),
    ("examples", "table fragments"): generate_text(TABLE_FRAGMENTS).map(str.encode),
    ("examples", "random bytes"): st.binary() | generate_bytes(UTF_16_BYTE_ORDER_MARK) | generate_bytes(b'{"term": "'),
}


@pytest.mark.parametrize(("kind", "file_format"), FILE_STRATEGIES)
def test_an_import_reads_rows_or_raises_a_user_error(db, kind, file_format):
    @given(FILE_STRATEGIES[kind, file_format])
    def check_file(content):
        with suppress(UserError):
            importer = create_importer(kind, "file")
            summary = importer.import_rows(importer.read_content(content, "file"))
            assert summary.counts["Rows read"]

    check_file()


def test_tagging_writes_a_line_for_each_row_or_raises_a_user_error(trained_queen):
    optional_fields = ["id", "start", "end", "mode", "provider", "explain"]
    request_files = generate_table({"term": "queen", "context": "the queen"}, optional_fields)

    @given(request_files | st.one_of(*FILE_STRATEGIES.values()), st.booleans())
    def check_file(content, as_senseval):
        with suppress(UserError):
            for chunk in read_chunks(io.BytesIO(content), "file"):
                tagged_chunk = tag_chunk(chunk, {}, as_senseval)
                if not as_senseval:
                    assert len(tagged_chunk.output.splitlines()) == tagged_chunk.row_count

    check_file()


@given(generate_text(SENSEVAL_ANSWER_FRAGMENTS))
def test_senseval_answers_have_probabilities_between_zero_and_one(text):
    with suppress(UserError):
        for probabilities in parse_answer_file(text).values():
            assert all(0 <= probability <= 1.001 for probability in probabilities.values())


@given(generate_text(HTML_FRAGMENTS))
def test_any_html_file_gives_one_row_with_unix_line_endings(html):
    [row] = DocumentImporter().read_content(html.encode(), "page.html")
    assert "\r\n" not in row.cells.get("text", "")

"""Splitting a file into chunks of prediction requests."""

import json
from io import BytesIO

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from labeling.formats.readers.examples import read_file_requests
from labeling.tagging.chunks import Chunk, read_chunks
from tests.support.import_samples import LABEL_STUDIO_TASKS

VALID_LINE = '{"term": "queen", "context": "a queen", "id": 7}'

text_values = st.sampled_from(["queen", "", " ", "\x1c", "é\u2028", "a\0", None, 21])
offset_values = st.sampled_from([0, 5, "5", 5.0, None, ""])
records = st.fixed_dictionaries(
    {"term": text_values, "context": text_values},
    optional={"id": text_values, "start": offset_values, "Mode": text_values},
)
record_lines = records.map(lambda record: json.dumps(record, ensure_ascii=False))
fixed_lines = st.sampled_from([VALID_LINE, VALID_LINE + VALID_LINE, "", "{broken", "[{}]"])


def read_chunked_requests(content):
    """Return the requests and errors of all chunks of the file `content`."""
    requests = []
    for chunk in read_chunks(BytesIO(content), ""):
        requests += chunk.get_requests()
    return requests


@given(lines=st.lists(record_lines | fixed_lines, max_size=5), line_ending=st.sampled_from(["\n", "\r\n"]))
def test_chunks_give_the_same_requests_as_the_whole_file(lines, line_ending):
    content = line_ending.join([VALID_LINE, *lines]).encode()
    requests = [request if isinstance(request, dict) else str(request) for request in read_chunked_requests(content)]
    assert requests == list(read_file_requests(content, ""))


def test_an_invalid_utf8_byte_fails_only_its_line():
    invalid_line = '{"term": "grúa", "context": "Grúa española, caf'.encode() + b'\xe9"}'
    content = b"\n".join([VALID_LINE.encode(), invalid_line, VALID_LINE.encode()])
    first_request, error, last_request = read_chunked_requests(content)
    assert first_request == last_request == json.loads(VALID_LINE)
    assert "Line 2 is not in UTF-8" in str(error)


def test_a_mention_with_several_annotations_gives_one_request(tmp_path):
    path = tmp_path / "tasks.json"
    path.write_text(json.dumps(LABEL_STUDIO_TASKS))
    with path.open("rb") as stream:
        [chunk] = read_chunks(stream, path.name)
    assert [request["term"] for request in chunk.get_requests()] == ["Saturn", "queen", "queen"]


def test_a_chunk_is_encoded_with_its_stored_keys():
    chunk = Chunk(json_lines=b"{}\n", preceding_line_count=3)
    assert json.loads(msgspec.json.encode(chunk)) == {"lines": "e30K", "lines_before": 3, "rows": []}

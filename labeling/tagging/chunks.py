"""Splitting an examples file into chunks, and predicting the rows of one chunk."""

from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import batched
from typing import IO, Annotated, Any, NamedTuple, cast

import msgspec

from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_FILE_BYTES, MAX_ROW_BYTES, MEGABYTE, read_with_limit
from labeling.formats.readers.examples import RequestOrError, read_file_requests, read_json_lines_requests
from labeling.formats.readers.json_records import is_utf8_json_lines
from labeling.formats.writers import format_senseval_answer
from labeling.serving.predictor import predict_batch

INITIAL_READ_BYTES = 2**14
MAX_READ_BYTES = MEGABYTE
ROWS_PER_CHUNK = 2000

_NonBlankString = Annotated[str, msgspec.Meta(pattern=r"\S")]


class _SimpleRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A JSON line that is a valid prediction request as it stands, with no need for header matching or conversion."""

    term: _NonBlankString
    context: _NonBlankString
    id: int | _NonBlankString | msgspec.UnsetType = msgspec.UNSET
    start: int | msgspec.UnsetType = msgspec.UNSET
    end: int | msgspec.UnsetType = msgspec.UNSET


class Chunk(msgspec.Struct):
    """Consecutive rows of a file that any process can tag on its own: either `json_lines` or `parsed_rows`.

    Chunks are stored as JSON in `Part.content`, so the `name` of each field must not change.
    """

    json_lines: bytes = msgspec.field(name="lines", default=b"")
    """Complete lines of a JSON Lines file. They are parsed by the process that tags them."""
    preceding_line_count: int = msgspec.field(name="lines_before", default=0)
    """How many lines of the file precede `json_lines`, for the row numbers in error messages."""
    parsed_rows: list[RequestOrError] = msgspec.field(name="rows", default_factory=list)
    """Rows of a file in any other format, which cannot be split without parsing it."""

    def get_requests(self) -> list[dict[str, Any] | UserError]:
        """Return a prediction request for each row, or a `UserError` for a row that is invalid."""
        rows = self.parsed_rows or self._parse_json_lines()
        return [UserError(row) if isinstance(row, str) else row for row in rows]

    def _parse_json_lines(self) -> list[RequestOrError]:
        """Parse `json_lines`, with a fast path if every line is a `_SimpleRequest`."""
        lines = self.json_lines.splitlines()
        # Oversized lines and NUL characters need the general reader, which reports them as errors.
        if len(self.json_lines) < MAX_ROW_BYTES and b"\\u0000" not in self.json_lines:
            decoder = msgspec.json.Decoder(_SimpleRequest)
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                return msgspec.to_builtins([decoder.decode(line) for line in lines])
        return list(read_json_lines_requests(lines, first_line_number=self.preceding_line_count + 1))


class FailedRow(NamedTuple):
    """A row that got an error in place of a prediction."""

    number: int
    """The position of the row in its chunk, from 1."""
    message: str


class TaggedChunk(NamedTuple):
    """The result of tagging one chunk."""

    output: bytes
    """JSON Lines, or the lines of a Senseval answer file."""
    row_count: int
    error_count: int
    first_error: FailedRow | None


def read_chunks(stream: BufferedIOBase, file_name: str) -> Iterator[Chunk]:
    """Split the examples file `file_name` in `stream` into chunks.

    UTF-8 JSON Lines are split as they arrive. Any other format is read whole, and split into `ROWS_PER_CHUNK` rows.
    """
    first_line = stream.readline(MAX_ROW_BYTES)
    if is_utf8_json_lines(first_line):
        yield from _split_json_lines(stream, first_line)
        return
    content = read_with_limit(cast(IO[bytes], stream), MAX_FILE_BYTES, prefix=first_line)
    for rows in batched(read_file_requests(content, file_name), ROWS_PER_CHUNK):
        yield Chunk(parsed_rows=list(rows))


def _split_json_lines(stream: BufferedIOBase, first_line: bytes) -> Iterator[Chunk]:
    """Yield chunks of complete lines from `stream`, from which `first_line` has already been read.

    The read size doubles from `INITIAL_READ_BYTES` to `MAX_READ_BYTES`, so that the first predictions come early.
    """
    buffer = first_line
    preceding_line_count = 0
    read_size = INITIAL_READ_BYTES
    while buffer:
        if b"\n" in buffer:
            split_offset = buffer.rfind(b"\n") + 1
            complete_lines = buffer[:split_offset]
            partial_line = buffer[split_offset:]
        else:
            complete_lines = buffer + _read_rest_of_line(stream)
            partial_line = b""
        yield Chunk(complete_lines, preceding_line_count)

        preceding_line_count += complete_lines.count(b"\n")
        buffer = partial_line + stream.read1(read_size)  # `read1` returns what a pipe has, without waiting for more
        read_size = min(2 * read_size, MAX_READ_BYTES)


def _read_rest_of_line(stream: BufferedIOBase) -> bytes:
    """Consume the current line of `stream`, and return up to `MAX_ROW_BYTES` of it, ending in a newline.

    That is enough for the reader to reject a longer line, whose remainder is discarded.
    """
    line = stream.readline(MAX_ROW_BYTES)
    last_block = line
    while len(last_block) == MAX_ROW_BYTES and not last_block.endswith(b"\n"):
        last_block = stream.readline(MAX_ROW_BYTES)
    return line if line.endswith(b"\n") else line + b"\n"


def tag_chunk(chunk: Chunk, options: dict[str, Any], as_senseval: bool = False) -> TaggedChunk:
    """Predict the meaning of each row of `chunk`, and encode the results as JSON Lines.

    `options` are fields of a prediction request, such as `provider`, and override those of the rows. With
    `as_senseval`, the output is a Senseval answer file, which has no line for a row with an error.
    """
    requests = [request if isinstance(request, UserError) else request | options for request in chunk.get_requests()]
    predictions = predict_batch(requests)
    failed_rows = [
        FailedRow(number, prediction["error"]["message"])
        for number, prediction in enumerate(predictions, 1)
        if "error" in prediction
    ]

    if as_senseval:
        lines = [
            format_senseval_answer(cast(dict[str, Any], request), prediction)
            for request, prediction in zip(requests, predictions, strict=True)
            if "error" not in prediction
        ]
        output = "".join(lines).encode()
    else:
        output = msgspec.json.Encoder().encode_lines(predictions)
    return TaggedChunk(
        output=output,
        row_count=len(predictions),
        error_count=len(failed_rows),
        first_error=failed_rows[0] if failed_rows else None,
    )

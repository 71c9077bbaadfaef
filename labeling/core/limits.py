"""Limits on the size and nesting of input files and request bodies.

The checks run before parsing, because parsed input takes many times its own size in memory.
"""

from collections.abc import Collection, Iterable
from io import BytesIO
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec

from labeling.core.exceptions import UserError

MEGABYTE = 2**20
MAX_FILE_BYTES = 256 * MEGABYTE  # for a file that is read into memory at once
MAX_STREAMED_BYTES = 16_384 * MEGABYTE  # for a file that is read row by row
MAX_UPLOAD_BYTES = 50 * MEGABYTE
MAX_ROW_BYTES = 16 * MEGABYTE
MAX_ROWS = 2_000_000
MAX_COLUMNS = 16_384  # the same as Excel's limit
MAX_VALUES = 1_000_000  # JSON values or XML elements in memory at once
MAX_NESTING_DEPTH = 100
MAX_COMPRESSION_RATIO = 300

_json_object_decoder = msgspec.json.Decoder(dict)


class TooLargeError(UserError):
    """The input exceeds a size limit."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "too_large")


class NestingTooDeepError(UserError):
    """JSON or XML input is nested deeper than `MAX_NESTING_DEPTH`."""

    def __init__(self, message: str = f"The nesting is deeper than the limit of {MAX_NESTING_DEPTH} levels.") -> None:
        super().__init__(message, "parse_error")


def check_file_size(size_bytes: int, max_bytes: int) -> None:
    """Raise `TooLargeError` if `size_bytes` exceeds `max_bytes`."""
    if size_bytes > max_bytes:
        raise TooLargeError(f"The file is larger than the limit of {max_bytes // MEGABYTE} MB. Split it.")


def read_with_limit(stream: IO[bytes], max_bytes: int, prefix: bytes = b"") -> bytes:
    """Return `prefix` and the rest of `stream`, raising `TooLargeError` as soon as they exceed `max_bytes`.

    `prefix` holds any bytes that the caller has already read from `stream`.
    """
    check_file_size(len(prefix), max_bytes)
    buffer = BytesIO()
    buffer.write(prefix)
    while chunk := stream.read(MEGABYTE):
        check_file_size(buffer.tell() + len(chunk), max_bytes)
        buffer.write(chunk)
    return buffer.getvalue()


def check_row_count(row_count: int) -> None:
    """Raise `TooLargeError` if `row_count` exceeds `MAX_ROWS`."""
    if row_count > MAX_ROWS:
        raise TooLargeError(f"The file has more than the limit of {MAX_ROWS:,} rows, empty ones included. Split it.")


def check_column_count(column_count: int) -> None:
    """Raise `TooLargeError` if `column_count` exceeds `MAX_COLUMNS`."""
    if column_count > MAX_COLUMNS:
        raise TooLargeError(f"A row has more than the limit of {MAX_COLUMNS:,} columns. Put each row on its own line.")


def decode_json_object(data: bytes) -> dict[str, Any]:
    """Decode `data` as a JSON object, enforcing `MAX_VALUES` and `MAX_NESTING_DEPTH`.

    Raises `msgspec.DecodeError` if `data` is not a JSON object.
    """
    # These counts are upper bounds: they include brackets and commas inside strings, but no prose has that many.
    container_count = data.count(b"[") + data.count(b"{")
    if len(data) > MAX_VALUES and container_count + data.count(b",") > MAX_VALUES:
        raise TooLargeError(f"The JSON object holds more than the limit of {MAX_VALUES:,} values. Split it.")
    try:
        json_object = _json_object_decoder.decode(data)
    except RecursionError:
        raise NestingTooDeepError from None
    if container_count > MAX_NESTING_DEPTH:
        _check_nesting_depth(json_object)
    return json_object


def _check_nesting_depth(json_object: dict[str, Any]) -> None:
    """Raise `NestingTooDeepError` if a breadth-first walk of `json_object` goes below `MAX_NESTING_DEPTH`."""
    containers: list[Any] = [json_object]
    for _ in range(MAX_NESTING_DEPTH):
        nested_containers = []
        for container in containers:
            for value in container.values() if type(container) is dict else container:
                if type(value) in (dict, list):
                    nested_containers.append(value)
        containers = nested_containers
    if containers:
        raise NestingTooDeepError


def check_xml_limits(chunks: Iterable[bytes | str], record_tags: Collection[str] = ()) -> None:
    """Scan the XML document in `chunks`, raising `UserError` if it is too large, too deep or declares entities.

    `record_tags` names the elements that a streaming reader discards after reading each. They count towards `MAX_ROWS`
    and not towards `MAX_VALUES`. Malformed XML passes, so that the reader reports it.
    """
    retained_element_count = 0
    record_count = 0
    counts_at_open_tags: list[int] = []  # a stack: `retained_element_count` before each element that is still open

    def handle_start_tag(name: str, attributes: list[str]) -> None:
        nonlocal retained_element_count
        counts_at_open_tags.append(retained_element_count)
        retained_element_count += 1
        if len(counts_at_open_tags) > MAX_NESTING_DEPTH:
            raise NestingTooDeepError
        if retained_element_count > MAX_VALUES:
            raise TooLargeError(f"The XML holds more than the limit of {MAX_VALUES:,} elements. Save it as CSV.")

    def handle_end_tag(name: str) -> None:
        nonlocal retained_element_count, record_count
        count_before_element = counts_at_open_tags.pop()
        _, _, local_name = name.rpartition(":")
        if local_name in record_tags:
            retained_element_count = count_before_element
            record_count += 1
            check_row_count(record_count)

    def reject_entity(*declaration: object) -> None:
        raise UserError("The XML defines entities, which could expand without limit. Save it without them.")

    parser = expat.ParserCreate()
    parser.ordered_attributes = True  # a list is cheaper to build than a dict
    parser.StartElementHandler = handle_start_tag
    parser.EndElementHandler = handle_end_tag
    parser.EntityDeclHandler = reject_entity
    try:
        for chunk in chunks:
            parser.Parse(chunk)
    except expat.ExpatError:
        return


def check_compression_ratio(uncompressed_bytes: int, compressed_bytes: int) -> None:
    """Raise `TooLargeError` if data expands by more than `MAX_COMPRESSION_RATIO`. Its first megabyte is exempt."""
    if uncompressed_bytes > MAX_COMPRESSION_RATIO * compressed_bytes + MEGABYTE:
        raise TooLargeError(f"The file unpacks to more than the limit of {MAX_COMPRESSION_RATIO} times its size.")


def check_zip_compression(archive: ZipFile) -> None:
    """Raise `UserError` if a member of `archive` has an unsupported compression method or too high a ratio."""
    for member in archive.infolist():
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile decompresses the others with no limit
            raise UserError("The file is compressed in an unusual way. Use it as it was first saved.")
        check_compression_ratio(member.file_size, member.compress_size)

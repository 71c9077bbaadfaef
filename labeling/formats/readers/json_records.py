"""Reading JSON Lines and JSON arrays of objects."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_ROW_BYTES, MEGABYTE, NestingTooDeepError, check_row_count, decode_json_object
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.rows import Row, build_cells
from labeling.formats.readers.text import decode_text

type RecordConverter = Callable[[int, dict[str, Any]], list[Row] | None]
"""Takes a line number and a JSON object in another tool's format, and returns its rows. None means a plain row."""


def is_utf8_json_lines(prefix: bytes) -> bool:
    """Return whether a file that starts with `prefix` is UTF-8 JSON Lines, which can be split before decoding."""
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\{", prefix))


def split_json_array(text: str) -> Iterator[str]:
    """Return the JSON source of each object in the JSON array `text`."""
    item_numbers = count(1)

    class ItemCounter(msgspec.Struct):
        """Aborts decoding at the row limit. msgspec checks a list's `max_length` only once all of it is in memory."""

        def __post_init__(self) -> None:
            check_row_count(next(item_numbers))

    try:
        msgspec.json.decode(text, type=list[ItemCounter])
        raw_items = msgspec.json.decode(text, type=list[msgspec.Raw])
    except RecursionError:
        raise NestingTooDeepError from None
    except msgspec.DecodeError as error:
        raise UserError(f"The file is not one whole JSON array of objects. {error}. Export it again.") from None
    return (str(raw_item, "utf-8") for raw_item in raw_items)


def read_json_rows(
    lines: Iterable[str | bytes],
    schema: ColumnSchema,
    convert_record: RecordConverter | None = None,
    first_line_number: int = 1,
) -> Iterator[Row]:
    """Yield the rows of `lines`, each of which is a JSON object or blank. An invalid line yields a row with an error.

    Each object is first offered to `convert_record`. If that returns no rows, its keys are matched with `schema`.
    """
    match_keys = lru_cache(maxsize=32)(schema.match_headings)  # most lines have the same keys
    for line_number, line in enumerate(lines, first_line_number):
        try:
            content = _encode_line_as_utf8(line, line_number)
            if not content:
                continue
            record = decode_json_object(content)
            converted_rows = convert_record(line_number, record) if convert_record else None
            if converted_rows:
                yield from converted_rows
            else:
                column_names = match_keys(tuple(record))
                yield Row(line_number, build_cells(column_names, record.values()))
        except msgspec.DecodeError as error:
            yield Row(line_number, {}, f"Each line must be one whole JSON object. {error}.")
        except UserError as error:
            yield Row(line_number, {}, str(error))


def _encode_line_as_utf8(line: str | bytes, line_number: int) -> bytes:
    """Return `line` in UTF-8, or b"" if it is blank. Raise `UserError` if it reaches `MAX_ROW_BYTES`."""
    if len(line) < MAX_ROW_BYTES:  # checked first, so that an oversized line is not decoded
        text = line if isinstance(line, str) else decode_text(line, line_number)
        content = text.encode()
        if len(content) < MAX_ROW_BYTES:
            return b"" if text.isspace() else content
    raise UserError(f"The line is longer than the limit of {MAX_ROW_BYTES // MEGABYTE} MB.")

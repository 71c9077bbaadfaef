"""Decoding bytes to text, and splitting text into lines."""

import re
from collections.abc import Iterator
from typing import IO

from bs4.dammit import UnicodeDammit

from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_FILE_BYTES, read_with_limit

_LINE_PATTERN = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def _check_not_mixed_encoding(content: bytes, first_line_number: int) -> None:
    """Raise `UserError` if `content` has invalid UTF-8 bytes, but more valid non-ASCII characters than those.

    Otherwise one invalid byte would cause a whole UTF-8 file to be decoded as Windows-1252.
    """
    try:
        content.decode()
    except UnicodeDecodeError as error:
        valid_text = content.decode(errors="ignore")
        non_ascii_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
        invalid_byte_count = len(content) - len(valid_text.encode())
        if non_ascii_count > invalid_byte_count:
            line_number = first_line_number + content.count(b"\n", 0, error.start)
            raise UserError(
                f"Line {line_number:,} is not in UTF-8, though most of the file is. Type that line again."
            ) from None


def decode_text(content: bytes, first_line_number: int = 1) -> str:
    """Decode `content` according to its byte order mark, or else as UTF-8, or else as Windows-1252.

    `first_line_number` is the line of the file at which `content` starts, for error messages.
    """
    detection = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    is_unicode = (detection.original_encoding or "").startswith("utf")
    if not is_unicode or detection.contains_replacement_characters:
        _check_not_mixed_encoding(content, first_line_number)
    return detection.unicode_markup or ""


def read_text(stream: IO[bytes]) -> str:
    """Read and decode all of `stream`. Raise `TooLargeError` if it exceeds `MAX_FILE_BYTES`."""
    return decode_text(read_with_limit(stream, MAX_FILE_BYTES))


def iterate_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their endings. Unlike `str.splitlines`, split lazily and only at CR and LF."""
    return (match[0] for match in _LINE_PATTERN.finditer(text))


def count_line_breaks(text: str) -> int:
    """Return the number of line breaks in `text`, whether they are LF, CR or CRLF."""
    return max(text.count("\n"), text.count("\r"))

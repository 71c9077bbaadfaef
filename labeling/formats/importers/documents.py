"""Importing documents for the source `local`, from a table or from text and HTML files."""

import os
import re
import weakref
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import batched
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec
from django.conf import settings

from labeling.batches.services import ROWS_PER_QUERY, stage_chunk, write_in_transactions
from labeling.core.exceptions import UserError
from labeling.core.limits import (
    MAX_FILE_BYTES,
    MAX_ROW_BYTES,
    MAX_STREAMED_BYTES,
    MAX_UPLOAD_BYTES,
    check_file_size,
    read_with_limit,
)
from labeling.corpus.models import MAX_DOCUMENT_CHARS, Document, Split, compute_digest
from labeling.crawling.exceptions import FetchError
from labeling.crawling.extraction import PageContent, extract_content
from labeling.formats.importers.base import Importer
from labeling.formats.importers.summary import ROWS_READ_LABEL, format_list
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.json_records import is_utf8_json_lines, read_json_rows
from labeling.formats.readers.rows import Row, quote_value
from labeling.formats.readers.text import decode_text

REQUIRED_DOCUMENT_COLUMNS = ("text",)
OPTIONAL_DOCUMENT_COLUMNS = ("title", "url", "licence", "train_or_test")
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
TEXT_SUFFIXES = (".txt", ".text", ".md")
CHARS_PER_INSERT = 200_000
"""Text length at which an INSERT is sent. The time to update the full-text index is proportional to it."""
_UNSAFE_SCHEME_PATTERN = re.compile(r"(?!https?:|ftp:|file:)[^/:?#]+:(?!\d)", re.IGNORECASE)
"""Any other URL scheme, such as `javascript:`. A colon before a digit starts a port number."""


class DocumentImporter(Importer):
    """Adds the documents whose text is not stored yet.

    Parsed documents are buffered in a temporary file, the spool, so that a collection need not fit in memory.
    """

    def __init__(self) -> None:
        super().__init__(ColumnSchema(REQUIRED_DOCUMENT_COLUMNS, OPTIONAL_DOCUMENT_COLUMNS))
        self._spool = SpooledTemporaryFile(MAX_UPLOAD_BYTES, dir=str(settings.DATA_DIRECTORY))  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._spool_ranges: dict[str, tuple[int, int]] = {}
        """The offset and size in the spool of each document to add, by the digest of its text."""

    def read_content(self, content: bytes, file_name: str) -> Iterator[Row]:
        """Return the rows of `content`: a single row if `file_name` is an HTML file, or else those of a table."""
        if file_name.lower().endswith(HTML_SUFFIXES):
            return iter([_read_single_document(BytesIO(content), file_name)])
        return super().read_content(content, file_name)

    def read_path(self, path: Path) -> Iterator[Row]:
        """Return the rows of the file or directory at `path`."""
        return self._read_directory(path) if path.is_dir() else self._read_file(path)

    def _read_file(self, path: Path) -> Iterator[Row]:
        """Yield the rows of the file at `path`. UTF-8 JSON Lines are streamed, so they have a higher size limit."""
        with path.open("rb") as stream:
            if is_utf8_json_lines(stream.peek()) and path.suffix.lower() not in HTML_SUFFIXES:
                check_file_size(path.stat().st_size, MAX_STREAMED_BYTES)
                yield from read_json_rows(_iterate_stream_lines(stream), self.schema)
            else:
                yield from self.read_content(read_with_limit(stream, MAX_FILE_BYTES), path.name)

    def _read_directory(self, directory: Path) -> Iterator[Row]:
        """Yield a row for each text or HTML file under `directory`, and list the skipped files in the summary."""
        skipped_names = []
        for path in _walk_visible_files(directory):
            relative_name = str(path.relative_to(directory))
            if path.suffix.lower() not in HTML_SUFFIXES + TEXT_SUFFIXES or not path.is_file():
                skipped_names.append(relative_name)
                continue
            with path.open("rb") as stream:
                row = _read_single_document(stream, relative_name)
            if row.cells or row.error:
                yield row
            else:
                skipped_names.append(relative_name)
        if skipped_names:
            self.summary.notes.append(f"Skipped as empty, or neither text nor HTML: {format_list(skipped_names)}.")

    def parse_row(self, row: Row) -> None:
        """Validate `row` and append it to the spool, unless an earlier row had the same text."""
        text = row.get_required_text("text", MAX_DOCUMENT_CHARS)
        url = row.get_trimmed_text("url")
        if _UNSAFE_SCHEME_PATTERN.match(url):  # pages render the URL as a link
            raise UserError(f"The url {quote_value(url)} is not a web address. Correct it or leave it empty.")
        side = row.get_trimmed_text("train_or_test").lower()
        if side not in ("", Split.TRAIN, Split.TEST):
            raise UserError(f"The train_or_test must be train, test or empty, not {quote_value(side)}.")
        digest = compute_digest(text)
        if digest not in self._spool_ranges:
            values = [text, row.get_trimmed_text("title"), url, row.get_trimmed_text("licence"), side]
            record = msgspec.msgpack.encode(values)
            self._spool_ranges[digest] = (self._spool.tell(), len(record))
            self._spool.write(record)

    def plan_changes(self) -> None:
        """Discard the documents that are already stored, and count the new, stored and repeated ones."""
        distinct_count = len(self._spool_ranges)
        for digests in batched(list(self._spool_ranges), ROWS_PER_QUERY):
            for stored_digest in Document.objects.filter(digest__in=digests).values_list("digest", flat=True):
                del self._spool_ranges[stored_digest]
        new_count = len(self._spool_ranges)

        counts = self.summary.counts
        counts["New documents"] = new_count
        counts["Already there"] = distinct_count - new_count
        counts["Repeats left out"] = counts[ROWS_READ_LABEL] - distinct_count

    def stage_new_rows(self, batch_id: int) -> None:
        """Stage the new documents in the batch `batch_id`."""
        write_in_transactions(self._load_document_chunks(), lambda chunk: stage_chunk(Document, chunk, batch_id))

    def _load_document_chunks(self) -> Iterator[list[Document]]:
        """Yield the new documents from the spool, in lists bounded by `CHARS_PER_INSERT` and `ROWS_PER_QUERY`."""
        chunk = []
        character_count = 0
        for offset, size in self._spool_ranges.values():
            self._spool.seek(offset)
            text, title, url, licence, side = msgspec.msgpack.decode(self._spool.read(size))
            document = Document.from_text(text, title=title, url=url, licence=licence)
            document.side = side or document.side  # a source may have chosen it by the page, not by the text
            chunk.append(document)
            character_count += len(text)
            if character_count >= CHARS_PER_INSERT or len(chunk) == ROWS_PER_QUERY:
                yield chunk
                chunk = []
                character_count = 0
        yield chunk


def _read_single_document(stream: IO[bytes], file_name: str) -> Row:
    """Return the text or HTML file in `stream` as one row, which has no cells if the text is empty.

    The title is that of the HTML page, or else the stem of `file_name`.
    """
    title = Path(file_name).stem
    try:
        text = decode_text(read_with_limit(stream, MAX_ROW_BYTES))
        if file_name.lower().endswith(HTML_SUFFIXES):
            page = _extract_page_content(text)
            title = page.title or title
            text = page.text
    except UserError as error:
        return Row(file_name, {}, str(error))

    text = text.replace("\r\n", "\n").strip()
    if not text:
        return Row(file_name, {})
    title = title.encode(errors="replace").decode()  # a file name need not be valid Unicode
    return Row(file_name, {"title": title, "text": text})


def _extract_page_content(html: str) -> PageContent:
    """Return the title and main text of `html`. Raise `UserError`, not the crawler's error, if it exceeds a limit."""
    try:
        return extract_content(html)
    except FetchError as error:
        raise UserError(f"The page {error}. Save it as text.") from error


def _iterate_stream_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the lines of `stream`, reading at most `MAX_ROW_BYTES` at a time."""
    for block in iter(partial(stream.readline, MAX_ROW_BYTES), b""):
        yield from block.splitlines(keepends=True)  # `readline` does not split at a lone CR


def _walk_visible_files(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory` in sorted order, skipping hidden files and hidden directories."""
    for parent, subdirectory_names, file_names in os.walk(directory, onerror=_raise_error):
        subdirectory_names[:] = sorted(name for name in subdirectory_names if not name.startswith("."))
        yield from sorted(Path(parent, name) for name in file_names if not name.startswith("."))


def _raise_error(error: OSError) -> None:
    """Raise `error`. By default, `os.walk` silently skips a directory that it cannot read."""
    raise error

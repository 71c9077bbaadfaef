"""Importing the dump of the Curlie web directory, and searching its listings.

The dump is a tar archive of tab-separated files. Those named `*-s.tsv` list categories: id, path and other columns.
Those named `*-c.tsv` list sites: URL, title, description and category id.
"""

import gzip
import lzma
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import IO, Any

from django.db import connection

from labeling.batches.services import ROWS_PER_QUERY, acquire_import_lock, insert_rows, write_in_transactions
from labeling.core.exceptions import UserError
from labeling.core.full_text import build_search_query
from labeling.core.limits import MEGABYTE, TooLargeError, check_compression_ratio
from labeling.core.progress import Progress
from labeling.crawling.models import DirectoryImport, Listing
from providers.text.tokenization import split_words

IMPORT_INSTRUCTIONS = (
    "Download the dump from https://curlie.org/directory-dl and run `clearsense import directory FILE`."
)
MAX_LINE_BYTES = 2**16
MAX_BUFFERED_ROWS = 20_000
_COLUMN_COUNT = 4
_CATEGORY_FILE_SUFFIX = "-s.tsv"
_SITE_FILE_SUFFIX = "-c.tsv"
_CORRUPT_ARCHIVE_ERRORS = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)

_SQLITE_SEARCH_SQL = """
    SELECT listing.url FROM crawling_search CROSS JOIN crawling_listing listing ON listing.id = crawling_search.rowid
    WHERE crawling_search MATCH %s AND listing.imported_by_id = %s ORDER BY bm25(crawling_search), listing.id LIMIT %s
"""
_POSTGRESQL_SEARCH_SQL = """
    SELECT url FROM crawling_listing WHERE to_tsvector('crawling', text) @@ to_tsquery('crawling', %s)
    AND imported_by_id = %s ORDER BY ts_rank(to_tsvector('crawling', text), to_tsquery('crawling', %s), 1) DESC, id
    LIMIT %s
"""


def get_current_import() -> DirectoryImport | None:
    """Return the latest complete import, or None if there is none."""
    return DirectoryImport.objects.filter(is_complete=True).last()


def search_listings(directory_import: DirectoryImport, phrase_groups: Sequence[Iterable[str]], limit: int) -> list[str]:
    """Return the URLs of the `limit` best listings that contain at least one phrase of each of `phrase_groups`."""
    normalized_groups = []
    for phrases in phrase_groups:
        normalized_phrases = [_normalize_text(phrase) for phrase in phrases]
        normalized_groups.append([phrase for phrase in normalized_phrases if phrase])
    if not all(normalized_groups):  # no listing can match a group without words
        return []

    query = build_search_query(normalized_groups)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(_SQLITE_SEARCH_SQL, [query, directory_import.pk, limit])
        else:
            cursor.execute(_POSTGRESQL_SEARCH_SQL, [query, directory_import.pk, query, limit])
        return list(dict.fromkeys(url for (url,) in cursor.fetchall()))


def import_dump(path: Path, progress: Progress) -> str:
    """Import the Curlie dump at `path`, and return a summary. Searches use the previous import until it is complete."""
    with acquire_import_lock():
        directory_import = DirectoryImport.objects.create()
        try:
            # Each batch is read before its transactions begin, so that none stays open during decompression.
            for listings in batched(_read_listings(path, progress), MAX_BUFFERED_ROWS):
                _insert_listings(directory_import, listings)
                directory_import.site_count += len(listings)
            if not directory_import.site_count:
                raise UserError(f"{path.name} lists no sites in files named like rdf-Arts-c.tsv. {IMPORT_INSTRUCTIONS}")
            directory_import.is_complete = True
            directory_import.save()
        finally:
            _delete_unused_imports()
    return f"Sites in the directory: {directory_import.site_count:,}."


def _normalize_text(text: str) -> str:
    """Return the lower-case words of `text`, separated by spaces. The result contains no query syntax."""
    return b" ".join(split_words(text)).decode()


def _insert_listings(directory_import: DirectoryImport, listings: Sequence[tuple[str, str]]) -> None:
    """Insert the `(url, text)` pairs of `listings` with raw SQL. Model instances would dominate the import time."""
    rows = [(directory_import.pk, url, text) for url, text in listings]
    insert_batch = partial(insert_rows, Listing, ("imported_by_id", "url", "text"))
    write_in_transactions(batched(rows, ROWS_PER_QUERY), insert_batch)


def _delete_unused_imports() -> None:
    """Delete all imports except the current one, with their listings, in short transactions."""
    current_import = get_current_import()
    unused_imports = DirectoryImport.objects.all()
    if current_import:
        unused_imports = unused_imports.exclude(pk=current_import.pk)
    for directory_import in unused_imports:
        remaining_ids = Listing.objects.filter(imported_by=directory_import).values_list("id", flat=True)
        while listing_ids := list(remaining_ids[:MAX_BUFFERED_ROWS]):
            write_in_transactions(batched(listing_ids, ROWS_PER_QUERY), _delete_listings)
        directory_import.delete()


def _delete_listings(listing_ids: Sequence[int]) -> None:
    Listing.objects.filter(id__in=listing_ids).delete()


def _read_listings(path: Path, progress: Progress) -> Iterator[tuple[str, str]]:
    """Yield the URL and the searchable text of each site in the dump at `path`, except in the category Adult."""
    # This takes two passes, because a file of sites may precede the file of its categories.
    category_rows = _read_rows(path, _CATEGORY_FILE_SUFFIX, "Reading categories", progress.create_subrange(0, 0.1))
    category_path_by_id = {
        category_id: category_path.removeprefix("Top/") for category_id, category_path, _, _ in category_rows
    }
    site_rows = _read_rows(path, _SITE_FILE_SUFFIX, "Importing sites", progress.create_subrange(0.1, 1))
    for url, title, description, category_id in site_rows:
        category_path = category_path_by_id.get(category_id, "")
        top_category = category_path.partition("/")[0]
        if url.lower().startswith(("http://", "https://")) and top_category != "Adult":
            yield url, _normalize_text(f"{title} {description} {category_path}")


def _read_rows(path: Path, file_suffix: str, progress_message: str, progress: Progress) -> Iterator[list[str]]:
    """Yield the rows of the files that end in `file_suffix` in the archive at `path`. Nothing is extracted to disk."""
    archive_bytes = path.stat().st_size
    with path.open("rb") as archive_file:
        try:
            for member_file in _open_members(archive_file, archive_bytes, file_suffix):
                lines = iter(partial(member_file.readline, MAX_LINE_BYTES), b"")
                for line_index, line in enumerate(lines):
                    if line_index % MAX_BUFFERED_ROWS == 0:
                        progress.report(progress_message, archive_file.tell() / archive_bytes)
                    yield _split_cells(line)
        except _CORRUPT_ARCHIVE_ERRORS as error:
            raise UserError(f"{path.name} is not a complete tar.gz archive. {IMPORT_INSTRUCTIONS}") from error


def _open_members(archive_file: IO[bytes], archive_bytes: int, file_suffix: str) -> Iterator[IO[bytes]]:
    """Yield each member of the tar `archive_file` whose name ends in `file_suffix`, except the one for Adult."""
    with tarfile.open(fileobj=archive_file, tarinfo=_LimitedTarInfo) as archive:
        for member in archive:
            check_compression_ratio(member.offset_data + member.size, archive_bytes)
            name = PurePosixPath(member.name).name
            if not member.isfile() or not name.endswith(file_suffix) or name == f"rdf-Adult{file_suffix}":
                continue
            if member_file := archive.extractfile(member):
                yield member_file


def _split_cells(line: bytes) -> list[str]:
    """Split the tab-separated `line` into exactly `_COLUMN_COUNT` cells, padding it with empty ones."""
    cells = line.decode(errors="replace").replace("\0", "").rstrip("\r\n").split("\t")
    padded_cells = cells + [""] * _COLUMN_COUNT
    return padded_cells[:_COLUMN_COUNT]


class _LimitedTarInfo(tarfile.TarInfo):
    """A tar member that rejects oversized extended headers, such as long names, which `tarfile` reads into memory."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """Check the size of this header before `tarfile` processes it. This method is its hook for subclasses."""
        if self.size > MEGABYTE and not self.isfile():
            raise TooLargeError("A header in the archive is larger than the limit of 1 MB.")
        return super()._proc_member(archive)  # type: ignore[misc]

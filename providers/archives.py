"""Reading the manifest of a ClearSense archive: a file of exported models, or a backup.

Both are ZIP archives with a JSON manifest whose header names the kind of archive and its format version:

- exported models: `{"kind": "clearsense-models", "format": 1, ...}`
- backup: `{"format": "clearsense-backup", "version": 1, ...}`
"""

import zlib
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import msgspec

MANIFEST_NAME = "manifest.json"
MAX_MANIFEST_BYTES = 64 * 2**20
"""The largest manifest of any kind of archive."""


class ManifestTooLargeError(Exception):
    """The manifest is larger than the caller's limit."""


class ManifestHeader(NamedTuple):
    """What kind of archive a manifest describes, and in which version of that kind's format."""

    kind: str
    """Empty if the manifest names no kind."""
    version: int


class _HeaderFields(msgspec.Struct):
    """The header keys of both kinds of manifest. Later format versions must keep them."""

    kind: str = ""
    format: str | int = ""
    version: int = 0


def read_manifest_bytes(archive: ZipFile, max_bytes: int) -> bytes:
    """Return the content of the manifest in `archive`.

    Raise `KeyError` if there is none, and `ManifestTooLargeError` if it is larger than `max_bytes`.
    """
    if archive.getinfo(MANIFEST_NAME).file_size > max_bytes:
        raise ManifestTooLargeError(f"{MANIFEST_NAME} is larger than {max_bytes} bytes.")
    with archive.open(MANIFEST_NAME) as manifest_file:
        # Without a size, zipfile decompresses the whole member, even if it is larger than the archive declares.
        return manifest_file.read(max_bytes)


def read_manifest_header(content: bytes) -> ManifestHeader:
    """Parse the header of the JSON manifest `content`, ignoring its other keys, which depend on the version."""
    fields = msgspec.json.decode(content, type=_HeaderFields)
    if isinstance(fields.format, int):
        return ManifestHeader(kind=fields.kind, version=fields.format)
    return ManifestHeader(kind=fields.format, version=fields.version)


def read_archive_kind(path: Path) -> str:
    """Return the kind of the archive at `path`, or "" if the file is not a ZIP archive with a readable manifest."""
    try:
        with ZipFile(path) as archive:
            content = read_manifest_bytes(archive, MAX_MANIFEST_BYTES)
        return read_manifest_header(content).kind
    # RuntimeError covers an encrypted member, an unknown compression method and JSON that is nested too deeply.
    except BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError, ManifestTooLargeError:
        return ""

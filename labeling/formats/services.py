"""Importing a file: from a path in one step, or from an upload in two steps, preview and confirmation."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import IO

from django.utils import timezone

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_UPLOAD_BYTES, read_with_limit
from labeling.core.progress import Progress
from labeling.corpus.models import Context, Document
from labeling.formats.importers.base import Importer
from labeling.formats.importers.documents import DocumentImporter
from labeling.formats.importers.examples.importer import ExampleImporter
from labeling.formats.importers.options import DEFAULT_OPTIONS, ImportOptions
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.importers.terms.importer import TermImporter
from labeling.formats.models import Upload
from labeling.formats.readers.text import read_text
from labeling.inventory.models import Term

IMPORT_KINDS = ("terms", "examples", "documents")
UPLOAD_RETENTION = timedelta(days=1)


def create_importer(kind: str, file_name: str, options: ImportOptions = DEFAULT_OPTIONS) -> Importer:
    """Return a new importer for the file `file_name` of `kind`, one of `IMPORT_KINDS`. Only examples take `options`."""
    if kind == "examples":
        return ExampleImporter(file_name, options)
    if options != DEFAULT_OPTIONS:
        raise UserError("A split, a test set, a language, a term, an editor and a key can be given only for examples.")
    return TermImporter() if kind == "terms" else DocumentImporter()


def import_path(
    kind: str, path: Path, progress: Progress | None = None, options: ImportOptions = DEFAULT_OPTIONS
) -> ImportSummary:
    """Import the file of `kind` at `path`, waiting for any other import to end. Documents can also be a directory."""
    importer = create_importer(kind, path.name, options)
    rows = importer.read_path(path)
    return importer.import_rows(rows, progress)


def preview_upload(
    owner: User,
    kind: str,
    file_name: str,
    stream: IO[bytes],
    options: ImportOptions = DEFAULT_OPTIONS,
    key_stream: IO[bytes] | None = None,
) -> tuple[Upload, ImportSummary]:
    """Validate the file in `stream`, save it for `owner` to confirm, and summarize what importing it would change.

    `key_stream` holds a Senseval key for the file. An invalid file raises `UserError` and is not saved.
    """
    if key_stream:
        senseval_key = read_text(key_stream).replace("\0", "")  # PostgreSQL cannot store NUL in a JSON column
        options = replace(options, senseval_key=senseval_key)
    content = read_with_limit(stream, MAX_UPLOAD_BYTES)
    importer = create_importer(kind, file_name, options)
    summary = importer.preview_rows(importer.read_content(content, file_name))

    delete_expired_uploads()  # the scheduler does this too, but only while a worker is running
    upload = Upload.objects.create(owner=owner, kind=kind, name=file_name, options=options.to_dict(), content=content)
    return upload, summary


def confirm_upload(upload: Upload) -> ImportSummary:
    """Import the file in `upload`, then delete `upload`. Raise `UserError` if another import is running."""
    importer = create_importer(upload.kind, upload.name, ImportOptions.from_dict(upload.options))
    rows = importer.read_content(bytes(upload.content), upload.name)
    summary = importer.import_rows(rows, wait_for_lock=False)
    upload.delete()
    return summary


def delete_expired_uploads() -> None:
    """Delete the uploads that were not confirmed within `UPLOAD_RETENTION`."""
    expired_uploads = Upload.objects.filter(created_at__lt=timezone.now() - UPLOAD_RETENTION)
    if expired_uploads.exists():  # on SQLite, even a DELETE that matches no row takes the write lock
        expired_uploads.delete()


def suggest_import_kind() -> str:
    """Return the kind of file that is likely next: "documents" if there are terms with nothing to learn from."""
    lacks_texts = not Document.objects.exists() and not Context.objects.exists()
    return "documents" if lacks_texts and Term.objects.exists() else "terms"

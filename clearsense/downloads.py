"""The file download responses, and the choices and help texts for file uploads, that the pages and the API share."""

from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from labeling.core.limits import MAX_UPLOAD_BYTES, MEGABYTE
from labeling.formats.exporters import Exporter
from labeling.tagging.models import Tagging
from labeling.tagging.services import stream_predictions

SPLIT_CHOICES = [("train", "Training"), ("test", "Testing")]
UPLOAD_HELP_TEXT = f"CSV, TSV, XLSX, XML, JSON or JSON Lines, up to {MAX_UPLOAD_BYTES // MEGABYTE} MB."
TAGGING_UPLOAD_HELP_TEXT = f"Columns term and context. {UPLOAD_HELP_TEXT}"


def build_export_response(kind: str, suffix: str, split: str = "", test_set_name: str = "") -> StreamingHttpResponse:
    """Return a download of the export `kind` in the format `suffix`, filtered by `split` and `test_set_name`."""
    chunks = iter(Exporter(kind, suffix, split, test_set_name))
    # Producing the first chunk builds a whole workbook, so data that XLSX cannot hold raises `UserError` here, before
    # the response headers are sent.
    first_chunk = next(chunks, b"")
    return _build_attachment_response(chain([first_chunk], chunks), f"{kind}.{suffix}", "application/octet-stream")


def build_tagging_response(tagging: Tagging) -> StreamingHttpResponse:
    """Return a download of the results of `tagging` as JSON Lines. Raise `UserError` if it is not done."""
    file_name = f"{PurePath(tagging.name).stem}-tagged.jsonl"
    return _build_attachment_response(stream_predictions(tagging), file_name, "application/x-ndjson")


def _build_attachment_response(chunks: Iterator[bytes], file_name: str, media_type: str) -> StreamingHttpResponse:
    """Return a response that streams `chunks` of `media_type` for the browser to save as `file_name`."""
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return StreamingHttpResponse(chunks, headers={"Content-Type": media_type, "Content-Disposition": disposition})

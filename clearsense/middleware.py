"""Middleware that answers oversized uploads with status 413, and storage failures with status 503."""

import logging
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from labeling.core.exceptions import convert_storage_error, summarize_error
from labeling.core.limits import MAX_UPLOAD_BYTES, MEGABYTE
from providers.answering import build_error_answer

MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES + MEGABYTE  # the file and the form's other fields

logger = logging.getLogger(__name__)


class UploadLimitMiddleware:
    """Rejects a request whose Content-Length exceeds `MAX_REQUEST_BYTES`.

    Django itself accepts an upload of any size, even before authentication.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        content_length = request.META.get("CONTENT_LENGTH") or ""  # Django never reads beyond it
        if not content_length.isdecimal() or int(content_length) <= MAX_REQUEST_BYTES:
            return self.get_response(request)
        message = f"The upload is larger than the limit of {MAX_UPLOAD_BYTES // MEGABYTE} MB. Split it."
        if request.path.startswith("/api/"):
            return JsonResponse(build_error_answer("too_large", message), status=413)
        return HttpResponse(render_to_string("413.html", {"message": message}), status=413)


class StorageErrorMiddleware(MiddlewareMixin):
    """Renders `503.html` when a page fails because the database is unavailable or the disk is full."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        storage_error = convert_storage_error(error)
        if storage_error is None:
            return None
        logger.error("A page failed: %s", summarize_error(error))
        return HttpResponse(render_to_string("503.html", {"message": str(storage_error)}), status=503)

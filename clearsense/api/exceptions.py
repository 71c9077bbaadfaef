"""The API's exception handler, which gives every error the body `{"error": {"code": ..., "message": ...}}`."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from django.http import Http404
from rest_framework.exceptions import APIException, NotFound, ValidationError
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from labeling.core.exceptions import UserError, convert_storage_error, summarize_error
from providers.answering import build_error_answer
from providers.base import ProviderError

HTTP_STATUS_BY_CODE = {
    "wrong_editor": 403,
    "not_found": 404,
    "unknown_term": 404,
    "not_trained": 409,
    "no_target": 409,
    "held_back": 409,
    "conflict": 409,
    "too_large": 413,
    "model_unavailable": 503,
    "database_unavailable": 503,
    "disk_full": 503,
}
"""The status for each `UserError.code`. Any other code has status 400."""
MESSAGES_BY_ERROR_CODE = {
    "unique": "That name is taken. Choose another.",
    "does_not_exist": "Nothing has that id.",
    "incorrect_type": "Give an id, as a whole number.",
}
"""Replacements for the messages of Django and DRF that speak of the database."""

logger = logging.getLogger(__name__)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response:
    """Return the response for an `error` that a view raised. An unexpected one is logged and has status 500."""
    if storage_error := convert_storage_error(error):
        logger.error("An API call failed: %s", summarize_error(error))
        error = storage_error
    if isinstance(error, UserError):
        return Response(build_error_answer(error.code, str(error)), HTTP_STATUS_BY_CODE.get(error.code, 400))

    api_exception = _convert_to_api_exception(error)
    if api_exception is not None:
        response = exception_handler(api_exception, context)  # sets the status, and headers such as Retry-After
        assert response is not None
        message = " ".join(_flatten_messages(api_exception.detail))
        response.data = build_error_answer(api_exception.default_code, message)
        return response

    logger.error("An API call failed.", exc_info=error)
    return Response(
        build_error_answer("server_error", "Something unexpected went wrong. The log has the details."), 500
    )


def _convert_to_api_exception(error: Exception) -> APIException | None:
    """Return the DRF exception that corresponds to `error`, or None if `error` is unexpected."""
    match error:
        case ProviderError():
            return ValidationError(str(error))
        case DjangoValidationError():
            return ValidationError(as_serializer_error(error))
        case Http404():
            return NotFound()
        case APIException():
            return error
    return None


def _flatten_messages(detail: Any, field_path: str = "") -> Iterator[str]:
    """Yield each message in DRF's nested error `detail`, prefixed with the dotted path of its field."""
    if isinstance(detail, dict):
        for field_name, nested_detail in detail.items():
            nested_path = field_path if field_name == "non_field_errors" else f"{field_path}.{field_name}".lstrip(".")
            yield from _flatten_messages(nested_detail, nested_path)
    elif isinstance(detail, list):
        for nested_detail in detail:
            yield from _flatten_messages(nested_detail, field_path)
    else:
        message = MESSAGES_BY_ERROR_CODE.get(getattr(detail, "code", ""), str(detail))
        yield f"{field_path}: {message}" if field_path else message

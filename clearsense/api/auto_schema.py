"""The class with which drf-spectacular describes each operation of the API."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from clearsense.api.serializers.base import ErrorSerializer

ERROR_DESCRIPTIONS = {
    "4XX": "The request was rejected. `error.code` is for programs, and `error.message` says what to do.",
    "503": "A model or a service that the call needs is not available. Try again later.",
}


class ErrorResponseAutoSchema(AutoSchema):
    """Adds the responses of `ERROR_DESCRIPTIONS` to every operation."""

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:  # None for an excluded view
            error_component = self.resolve_serializer(ErrorSerializer, "response")
            content = {"application/json": {"schema": error_component.ref}}
            for status, description in ERROR_DESCRIPTIONS.items():
                operation["responses"][status] = {"description": description, "content": content}
        return operation

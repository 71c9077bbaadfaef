"""Base classes, fields and validation that the serializers of all areas share."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers

from labeling.core.exceptions import UserError

MAX_QUOTED_NAME_LENGTH = 60


class ErrorSerializer(serializers.Serializer):
    """The body of every error response."""

    error = inline_serializer("Problem", {"code": serializers.CharField(), "message": serializers.CharField()})


class RelatedTextsField(serializers.ListField):
    """A list of strings that represents the `text` of related rows, such as a meaning's seed phrases."""

    child = serializers.CharField()

    def to_representation(self, data: Any) -> list[Any]:
        return [row.text for row in data.all()]


class StrictSerializer(serializers.Serializer):
    """A serializer that rejects unknown fields in a JSON body."""

    def to_internal_value(self, data: Any) -> Any:
        """Raise `UserError` if `data` has an unknown key, and otherwise validate it as usual.

        Ignoring a misspelt field would change the request: `term` instead of `terms` would select all terms.
        """
        # A query string or a form is a QueryDict, which may have other keys, such as `page` or a CSRF token.
        if type(data) is dict:
            unknown_names = data.keys() - self.fields.keys()
            if unknown_names:
                unknown_name = min(unknown_names)[:MAX_QUOTED_NAME_LENGTH]
                writable_names = ", ".join(name for name, field in self.fields.items() if not field.read_only)
                raise UserError(f"There is no field “{unknown_name}”. Choose from: {writable_names}.")
        return super().to_internal_value(data)


class StrictModelSerializer(StrictSerializer, serializers.ModelSerializer):
    """A model serializer that rejects unknown fields in a JSON body."""


def validate_data(serializer_class: type[StrictSerializer], data: Any, **serializer_options: Any) -> dict[str, Any]:
    """Validate `data` with `serializer_class` and return the cleaned values. Invalid data raises `ValidationError`."""
    serializer = serializer_class(data=data, **serializer_options)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)

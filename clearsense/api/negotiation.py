"""Content negotiation for the views that are called most often."""

from typing import Any

from rest_framework.negotiation import DefaultContentNegotiation

JSON_MEDIA_TYPE = "application/json"


class JsonOnlyNegotiation(DefaultContentNegotiation):
    """Always responds with JSON, because parsing the Accept header takes a tenth of a prediction call's time.

    The view's first parser and first renderer must be those for JSON, as they are by default.
    """

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> tuple[Any, str]:
        return renderers[0], JSON_MEDIA_TYPE

    def select_parser(self, request: Any, parsers: Any) -> Any:
        if request.content_type == JSON_MEDIA_TYPE:
            return parsers[0]
        return super().select_parser(request, parsers)

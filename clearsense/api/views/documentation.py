"""The OpenAPI document, its Swagger UI page, and the response to an unknown API path. None needs a token."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from django.utils.decorators import method_decorator
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from clearsense.csp import allow_inline_style
from providers.answering import build_error_answer

show_openapi_document = SpectacularJSONAPIView.as_view(authentication_classes=[])


@extend_schema(exclude=True)
@method_decorator(allow_inline_style, name="dispatch")
class SwaggerView(SpectacularSwaggerSplitView):
    """Swagger UI, with its script in a separate response, because the content security policy forbids inline ones."""

    authentication_classes: list[Any] = []
    url_name = "api-schema"
    title = "ClearSense API"


@csrf_exempt
def reject_unknown_route(request: HttpRequest) -> JsonResponse:
    """Respond with status 404 in the API's error format, instead of the HTML page."""
    body = build_error_answer("not_found", "There is no such endpoint. /api/v1/docs lists them.")
    return JsonResponse(body, status=404)

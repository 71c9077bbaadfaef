"""What the dashboard pages share: their filter, and their frame."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from clearsense.csp import allow_inline_style
from clearsense.dashboards.panels import build_csv_response
from clearsense.web.shortcuts import clean_query_parameter
from labeling.core.exceptions import UserError
from labeling.evaluation.metrics import EvaluationFilter
from labeling.inventory.models import Term


def parse_filter_parameters(request: HttpRequest) -> EvaluationFilter:
    """Return the filter that the query parameters `set`, `category`, `language` and `provider` specify."""
    optional_text = forms.CharField(required=False)
    return EvaluationFilter(
        test_set_id=clean_query_parameter(request, "set", forms.IntegerField(required=False)),
        category=clean_query_parameter(request, "category", optional_text),
        language=clean_query_parameter(request, "language", optional_text),
        requested_provider=clean_query_parameter(request, "provider", optional_text),
    )


@allow_inline_style
def render_dashboard(
    request: HttpRequest,
    template_name: str,
    evaluation_filter: EvaluationFilter,
    build_context: Callable[[EvaluationFilter], dict[str, Any]] | None = None,
    extra_context: dict[str, Any] | None = None,
) -> HttpResponse:
    """Render `template_name`, or with the query parameter `csv=KEY`, return the panel with that key as a CSV file.

    `build_context` returns the `panels` and the other results, and is called only if some provider has been scored.
    `extra_context` is always passed to the template. An unknown test set or provider gives a 404.
    """
    context = {}
    try:
        if evaluation_filter.has_results and build_context:
            context = build_context(evaluation_filter)
    except UserError as error:
        raise Http404 from error

    for panel in context.get("panels", []):
        if request.GET.get("csv") == panel.key:
            return build_csv_response(panel)

    context["evaluation_filter"] = evaluation_filter
    return render(request, template_name, context | list_filter_choices() | (extra_context or {}))


def list_filter_choices() -> dict[str, list[str]]:
    """Return the template variables `categories` and `languages`: the distinct values that terms have."""
    category_language_pairs = list(Term.objects.order_by().values_list("category", "language").distinct())
    return {
        "categories": sorted({category for category, _ in category_language_pairs if category}),
        "languages": sorted({language for _, language in category_language_pairs}),
    }


def redirect_with_query(request: HttpRequest, url_name: str, *url_arguments: int) -> HttpResponse:
    """Redirect to the route `url_name` with `url_arguments`, and keep the query parameters of `request`."""
    return redirect(reverse(url_name, args=url_arguments, query=request.GET))

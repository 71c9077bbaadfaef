"""What the tabs under Studies share: their filters, and their frame."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django_filters import FilterSet

from labeling.judging.models import Study


def apply_filter(
    request: HttpRequest, filter_class: type[FilterSet], rows: QuerySet, parameter_names: Iterable[str]
) -> tuple[QuerySet, dict[str, Any]]:
    """Filter `rows` by the query parameters `parameter_names`, and return the result and the cleaned parameters.

    Raise `Http404` if a parameter is invalid.
    """
    filter_set = filter_class({name: request.GET.get(name) for name in parameter_names}, rows)
    if not filter_set.is_valid():
        raise Http404
    return filter_set.qs, filter_set.form.cleaned_data


def render_study_tab(
    request: HttpRequest, template_name: str, selected_study: Study | None, template_context: dict[str, Any]
) -> HttpResponse:
    """Render `template_name` with the study selector of `judging/studies_base.html` set to `selected_study`."""
    selector_context = {"selected_study": selected_study, "selectable_studies": Study.objects.all()}
    return render(request, template_name, selector_context | template_context)

"""Small helpers for views: reading a query parameter, and redirecting to the previous page."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme


def clean_query_parameter(request: HttpRequest, name: str, field: forms.Field) -> Any:
    """Return the query parameter `name` as `field` cleans it. Raises `Http404` if it is invalid."""
    try:
        return field.clean(request.GET.get(name))
    except ValidationError as error:
        raise Http404 from error


def get_local_referer(request: HttpRequest) -> str | None:
    """Return the Referer of `request`, or None unless it is on this site."""
    referer = request.headers.get("Referer", "")
    return referer if url_has_allowed_host_and_scheme(referer, request.get_host()) else None


def redirect_back(request: HttpRequest) -> HttpResponse:
    """Redirect to the Referer of `request` if it is on this site, and otherwise to the jobs page."""
    return redirect(get_local_referer(request) or "jobs")

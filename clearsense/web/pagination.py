"""Pagination of the lists on pages. The template `includes/pagination.html` renders the links."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

PAGE_SIZE = 25


def get_page(request: HttpRequest, rows: Any) -> Page[Any]:
    """Return the page of `rows` that the query parameter `page` names, or the first or last if it names none."""
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))

"""Helpers for the views that render a tab of a term's page. Their templates extend `inventory/term_base.html`."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from clearsense.web.shortcuts import clean_query_parameter
from labeling.accounts.models import SiteSettings
from labeling.inventory.models import Term
from labeling.term_status.overview import TermRow, load_current_verdicts, load_term_rows
from labeling.term_status.stages import TermStatus, get_term_statuses


def get_term_status_or_404(term_id: int) -> TermStatus:
    """Return the status of the term `term_id`, or raise `Http404` if there is no such term."""
    # An exact lookup accepts an id of any size, whereas the `in` lookup of `get_term_statuses` can overflow.
    existing_ids = Term.objects.filter(pk=term_id).values_list("pk", flat=True)
    statuses = get_term_statuses(existing_ids)
    if not statuses:
        raise Http404
    return statuses[0]


def load_term_row(request: HttpRequest, status: TermStatus) -> TermRow:
    """Return the row of the term of `status`, on the test set in the query parameter `set` if the term is in it."""
    test_set_id = clean_query_parameter(request, "set", forms.IntegerField(required=False))
    is_in_test_set = test_set_id and status.term.test_parts.filter(test_set__pk=test_set_id).exists()
    verdicts = load_current_verdicts(Term.objects.filter(pk=status.term.pk), [test_set_id] if is_in_test_set else [])
    if not verdicts:  # the term has just been deleted
        raise Http404
    [row] = load_term_rows(verdicts, [status])
    return row


def render_term_tab(
    request: HttpRequest, status: TermStatus, template_name: str, tab_context: dict[str, Any]
) -> HttpResponse:
    """Render `template_name` with `tab_context` and what the page's header needs. `tab_context` may have the `row`."""
    base_context = {
        "status": status,
        "term": status.term,
        "row": tab_context.get("row") or load_term_row(request, status),
        "has_demo": SiteSettings.load().has_demo,
    }
    return render(request, template_name, base_context | tab_context)

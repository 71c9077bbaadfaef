"""The errors on a term's page: each meaning's scores, the confusion matrix and the wrong answers."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from django import forms
from django.http import HttpRequest

from clearsense.dashboards.error_analysis import build_precision_recall_panel
from clearsense.dashboards.panels import Panel
from clearsense.web.highlighting import highlight_answer
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import clean_query_parameter
from labeling.evaluation.error_analysis.term_errors import analyze_term_errors
from labeling.evaluation.metrics import EvaluationFilter, Scenario, filter_versions
from labeling.term_status.overview import TermRow


def build_errors_context(request: HttpRequest, row: TermRow) -> dict[str, Any]:
    """Return the variables of `inventory/includes/errors.html`, and the `panels` that can be downloaded as CSV.

    The errors are those of the active model, or of the query parameter `provider`, on the test set of `row`.
    """
    term = row.status.term
    if row.verdict.test_set is None:
        return {"panels": []}
    requested_provider = clean_query_parameter(request, "provider", forms.CharField(required=False))
    evaluation_filter = EvaluationFilter(
        row.verdict.test_set.pk, requested_provider=requested_provider, term_id=term.pk
    )
    provider = evaluation_filter.provider
    metrics = evaluation_filter.metrics
    errors = analyze_term_errors(evaluation_filter, term)
    meaning_panel = build_precision_recall_panel(errors.meaning_rows)
    page = get_page(request, errors.error_rows)
    return {
        "errors": errors,
        "meaning_panel": meaning_panel,
        "confusion_rows": [list(cells) for _, cells in groupby(errors.confusion_rows, key=itemgetter("label"))],
        "panels": [
            meaning_panel,
            Panel("confusion", "Confusion matrix", columns=[], rows=errors.confusion_rows),
            Panel("wrong", "Wrong answers", columns=[], rows=errors.error_rows),
        ],
        "page": page,
        "highlighted_rows": [(error_row, highlight_answer(error_row["context"], error_row)) for error_row in page],
        "can_explain": bool(page) and filter_versions(provider).filter(term=term).exists(),
        "selected_provider": provider,
        "provider": metrics.get_term_provider(provider, term.pk),
        "fallback": metrics.fallbacks.get(Scenario(provider), {}).get(term.pk),
    }

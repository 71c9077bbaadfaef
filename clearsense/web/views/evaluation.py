"""The dashboard pages: error analysis, and fresh test sets."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clearsense.dashboards.error_analysis import (
    build_error_rate_panel,
)
from clearsense.dashboards.panels import Panel
from clearsense.web.dashboard_pages import parse_filter_parameters, render_dashboard
from clearsense.web.decorators import allow_roles
from clearsense.web.highlighting import highlight_answer
from clearsense.web.pagination import get_page
from labeling.accounts.models import Role
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, TestSet
from labeling.evaluation.error_analysis.ranking import rank_terms_by_errors
from labeling.evaluation.error_analysis.term_errors import explain_prediction
from labeling.evaluation.metrics import EvaluationFilter
from labeling.workflows.jobs import create_and_collect_test_set
from providers.base import ProviderError


@allow_roles(Role.ADMIN)
@require_POST
def create_test_set(request: HttpRequest) -> HttpResponse:
    """Create fresh test sets, queue the jobs that collect them, and redirect to the natural sample's overview."""
    try:
        create_and_collect_test_set()
    except UserError as error:
        messages.warning(request, str(error))
        return redirect("dashboard")
    natural_sample = TestSet.objects.filter(kind=TestSet.Kind.NATURAL).latest("id")
    messages.success(request, f"Collecting for “{natural_sample}”. Its terms appear here as their jobs finish.")
    return redirect(reverse("dashboard", query={"set": natural_sample.pk}))


@allow_roles(Role.ADMIN)
def show_error_ranking(request: HttpRequest) -> HttpResponse:
    """Show the terms by their number of errors, each with the likely cause and the next action."""

    def build_context(evaluation_filter: EvaluationFilter) -> dict[str, Any]:
        ranking = rank_terms_by_errors(evaluation_filter)
        error_rate_panel = build_error_rate_panel(ranking.rows)
        csv_only_panel = Panel("terms", "Terms by their share of the errors", columns=[], rows=ranking.rows)
        return {
            "summary": ranking.summary,
            "fallback": evaluation_filter.metrics.describe_fallbacks(evaluation_filter.provider),
            "page": get_page(request, ranking.rows),
            "error_rate_panel": error_rate_panel,
            "panels": [csv_only_panel, error_rate_panel],
        }

    return render_dashboard(request, "evaluation/error_ranking.html", parse_filter_parameters(request), build_context)


@allow_roles(Role.ADMIN)
def show_explanation(request: HttpRequest, context_id: int) -> HttpResponse:
    """Return an HTML fragment with the context `context_id` and the words that decide the provider's prediction.

    A term's page requests these as they scroll into view, because each takes dozens of predictions.
    """
    context = get_object_or_404(Context.objects, pk=context_id)
    attributions = []
    error_message = ""
    try:
        attributions = explain_prediction(context, parse_filter_parameters(request).requested_provider)
    except (UserError, ProviderError) as error:
        error_message = str(error)
    answer = {
        "start": context.start,
        "end": context.end,
        "explanation": [attribution.to_dict() for attribution in attributions],
    }
    template_context = {
        "segments": highlight_answer(context.text, answer),
        "attributions": attributions,
        "error_message": error_message,
    }
    return render(request, "evaluation/explanation.html", template_context)


@allow_roles(Role.ADMIN)
def redirect_to_overlap(request: HttpRequest) -> HttpResponse:
    """Redirect to the papers' page, which shows how far the providers' errors overlap."""
    query = request.GET.copy()
    if query.get("csv") == "providers":  # on that page, this key is the table of all providers' accuracies
        query["csv"] = "compared-providers"
    return redirect(reverse("papers", query=query))

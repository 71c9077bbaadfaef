"""The papers' page, and its buttons."""

from functools import partial

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from clearsense.dashboards.papers import build_papers_context
from clearsense.web.dashboard_pages import parse_filter_parameters, redirect_with_query, render_dashboard
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from labeling.accounts.models import Role
from labeling.experiments.models import ExperimentKind
from labeling.experiments.services import (
    apply_best_topic_count,
    cancel_experiment,
    complete_experiments,
    start_experiment,
)


@allow_roles(Role.ADMIN)
def show_papers(request: HttpRequest) -> HttpResponse:
    """Show the papers' tables and figures. The query parameter `with` selects the providers whose errors to compare."""
    build_context = partial(build_papers_context, compared_providers=request.GET.getlist("with"))
    return render_dashboard(request, "experiments/papers.html", parse_filter_parameters(request), build_context)


@allow_roles(Role.ADMIN)
def redirect_to_papers(request: HttpRequest) -> HttpResponse:
    """Redirect to the papers' page with the same query parameters."""
    return redirect_with_query(request, "papers")


@allow_roles(Role.ADMIN)
@require_POST
def control_all_experiments(request: HttpRequest) -> HttpResponse:
    """Queue all training and experiments that the papers' page lacks, or with the posted `action=cancel`, stop them."""
    evaluation_filter = parse_filter_parameters(request)
    with show_errors_as_messages(request):
        if request.POST.get("action") == "cancel":
            for kind in ExperimentKind:
                cancel_experiment(evaluation_filter, kind)
        else:
            complete_experiments(evaluation_filter)
    return redirect_with_query(request, "papers")


@allow_roles(Role.ADMIN)
@require_POST
def control_experiment(request: HttpRequest) -> HttpResponse:
    """Apply the posted `action` to the experiment of the posted `kind`: `start` it, `cancel` it or `use` its result."""
    evaluation_filter = parse_filter_parameters(request)
    kind = request.POST.get("kind", "")
    if kind not in ExperimentKind.values:
        raise BadRequest
    with show_errors_as_messages(request):
        match request.POST.get("action"):
            case "start":
                start_experiment(evaluation_filter, kind)
            case "cancel":
                cancel_experiment(evaluation_filter, kind)
            case "use":
                topic_count = apply_best_topic_count(evaluation_filter)
                messages.success(request, f"LDA will have {topic_count} topics once you train again.")
            case _:
                raise BadRequest
    return redirect_with_query(request, "papers")

"""Pages and form targets that list, start, cancel and retry jobs."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from clearsense.web.forms.verdicts import AddContextsForm, require_valid
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import redirect_back
from labeling.accounts.models import Role
from labeling.inventory.models import Term
from labeling.jobs.models import ACTIVE_STATES, Job, WorkState
from labeling.workflows.job_kinds import PUBLIC_JOB_KINDS
from labeling.workflows.jobs import retry_job, start_jobs, start_needed_training, start_training

STATES_BY_FILTER = {"active": ACTIVE_STATES, "failed": [WorkState.FAILED]}
"""Keyed by the values of the query parameter `show`."""


def build_job_list_context(request: HttpRequest, jobs: QuerySet[Job]) -> dict[str, Any]:
    """Return the template context of `jobs/job_list.html` for the requested page of `jobs`.

    Running jobs come first, because a long queue of newer jobs would otherwise push them off the first page.
    """
    running_first = Case(When(state=WorkState.RUNNING, then=0), default=1)
    page = get_page(request, jobs.select_related("term").order_by(running_first, "-id"))
    return {"page": page, "has_active_jobs": any(job.is_active for job in page)}


@allow_roles(Role.ADMIN)
def list_jobs(request: HttpRequest) -> HttpResponse:
    """Show the jobs of all terms, filtered by the query parameter `show`."""
    state_filter = request.GET.get("show", "")
    jobs = Job.objects.all()
    if state_filter in STATES_BY_FILTER:
        jobs = jobs.filter(state__in=STATES_BY_FILTER[state_filter])
    return render(request, "jobs/index.html", build_job_list_context(request, jobs) | {"state_filter": state_filter})


@allow_roles(Role.ADMIN)
@require_POST
def start_term_job(request: HttpRequest, term_id: int) -> HttpResponse:
    """Queue a job of the posted `kind` for the term `term_id`."""
    kind = _get_posted_kind(request)
    term = get_object_or_404(Term.objects, pk=term_id)
    start_jobs(kind, [term])
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def train_term(request: HttpRequest, term_id: int) -> HttpResponse:
    """Queue the training of the term `term_id`, which collects documents first if that helps."""
    start_training(get_object_or_404(Term.objects, pk=term_id))
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def start_all_term_jobs(request: HttpRequest) -> HttpResponse:
    """Queue the training of every term that needs it, and redirect to the overview, which shows their progress."""
    jobs = start_needed_training()
    if not jobs:
        messages.info(request, "No term needs training. Each is up to date, busy, pinned, or has no meanings yet.")
        return redirect("terms")
    messages.success(request, f"Queued the training of {len(jobs):,} term{pluralize(len(jobs))}.")
    return redirect("dashboard")


@allow_roles(Role.ADMIN)
@require_POST
def add_test_contexts(request: HttpRequest, term_id: int) -> HttpResponse:
    """Queue the job that adds the posted `count` of contexts to the natural sample of the term `term_id`."""
    term = get_object_or_404(Term.objects, pk=term_id)
    form = AddContextsForm(request.POST)
    with show_errors_as_messages(request):
        require_valid(form)
        count = form.cleaned_data["count"]
        start_jobs("add test contexts", [term], count=count, test_set_id=form.get_natural_sample_id())
    return redirect_back(request)


def _get_posted_kind(request: HttpRequest) -> str:
    """Return the form field `kind`, or raise `BadRequest` unless it names a public kind of job."""
    kind = request.POST.get("kind", "")
    if kind not in PUBLIC_JOB_KINDS:
        raise BadRequest
    return kind


@allow_roles(Role.ADMIN)
@require_POST
def cancel_job(request: HttpRequest, job_id: int) -> HttpResponse:
    """Cancel the job `job_id`, if it is queued or running."""
    get_object_or_404(Job, pk=job_id).request_cancellation()
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def retry_failed_job(request: HttpRequest, job_id: int) -> HttpResponse:
    """Queue a copy of the failed or cancelled job `job_id`."""
    job = get_object_or_404(Job, pk=job_id)
    with show_errors_as_messages(request):
        retry_job(job)
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def retry_last_job(request: HttpRequest, term_id: int) -> HttpResponse:
    """Queue a copy of the newest job of the term `term_id`, if that failed or was cancelled."""
    job = get_object_or_404(Term.objects, pk=term_id).jobs.first()
    if job and job.can_retry:
        retry_job(job)
    return redirect_back(request)

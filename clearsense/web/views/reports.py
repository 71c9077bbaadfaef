"""Pages for previewing, saving, opening, downloading and deleting reports."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from clearsense.dashboards.reports import build_report, build_report_response
from clearsense.web.dashboard_pages import parse_filter_parameters, render_dashboard
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import add_errors_to_form
from clearsense.web.forms.reports import ReportForm
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import redirect_back
from labeling.accounts.models import Role, User
from labeling.evaluation.models import Report


@allow_roles(Role.ADMIN)
def list_or_create_reports(request: HttpRequest) -> HttpResponse:
    """List the saved reports below the form for a new one, which a POST saves."""
    if request.method != "POST":
        return _render_reports_page(request, ReportForm(initial=request.GET.dict()))
    form = _bind_form(request)
    report = _build_report_from_form(request, form)
    if report is None:
        return _render_reports_page(request, form)
    report.save()
    report_url = reverse("report-view", args=[report.pk])
    messages.success(request, format_html('Saved “{}”. <a href="{}">Open it</a>', report.name, report_url))
    return redirect("reports")


@allow_roles(Role.ADMIN)
def preview_report(request: HttpRequest) -> HttpResponse:
    """Show the report that the same request to `list_or_create_reports` would save."""
    form = _bind_form(request)
    report = _build_report_from_form(request, form)
    if report is None:
        return _render_reports_page(request, form)
    return build_report_response(report, as_attachment=False)


def _bind_form(request: HttpRequest) -> ReportForm:
    """Return the form with the posted fields. The query parameters supply those that were not posted."""
    return ReportForm(request.GET.dict() | request.POST.dict())


def _build_report_from_form(request: HttpRequest, form: ReportForm) -> Report | None:
    """Return the unsaved report that `form` describes, or None if it is refused. `form` then has the errors."""
    if form.is_valid():
        with add_errors_to_form(form):
            author = cast(User, request.user)
            return build_report(form.get_selection(), author, form.cleaned_data["name"], form.cleaned_data["note"])
    return None


def _render_reports_page(request: HttpRequest, form: ReportForm) -> HttpResponse:
    context = {"form": form, "page": get_page(request, Report.objects.defer("body"))}
    evaluation_filter = parse_filter_parameters(request)
    return render_dashboard(request, "evaluation/report_list.html", evaluation_filter, extra_context=context)


@allow_roles(Role.ADMIN)
def show_report(request: HttpRequest, report_id: int) -> HttpResponse:
    """Show the report `report_id` in the browser."""
    return build_report_response(get_object_or_404(Report, pk=report_id), as_attachment=False)


@allow_roles(Role.ADMIN)
def download_report(request: HttpRequest, report_id: int) -> HttpResponse:
    """Return the report `report_id` as one HTML file."""
    return build_report_response(get_object_or_404(Report, pk=report_id))


@allow_roles(Role.ADMIN)
@require_POST
def delete_report(request: HttpRequest, report_id: int) -> HttpResponse:
    """Delete the report `report_id`, if it still exists."""
    Report.objects.filter(pk=report_id).delete()
    return redirect_back(request)

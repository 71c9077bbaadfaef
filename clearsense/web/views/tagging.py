"""Pages for tagging uploaded files."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from clearsense.downloads import build_tagging_response
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import add_errors_to_form
from clearsense.web.forms.tagging import TaggingForm
from clearsense.web.pagination import get_page
from labeling.accounts.models import Role
from labeling.core.exceptions import UserError
from labeling.jobs.models import WorkState
from labeling.tagging.models import TAGGING_RETENTION, Tagging
from labeling.tagging.services import cancel_tagging, start_tagging


@allow_roles(Role.ADMIN)
def list_taggings(request: HttpRequest) -> HttpResponse:
    """List the taggings below an upload form. Submitting the form starts a new tagging."""
    form = TaggingForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        file = form.cleaned_data["file"]
        with add_errors_to_form(form):
            start_tagging(file.name, file, provider=form.cleaned_data["provider"], mode=form.cleaned_data["mode"])
            return redirect("taggings")

    page = get_page(request, Tagging.objects.with_progress())
    context = {
        "form": form,
        "page": page,
        "retention_days": TAGGING_RETENTION.days,
        "has_active_tagging": any(tagging.is_active for tagging in page),
    }
    return render(request, "tagging/list.html", context)


@allow_roles(Role.ADMIN)
def download_tagging(request: HttpRequest, tagging_id: int) -> HttpResponseBase:
    """Send the results of the tagging `tagging_id`, or 404 if it is not done."""
    tagging = get_object_or_404(Tagging, pk=tagging_id, state=WorkState.DONE)
    return build_tagging_response(tagging)


@allow_roles(Role.ADMIN)
@require_POST
def stop_tagging(request: HttpRequest, tagging_id: int) -> HttpResponse:
    """Cancel the tagging `tagging_id`, or show a warning if it has already ended."""
    tagging = get_object_or_404(Tagging, pk=tagging_id)
    try:
        cancel_tagging(tagging)
    except UserError as error:
        messages.warning(request, str(error))
    return redirect("taggings")


@allow_roles(Role.ADMIN)
@require_POST
def delete_tagging(request: HttpRequest, tagging_id: int) -> HttpResponse:
    """Delete the tagging `tagging_id` and its results, if it still exists."""
    Tagging.objects.filter(pk=tagging_id).delete()
    return redirect("taggings")

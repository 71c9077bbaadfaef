"""Pages for the site settings: training and sources."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.configuration import SourcesForm, TrainingSettingsForm
from labeling.accounts.models import Role, SiteSettings
from labeling.core.exceptions import UserError
from labeling.corpus.sources.registry import create_source
from labeling.serving.policy import get_policy


@allow_roles(Role.ADMIN)
def edit_training_settings(request: HttpRequest) -> HttpResponse:
    """Show and save the form for the providers and for how much to collect."""
    form = TrainingSettingsForm(request.POST or None, instance=SiteSettings.load())
    loaded_policy = get_policy()
    if form.is_valid() and form.save_if_current():
        policy = get_policy()
        if policy == loaded_policy:
            messages.success(request, "Saved. New providers and numbers take effect when you next collect and train.")
        else:
            messages.success(request, f"Saved. The policy is now {policy.description}.")
        return redirect("settings")
    return render(request, "configuration/training.html", {"form": form, "policy": loaded_policy})


@allow_roles(Role.ADMIN)
def edit_sources(request: HttpRequest) -> HttpResponse:
    """Show and save the form that selects and configures the sources."""
    form = SourcesForm(request.POST or None, instance=SiteSettings.load())
    if form.is_valid() and form.save_if_current():
        messages.success(request, "Saved. Test a source to see whether it works.")
        return redirect("sources")
    return render(request, "configuration/sources.html", {"form": form})


@allow_roles(Role.ADMIN)
@require_POST
def check_source(request: HttpRequest, name: str) -> HttpResponse:
    """Test the source `name` with the saved settings, and return the result as an HTML fragment for htmx."""
    try:
        notice = {"level": "success", "message": create_source(name).check()}
    except UserError as error:
        notice = {"level": "error", "message": str(error)}
    return render(request, "includes/notice.html", notice)

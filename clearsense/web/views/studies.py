"""The admins' pages for studies, quality, history and feedback."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clearsense.filters.judging import FeedbackFilter, HistoryFilter
from clearsense.web.context_cards import load_context_cards
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import add_errors_to_form
from clearsense.web.forms.studies import HistoryFilterForm, NewStudyQueryForm, StudyForm, StudyPreviewForm
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import clean_query_parameter
from clearsense.web.study_tabs import apply_filter, render_study_tab
from labeling.accounts.models import Role
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Feedback, Judgment, Study
from labeling.judging.services.studies import delete_study
from labeling.judging.study_activity import load_study_activity
from labeling.judging.study_checks import list_study_problems
from labeling.workflows.studies import get_study_progress, save_study_and_start_training
from labeling.workflows.study_plans import plan_study

HISTORY_PARAMETERS = ("search", "study", "term", "label", "gold", "editor")


@allow_roles(Role.ADMIN)
def list_studies(request: HttpRequest) -> HttpResponse:
    """Show every study with its progress."""
    return render(request, "judging/study_list.html", {"study_progress": get_study_progress()})


@allow_roles(Role.ADMIN)
def show_study(request: HttpRequest, study_id: int) -> HttpResponse:
    """Show the progress of the study `study_id` by term and by editor, and what it needs from an admin."""
    study = get_object_or_404(Study, pk=study_id)
    test_sets = study.test_sets.all()
    plan = plan_study(study, study.terms, test_sets, is_stored=True)
    template_context = {
        "study": study,
        "plan": plan,
        "page": get_page(request, plan.terms),
        "problems": list_study_problems(study, study.terms, study.editors.all(), test_sets),
        "activity": load_study_activity(study),
        "judging_url": request.build_absolute_uri(reverse("judge")),
    }
    return render(request, "judging/study_detail.html", template_context)


@allow_roles(Role.ADMIN)
def edit_study(request: HttpRequest, study_id: int | None = None) -> HttpResponse:
    """Show and process the form that edits or deletes the study `study_id`, or that creates a study if it is None.

    The query parameters `goal` and `term` prefill the form for a new study.
    """
    study = Study() if study_id is None else get_object_or_404(Study, pk=study_id)
    if study_id and "delete" in request.POST:
        delete_study(study)
        messages.success(request, f"Deleted “{study}”. Its judgments are kept.")
        return redirect("studies")

    if request.method == "POST":
        form = StudyForm(request.POST, instance=study)
    elif study_id:
        form = StudyForm(instance=study, initial={"terms": list(study.terms.values_list("id", flat=True))})
    else:
        form = StudyForm(instance=study, initial=NewStudyQueryForm(request.GET).build_initial_values())
    if form.is_valid():
        with add_errors_to_form(form):
            values = form.cleaned_data
            save_study_and_start_training(study, list(values["terms"]), values["editors"], values["test_sets"])
            messages.success(request, f"Saved “{study}”.")
            return redirect("study", study.pk)
    return render(request, "judging/study_form.html", {"form": form, "study_id": study_id})


@allow_roles(Role.ADMIN)
@require_POST
def preview_study(request: HttpRequest) -> HttpResponse:
    """Render the judgments and hours that the posted study form would take. It saves nothing."""
    form = StudyPreviewForm(request.POST)
    template_context: dict[str, Any] = {"form": form, "study": form.instance}
    if form.is_valid():
        values = form.cleaned_data
        template_context["plan"] = plan_study(form.instance, values["terms"], values["test_sets"], is_stored=False)
        template_context["problems"] = form.list_problems()
    return render(request, "judging/study_preview.html", template_context)


@allow_roles(Role.ADMIN)
def show_quality_report(request: HttpRequest) -> HttpResponse:
    """Show the agreement between editors and each editor's statistics, filtered by the query parameter `study`."""
    study = clean_query_parameter(request, "study", forms.ModelChoiceField(Study.objects.all(), required=False))
    report = compute_quality_report(study.terms if study else None)
    page = get_page(request, report.terms)
    return render_study_tab(request, "judging/quality.html", study, {"report": report, "page": page})


@allow_roles(Role.ADMIN)
def list_judgment_history(request: HttpRequest) -> HttpResponse:
    """Show the most recently judged contexts, each once, filtered by the query parameters `HISTORY_PARAMETERS`."""
    judgments, parameters = apply_filter(request, HistoryFilter, Judgment.objects.all(), HISTORY_PARAMETERS)
    # Removing the duplicates here is faster than grouping in the database, once to count and once for the page.
    context_ids = dict.fromkeys(judgments.order_by("-id").values_list("context", flat=True))
    page = get_page(request, list(context_ids))
    cards_by_context_id = load_context_cards(list(page))
    template_context = {
        "page": page,
        "cards": [cards_by_context_id[context_id] for context_id in page],
        "editor_name": parameters["editor"],
        "form": HistoryFilterForm(request.GET, term=parameters["term"]),
        "is_filtered": any(value not in (None, "") for value in parameters.values()),
    }
    return render_study_tab(request, "judging/history.html", parameters["study"], template_context)


@allow_roles(Role.ADMIN)
def list_feedback(request: HttpRequest) -> HttpResponse:
    """Show the contexts that clients have submitted, filtered by the query parameter `study`."""
    all_feedback = Feedback.objects.select_related("sender", "meaning__merged_into")
    filtered_feedback, parameters = apply_filter(request, FeedbackFilter, all_feedback, ["study"])
    page = get_page(request, filtered_feedback)
    cards_by_context_id = load_context_cards([feedback.context_id for feedback in page])
    template_context = {
        "page": page,
        "feedback_cards": [(feedback, cards_by_context_id[feedback.context_id]) for feedback in page],
    }
    return render_study_tab(request, "judging/feedback.html", parameters["study"], template_context)

"""Pages for listing, showing, adding, editing and deleting terms and their meanings."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from clearsense.dashboards.panels import build_csv_response
from clearsense.filters.inventory import TermSearchFilter
from clearsense.web.dashboard_pages import redirect_with_query
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.discovery import CandidateFormSet
from clearsense.web.forms.errors import add_errors_to_form, show_errors_as_messages
from clearsense.web.forms.inventory import (
    MeaningEditForm,
    MeaningForm,
    NewMeaningForm,
    NewMeaningFormSet,
    NewTermForm,
    TermEditForm,
)
from clearsense.web.forms.verdicts import AddContextsForm, TargetAccuracyForm
from clearsense.web.pagination import get_page
from clearsense.web.term_accuracy import build_errors_context
from clearsense.web.term_tabs import get_term_status_or_404, load_term_row, render_term_tab
from clearsense.web.views.jobs import build_job_list_context
from labeling.accounts.models import Role, SiteSettings
from labeling.corpus.models import TestSet
from labeling.evaluation.data_quality import check_data_quality
from labeling.evaluation.models import Baseline
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import InvalidMeaningsError, save_meaning, update_meaning, update_term
from labeling.serving.models import Mode
from labeling.term_status.counts import count_meaning_data, count_related_rows
from labeling.term_status.next_steps import suggest_context_count
from labeling.term_status.overview import load_current_verdicts, load_term_rows
from labeling.term_status.stages import TermStage
from labeling.workflows.jobs import create_and_learn_term, start_learning
from labeling.workflows.meanings import delete_term, merge_meanings, restore_meaning, retire_meaning


@allow_roles(Role.ADMIN)
def list_terms(request: HttpRequest) -> HttpResponse:
    """Show a page of the terms that match the query parameters, each with its verdict and next action."""
    term_filter = TermSearchFilter(request.GET, Term.objects.all())
    if not term_filter.is_valid():
        raise Http404
    filter_values = term_filter.form.cleaned_data
    page = get_page(request, term_filter.qs.values_list("pk", flat=True))
    rows = load_term_rows(load_current_verdicts(Term.objects.filter(pk__in=list(page))))
    context = {
        "query": filter_values["q"],
        "is_filtered": any(filter_values.values()),
        "page": page,
        "rows": rows,
        "has_active_job": any(row.status.stage == TermStage.WORKING for row in rows),
        "needs_training": any(row.status.needs_training for row in rows),
        "has_demo": SiteSettings.load().has_demo,
    }
    return render(request, "inventory/term_list.html", context)


@allow_roles(Role.ADMIN)
def show_term(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show a term's overview tab: its verdict, meanings and errors, and a form to try a text."""
    return render_term_overview(request, term_id)


def render_term_overview(
    request: HttpRequest, term_id: int, candidate_formset: forms.BaseFormSet | None = None
) -> HttpResponse:
    """Render a term's overview tab, with `candidate_formset` if a submission of it was refused.

    With the query parameter `csv=KEY`, return that table of its errors as a CSV file.
    """
    status = get_term_status_or_404(term_id)
    term = status.term
    row = load_term_row(request, status)
    errors_context = build_errors_context(request, row)
    for panel in errors_context["panels"]:
        if request.GET.get("csv") == panel.key:
            return build_csv_response(panel)

    if candidate_formset is None and status.has_candidates:
        candidate_formset = CandidateFormSet(queryset=term.candidates.all())
    served_versions = term.versions.filter_served()
    providers_and_modes = list(served_versions.values_list("provider", "mode"))
    served_modes = {mode for _, mode in providers_and_modes}
    context = {
        "row": row,
        "test_sets": list(TestSet.objects.filter(parts__term=term).order_by("-id")),
        "target_form": TargetAccuracyForm(accuracy=term.target_accuracy, is_required=False),
        "contexts_form": AddContextsForm(
            initial={"count": suggest_context_count(row.verdict), "test_set": row.verdict.test_set}
        ),
        "meaning_counts": count_meaning_data(term),
        "provider_names": sorted({provider for provider, _ in providers_and_modes}),
        "modes": [mode for mode in Mode if mode in served_modes],
        "version_with_warning": served_versions.filter(facts__has_key="warning").first(),
        "candidate_formset": candidate_formset,
        "data_problems": check_data_quality(term).problems,
        "baseline": Baseline.objects.filter(term=term).first(),
    }
    return render_term_tab(request, status, "inventory/term_overview.html", context | errors_context)


@allow_roles(Role.ADMIN)
def redirect_to_term_list(request: HttpRequest) -> HttpResponse:
    """Redirect `terms/`, which shortening a term's URL gives, to the list."""
    return redirect_with_query(request, "terms")


@allow_roles(Role.ADMIN)
def redirect_to_term(request: HttpRequest, term_id: int) -> HttpResponse:
    """Redirect another URL of a term to its page."""
    return redirect_with_query(request, "term", term_id)


@allow_roles(Role.ADMIN)
def redirect_to_term_form(request: HttpRequest) -> HttpResponse:
    """Redirect `terms/learn` to the page that adds and learns terms."""
    return redirect("term-add")


@allow_roles(Role.ADMIN)
def list_term_jobs(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the tab that lists a term's jobs."""
    status = get_term_status_or_404(term_id)
    context = build_job_list_context(request, status.term.jobs.all())
    return render_term_tab(request, status, "inventory/term_jobs.html", context)


@allow_roles(Role.ADMIN)
def show_term_progress(request: HttpRequest, term_id: int) -> HttpResponse:
    """Render the progress of a term's active job, which its page polls.

    If no job is active, trigger the htmx event "finished", on which the page reloads its content.
    """
    status = get_term_status_or_404(term_id)
    if status.stage != TermStage.WORKING:
        return trigger_client_event(HttpResponse(status=204), "finished")
    return render(request, "inventory/includes/job_progress.html", {"job": status.job})


@allow_roles(Role.ADMIN)
def add_term(request: HttpRequest) -> HttpResponse:
    """Show the form for new terms, and on POST create them and queue the jobs that learn them."""
    form = NewTermForm(request.POST or None)
    meaning_formset = NewMeaningFormSet(request.POST or None, prefix="meanings")
    if form.is_valid() and meaning_formset.is_valid():
        meaning_forms = [meaning_form for meaning_form in meaning_formset if meaning_form.has_changed()]
        with add_errors_to_form(form):
            try:
                term_ids = _learn_submitted_terms(form, meaning_forms)
            except InvalidMeaningsError as error:
                _add_meaning_errors(meaning_forms, error.errors)
            else:
                if form.existing_terms:
                    messages.info(request, _describe_existing_terms(form.existing_terms))
                return redirect("terms") if len(term_ids) > 1 else redirect("term", term_ids[0])
    context = {
        "form": form,
        "meaning_formset": meaning_formset,
        "has_contact": bool(SiteSettings.load().get_effective_value("contact")),
    }
    return render(request, "inventory/term_add.html", context)


def _learn_submitted_terms(form: NewTermForm, meaning_forms: list[NewMeaningForm]) -> list[int]:
    """Create the terms of the valid `form` with `meaning_forms`, queue their jobs, and return their ids."""
    if not meaning_forms and not form.has_details():
        jobs = start_learning(form.cleaned_data["name"], form.cleaned_data["language"], review_single_term=True)
        return [job.term_id for job in jobs]
    new_meanings = [meaning_form.build_new_meaning() for meaning_form in meaning_forms]
    return [create_and_learn_term(form.build_term(), form.cleaned_data["query_templates"], new_meanings).pk]


def _describe_existing_terms(terms: list[Term]) -> str:
    if len(terms) == 1:
        return f"There is already a term “{terms[0]}”, so it was not added again."
    return f"{len(terms):,} of these terms exist already, so they were not added again."


def _add_meaning_errors(meaning_forms: list[NewMeaningForm], errors: list[tuple[int, ValidationError]]) -> None:
    """Show each of `errors` on the form that has its index in `meaning_forms`."""
    for index, error in errors:
        with add_errors_to_form(meaning_forms[index]):
            raise error


@allow_roles(Role.ADMIN)
def edit_term(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the form for an existing term, and save it on POST."""
    term = get_object_or_404(Term.objects, pk=term_id)
    saved_name = term.name  # validation writes the submitted name to `term`, even if it is rejected
    form = TermEditForm(request.POST or None, instance=term)
    if form.is_valid():
        with add_errors_to_form(form), form.handle_stale_write():
            loaded_values = form.cleaned_data.pop("loaded_values")
            update_term(term.pk, form.cleaned_data, loaded_values)
            messages.success(request, f"Saved “{term}”.")
            return redirect("term", term.pk)
    return render(request, "inventory/term_edit.html", {"form": form, "term": term, "saved_name": saved_name})


@allow_roles(Role.ADMIN)
def confirm_term_deletion(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show what would be deleted with a term, and delete it on a POST whose `confirm` is the term's name."""
    term = get_object_or_404(Term.objects, pk=term_id)
    if request.POST.get("confirm") == term.name:
        with show_errors_as_messages(request):
            delete_term(term)
            messages.success(request, f"Deleted “{term}”.")
            return redirect("terms")
    elif request.POST:
        messages.error(request, "That is not the term’s name, so nothing was deleted.")
    return render(request, "inventory/term_delete.html", {"term": term, "row_counts": count_related_rows(term)})


@allow_roles(Role.ADMIN)
def add_meaning(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the form for a new meaning of a term, and save it on POST."""
    term = get_object_or_404(Term.objects, pk=term_id)
    form = MeaningForm(request.POST or None, instance=Meaning(term=term))
    if form.is_valid():
        with add_errors_to_form(form):
            meaning = save_meaning(form.instance, form.cleaned_data["seed_phrases"])
            messages.success(request, f"Saved “{meaning}”.")
            return redirect("term", term.pk)
    return render(request, "inventory/meaning_edit.html", {"form": form, "term": term})


@allow_roles(Role.ADMIN)
def edit_meaning(request: HttpRequest, term_id: int, meaning_id: int) -> HttpResponse:
    """Show the form for a current meaning, and save it on POST. A retired or merged meaning has no form."""
    meaning = get_object_or_404(Meaning.objects, term=term_id, pk=meaning_id)
    if meaning.retired and not request.POST:
        messages.error(request, f"“{meaning}” has been {meaning.status}, so it cannot be edited.")
        return redirect("term", term_id)
    saved_name = meaning.name  # validation writes the submitted name to `meaning`, even if it is rejected
    form = MeaningEditForm(request.POST or None, instance=meaning)
    if form.is_valid():
        with add_errors_to_form(form), form.handle_stale_write():
            loaded_values = form.cleaned_data.pop("loaded_values")
            update_meaning(meaning, form.cleaned_data, loaded_values)
            messages.success(request, f"Saved “{meaning}”.")
            return redirect("term", term_id)
    context = {"form": form, "term": meaning.term, "meaning": meaning, "saved_name": saved_name}
    return render(request, "inventory/meaning_edit.html", context)


@allow_roles(Role.ADMIN)
@require_POST
def submit_meaning_retirement(request: HttpRequest, term_id: int, meaning_id: int) -> HttpResponse:
    """Retire a meaning, and redirect to its term."""
    meaning = get_object_or_404(Meaning.objects, term=term_id, pk=meaning_id)
    with show_errors_as_messages(request):
        retire_meaning(meaning)
        messages.success(request, f"Retired “{meaning}”. Its answers and labels count as “other” until you restore it.")
    return redirect("term", term_id)


@allow_roles(Role.ADMIN)
@require_POST
def submit_meaning_restoration(request: HttpRequest, term_id: int, meaning_id: int) -> HttpResponse:
    """Make a retired meaning current again, and redirect to its term."""
    meaning = get_object_or_404(Meaning.objects, term=term_id, pk=meaning_id)
    with show_errors_as_messages(request):
        restore_meaning(meaning)
        messages.success(request, f"Restored “{meaning}”, with its labels.")
    return redirect("term", term_id)


@allow_roles(Role.ADMIN)
@require_POST
def submit_meaning_merge(request: HttpRequest, term_id: int, meaning_id: int) -> HttpResponse:
    """Merge a meaning into the one whose id is posted as `into`, and redirect to their term."""
    meaning = get_object_or_404(Meaning.objects, term=term_id, pk=meaning_id)
    message = "Choose another of this term’s meanings to merge into."
    into_field = forms.ModelChoiceField(
        meaning.term.meanings.all(), error_messages={"required": message, "invalid_choice": message}
    )
    with show_errors_as_messages(request):
        into = merge_meanings(meaning, into_field.clean(request.POST.get("into")))
        messages.success(request, f"Merged “{meaning}” into “{into}”, with all its labels and judgments.")
    return redirect("term", term_id)

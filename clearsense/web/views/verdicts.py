"""The overview of all terms' verdicts, and the form targets that set target accuracies and hold terms back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clearsense.dashboards.panels import Panel, build_csv_response
from clearsense.web.dashboard_pages import list_filter_choices, parse_filter_parameters
from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from clearsense.web.forms.verdicts import OverviewFilterForm, TargetAccuracyForm, require_valid
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import redirect_back
from labeling.accounts.models import Role, SiteSettings
from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.corpus.models import TestSet
from labeling.evaluation.accuracy import build_accuracy_tables
from labeling.evaluation.verdicts import TargetScores, TermVerdict, load_target_scores, release_passed_terms
from labeling.inventory.models import Term
from labeling.inventory.services import update_term
from labeling.jobs.models import ACTIVE_STATES, Job
from labeling.judging.models import Study
from labeling.serving.policy import get_policy
from labeling.term_status.overview import load_current_verdicts, load_term_rows, summarize_verdicts
from providers.metrics.sequential import Outcome

CSV_KEY = "verdicts"
OUTCOME_ORDER = [Outcome.FAIL, Outcome.UNDECIDED, Outcome.PASS]
MAX_PLANNED_TERMS = 400
"""The link to the study form names each term, and proxies refuse a URL above about 8 KB."""


class StudyLink(NamedTuple):
    """The overview's button that gets the undecided terms judged."""

    label: str
    url: str


@allow_roles(Role.ADMIN)
def show_overview(request: HttpRequest) -> HttpResponse:
    """Show the summary and a page of the terms that the query parameters select, or with `csv`, download them all."""
    csv_key = request.GET.get("csv")
    if csv_key and csv_key != CSV_KEY:
        return _download_accuracy_table(request, csv_key)
    filter_form = OverviewFilterForm(request.GET)
    if not filter_form.is_valid():
        raise Http404
    filters = filter_form.cleaned_data
    verdicts = load_current_verdicts(filter_form.filter_terms(), [filters["set"].pk] if filters["set"] else [])
    listed_verdicts = [verdict for verdict in verdicts if filters["verdict"] in ("", verdict.outcome)]
    listed_verdicts.sort(key=lambda verdict: OUTCOME_ORDER.index(verdict.outcome))
    if csv_key:
        return _build_csv_download(listed_verdicts)

    page = get_page(request, listed_verdicts)
    rows = load_term_rows(list(page))
    site_settings = SiteSettings.load()
    context = {
        "filters": filters,
        "is_filtered": any(filters.values()),
        "outcomes": list(Outcome),
        "test_sets": list(TestSet.objects.order_by("-id")),
        "summary": summarize_verdicts(verdicts) if verdicts else None,
        "page": page,
        "rows": rows,
        "needs_training": any(row.status.needs_training for row in rows),
        "study_link": _build_study_link(verdicts),
        "target_form": TargetAccuracyForm(accuracy=site_settings.target_accuracy),
        "has_active_jobs": Job.objects.filter(state__in=ACTIVE_STATES).exists(),
        "policy": get_policy(),
        "has_demo": site_settings.has_demo,
    }
    return render(request, "evaluation/overview.html", context | list_filter_choices())


def _build_study_link(verdicts: Sequence[TermVerdict]) -> StudyLink | None:
    """Return the link that plans a study of the undecided ones of `verdicts`, or None if none of them can be measured.

    A term with a job under way counts as measurable.
    Terms that are in a study stay there. If all are, the link leads to the studies.
    """
    busy_term_ids = set(Job.objects.filter(state__in=ACTIVE_STATES).values_list("term", flat=True))
    undecided_ids = [
        verdict.term_id
        for verdict in verdicts
        if verdict.outcome == Outcome.UNDECIDED
        and ((verdict.is_trained and verdict.test_set) or verdict.term_id in busy_term_ids)
    ]
    if not undecided_ids:
        return None
    assigned_ids = set(Term.objects.exclude(assignment=None).order_by().values_list("id", flat=True))
    free_ids = [term_id for term_id in undecided_ids if term_id not in assigned_ids]
    if not free_ids:
        return StudyLink("See the studies", reverse("studies"))
    named_ids = free_ids if len(free_ids) <= MAX_PLANNED_TERMS else []  # without terms, the form ticks all undecided
    return StudyLink("Plan a study", reverse("study-add", query={"goal": "verdict", "term": named_ids}))


@allow_roles(Role.ADMIN)
def redirect_to_term_study(request: HttpRequest, term_id: int) -> HttpResponse:
    """Redirect to the form of the study of the term `term_id`, or to the list of studies if it is in none."""
    study = Study.get_for_term(term_id)
    return redirect("study-edit", study.pk) if study.pk else redirect("studies")


def _build_csv_download(verdicts: Sequence[TermVerdict]) -> HttpResponse:
    """Return the rows of `evaluate --by-term` for `verdicts`, with the precision and recall of the target meaning."""
    scores_by_term = load_target_scores(verdicts)
    rows = [verdict.to_dict() | _build_score_columns(scores_by_term.get(verdict.term_id)) for verdict in verdicts]
    return build_csv_response(Panel(CSV_KEY, "Verdicts", columns=[], rows=rows))


def _download_accuracy_table(request: HttpRequest, key: str) -> HttpResponse:
    """Return the table `key` of `build_accuracy_tables` as a CSV file, or raise `Http404` if there is none."""
    try:
        rows = build_accuracy_tables(parse_filter_parameters(request)).get(key)
    except UserError as error:
        raise Http404 from error
    if rows is None:
        raise Http404
    return build_csv_response(Panel(key, key, columns=[], rows=rows))


def _build_score_columns(scores: TargetScores | None) -> dict[str, Any]:
    if scores is None:
        return dict.fromkeys(["target_meaning", "precision", "recall"])
    return {"target_meaning": scores.meaning_name, "precision": scores.precision, "recall": scores.recall}


@allow_roles(Role.ADMIN)
@require_POST
def set_site_target(request: HttpRequest) -> HttpResponse:
    """Save the target accuracy of the terms that have none of their own."""
    form = TargetAccuracyForm(request.POST)
    with show_errors_as_messages(request):
        require_valid(form)
        site_settings = update_site_settings(target_accuracy=form.get_accuracy())
        release_passed_terms()
        messages.success(request, f"The target is {site_settings.target_accuracy:.1%}, unless a term has its own.")
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def set_term_target(request: HttpRequest, term_id: int) -> HttpResponse:
    """Save a term's own target accuracy. An empty one makes the site's apply."""
    term = get_object_or_404(Term.objects, pk=term_id)
    form = TargetAccuracyForm(request.POST, is_required=False)
    with show_errors_as_messages(request):
        require_valid(form)
        accuracy = form.get_accuracy()
        update_term(term.pk, {"target_accuracy": accuracy})
        release_passed_terms()
        target_text = f"{accuracy:.1%}" if accuracy else "the site’s"
        messages.success(request, f"The target of “{term}” is {target_text}.")
    return redirect_back(request)


@allow_roles(Role.ADMIN)
@require_POST
def hold_back_term(request: HttpRequest, term_id: int) -> HttpResponse:
    """Hold a term back from callers until it passes, or serve it at once if `serve` is posted."""
    term = get_object_or_404(Term.objects, pk=term_id)
    with show_errors_as_messages(request):
        update_term(term.pk, {"is_withheld": "serve" not in request.POST})
        if "serve" in request.POST:
            messages.success(request, f"“{term}” is no longer held back.")
    return redirect("term", term.pk)

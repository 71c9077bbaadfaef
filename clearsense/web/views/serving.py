"""Pages for trying predictions, and for listing, comparing and serving a term's model versions."""

import json
import re
import shlex
from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from clearsense.web.highlighting import (
    EXCERPT_RADIUS_CHARS,
    MENTION_KIND,
    HighlightSpan,
    TextSegment,
    filter_spans,
    get_attribution_spans,
    highlight_answer,
    prepare_answer,
    split_into_segments,
)
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import clean_query_parameter
from clearsense.web.term_tabs import get_term_status_or_404, render_term_tab
from labeling.accounts.models import Role
from labeling.core.exceptions import UserError
from labeling.evaluation.comparison import ChangedPrediction, compare_versions
from labeling.inventory.models import OTHER_NAME, Term
from labeling.serving.active import get_active_versions, list_providers_to_train
from labeling.serving.annotation import annotate_text, get_served_provider_names, get_trained_terms
from labeling.serving.models import Mode, ModelVersion
from labeling.serving.policy import get_policy
from labeling.serving.predictor import preview_prediction
from labeling.serving.rollbacks import describe_serving_obstacle, release_hold, serve_version
from providers.answering import Answer
from providers.base import ProviderError
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.text.mentions import extract_window

MAX_LISTED_TERM_NAMES = 12
VERSION_ORDER = ["-is_active", "-is_served", "-trained_at", "provider", "-mode"]
UNESCAPED_CONTROL_PATTERN = re.compile(r"[\x7f-\x9f]")
"""The control characters that `json.dumps` does not escape. A terminal would interpret them."""


class AnnotatedSection(NamedTuple):
    """A part of a text that ends with the mention that `answer` is for. The text's last part has no answer."""

    segments: list[TextSegment]
    answer: Answer | None


class VersionPair(NamedTuple):
    """Two model versions of a term that can be compared."""

    before: ModelVersion
    after: ModelVersion


@allow_roles(Role.ADMIN, Role.CLIENT)
def show_playground(request: HttpRequest) -> HttpResponse:
    """Show the form for annotating any text. A POST returns only the result, as a fragment for htmx."""
    if request.method == "POST":
        return render(request, "serving/playground_result.html", _annotate_posted_text(request))
    term_names = list(get_trained_terms().categories_by_name)
    context = {
        "term_names": term_names[:MAX_LISTED_TERM_NAMES],
        "unlisted_term_count": len(term_names[MAX_LISTED_TERM_NAMES:]),
        "provider_names": get_served_provider_names(),
    }
    return render(request, "serving/playground.html", context)


def _annotate_posted_text(request: HttpRequest) -> dict[str, Any]:
    """Annotate the posted `text` with the posted `provider`, and return the template variables for the result."""
    text = request.POST.get("text", "").replace("\r\n", "\n")
    body: dict[str, Any] = {"text": text, "explain": True}
    if provider := request.POST.get("provider"):
        body["provider"] = provider
    try:
        annotation = annotate_text(body)
    except UserError as error:
        return {"error": error}
    answers = [
        prepare_answer(answer) | {"mention": text[answer["start"] : answer["end"]]} for answer in annotation["mentions"]
    ]
    error_messages = [mention["error"]["message"] for mention in annotation["unresolved"]]
    return {
        "answers": answers,
        "sections": _split_into_sections(text, answers),
        "unresolved_messages": list(dict.fromkeys(error_messages)),
        "curl_command": build_curl_command(request.build_absolute_uri(reverse("api-annotate")), body),
    }


def _split_into_sections(text: str, answers: list[Answer]) -> list[AnnotatedSection]:
    """Split `text` after the mention of each of `answers`, highlighting the mentions and their explanations."""
    attribution_spans: set[HighlightSpan] = set()
    for answer in answers:
        attribution_spans.update(get_attribution_spans(answer))

    def highlight_range(start: int, end: int) -> list[TextSegment]:
        return split_into_segments(text, filter_spans(attribution_spans, start, end), start, end)

    sections = []
    position = 0
    for answer in answers:
        mention = TextSegment(text[answer["start"] : answer["end"]], MENTION_KIND)
        sections.append(AnnotatedSection([*highlight_range(position, answer["start"]), mention], answer))
        position = answer["end"]
    sections.append(AnnotatedSection(highlight_range(position, len(text)), None))
    return sections


def build_curl_command(url: str, body: dict[str, Any]) -> str:
    """Return a curl command for a POSIX shell that posts `body` to `url` as JSON."""
    body_json = json.dumps(body, ensure_ascii=False)
    body_json = UNESCAPED_CONTROL_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", body_json)
    lines = [
        f"curl {shlex.quote(url)}",
        '-H "Authorization: Bearer $TOKEN"',
        "-H 'Content-Type: application/json'",
        f"--data-raw {shlex.quote(body_json)}",
    ]
    return " \\\n  ".join(lines)


@allow_roles(Role.ADMIN)
@require_POST
def try_text(request: HttpRequest, term_id: int) -> HttpResponse:
    """Predict a term's meaning in the posted `context`, and return the answer as a fragment for htmx."""
    term = get_object_or_404(Term.objects, pk=term_id)
    text = request.POST.get("context", "")
    item = {
        "term": term.name,
        "context": text,
        "provider": request.POST.get("provider") or None,
        "mode": request.POST.get("mode") or None,
        "explain": True,
    }
    try:
        answer = prepare_answer(preview_prediction(item))
    except UserError as error:
        return render(request, "serving/prediction_result.html", {"error": error})
    scores = answer["scores"]
    context = {
        "answer": answer,
        "ranked_scores": [(name, scores[name]) for name in sorted(scores, key=scores.get, reverse=True)],
        "segments": highlight_answer(text, answer),
    }
    return render(request, "serving/prediction_result.html", context)


@allow_roles(Role.ADMIN)
def list_model_versions(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the tab with a term's active model and all its model versions, the active and served ones first."""
    status = get_term_status_or_404(term_id)
    term = status.term
    versions = ModelVersion.objects.annotate_status().filter(term=term)
    page = get_page(request, versions.order_by(*VERSION_ORDER))
    provider_names = list_providers_to_train(term)
    for version in page:
        version.obstacle = describe_serving_obstacle(version, provider_names)
    held_versions = {version.provider: version for version in versions.filter(live=True) if version.is_held}
    context = {
        "page": page,
        "default_pair": _choose_default_pair(page),
        "servable_ids": _select_servable_ids(page, provider_names),
        "held_versions": list(held_versions.values()),
    }
    return render_term_tab(request, status, "serving/version_list.html", context | _describe_active_model(term))


def _describe_active_model(term: Term) -> dict[str, Any]:
    """Return the template variables that say what answers the callers of `term` who name no provider."""
    active_versions = get_active_versions(term)
    if not active_versions:
        return {}
    active_model = next(iter(active_versions.values())).term.active_model
    policy = get_policy()
    return {
        "active_model": active_model,
        "active_versions": {mode: active_versions[mode] for mode in Mode if mode in active_versions},
        "min_confidence_percent": 100 * active_model.min_confidence,
        "policy": policy,
        "follows_policy": policy.is_followed_by(active_model),
    }


def _select_servable_ids(versions: Iterable[ModelVersion], provider_names: list[str]) -> set[int]:
    """Return the ids of those `versions` that are not served and could be."""
    unserved_versions = [version for version in versions if not version.is_served]
    return {version.pk for version in unserved_versions if not describe_serving_obstacle(version, provider_names)}


def _choose_default_pair(versions: Iterable[ModelVersion]) -> VersionPair | None:
    """Return the two of `versions` that the comparison form preselects, or None if no two can be compared.

    An admin most likely wants to know how the active model differs from its neighbour. So the preference is for a pair
    with an active version, then for one provider, then for M-way versions, then for the newest.
    """
    newest_first = sorted(versions, key=lambda version: (version.trained_at, version.pk), reverse=True)
    comparable_pairs = [
        VersionPair(before=older, after=newer)
        for newer, older in combinations(newest_first, 2)
        if older.target_id == newer.target_id
    ]

    def get_preference(pair: VersionPair) -> tuple[bool, bool, bool]:
        has_active_version = pair.before.is_active or pair.after.is_active
        has_same_provider = pair.before.provider == pair.after.provider
        is_m_way = pair.before.target_id is None
        return has_active_version, has_same_provider, is_m_way

    pair = max(comparable_pairs, key=get_preference, default=None)
    if pair and pair.before.is_active and pair.before.provider != pair.after.provider:
        return VersionPair(before=pair.after, after=pair.before)
    return pair


@allow_roles(Role.ADMIN)
@require_POST
def serve_model_version(request: HttpRequest, term_id: int, version_id: int) -> HttpResponse:
    """Serve a model version, and redirect to its term's list of versions."""
    version = get_object_or_404(ModelVersion, term=term_id, pk=version_id)
    with show_errors_as_messages(request):
        is_rollback = serve_version(version)
        hold_notice = " Training does not replace it until you release it." if is_rollback else ""
        messages.success(request, f"Version {version.pk} of {version.provider} is served now.{hold_notice}")
    return redirect("term-models", term_id)


@allow_roles(Role.ADMIN)
@require_POST
def release_model_version(request: HttpRequest, term_id: int, version_id: int) -> HttpResponse:
    """Release the hold on a model version's provider, and redirect to its term's list of versions."""
    version = get_object_or_404(ModelVersion, term=term_id, pk=version_id)
    with show_errors_as_messages(request):
        release_hold(version)
        messages.success(request, f"Released. The newest version of {version.provider} is served, unless it is worse.")
    return redirect("term-models", term_id)


@allow_roles(Role.ADMIN)
def compare_model_versions(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show how the versions in the query parameters `before` and `after` differ on the judged test contexts."""
    term = get_object_or_404(Term.objects, pk=term_id)
    version_field = forms.ModelChoiceField(ModelVersion.objects.annotate_status().filter(term=term))
    version_before = clean_query_parameter(request, "before", version_field)
    version_after = clean_query_parameter(request, "after", version_field)
    try:
        comparison = compare_versions(version_before, version_after)
    except (UserError, ProviderError) as error:
        messages.error(request, str(error))
        return redirect("term-models", term_id)
    page = get_page(request, comparison.changes)
    context = {
        "term": term,
        "version_before": version_before,
        "version_after": version_after,
        "servable_ids": _select_servable_ids([version_before, version_after], list_providers_to_train(term)),
        "comparison": comparison,
        "page": page,
        "change_rows": _build_change_rows(term, list(page)),
    }
    return render(request, "serving/version_comparison.html", context)


def _build_change_rows(term: Term, changes: list[ChangedPrediction]) -> list[dict[str, Any]]:
    """Return the template variables for each of `changes`: its context's text and both predicted meanings' names."""
    names_by_id = {OTHER_MEANING_ID: OTHER_NAME, ABSTAINED_ID: "no answer"}
    names_by_id.update(term.meanings.values_list("id", "name"))
    contexts_by_id = term.contexts.in_bulk([change.context_id for change in changes])
    rows = []
    for change in changes:
        context = contexts_by_id[change.context_id]
        row = {
            "full_text": context.text,
            "excerpt": extract_window(context.marked_text, EXCERPT_RADIUS_CHARS),
            "meaning_before": names_by_id[change.meaning_id_before],
            "meaning_after": names_by_id[change.meaning_id_after],
            "credit_gain": change.credit_gain,
        }
        rows.append(row)
    return rows

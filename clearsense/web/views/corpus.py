"""Pages for a term's collected documents, their data health and exclusions."""

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.corpus import ExclusionForm
from clearsense.web.highlighting import EXCERPT_RADIUS_CHARS, MENTION_KIND, HighlightSpan, split_into_segments
from clearsense.web.pagination import get_page
from clearsense.web.shortcuts import clean_query_parameter, redirect_back
from clearsense.web.term_tabs import get_term_status_or_404, render_term_tab
from labeling.accounts.models import Role
from labeling.corpus.long_forms import LongFormFinder, find_hit_mention
from labeling.corpus.models import Document, Exclusion, Hit
from labeling.corpus.services.exclusions import ExclusionFilter, set_excluded
from labeling.evaluation.data_quality import check_data_quality
from labeling.inventory.models import Term
from providers.text.mentions import extract_window


@allow_roles(Role.ADMIN)
def list_term_documents(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the tab that lists a term's hits by descending score. The query parameter `meaning` filters them."""
    status = get_term_status_or_404(term_id)
    term = status.term
    meaning_id = clean_query_parameter(request, "meaning", forms.IntegerField(required=False))
    hits = term.hits.select_related("document", "meaning").order_by("-score", "id")
    if meaning_id:
        hits = hits.filter(meaning__pk=meaning_id)
    page = get_page(request, hits)

    exclusions = ExclusionFilter(term)
    hit_rows = []
    for hit in page:
        excerpt = extract_window(find_hit_mention(term, hit.document.text), EXCERPT_RADIUS_CHARS)
        hit_rows.append((hit, excerpt, _find_exclusion_kind(exclusions, hit)))
    context = {"page": page, "hit_rows": hit_rows, "meaning_id": meaning_id}
    return render_term_tab(request, status, "corpus/document_list.html", context)


def _find_exclusion_kind(exclusions: ExclusionFilter, hit: Hit) -> str:
    """Return the `Exclusion.Kind` that keeps `hit` out of training, the narrowest first, or "" if none does."""
    if exclusions.is_excluded(hit.document_id, url=None):
        return Exclusion.Kind.DOCUMENT
    if exclusions.is_excluded(document_id=None, url=hit.document.url):
        return Exclusion.Kind.SITE
    if exclusions.is_excluded(document_id=None, url=None, found_by=hit.found_by):
        return Exclusion.Kind.SEED
    return ""


@allow_roles(Role.ADMIN)
def show_document(request: HttpRequest, term_id: int, document_id: int) -> HttpResponse:
    """Show a document's full text, with the mentions of the term `term_id` highlighted, or else its long forms."""
    term = get_object_or_404(Term.objects, pk=term_id)
    document = get_object_or_404(Document.objects, pk=document_id)
    long_forms = [occurrence for occurrence, _ in LongFormFinder(term).find_occurrences(document.text)]
    mentions = list(term.mention_finder.find_all(document.text)) or long_forms
    spans = [HighlightSpan(mention.start, mention.end, MENTION_KIND) for mention in mentions]
    context = {
        "term": term,
        "document": document,
        "hit": term.hits.filter(document=document).first(),
        "segments": split_into_segments(document.text, spans),
        "has_web_url": document.url.startswith(("http://", "https://")),
    }
    return render(request, "corpus/document_detail.html", context)


@allow_roles(Role.ADMIN)
def show_data_health(request: HttpRequest, term_id: int) -> HttpResponse:
    """Show the tab with a term's data quality report and its excluded documents."""
    status = get_term_status_or_404(term_id)
    excluded_values = ExclusionFilter(status.term).values_by_kind[Exclusion.Kind.DOCUMENT]
    excluded_ids = [value for value in excluded_values if value.isdecimal()]
    context = {
        "report": check_data_quality(status.term),
        "excluded_documents": Document.objects.filter(pk__in=excluded_ids),
    }
    return render_term_tab(request, status, "corpus/data_health.html", context)


@allow_roles(Role.ADMIN)
@require_POST
def update_exclusion(request: HttpRequest, term_id: int) -> HttpResponse:
    """Exclude a document, site or seed phrase from a term's training, or undo that if `restore` is posted."""
    term = get_object_or_404(Term.objects, pk=term_id)
    form = ExclusionForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    set_excluded(term, form.cleaned_data["kind"], form.cleaned_data["value"], excluded="restore" not in request.POST)
    return redirect_back(request)

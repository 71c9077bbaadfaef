"""The editors' judging page, and the admins' pages for reviews and rulings."""

from typing import cast

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from clearsense.web.decorators import allow_roles
from clearsense.web.forms.errors import show_errors_as_messages
from clearsense.web.forms.judging import ReviewFilterForm, RulingForm
from clearsense.web.shortcuts import clean_query_parameter, redirect_back
from labeling.accounts.models import Role, User
from labeling.corpus.models import TestSet
from labeling.inventory.models import Term
from labeling.judging.models import MAX_NOTE_LENGTH
from labeling.judging.services.judgments import save_ruling
from labeling.workflows.review_queue import ReviewFilter, find_disputed_ids, find_flagged_ids


@allow_roles(Role.EDITOR)
def show_judging_page(request: HttpRequest) -> HttpResponse:
    """Show the page on which editors judge, restricted to the query parameters `term` and `test_set` if given.

    The scripts in static/js/judging/ load contexts and save judgments through the API.
    """
    term = clean_query_parameter(request, "term", forms.ModelChoiceField(Term.objects.all(), required=False))
    test_set = clean_query_parameter(request, "test_set", forms.ModelChoiceField(TestSet.objects.all(), required=False))
    template_context = {"term": term, "test_set": test_set, "max_note_length": MAX_NOTE_LENGTH}
    return render(request, "judging/judge.html", template_context)


@allow_roles(Role.ADMIN)
def show_review_page(request: HttpRequest) -> HttpResponse:
    """Show the editors' page for reviewing the contexts that the query parameters of `ReviewFilterForm` select."""
    form = ReviewFilterForm(request.GET)
    if not form.is_valid():
        raise Http404
    query = form.cleaned_data
    review_filter = ReviewFilter(query["term"], query["study"], query["test_set"])
    template_context = query | {
        "dispute_count": len(find_disputed_ids(review_filter)),
        "flag_count": len(find_flagged_ids(review_filter)),
        "max_note_length": MAX_NOTE_LENGTH,
    }
    return render(request, "judging/review.html", template_context)


@allow_roles(Role.ADMIN)
@require_POST
def submit_ruling(request: HttpRequest, context_id: int) -> HttpResponse:
    """Set the label of the context `context_id` to the posted `choice`, which is one of those of `save_ruling`."""
    form = RulingForm(request.POST)
    with show_errors_as_messages(request):
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        save_ruling(cast(User, request.user), context_id, **form.cleaned_data)
        messages.success(request, "Settled. You can change the label under History.")
    return redirect_back(request)

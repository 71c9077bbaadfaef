"""The forms that rule on a context and that select the contexts to review."""

from django import forms

from clearsense.web.forms.stale_writes import LoadedValuesForm
from labeling.corpus.models import TestSet
from labeling.inventory.models import Term
from labeling.judging.models import MAX_NOTE_LENGTH, Study
from labeling.workflows.review_queue import ReviewKind

MAX_ID_DIGITS = 18
"""Every number with this many digits fits in a 64-bit id column."""


class RulingForm(LoadedValuesForm):
    """An admin's label for one context. `judging/context_card.html` renders its fields."""

    choice = forms.CharField(error_messages={"required": "Choose a label."})
    gold = forms.BooleanField(required=False)
    reason = forms.CharField(required=False, max_length=MAX_NOTE_LENGTH)

    def clean_choice(self) -> int | str:
        """Return a meaning id as an integer, and any other choice as it is."""
        choice = self.cleaned_data["choice"]
        is_meaning_id = choice.isdecimal() and len(choice) <= MAX_ID_DIGITS
        return int(choice) if is_meaning_id else choice


class ReviewFilterForm(forms.Form):
    """The query parameters of the review page."""

    kind = forms.TypedChoiceField(
        choices=ReviewKind, coerce=ReviewKind, required=False, empty_value=ReviewKind.DISPUTES
    )
    term = forms.ModelChoiceField(Term.objects.all(), required=False)
    study = forms.ModelChoiceField(Study.objects.all(), required=False)
    test_set = forms.ModelChoiceField(TestSet.objects.all(), required=False)

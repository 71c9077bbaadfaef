"""Forms for the overview's filters, the target accuracy and more test contexts."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from labeling.accounts.models import MAX_TARGET_ACCURACY, MIN_TARGET_ACCURACY
from labeling.corpus.models import TestSet
from labeling.corpus.services.extension import MAX_ADDED_CONTEXTS
from labeling.inventory.models import Term
from providers.metrics.sequential import Outcome

_MIN_TARGET_PERCENT = round(100 * MIN_TARGET_ACCURACY, 1)
_MAX_TARGET_PERCENT = round(100 * MAX_TARGET_ACCURACY, 1)


class OverviewFilterForm(forms.Form):
    """The query parameters of the overview."""

    verdict = forms.ChoiceField(choices=[(outcome.value, outcome.value) for outcome in Outcome], required=False)
    set = forms.ModelChoiceField(TestSet.objects.all(), required=False)
    category = forms.CharField(required=False)
    language = forms.CharField(required=False)

    def filter_terms(self) -> QuerySet[Term]:
        """Return the terms that have the cleaned category and language, and contexts in the cleaned test set."""
        lookups = {
            "category": self.cleaned_data["category"],
            "language": self.cleaned_data["language"],
            "test_parts__test_set": self.cleaned_data["set"],
        }
        return Term.objects.filter(**{lookup: value for lookup, value in lookups.items() if value})


class TargetAccuracyForm(forms.Form):
    """A target accuracy, typed in percent and cleaned to a share. Unless `is_required`, it may be empty."""

    target_percent = forms.FloatField(
        min_value=_MIN_TARGET_PERCENT,
        max_value=_MAX_TARGET_PERCENT,
        error_messages=dict.fromkeys(
            ["required", "invalid", "min_value", "max_value"],
            f"Give a target accuracy from {_MIN_TARGET_PERCENT:g} to {_MAX_TARGET_PERCENT:g} percent.",
        ),
    )

    def __init__(self, data: Any = None, *, accuracy: float | None = None, is_required: bool = True) -> None:
        super().__init__(data, initial={"target_percent": f"{round(100 * accuracy, 1):g}" if accuracy else ""})
        self.fields["target_percent"].required = is_required
        # A page that polls must not replace the field while it is being typed in.
        self.fields["target_percent"].widget.attrs |= {"step": "0.1", "hx-preserve": True}

    def get_accuracy(self) -> float | None:
        percent = self.cleaned_data["target_percent"]
        return None if percent is None else round(percent / 100, 3)


class AddContextsForm(forms.Form):
    """How many contexts to add to a term's natural sample, and the test set that the page showed."""

    count = forms.IntegerField(
        min_value=1,
        max_value=MAX_ADDED_CONTEXTS,
        error_messages=dict.fromkeys(
            ["required", "invalid", "min_value", "max_value"], f"Add from 1 to {MAX_ADDED_CONTEXTS:,} contexts."
        ),
    )
    test_set = forms.ModelChoiceField(TestSet.objects.all(), required=False, widget=forms.HiddenInput)

    def get_natural_sample_id(self) -> int | None:
        """Return the id of `test_set` if it is a natural sample. None stands for the current one."""
        test_set = self.cleaned_data["test_set"]
        return test_set.pk if test_set and test_set.kind == TestSet.Kind.NATURAL else None


def require_valid(form: forms.Form) -> None:
    """Raise the errors of `form` as one `ValidationError`, for a form that is posted from another view's page."""
    if not form.is_valid():
        raise forms.ValidationError([error for errors in form.errors.as_data().values() for error in errors])

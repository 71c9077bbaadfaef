"""The form that previews and saves a report."""

from typing import Any

from django import forms

from labeling.corpus.models import TestSet
from labeling.evaluation.models import MAX_NOTE_LENGTH, MAX_REPORT_NAME_LENGTH, validate_report_note
from labeling.evaluation.report_figures import ReportSelection
from labeling.inventory.models import Term


class ReportForm(forms.Form):
    """A report's name and note, and what it covers. The latter fields are named as the dashboards' query parameters."""

    note = forms.CharField(
        label="Your note (optional)",
        required=False,
        validators=[validate_report_note],
        widget=forms.Textarea({"rows": 3, "maxlength": MAX_NOTE_LENGTH}),
        help_text="It goes on the first page. What do you recommend?",
    )
    name = forms.CharField(label="Name (optional)", required=False, max_length=MAX_REPORT_NAME_LENGTH)
    set = forms.ModelChoiceField(TestSet.objects.all(), label="Test set", required=False, empty_label="Each term’s own")
    category = forms.ChoiceField(required=False)
    language = forms.ChoiceField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field_name in ("category", "language"):
            values = Term.objects.order_by(field_name).values_list(field_name, flat=True).distinct()
            choices = [("", "All"), *((value, value) for value in values if value)]
            self.fields[field_name].choices = choices  # type: ignore[attr-defined]

    def get_selection(self) -> ReportSelection:
        """Return what the report covers. The form must be valid."""
        return ReportSelection(self.cleaned_data["set"], self.cleaned_data["category"], self.cleaned_data["language"])

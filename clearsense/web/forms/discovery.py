"""Forms for discovering meanings: choosing candidates and assigning "other" contexts."""

from typing import Any, cast

from django import forms

from clearsense.web.forms.fields import LinesField
from clearsense.web.forms.judging import MAX_ID_DIGITS
from labeling.discovery.models import Candidate
from labeling.inventory.models import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, Meaning, Term
from labeling.workflows.meaning_assignment import MAX_SELECTED_CONTEXTS, ContextSelection


class CandidateForm(forms.ModelForm):
    """A proposed meaning, which an admin can tick to adopt it, rename, and give other seed phrases."""

    name = forms.CharField(max_length=MAX_NAME_LENGTH)
    seed_phrases = LinesField(rows=3)

    class Meta:
        model = Candidate
        fields = ["ticked", "name", "seed_phrases"]


class BaseCandidateFormSet(forms.BaseModelFormSet):
    """A term's proposed meanings, of which at least one must be ticked."""

    def matches_stored_candidates(self) -> bool:
        """Return whether the submitted forms are those of the stored candidates, and there are any."""
        stored_ids = {str(candidate.pk) for candidate in self.get_queryset()}
        submitted_ids = [self.data.get(f"{self.add_prefix(index)}-id") for index in range(self.total_form_count())]
        return bool(stored_ids) and len(submitted_ids) == len(stored_ids) and set(submitted_ids) == stored_ids

    def clean(self) -> None:
        super().clean()
        if not any(self.errors) and not self.get_ticked_candidates():
            raise forms.ValidationError("Tick at least one meaning.")

    def get_ticked_candidates(self) -> list[Candidate]:
        return [form.instance for form in self if form.instance.ticked]


CandidateFormSet = cast(
    type[BaseCandidateFormSet],
    forms.modelformset_factory(Candidate, CandidateForm, formset=BaseCandidateFormSet, extra=0, edit_only=True),
)


class IdListField(forms.Field):
    """The ids of the ticked checkboxes that the template renders. A value that cannot be a row id is skipped."""

    widget = forms.MultipleHiddenInput

    def clean(self, value: Any) -> set[int]:
        return {int(text) for text in value or () if text.isdecimal() and len(text) <= MAX_ID_DIGITS}


class MeaningAssignmentForm(forms.Form):
    """A new or an existing meaning for contexts that editors judged, or that the model answers, "other"."""

    contexts = IdListField()
    documents = IdListField()
    meaning = forms.ModelChoiceField(
        Meaning.objects.none(),
        required=False,
        empty_label="A new meaning",
        error_messages={"invalid_choice": "That meaning has been merged or retired. Choose another."},
    )
    name = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)
    description = forms.CharField(
        max_length=MAX_DESCRIPTION_LENGTH,
        required=False,
        help_text="Editors see it, and the model learns from it. Ticked test contexts are never used for training.",
    )
    seed_phrases = LinesField(rows=6, help_text="One a line. Keep those that are typical of this meaning only.")
    action = forms.ChoiceField(
        label="The ticked contexts",
        choices=[("label", "Get this meaning now"), ("reopen", "Go back to the editors")],
        initial="label",
        required=False,
        widget=forms.RadioSelect,
        help_text="A context on which editors disagree, or that the term's study does not offer, always gets it now.",
    )

    def __init__(self, data: Any, term: Term) -> None:
        super().__init__(data)
        self.term = term
        self.fields["meaning"].queryset = term.meanings.filter(retired=False)  # type: ignore[attr-defined]

    def clean(self) -> None:
        """Require a name and a description for a new meaning, and ticked contexts for an existing one."""
        ticked_count = len(self.cleaned_data["contexts"]) + len(self.cleaned_data["documents"])
        if ticked_count > MAX_SELECTED_CONTEXTS:
            self.add_error(None, f"Tick at most {MAX_SELECTED_CONTEXTS} contexts.")
        if self["meaning"].data:
            if not ticked_count:
                self.add_error(None, "Tick at least one context.")
            return
        if self.cleaned_data.get("name") == "":
            self.add_error("name", "Name the new meaning, or choose an existing one.")
        if self.cleaned_data.get("description") == "":
            self.add_error("description", "Describe the new meaning, so that the model has something to learn from.")

    def get_meaning(self) -> Meaning:
        """Return the chosen meaning, or the new one, unsaved."""
        if self.cleaned_data["meaning"]:
            return self.cleaned_data["meaning"]
        return Meaning(term=self.term, name=self.cleaned_data["name"], description=self.cleaned_data["description"])

    def get_selection(self) -> ContextSelection:
        """Return the ticked contexts, also if the form has errors."""
        return ContextSelection(self.cleaned_data["contexts"], self.cleaned_data["documents"])

"""Forms for adding and editing terms and meanings. Views save them through `labeling.inventory.services`."""

from typing import Any

from django import forms

from clearsense.web.forms.fields import LinesField
from clearsense.web.forms.stale_writes import LoadedValuesForm
from labeling.inventory.models import DEFAULT_QUERY_TEMPLATE, Meaning, Term
from labeling.inventory.services import MAX_TERMS_PER_REQUEST, NewMeaning, get_meaning_values, get_term_values
from providers.text.tokenization import normalize_name

MAX_NEW_MEANINGS = 100


class TermForm(forms.ModelForm):
    """The fields that the forms for a new and for a stored term share."""

    spellings = LinesField(label="Other spellings", help_text="One a line. Case, plurals and possessives need none.")
    excluded_phrases = LinesField(
        help_text="One a line: phrases in which the term has none of its meanings, such as “paper crane” for “crane”."
    )
    query_templates = LinesField(
        placeholder=DEFAULT_QUERY_TEMPLATE,
        help_text="One a line: how the term and a seed phrase become a web search. Local documents need none.",
    )

    class Meta:
        model = Term
        fields = ["category", "language", "spellings", "excluded_phrases", "meanings_complete"]
        labels = {"name": "Term", "target": "Target meaning", "meanings_complete": "All of its meanings are listed"}
        widgets = {"guidelines": forms.Textarea({"rows": 6})}
        help_texts = {
            "category": "Optional, such as Companies.",
            "language": "A code such as en or es.",
            "target": "The one meaning you care about. Binary mode answers whether a mention has it.",
            "meanings_complete": (
                "If ticked, every mention gets a listed meaning. Otherwise one that fits none of them gets “other”."
            ),
            "guidelines": "Editors read these when they judge this term. Markdown works: **bold**, and - for a list.",
        }


class NewTermForm(TermForm):
    """The names of terms to learn. The other fields, except the language, describe a single new term."""

    name = LinesField(
        label="Term",
        placeholder="crane",
        help_text="Or several, one a line: their meanings are then chosen and trained unattended.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.existing_terms: list[Term] = []
        self.initial["language"] = ""
        self.fields["language"].required = False
        self.fields["language"].help_text = "A code such as es. Empty means English."

    def clean_name(self) -> list[str]:
        if not self.cleaned_data["name"]:
            raise forms.ValidationError("Name at least one term.")
        return self.cleaned_data["name"]

    def clean_language(self) -> str:
        return self.cleaned_data["language"].lower()

    def clean(self) -> None:
        """Find the `existing_terms`, and refuse a language that one of them lacks: learning would not change it."""
        keys = [normalize_name(name) for name in self.cleaned_data.get("name", [])[:MAX_TERMS_PER_REQUEST]]
        self.existing_terms = list(Term.objects.filter(key__in=keys))
        language = self.cleaned_data.get("language")
        conflicting_terms = [term for term in self.existing_terms if language and term.language != language]
        if conflicting_terms:
            term = conflicting_terms[0]
            self.add_error("language", f"“{term}” exists with the language {term.language}. Edit it to change that.")

    def has_details(self) -> bool:
        """Return whether anything but the names and the language was filled in."""
        return any(value for name, value in self.cleaned_data.items() if name not in ("name", "language"))

    def build_term(self) -> Term:
        """Return the unsaved term. Raises `ValidationError` if several are named."""
        name, *other_names = self.cleaned_data["name"]
        if other_names:
            raise forms.ValidationError({"name": "Name one term, or leave its category, meanings and details empty."})
        self.instance.name = name
        self.instance.language = self.cleaned_data["language"] or "en"
        return self.instance


class MeaningForm(forms.ModelForm):
    """A meaning's own fields and its seed phrases."""

    seed_phrases = LinesField(rows=3, help_text="One a line: words that appear near the term when it has this meaning.")
    aliases = LinesField(
        help_text="One a line: names that always have this meaning, such as “tower crane”. They count as mentions."
    )
    examples = LinesField(rows=3, help_text="One a line: sentences that editors see. They never train a model.")

    class Meta:
        model = Meaning
        fields = ["name", "description", "link", "aliases", "examples"]
        widgets = {"description": forms.Textarea({"rows": 3}), "link": forms.URLInput()}
        help_texts = {
            "description": "Models learn from this, and editors read it when they judge.",
            "link": "Optional: a page about it.",
        }

    field_order = ["name", "description", "examples", "seed_phrases", "aliases", "link"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["seed_phrases"] = list(self.instance.seed_phrases.all())


class TermEditForm(LoadedValuesForm, TermForm):
    """The form for a stored term. `target` offers its current meanings."""

    class Meta(TermForm.Meta):
        fields = ["name", "target", "guidelines", *TermForm.Meta.fields]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        target_field = self.fields["target"]
        assert isinstance(target_field, forms.ModelChoiceField)
        target_field.queryset = Meaning.objects.filter(term=self.instance.pk, retired=False)
        target_field.empty_label = "None"
        self.initial["query_templates"] = list(self.instance.query_templates.all())
        self.initial["loaded_values"] = get_term_values(self.instance)


class MeaningEditForm(LoadedValuesForm, MeaningForm):
    """The form for a stored meaning."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["loaded_values"] = get_meaning_values(self.instance)


class NewMeaningForm(MeaningForm):
    """A meaning that is added together with its term, and can be marked as the target."""

    is_target = forms.BooleanField(label="This is the target meaning", required=False)

    def build_new_meaning(self) -> NewMeaning:
        """Return the cleaned values in the shape that `create_term` takes."""
        return NewMeaning(self.instance, self.cleaned_data["seed_phrases"], self.cleaned_data["is_target"])


NewMeaningFormSet = forms.formset_factory(NewMeaningForm, extra=2, max_num=MAX_NEW_MEANINGS, validate_max=True)

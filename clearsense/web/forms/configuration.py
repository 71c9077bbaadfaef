"""Forms for the site settings: one for training, and one for the sources."""

from typing import Any

from django import forms

from clearsense.web.forms.stale_writes import LoadedValuesForm
from clearsense.web.forms.verdicts import TargetAccuracyForm, require_valid
from labeling.accounts.models import ENVIRONMENT_FIELDS, SiteSettings
from labeling.corpus.sources.registry import create_source, list_source_names
from labeling.evaluation.verdicts import release_passed_terms
from labeling.experiments.paper_providers import PAPER_PROVIDERS
from labeling.serving.policy import get_settings_values, update_settings
from providers.registry import DEFAULT_PROVIDER, get_provider_class, list_provider_names

CONTACT_HELP = "An email or web address at which site owners can reach you. Wikimedia requires it."
COLLAPSED_PROVIDERS = (*PAPER_PROVIDERS, "logistic", "boosting")
"""The providers that the papers measure or propose. Few sites serve them, so the form sets them apart."""


def _get_default_provider_choices() -> list[tuple[str, Any]]:
    choices = [(name, name) for name in list_provider_names()]
    return [
        ("", f"Recommended ({DEFAULT_PROVIDER})"),
        *(choice for choice in choices if choice[0] not in COLLAPSED_PROVIDERS),
        ("The papers’ providers", [choice for choice in choices if choice[0] in COLLAPSED_PROVIDERS]),
    ]


def _get_provider_summary_choices() -> list[tuple[str, str]]:
    return [(name, get_provider_class(name).summary) for name in list_provider_names()]


def _get_voter_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in list_provider_names() if name != "vote"]


def _get_source_summary_choices() -> list[tuple[str, str]]:
    return [(name, create_source(name).summary) for name in list_source_names()]


class SettingsForm(LoadedValuesForm, forms.ModelForm):
    """The base of the forms that edit some of the site settings."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        setting_names = [name for name in self.fields if name != "loaded_values"]
        self.initial["loaded_values"] = get_settings_values(setting_names)

    def save_if_current(self) -> bool:
        """Save the valid form and return True, unless its settings have changed since its page was loaded."""
        values = dict(self.cleaned_data)
        loaded_values = values.pop("loaded_values")
        with self.handle_stale_write():
            update_settings(values, loaded_values)
        return not self.errors


class TrainingSettingsForm(SettingsForm):
    """The target accuracy, the providers to train, their settings, and how many documents and contexts to collect."""

    collapsed_providers = COLLAPSED_PROVIDERS

    target_accuracy = forms.CharField(
        label="Target accuracy (%)",
        required=False,
        widget=forms.NumberInput({"step": "0.1"}),
        help_text="A term passes once judgments show that it reaches this. A term can have its own target.",
    )
    chosen_provider = forms.ChoiceField(
        label="Default provider",
        required=False,
        choices=_get_default_provider_choices,
        help_text=(
            "It answers when a caller names none, and always trains. Choosing another trains it for every term, and "
            "ends any abstaining below a threshold."
        ),
    )
    extra_providers = forms.MultipleChoiceField(
        required=False, choices=_get_provider_summary_choices, widget=forms.CheckboxSelectMultiple
    )
    voters = forms.MultipleChoiceField(choices=_get_voter_choices, widget=forms.CheckboxSelectMultiple)

    class Meta:
        model = SiteSettings
        fields = [
            "target_accuracy",
            "chosen_provider",
            "extra_providers",
            "training_documents",
            "test_contexts",
            "natural_contexts",
            "pool_size",
            "lda_topics",
            "lda_similarity",
            "voters",
            "stop_list",
            "drop_noisy",
        ]
        widgets = {"stop_list": forms.Textarea({"rows": 2})}
        labels = {
            "training_documents": "Training documents",
            "test_contexts": "Test contexts",
            "natural_contexts": "Natural test contexts",
            "pool_size": "Unlabelled contexts",
        }
        help_texts = {
            "stop_list": "Left empty, it is derived from five terms’ training examples.",
            "drop_noisy": "Leaves out collected documents on which Naive Bayes and LDA disagree.",
            "training_documents": "For each meaning.",
            "test_contexts": "For each meaning.",
            "natural_contexts": "For each term, chosen by no seed phrase.",
            "pool_size": "For each term.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["extra_providers"] = self.instance.enabled_providers  # shows the default provider as checked too
        target_form = TargetAccuracyForm(accuracy=self.instance.target_accuracy)
        self.initial["target_accuracy"] = target_form.initial["target_percent"]

    def clean_target_accuracy(self) -> float:
        """Return the typed percentage as a share, or the stored target if the field is empty."""
        target_form = TargetAccuracyForm({"target_percent": self.cleaned_data["target_accuracy"]}, is_required=False)
        require_valid(target_form)
        return target_form.get_accuracy() or self.instance.target_accuracy

    def save_if_current(self) -> bool:
        """Save as `SettingsForm` does, and release the withheld terms that pass under a new target."""
        was_saved = super().save_if_current()
        if was_saved:
            release_passed_terms()
        return was_saved


class SourcesForm(SettingsForm):
    """The sources to search and their settings. A field that the environment overrides is disabled."""

    sources = forms.MultipleChoiceField(
        required=False, choices=_get_source_summary_choices, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = SiteSettings
        fields = ["sources", "contact", "wikipedia_url", "searxng_url", "learn_per_hour"]
        labels = {"learn_per_hour": "Unknown terms to learn each hour"}
        help_texts = {
            "contact": f"{CONTACT_HELP} Web sources stay off without one.",
            "wikipedia_url": "Leave it empty for Wikipedia, or give the address of your own MediaWiki.",
            "searxng_url": "The address of a SearXNG that you run.",
            "learn_per_hour": "When a client asks about an unknown term, start learning it. 0 switches this off.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field_name in ENVIRONMENT_FIELDS:
            if environment_value := SiteSettings.get_environment_value(field_name):
                field = self.fields[field_name]
                field.disabled = True
                field.widget.attrs["placeholder"] = environment_value
                field.help_text = f"CLEARSENSE_{field_name.upper()} sets this."

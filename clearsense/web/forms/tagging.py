"""The form for tagging an uploaded file."""

from django import forms

from clearsense.downloads import TAGGING_UPLOAD_HELP_TEXT
from labeling.serving.models import Mode, ModelVersion


def _get_provider_choices() -> list[tuple[str, str]]:
    """Return a choice for the active models, and one for each provider that has a served model version."""
    served_versions = ModelVersion.objects.filter_served().order_by("provider")
    provider_names = served_versions.values_list("provider", flat=True).distinct()
    return [("", "Active model"), *((name, name) for name in provider_names)]


class TaggingForm(forms.Form):
    """A file to tag. `provider` and `mode` override those of its rows."""

    file = forms.FileField(help_text=TAGGING_UPLOAD_HELP_TEXT)
    provider = forms.ChoiceField(choices=_get_provider_choices, required=False)
    mode = forms.ChoiceField(choices=[("", "As the file says, or M-way"), *Mode.choices], required=False)

"""Forms for a term's collected documents."""

from django import forms

from labeling.corpus.models import Exclusion


class ExclusionForm(forms.Form):
    """The document, site or seed phrase to exclude from a term's training, or to restore."""

    kind = forms.ChoiceField(choices=Exclusion.Kind.choices)
    value = forms.CharField(strip=False, max_length=Exclusion._meta.get_field("value").max_length)

"""Forms for importing and exporting files."""

from django import forms

from clearsense.downloads import SPLIT_CHOICES, UPLOAD_HELP_TEXT
from labeling.corpus.models import TestSet
from labeling.formats.exporters import EXPORT_DESCRIPTIONS
from labeling.formats.writers import WRITERS

IMPORT_DESCRIPTIONS = {
    "terms": (
        "A row for each meaning: term and meaning, as in a glossary, and optionally description, seed_phrases, target, "
        "aliases, excluded_phrases, meanings_complete, status and former_names."
    ),
    "examples": (
        "Contexts to train on, to test with or to judge: term, context, and optionally meaning. "
        "Or Senseval XML, or an export of Label Studio or doccano."
    ),
    "documents": "Texts for seed phrases to search: text, and optionally title and url.",
    "answers": "Another system’s Senseval answer file, to score beside ours. It is imported at once.",
}
FORMAT_NAMES_BY_SUFFIX = {"csv": "CSV", "tsv": "TSV", "xlsx": "Excel workbook", "jsonl": "JSON Lines"}


class ImportForm(forms.Form):
    """A file to import. The fields after `kind` and `file` are shown and used only for examples."""

    kind = forms.ChoiceField(choices=list(IMPORT_DESCRIPTIONS.items()), widget=forms.RadioSelect)
    file = forms.FileField(help_text=UPLOAD_HELP_TEXT)
    split = forms.ChoiceField(
        label="Used for", choices=[("", "As the file says, or training"), *SPLIT_CHOICES], required=False
    )
    test_set = forms.CharField(required=False, max_length=200, help_text="Default: the file’s name.")
    language = forms.CharField(required=False, max_length=3, help_text="The language of new terms. Default: en.")
    term = forms.CharField(required=False, max_length=200, help_text="For rows that do not name their term.")
    editor = forms.CharField(
        required=False, max_length=150, help_text="Whose labels they are, if the file does not say."
    )
    key = forms.FileField(label="Senseval key", required=False, help_text="The answers to a test file.")


class ExportForm(forms.Form):
    """The data and the file format of an export. `what` is the kind of export."""

    what = forms.ChoiceField(choices=list(EXPORT_DESCRIPTIONS.items()), widget=forms.RadioSelect, initial="terms")
    suffix = forms.ChoiceField(label="Format", choices=[(suffix, FORMAT_NAMES_BY_SUFFIX[suffix]) for suffix in WRITERS])
    split = forms.ChoiceField(
        label="Used for",
        choices=[("", "Training and testing"), *SPLIT_CHOICES],
        required=False,
        help_text="For examples, judgments and labels.",
    )
    test_set = forms.ModelChoiceField(TestSet.objects.all(), required=False, empty_label="All")

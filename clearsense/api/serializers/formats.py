"""Serializers for importing and exporting files."""

from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictSerializer
from clearsense.downloads import SPLIT_CHOICES
from labeling.core.limits import MAX_UPLOAD_BYTES, MEGABYTE
from labeling.formats.exporters import EXPORT_DESCRIPTIONS
from labeling.formats.services import IMPORT_KINDS
from labeling.formats.writers import WRITERS


@add_request_example(MultiPartParser.media_type, kind="examples", file="examples.csv", split="test")
class UploadSerializer(StrictSerializer):
    """A file to preview and then import. The fields other than `kind` and `file` apply only to examples."""

    kind = serializers.ChoiceField(IMPORT_KINDS)
    file = serializers.FileField(help_text=f"Up to {MAX_UPLOAD_BYTES // MEGABYTE} MB.")
    split = serializers.ChoiceField(SPLIT_CHOICES, required=False, help_text="Default: as the file says, or training.")
    test_set = serializers.CharField(required=False, max_length=200, help_text="Default: the file’s name.")
    language = serializers.CharField(required=False, max_length=3, help_text="The language of new terms. Default: en.")
    term = serializers.CharField(required=False, max_length=200, help_text="The term of rows that do not name one.")
    editor = serializers.CharField(required=False, max_length=150, help_text="The editor of labels that name none.")
    key = serializers.FileField(required=False, help_text="The Senseval key to a test file.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Reject the options for examples if `kind` is anything else."""
        option_names = attrs.keys() - {"kind", "file"}
        if option_names and attrs["kind"] != "examples":
            raise serializers.ValidationError({min(option_names): "Give this only for examples."})
        return attrs


@add_request_example(MultiPartParser.media_type, file="other-system.txt")
class AnswerFileSerializer(StrictSerializer):
    """Another system's predictions, to be imported and scored."""

    file = serializers.FileField(help_text="A Senseval answer file. The file name becomes the name of the system.")


@extend_schema_serializer(component_name="Scored")
class AnswerImportResultSerializer(serializers.Serializer):
    """A message that names the test set that the imported answers matched, and counts the matches."""

    message = serializers.CharField()


@extend_schema_serializer(component_name="Summary")
class ImportSummarySerializer(serializers.Serializer):
    """What an import changed: counts by label, and notes."""

    counts = serializers.DictField(child=serializers.IntegerField())
    notes = serializers.ListField(child=serializers.CharField())


@extend_schema_serializer(component_name="Preview")
class ImportPreviewSerializer(ImportSummarySerializer):
    """What importing an uploaded file would change, with the id for confirming the import."""

    id = serializers.IntegerField(help_text="The id of the upload. Confirm it within a day.")
    sample = serializers.ListField(child=serializers.DictField(), help_text="The first rows, as they were read.")


class ExportQuerySerializer(StrictSerializer):
    """The query parameters that select the data and the file format of an export."""

    what = serializers.ChoiceField(list(EXPORT_DESCRIPTIONS.items()))
    suffix = serializers.ChoiceField(list(WRITERS), default="jsonl")
    split = serializers.ChoiceField(SPLIT_CHOICES, required=False, help_text="For examples, judgments and labels.")
    test_set = serializers.CharField(required=False, max_length=200, help_text="The name of the test set to export.")

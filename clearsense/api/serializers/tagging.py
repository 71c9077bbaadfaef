"""Serializers for tagging uploaded files."""

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictSerializer
from clearsense.downloads import TAGGING_UPLOAD_HELP_TEXT
from labeling.serving.models import Mode
from labeling.tagging.models import Tagging


class TaggingSerializer(serializers.ModelSerializer):
    """The state and progress of tagging one uploaded file."""

    # The sources of the first three fields are annotations from `Tagging.objects.with_progress`.
    progress = serializers.FloatField(help_text="Between 0 and 1.")
    rows = serializers.IntegerField(source="row_count", help_text="How many rows have been processed so far.")
    failed_rows = serializers.IntegerField(source="error_count", help_text="How many processed rows got an error.")
    expires_at = serializers.DateTimeField(allow_null=True, help_text="When the tagging will be deleted.")

    class Meta:
        model = Tagging
        fields = [
            "id",
            "name",
            "options",
            "state",
            "progress",
            "rows",
            "failed_rows",
            "message",
            "created_at",
            "finished_at",
            "expires_at",
        ]


@extend_schema_serializer(component_name="TaggingOrder")
@add_request_example(MultiPartParser.media_type, file="contexts.jsonl")
class TaggingUploadSerializer(StrictSerializer):
    """A file to tag. `provider` and `mode` override those of its rows."""

    file = serializers.FileField(help_text=TAGGING_UPLOAD_HELP_TEXT)
    provider = serializers.CharField(required=False, max_length=100)
    mode = serializers.ChoiceField(Mode.choices, required=False)

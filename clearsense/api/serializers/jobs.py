"""Request and response bodies of the job endpoints."""

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictSerializer
from labeling.corpus.services.extension import MAX_ADDED_CONTEXTS
from labeling.jobs.models import Job
from labeling.serving.models import Mode
from labeling.workflows.job_kinds import PUBLIC_JOB_KINDS


class JobSerializer(serializers.ModelSerializer):
    """A background job on one term, with its state and progress."""

    term = serializers.CharField(source="term.name")

    class Meta:
        model = Job
        fields = ["id", "kind", "term", "arguments", "state", "progress", "message", "created_at", "finished_at"]


@extend_schema_serializer(component_name="Queued")
class QueuedJobsSerializer(serializers.Serializer):
    """The jobs that a request has queued."""

    count = serializers.IntegerField()
    results = JobSerializer(many=True)


@extend_schema_serializer(component_name="Order")
@add_request_example(kind="train", terms=["queen"])
class JobRequestSerializer(StrictSerializer):
    """The kind of job to queue, the terms to queue it for, and the arguments of that kind."""

    kind = serializers.ChoiceField(list(PUBLIC_JOB_KINDS))
    terms = serializers.ListField(child=serializers.CharField(), default=list, help_text="Names. Default: all terms.")
    source = serializers.CharField(required=False, help_text="For collect.")  # type: ignore[assignment]
    provider = serializers.CharField(required=False, help_text="For train.")
    mode = serializers.ChoiceField(Mode.choices, required=False, help_text="For train.")
    count = serializers.IntegerField(
        min_value=1, max_value=MAX_ADDED_CONTEXTS, required=False, help_text="For add test contexts."
    )
    test_set_id = serializers.IntegerField(
        min_value=1,
        max_value=2**31,
        required=False,
        help_text="For add test contexts. Default: the current natural sample.",
    )

"""Serializers for discovering meanings: learning new terms, adopting candidates and assigning "other" contexts."""

from typing import Any

from django.db.models import BigIntegerField
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictSerializer
from clearsense.api.serializers.corpus import ContextSerializer
from clearsense.api.serializers.inventory import TermMeaningSerializer
from clearsense.api.serializers.jobs import JobSerializer
from labeling.corpus.models import Context
from labeling.discovery.context_groups import MAX_GROUPED_CONTEXTS
from labeling.discovery.models import Candidate
from labeling.inventory.models import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH


class StringListField(serializers.ListField):
    """A list of non-empty strings."""

    child = serializers.CharField()


class IdListField(serializers.ListField):
    """A list of row ids."""

    child = serializers.IntegerField(min_value=1, max_value=BigIntegerField.MAX_BIGINT)


class LearnSerializer(StrictSerializer):
    """A request to learn the terms with these names."""

    terms = StringListField()
    language = serializers.CharField(default="en", help_text="The language of the terms that do not exist yet.")


class CandidateSerializer(serializers.ModelSerializer):
    """A proposed meaning of a term."""

    seed_phrases = StringListField()
    examples = StringListField()
    origins = StringListField()

    class Meta:
        model = Candidate
        fields = ["id", "term", "name", "description", "link", "seed_phrases", "examples", "origins", "uses", "ticked"]


class ChosenCandidateSerializer(StrictSerializer):
    """The id of a candidate to adopt, with optional replacements for its name and seed phrases."""

    id = serializers.IntegerField()
    name = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, help_text="Default: as proposed.")
    seed_phrases = StringListField(required=False, help_text="Default: as proposed.")


@add_request_example(candidates=[{"id": 1}, {"id": 2, "name": "Machine"}])
class AdoptionSerializer(StrictSerializer):
    """A request to turn candidates into meanings."""

    candidates = ChosenCandidateSerializer(many=True, help_text="An empty list dismisses all candidates.")


@extend_schema_serializer(component_name="Adopted")
class AdoptionResultSerializer(serializers.Serializer):
    """The meanings that were created from candidates."""

    meanings = TermMeaningSerializer(many=True)


@extend_schema_serializer(component_name="Group")
class ContextGroupSerializer(serializers.Serializer):
    """A cluster of similar contexts, with the words that distinguish it from the other clusters."""

    words = StringListField()
    contexts = ContextSerializer(many=True)


class UnlabelledContextSerializer(serializers.ModelSerializer):
    """A mention of a term in its surrounding text, which nobody has judged."""

    id = serializers.IntegerField(allow_null=True, help_text="Null if it is not stored yet: `document` identifies it.")

    class Meta:
        model = Context
        fields = ["id", "document", "text", "start", "end"]


class ModelGroupSerializer(serializers.Serializer):
    """A cluster of unlabelled contexts that the active model answers "other", most typical first."""

    words = StringListField()
    contexts = UnlabelledContextSerializer(many=True)


@extend_schema_serializer(component_name="Groups")
class ContextGroupListSerializer(serializers.Serializer):
    """The clusters of a term's contexts that editors judged "other", and of those that its model answers "other"."""

    groups = ContextGroupSerializer(many=True)
    model_groups = ModelGroupSerializer(many=True)


@add_request_example(name="Bee", seed_phrases=["hive"], contexts=[1, 2])
class SplitSerializer(StrictSerializer):
    """A request to give contexts a new meaning or, with `existing`, one that the term has."""

    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    description = serializers.CharField(max_length=MAX_DESCRIPTION_LENGTH, default="", allow_blank=True)
    seed_phrases = StringListField(default=list)
    existing = serializers.BooleanField(default=False, help_text="`name` is one of the term's meanings, not a new one.")
    contexts = IdListField(max_length=MAX_GROUPED_CONTEXTS, default=list)
    documents = IdListField(
        max_length=MAX_GROUPED_CONTEXTS, default=list, help_text="The `document` of each chosen context with no id."
    )
    reopen = serializers.BooleanField(
        allow_null=True,
        default=None,
        help_text="Send the contexts back to the editors instead of labelling them. Default: true for a new meaning.",
    )
    retrain = serializers.BooleanField(default=False, help_text="Also queue a job that trains the term.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Reject the fields of a new meaning together with `existing`, and fill in the default of `reopen`."""
        if attrs["existing"] and (attrs["description"] or attrs["seed_phrases"]):
            raise serializers.ValidationError("Give `description` and `seed_phrases` only for a new meaning.")
        if attrs["reopen"] is None:
            attrs["reopen"] = not attrs["existing"]
        return attrs


@extend_schema_serializer(component_name="SplitOff")
class SplitResultSerializer(serializers.Serializer):
    """The meaning, and what happened to the contexts."""

    meaning = TermMeaningSerializer()
    labelled = serializers.IntegerField(
        source="labelled_count",
        help_text="With `reopen`, only those on which editors disagree, or that the term's study does not offer.",
    )
    reopened = serializers.IntegerField(source="reopened_count", help_text="They went back to the editors.")
    ignored = serializers.IntegerField(source="ignored_count", help_text="They are unknown, or have another label.")
    job = JobSerializer(allow_null=True, help_text="The job that `retrain` queued.")

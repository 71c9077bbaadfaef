"""Serializers for predictions and model versions.

Only `ModelVersionSerializer` runs during a request. The others describe the prediction endpoints in the OpenAPI
document: `labeling.serving` validates the input with msgspec, which is many times faster, and builds the responses.
"""

from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_serializer
from rest_framework import serializers

from clearsense.api.schema import StructListField, document_struct
from clearsense.api.serializers.base import ErrorSerializer
from labeling.serving.models import ModelVersion
from providers.answering import PredictionRequest

MAX_BATCH_SIZE = 10_000
PREDICTION_EXAMPLE = {"term": "queen", "context": "White gave up the queen for a rook and a bishop."}


@extend_schema_serializer(component_name="Clue")
class WordAttributionSerializer(serializers.Serializer):
    """A word of the context that supports the answer, with its offsets."""

    text = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    weight = serializers.FloatField(help_text="How much lower the answer's log-odds are without the word.")


class AnswerSerializer(serializers.Serializer):
    """The predicted meaning of one mention. `meaning` is null if the model abstains."""

    term = serializers.CharField()
    meaning = serializers.CharField(
        allow_null=True,
        help_text="A meaning's name, or “other”: none of the listed meanings or, in binary mode, not the target.",
    )
    meaning_id = serializers.IntegerField(allow_null=True, help_text="Null for “other”, and if the model abstains.")
    confidence = serializers.FloatField()
    scores = serializers.DictField(child=serializers.FloatField())
    start = serializers.IntegerField(allow_null=True)
    end = serializers.IntegerField(allow_null=True)
    provider = serializers.CharField(help_text="The algorithm that answered.")
    model_version = serializers.IntegerField()
    flags = serializers.ListField(
        child=serializers.CharField(),
        help_text=(
            "Any of `term_absent`, `no_evidence`, `unfamiliar`, `abstained`, `decided_by_rule` (an alias, an excluded "
            "phrase or a definition in the text decided the answer) and `fallback` (no encoder was available, so "
            "`provider` was trained in place of the chosen one)."
        ),
    )
    novelty = serializers.FloatField(allow_null=True, help_text="From 0 to 1: how unlike the known meanings it is.")
    explanation = WordAttributionSerializer(many=True, required=False)
    is_target = serializers.BooleanField(required=False, allow_null=True, help_text="Only in binary mode.")


@extend_schema_serializer(component_name="Batch")
class PredictionBatchSerializer(serializers.Serializer):
    """Several prediction requests."""

    items = StructListField(
        document_struct(PredictionRequest, component_name="Question"), help_text=f"At most {MAX_BATCH_SIZE:,}."
    )


@extend_schema_serializer(component_name="Results")
class BatchResultsSerializer(serializers.Serializer):
    """An answer or an error for each item of a batch, in order."""

    results = PolymorphicProxySerializer(
        component_name="Result",
        serializers=[AnswerSerializer, ErrorSerializer],
        resource_type_field_name=None,
        many=True,
    )


class MentionSerializer(AnswerSerializer):
    """The predicted meaning of a mention that was found in a text."""

    category = serializers.CharField(allow_blank=True, help_text="The term's category.")


@extend_schema_serializer(component_name="Unresolved")
class UnresolvedMentionSerializer(ErrorSerializer):
    """A mention that no model could answer, with the error."""

    term = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()


class AnnotationSerializer(serializers.Serializer):
    """The mentions of trained terms in a text."""

    mentions = MentionSerializer(many=True)
    unresolved = UnresolvedMentionSerializer(many=True, help_text="Mentions with no model for this provider and mode.")


class ResolvedMeaningSerializer(MentionSerializer):
    """The predicted meaning of a term in a search query."""

    link = serializers.CharField(allow_blank=True, help_text="The meaning's link.")
    added = serializers.ListField(
        child=serializers.CharField(), help_text="The words that it added to the query. None for “other”."
    )


@extend_schema_serializer(component_name="Rewriting")
class RewrittenQuerySerializer(serializers.Serializer):
    """A search query before and after keywords were added, with the meanings that they came from."""

    query = serializers.CharField(allow_blank=True)
    rewritten = serializers.CharField(allow_blank=True)
    meanings = ResolvedMeaningSerializer(many=True, help_text="One for each term. Offsets are into the query.")
    unresolved = UnresolvedMentionSerializer(many=True, help_text="Terms with no model for this provider.")


@extend_schema_serializer(component_name="Version")
class ModelVersionSerializer(serializers.ModelSerializer):
    """One trained model of a term."""

    objection = serializers.CharField(
        source="rejection_reason",
        required=False,
        allow_blank=True,
        help_text="Why it did not go live when it was trained.",
    )
    active = serializers.BooleanField(
        source="is_active", read_only=True, help_text="It answers callers who name no provider."
    )
    served = serializers.BooleanField(
        source="is_served", read_only=True, help_text="It answers callers who name its provider."
    )
    held = serializers.BooleanField(
        source="is_held", read_only=True, help_text="A rollback keeps it live until it is released."
    )

    class Meta:
        model = ModelVersion
        fields = [
            "id",
            "term",
            "provider",
            "mode",
            "target",
            "live",
            "active",
            "served",
            "held",
            "objection",
            "trained_on",
            "facts",
            "trained_at",
        ]

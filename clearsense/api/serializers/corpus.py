"""Serializers for documents, hits, contexts, exclusions and test sets."""

from typing import Any

from django.db.models import BigIntegerField
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictModelSerializer, StrictSerializer
from clearsense.api.serializers.studies import PastJudgmentSerializer
from labeling.corpus.models import Context, Document, Exclusion, Hit, TestSet, Verdict
from labeling.corpus.services.exclusions import set_excluded
from labeling.inventory.models import Term
from labeling.judging.models import MAX_NOTE_LENGTH
from labeling.judging.services.reviews import ContextState


class DocumentSummarySerializer(serializers.ModelSerializer):
    """A document without its text."""

    class Meta:
        model = Document
        fields = ["id", "source", "title", "url", "licence", "side", "created_at"]


class DocumentSerializer(DocumentSummarySerializer):
    """A document with its full text."""

    class Meta(DocumentSummarySerializer.Meta):
        fields = [*DocumentSummarySerializer.Meta.fields, "text"]


class HitSerializer(serializers.ModelSerializer):
    """A document that a search found for a term, with its assumed meaning."""

    document = DocumentSummarySerializer()

    class Meta:
        model = Hit
        fields = ["id", "term", "meaning", "document", "found_by", "source", "score", "is_natural", "confirmed"]


class ContextSerializer(serializers.ModelSerializer):
    """A mention of a term in its surrounding text, with its labels and judgments."""

    meanings = serializers.ListField(child=serializers.IntegerField(), help_text="The editorial label.")
    judgments = PastJudgmentSerializer(many=True)
    state = serializers.SerializerMethodField(help_text="Under `contexts` only. It lets a stale ruling be refused.")

    class Meta:
        model = Context
        fields = [
            "id",
            "term",
            "split",
            "test_set",
            "document",
            "text",
            "start",
            "end",
            "assumed",
            "verdict",
            "meanings",
            "waiting",
            "ruled",
            "gold",
            "judgments",
            "state",
        ]

    def get_state(self, context: Context) -> str | None:
        """Return the token only if the view asks for it, because it needs `prefetch_review_data`."""
        return ContextState.from_context(context).to_token() if self.context.get("include_state") else None


@add_request_example(meaning=1, gold=True)
class RulingSerializer(StrictSerializer):
    """An admin's final label for a context: either a `meaning` id or a `verdict`."""

    meaning = serializers.IntegerField(required=False, min_value=1, max_value=BigIntegerField.MAX_BIGINT)
    verdict = serializers.ChoiceField([Verdict.OTHER.value, Verdict.CANNOT_TELL.value], required=False)
    gold = serializers.BooleanField(default=False, help_text="Use the context to test editors with.")
    reason = serializers.CharField(default="", allow_blank=True, max_length=MAX_NOTE_LENGTH)
    state = serializers.CharField(required=False, help_text="The context's `state`. 409 if it has changed since.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Require exactly one of `meaning` and `verdict`, and return it as `choice`."""
        if ("meaning" in attrs) == ("verdict" in attrs):
            raise serializers.ValidationError("Give either a meaning or a verdict.")
        return attrs | {"choice": attrs.get("meaning") or attrs["verdict"]}


@add_request_example(term=1, kind="site", value="example.org")
class ExclusionSerializer(StrictModelSerializer):
    """A document, site or seed phrase that a term must not learn from."""

    term = serializers.PrimaryKeyRelatedField(queryset=Term.objects)

    class Meta:
        model = Exclusion
        fields = ["id", "term", "kind", "value"]
        validators: list[Any] = []  # no uniqueness check: a repeated request returns the existing exclusion

    def create(self, validated_data: dict[str, Any]) -> Exclusion:
        set_excluded(validated_data["term"], validated_data["kind"], validated_data["value"], excluded=True)
        return Exclusion.objects.get(**validated_data)


class TestSetSerializer(serializers.ModelSerializer):
    """A named set of test contexts."""

    class Meta:
        model = TestSet
        fields = ["id", "name", "kind", "created_at"]

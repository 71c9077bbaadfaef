"""Serializers for terms and meanings."""

from typing import Any

from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import RelatedTextsField, StrictModelSerializer, StrictSerializer
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import NewMeaning, create_term, save_meaning, update_meaning, update_term


class TermMeaningSerializer(StrictModelSerializer):
    """A meaning with its seed phrases, as a part of its term."""

    seed_phrases = RelatedTextsField(required=False)
    aliases = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Spellings that always have this meaning."
    )
    examples = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Sentences that editors see. They never train."
    )

    class Meta:
        model = Meaning
        fields = ["id", "name", "description", "link", "seed_phrases", "aliases", "examples"]


@add_request_example(term=1, name="Bee", description="The fertile female of a hive.", seed_phrases=["hive"])
class MeaningSerializer(TermMeaningSerializer):
    """A meaning with its seed phrases, its history and the id of its term."""

    former_names = serializers.ListField(child=serializers.CharField(), read_only=True)
    status = serializers.CharField(read_only=True, help_text="Empty, `retired` or `merged into NAME`.")

    class Meta(TermMeaningSerializer.Meta):
        fields = ["term", *TermMeaningSerializer.Meta.fields, "former_names", "status"]
        validators: list[Any] = []  # `save_meaning` checks the name, with a clearer message

    def validate_term(self, term: Term) -> Term:
        """Reject a change of an existing meaning's `term`."""
        if isinstance(self.instance, Meaning) and term != self.instance.term:
            raise serializers.ValidationError("A meaning cannot move to another term.")
        return term

    def create(self, validated_data: dict[str, Any]) -> Meaning:
        seed_phrases = validated_data.pop("seed_phrases", None)
        return save_meaning(Meaning(**validated_data), seed_phrases)

    def update(self, instance: Meaning, validated_data: dict[str, Any]) -> Meaning:
        validated_data.pop("term", None)
        return update_meaning(instance, validated_data)


@add_request_example(name="crane", meanings=[{"name": "Bird", "seed_phrases": ["wetland"]}, {"name": "Machine"}])
class TermSerializer(StrictModelSerializer):
    """A term with its current meanings and the providers that serve it."""

    spellings = serializers.ListField(child=serializers.CharField(), required=False)
    excluded_phrases = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Phrases in which the term has no listed meaning."
    )
    query_templates = RelatedTextsField(required=False)
    meanings = TermMeaningSerializer(
        source="get_current_meanings", many=True, required=False, help_text="Can be given only when adding the term."
    )
    held_back = serializers.BooleanField(
        source="is_withheld", required=False, help_text="Whether callers get no answer until its verdict is `pass`."
    )
    providers = serializers.SerializerMethodField(help_text="The providers that have a trained model.")

    class Meta:
        model = Term
        fields = [
            "id",
            "name",
            "language",
            "category",
            "spellings",
            "excluded_phrases",
            "meanings_complete",
            "target",
            "query_templates",
            "meanings",
            "providers",
            "target_accuracy",
            "held_back",
            "guidelines",
        ]
        extra_kwargs = {
            "meanings_complete": {"help_text": "Whether all of its meanings are listed, so that none is `other`."}
        }

    def get_providers(self, term: Term) -> list[str]:
        """Return the providers of `term.served_versions`, which `TermViewSet` prefetches. A new term has none."""
        return sorted({version.provider for version in getattr(term, "served_versions", [])})

    def create(self, validated_data: dict[str, Any]) -> Term:
        """Save a new term with its query templates and meanings."""
        new_meanings = []
        # DRF keys the validated `meanings` by the field's `source`.
        for meaning_data in validated_data.pop("get_current_meanings", []):
            seed_phrases = meaning_data.pop("seed_phrases", None)
            new_meanings.append(NewMeaning(Meaning(**meaning_data), seed_phrases))
        query_templates = validated_data.pop("query_templates", None)
        return create_term(Term(**validated_data), query_templates, new_meanings)

    def update(self, instance: Term, validated_data: dict[str, Any]) -> Term:
        """Save a term's own fields and query templates. A request that includes `meanings` is rejected."""
        if "get_current_meanings" in validated_data:
            raise serializers.ValidationError({"meanings": "Change them through /api/v1/meanings."})
        term = update_term(instance.pk, validated_data)
        vars(term)["served_versions"] = getattr(instance, "served_versions", [])
        return term


@add_request_example(into=2)
class MergeSerializer(StrictSerializer):
    """A request to merge a meaning into another one."""

    into = serializers.PrimaryKeyRelatedField(queryset=Meaning.objects, help_text="Another meaning of the same term.")

"""Serializers for studies, and for the history of judgments."""

from typing import Any

from django import forms
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictModelSerializer, StrictSerializer
from clearsense.api.serializers.judging import MAX_ROW_ID
from labeling.accounts.models import Role, User
from labeling.corpus.models import TestSet
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Study
from labeling.judging.study_checks import list_study_problems
from labeling.workflows.studies import save_study_and_start_training

MAX_IDS_PER_FIELD = 30_000


class BulkPrimaryKeyField(serializers.ManyRelatedField):
    """A list of ids of rows in `queryset`, looked up in one query. DRF's own field makes one query per id."""

    def __init__(self, queryset: Any, **field_options: Any) -> None:
        super().__init__(child_relation=serializers.PrimaryKeyRelatedField(queryset=queryset), **field_options)

    def to_internal_value(self, data: Any) -> list[Any]:
        """Return the rows whose ids are in `data`, or raise a validation error if an id is invalid or unknown."""
        id_list_field = serializers.ListField(
            child=serializers.IntegerField(min_value=1, max_value=MAX_ROW_ID),
            allow_empty=self.allow_empty,
            max_length=MAX_IDS_PER_FIELD,
        )
        row_ids = id_list_field.run_validation(data)
        lookup_field = forms.ModelMultipleChoiceField(self.child_relation.get_queryset(), required=False)
        return list(lookup_field.clean(row_ids))


@add_request_example(name="Second opinions", terms=[1], overlap=2, overlap_percent=20)
class StudySerializer(StrictModelSerializer):
    """A study: which editors judge which terms, and how many of them judge each context."""

    terms = BulkPrimaryKeyField(
        Term.objects, allow_empty=False, help_text="A term that is in another study moves here."
    )
    editors = BulkPrimaryKeyField(
        User.objects.filter(role=Role.EDITOR), required=False, help_text="None means every editor."
    )
    test_sets = BulkPrimaryKeyField(TestSet.objects, required=False, help_text="None means any set.")
    warnings = serializers.SerializerMethodField(help_text="Why the study cannot work as it is set.")

    class Meta:
        model = Study
        fields = [
            "id",
            "name",
            "work",
            "budget",
            "stops_early",
            "terms",
            "test_sets",
            "include_seed_sets",
            "editors",
            "guidelines",
            "overlap",
            "overlap_percent",
            "gold_percent",
            "warnings",
        ]

    def get_fields(self) -> dict[str, Any]:
        """Return the fields, with `editors` also accepting the study's members who are no longer editors."""
        fields: dict[str, Any] = super().get_fields()
        if isinstance(self.instance, Study):
            fields["editors"].child_relation.queryset |= User.objects.filter(pk__in=self.instance.editors.all())
        return fields

    def get_warnings(self, study: Study) -> list[str]:
        problems = list_study_problems(study, study.terms, study.editors.all(), study.test_sets.all())
        return [problem.message for problem in problems]

    def create(self, validated_data: dict[str, Any]) -> Study:
        terms = validated_data.pop("terms")
        editors = validated_data.pop("editors", [])
        test_sets = validated_data.pop("test_sets", None)
        return save_study_and_start_training(Study(**validated_data), terms, editors, test_sets)

    def update(self, instance: Study, validated_data: dict[str, Any]) -> Study:
        terms = validated_data.pop("terms", instance.terms)
        editors = validated_data.pop("editors", instance.editors.all())
        test_sets = validated_data.pop("test_sets", None)
        for field_name, value in validated_data.items():
            setattr(instance, field_name, value)
        return save_study_and_start_training(instance, list(terms), list(editors), test_sets)


class QualityQuerySerializer(StrictSerializer):
    """The query parameters of `GET studies/quality`."""

    study = serializers.PrimaryKeyRelatedField(queryset=Study.objects, required=False, help_text="Default: all terms.")


class PastJudgmentSerializer(serializers.ModelSerializer):
    """A judgment or a ruling as admins see it, whether it is current or was replaced."""

    editor = serializers.CharField(source="editor.username")
    meanings = serializers.ListField(child=serializers.IntegerField())
    offered = serializers.ListField(
        child=serializers.IntegerField(),
        help_text="Ids of the meanings that could be chosen at the time. Empty for an imported judgment.",
    )

    class Meta:
        model = Judgment
        fields = [
            "id",
            "context",
            "editor",
            "kind",
            "verdict",
            "meanings",
            "said",
            "offered",
            "note",
            "by_program",
            "seconds",
            "current",
            "created_at",
        ]
        extra_kwargs = {"said": {"source": "meaning_name"}}

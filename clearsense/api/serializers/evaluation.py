"""Serializers for the dashboards' query parameters, the serving policy and saved reports."""

from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictModelSerializer, StrictSerializer
from labeling.accounts.models import validate_target_accuracy
from labeling.evaluation.models import Report
from labeling.serving.policy import MAX_ERROR_COST, POLICY_NAMES


class EvaluationFilterSerializer(StrictSerializer):
    """The query parameters that select a test set, some of its terms, and a provider."""

    test_set = serializers.CharField(
        required=False, help_text="Its name. Default: the best-judged, as on the dashboard."
    )
    category = serializers.CharField(default="")
    language = serializers.CharField(default="")
    provider = serializers.CharField(default="", help_text="Default: each term's active model, with the policy.")


class VerdictFilterSerializer(StrictSerializer):
    """The query parameters that select terms, and what their verdicts are measured on and against."""

    test_set = serializers.CharField(source="test_set_name", required=False, help_text="Default: each term's best.")
    category = serializers.CharField(required=False)
    language = serializers.CharField(required=False)
    target_accuracy = serializers.FloatField(
        required=False, validators=[validate_target_accuracy], help_text="Default: each term's own, or the site's."
    )


@add_request_example(policy="confident", provider="naive-bayes", cost=3)
class PolicySerializer(StrictSerializer):
    """How the API answers callers who name no provider."""

    policy = serializers.ChoiceField(POLICY_NAMES)
    provider = serializers.CharField()
    cost = serializers.FloatField(
        min_value=0, max_value=MAX_ERROR_COST, help_text="The cost of a wrong answer, if a right one gains 1."
    )


class ReportSelectionSerializer(EvaluationFilterSerializer):
    """The query parameters that select what a report covers."""

    test_set = serializers.CharField(required=False, help_text="Its name. Default: the one that decides each term.")
    provider = serializers.CharField(default="", help_text="One whose accuracy is stated beside the active models'.")


@add_request_example(name="Before the launch", note="Ship the terms that pass.")
class ReportSerializer(StrictModelSerializer):
    """A saved report, without its HTML."""

    class Meta:
        model = Report
        fields = ["id", "name", "note", "created_at"]

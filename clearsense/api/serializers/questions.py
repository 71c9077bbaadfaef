"""Response bodies of the endpoints for a term's ten questions."""

from typing import Any

from rest_framework import serializers

from clearsense.api.serializers.jobs import JobSerializer
from clearsense.api.serializers.judging import LeasedContextSerializer, serialize_leased_contexts
from labeling.judging.models import QuestionRound
from labeling.workflows.question_results import get_round_result


def serialize_round(question_round: QuestionRound) -> dict[str, Any]:
    """Return `question_round` in the shape of `QuestionRoundSerializer`."""
    state = question_round.state
    is_asking = state == QuestionRound.State.ASKING
    open_questions = question_round.get_open_questions().select_related("context__term") if is_asking else []
    job = question_round.get_training_job()
    return {
        "id": question_round.pk,
        "term": question_round.term_id,
        "state": state,
        "question_count": question_round.question_count,
        "answered_count": question_round.answered_count,
        "contexts": serialize_leased_contexts([question.context for question in open_questions]),
        "job": JobSerializer(job).data if job else None,
        "result": get_round_result(question_round),
    }


# These serializers only describe that response in the OpenAPI document.


class ExcerptSerializer(serializers.Serializer):
    """A mention with the text around it."""

    before = serializers.CharField()
    mention = serializers.CharField()
    after = serializers.CharField()


class QuestionAnswerSerializer(serializers.Serializer):
    """A question's editorial label, and the answer of the model that chose the question."""

    excerpt = ExcerptSerializer()
    label = serializers.CharField()  # type: ignore[assignment]
    predicted = serializers.CharField()
    is_wrong = serializers.BooleanField()


class MeaningShareSerializer(serializers.Serializer):
    """The share of the unlabelled contexts, from 0 to 1, for which the old and the new model answer `meaning`."""

    meaning = serializers.CharField()
    old = serializers.FloatField()
    new = serializers.FloatField()


class ChangedAnswerSerializer(serializers.Serializer):
    """An unlabelled context with the different answers of the old and the new model."""

    excerpt = ExcerptSerializer()
    old = serializers.CharField()
    new = serializers.CharField()


class RoundComparisonSerializer(serializers.Serializer):
    """The answers on unlabelled contexts of the model that chose the questions and of the active model afterwards."""

    context_count = serializers.IntegerField()
    changed_count = serializers.IntegerField()
    shares = MeaningShareSerializer(many=True)
    examples = ChangedAnswerSerializer(many=True)
    has_other_groups = serializers.BooleanField(help_text="Whether `terms/ID/others` has `model_groups`.")


class RoundResultSerializer(serializers.Serializer):
    """What a round of questions changed."""

    labelled_count = serializers.IntegerField(help_text="Questions answered with a meaning or “other”.")
    wrong_count = serializers.IntegerField(help_text="How many of those the model had wrong. It is not an accuracy.")
    answers = QuestionAnswerSerializer(many=True)
    rejection_reason = serializers.CharField(allow_blank=True, help_text="Why the new model was held back, if it was.")
    comparison = RoundComparisonSerializer(allow_null=True, help_text="Null if either model can no longer be loaded.")


class QuestionRoundSerializer(serializers.Serializer):
    """Up to ten questions about a term, the training that follows them, and its result."""

    id = serializers.IntegerField()
    term = serializers.IntegerField()
    state = serializers.CharField(help_text=f"One of: {', '.join(QuestionRound.State.values)}.")
    question_count = serializers.IntegerField()
    answered_count = serializers.IntegerField(help_text="Skipped questions do not count.")
    contexts = LeasedContextSerializer(many=True, help_text="The open questions, in order.")
    job = JobSerializer(allow_null=True, help_text="The training job, after the last answer.")
    result = RoundResultSerializer(allow_null=True, help_text="Null until `state` is `done`.")

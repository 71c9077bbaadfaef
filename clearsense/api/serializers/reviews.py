"""Request and response bodies of the endpoints for flags and reviews."""

from typing import Annotated, Any, Literal

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from clearsense.api.serializers.base import StrictSerializer
from clearsense.api.serializers.judging import (
    MAX_ROW_ID,
    NO_NUL_PATTERN,
    JudgmentChoiceField,
    LeasedContextSerializer,
    RowId,
    serialize_leased_contexts,
)
from clearsense.api.serializers.questions import ExcerptSerializer
from labeling.corpus.models import Context, TestSet
from labeling.inventory.models import OTHER_NAME, Term
from labeling.judging.models import MAX_NOTE_LENGTH, Flag, Study
from labeling.judging.services.guidelines import Destination
from labeling.judging.services.judgments import format_label, is_published
from labeling.judging.services.reviews import ContextState, Review, get_open_flags
from labeling.workflows.review_queue import ReviewBatch, ReviewKind, WrongAnswer
from providers.labels import OTHER_MEANING_ID
from providers.text.mentions import extract_window

FLAG_EXCERPT_CHARS = 100
"""How much text a flag quotes on each side of the mention."""


class FlagSerializer(serializers.ModelSerializer):
    """An editor's question about a context, and the admin's reply."""

    term = serializers.CharField(source="context.term.name")
    editor = serializers.CharField(source="editor.username")
    excerpt = serializers.SerializerMethodField()
    ruling = serializers.CharField(allow_null=True, help_text="The label that an admin has given the context since.")

    class Meta:
        model = Flag
        fields = [
            "id",
            "context",
            "term",
            "excerpt",
            "editor",
            "question",
            "reply",
            "ruling",
            "created_at",
            "resolved_at",
        ]

    @extend_schema_field(ExcerptSerializer)
    def get_excerpt(self, flag: Flag) -> dict[str, str]:
        window = extract_window(flag.context.marked_text, FLAG_EXCERPT_CHARS)
        return {"before": window.before, "mention": window.mention, "after": window.after}


def _build_id_field() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_ROW_ID)


class ReviewQuerySerializer(StrictSerializer):
    """The query parameters of `GET reviews`."""

    kind = serializers.ChoiceField(ReviewKind.values, default=ReviewKind.DISPUTES.value)
    term = serializers.PrimaryKeyRelatedField(queryset=Term.objects, required=False, pk_field=_build_id_field())
    study = serializers.PrimaryKeyRelatedField(queryset=Study.objects, required=False, pk_field=_build_id_field())
    test_set = serializers.PrimaryKeyRelatedField(queryset=TestSet.objects, required=False, pk_field=_build_id_field())
    skip = serializers.ListField(child=_build_id_field(), default=list, help_text="Ids of contexts to leave out.")


class ReviewRequest(msgspec.Struct, rename={"context_id": "context", "editor_id": "editor", "offered_ids": "offered"}):
    """The body of `POST reviews` and `POST reviews/undo`."""

    context_id: RowId
    state: Annotated[str, msgspec.Meta(description="From `GET reviews`. 409 if the context has changed since.")]
    choice: int | Literal["other", "cannot tell", "keep", "reply"]
    key: Annotated[
        str,
        msgspec.Meta(
            min_length=1,
            max_length=150,
            pattern=NO_NUL_PATTERN,
            description="Any unique text. Sending it again saves nothing new.",
        ),
    ]
    reason: Annotated[
        str,
        msgspec.Meta(
            max_length=MAX_NOTE_LENGTH,
            pattern=NO_NUL_PATTERN,
            description="Stored with the ruling. It is also the reply to the context's flags.",
        ),
    ] = ""
    gold: Annotated[bool, msgspec.Meta(description="Use the context to test editors with.")] = False
    add_to: Annotated[
        Literal["guidelines", "examples"] | None,
        msgspec.Meta(description="Show editors the context, the answer and the reason."),
    ] = None
    editor_id: Annotated[RowId | None, msgspec.Meta(description="Reject the request unless you are this user.")] = None
    offered_ids: Annotated[
        set[RowId] | None, msgspec.Meta(description="Ids of the meanings that you chose from, as in `POST judgments`.")
    ] = None

    def to_review(self) -> Review:
        return Review(
            state=ContextState.from_token(self.state, self.context_id),
            choice=self.choice,
            key=self.key,
            reason=self.reason.strip(),
            gold=self.gold,
            destination=Destination(self.add_to) if self.add_to else None,
            offered_ids=self.offered_ids,
        )


def serialize_review_batch(batch: ReviewBatch) -> dict[str, Any]:
    """Return `batch` in the shape of `ReviewBatchSerializer`."""
    leased_fields = serialize_leased_contexts([context for context, _ in batch.items])
    contexts = [
        fields | _serialize_review_fields(context, wrong_answer)
        for fields, (context, wrong_answer) in zip(leased_fields, batch.items, strict=True)
    ]
    return {"contexts": contexts, "waiting": batch.waiting_count, "skipped": batch.skipped_count}


def _serialize_review_fields(context: Context, wrong_answer: WrongAnswer | None) -> dict[str, Any]:
    """Return what `ReviewContextSerializer` adds to `LeasedContextSerializer`."""
    meanings = list(context.term.meanings.all())
    judgments = list(context.judgments.all())
    votes = [
        {
            "editor": judgment.editor.username,
            "by_program": judgment.by_program,
            "choice": judgment.choice,
            "answer": format_label(judgment, meanings),
            "note": judgment.note,
        }
        for judgment in judgments
        if judgment.current
    ]
    prediction = None
    if wrong_answer:
        names_by_id = {meaning.pk: meaning.name for meaning in meanings}
        is_other = wrong_answer.meaning_id == OTHER_MEANING_ID
        prediction = {
            "choice": OTHER_NAME if is_other else wrong_answer.meaning_id,
            "answer": names_by_id.get(wrong_answer.meaning_id, OTHER_NAME),
            "confidence": wrong_answer.confidence,
        }
    return {
        "state": ContextState.from_context(context).to_token(),
        "label": format_label(context, meanings),
        "meanings": context.meanings,
        "gold": context.gold,
        "is_in_guidelines": any(map(is_published, judgments)),
        "votes": votes,
        "flags": [{"editor": flag.editor.username, "question": flag.question} for flag in get_open_flags(context)],
        "prediction": prediction,
    }


# These serializers only describe the response above in the OpenAPI document.


class VoteSerializer(serializers.Serializer):
    """An editor's current answer."""

    editor = serializers.CharField()
    by_program = serializers.BooleanField()
    choice = JudgmentChoiceField()
    answer = serializers.CharField()
    note = serializers.CharField(allow_blank=True)


class OpenFlagSerializer(serializers.Serializer):
    """A question that waits for a reply."""

    editor = serializers.CharField()
    question = serializers.CharField()


class WrongAnswerSerializer(serializers.Serializer):
    """The active model's answer."""

    choice = JudgmentChoiceField()
    answer = serializers.CharField()
    confidence = serializers.FloatField()


class ReviewContextSerializer(LeasedContextSerializer):
    """A context as an editor sees it, with all that an admin needs to rule on it."""

    state = serializers.CharField(help_text="Send it with the review.")
    label = serializers.CharField(allow_blank=True)  # type: ignore[assignment]
    meanings = serializers.ListField(child=serializers.IntegerField(), help_text="Ids of the label's meanings.")
    gold = serializers.BooleanField()
    is_in_guidelines = serializers.BooleanField(help_text="If editors have been shown its answer, it cannot be gold.")
    votes = VoteSerializer(many=True)
    flags = OpenFlagSerializer(many=True)
    prediction = WrongAnswerSerializer(allow_null=True, help_text="Null unless `kind` is `errors`.")


class ReviewBatchSerializer(serializers.Serializer):
    """The next contexts to review."""

    contexts = ReviewContextSerializer(many=True)
    waiting = serializers.IntegerField(help_text="All that need this review, including those in `skip`.")
    skipped = serializers.IntegerField()

"""Request and response bodies of the endpoints for editors and for feedback."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from clearsense.api.serializers.base import StrictSerializer
from clearsense.safe_markdown import render_markdown
from labeling.corpus.models import Context
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import MAX_NOTE_LENGTH, Feedback, Judgment, Study
from providers.text.mentions import extract_window

EDITOR_WINDOW_CHARS = 2000
"""How much text an editor sees on each side of the mention."""
MAX_ROW_ID = 2**63 - 1

NO_NUL_PATTERN = r"^[^\x00]*$"
RowId = Annotated[int, msgspec.Meta(ge=1, lt=MAX_ROW_ID)]
_Seconds = Annotated[float, msgspec.Meta(ge=0)]


# The editors' endpoints are called on every key press, so they avoid DRF's serializers, which are much slower. msgspec
# validates their requests, and the `serialize_*` functions build their responses.


class LeaseRequest(msgspec.Struct, rename={"term_id": "term", "include_skipped": "skipped", "test_set_id": "test_set"}):
    """The body of `POST queue`."""

    term_id: Annotated[RowId | None, msgspec.Meta(description="Only this term's contexts.")] = None
    include_skipped: Annotated[bool, msgspec.Meta(description="Offer again what you skipped.")] = False
    test_set_id: Annotated[RowId | None, msgspec.Meta(description="Only this test set's contexts.")] = None


class JudgmentRequest(
    msgspec.Struct,
    rename={
        "context_id": "context",
        "term_id": "term",
        "editor_id": "editor",
        "test_set_id": "test_set",
        "offered_ids": "offered",
        "pending_ids": "pending",
    },
):
    """The body of `POST judgments`."""

    context_id: RowId
    choice: int | Literal["other", "cannot tell", "skip", "unskip", "flag", "unflag", "undo"]
    key: Annotated[
        str,
        msgspec.Meta(
            min_length=1,
            max_length=200,
            pattern=NO_NUL_PATTERN,
            description="Any unique text. Sending it again saves nothing new.",
        ),
    ]
    note: Annotated[
        str, msgspec.Meta(max_length=MAX_NOTE_LENGTH, pattern=NO_NUL_PATTERN, description="For `flag`, the question.")
    ] = ""
    seconds: Annotated[_Seconds | None, msgspec.Meta(description="How long the editor took to answer.")] = None
    term_id: Annotated[RowId | None, msgspec.Meta(description="Lease the `next` contexts from this term only.")] = None
    editor_id: Annotated[RowId | None, msgspec.Meta(description="Reject the request unless you are this user.")] = None
    test_set_id: Annotated[RowId | None, msgspec.Meta(description="Lease the `next` contexts from this set only.")] = (
        None
    )
    offered_ids: Annotated[
        set[RowId] | None,
        msgspec.Meta(
            description="Ids of the meanings that you chose from. 409 if a later change invalidates `choice`."
        ),
    ] = None
    pending_ids: Annotated[
        set[RowId] | None,
        msgspec.Meta(description="Ids of the leased contexts that you have yet to answer. See `withdrawn`."),
    ] = None


class QueueStatusQuerySerializer(StrictSerializer):
    """The query parameters of `GET queue`."""

    context = serializers.IntegerField(min_value=1, max_value=MAX_ROW_ID)  # type: ignore[assignment]
    term = serializers.IntegerField(min_value=1, max_value=MAX_ROW_ID, default=None, help_text="Restricts the counts.")
    test_set = serializers.IntegerField(min_value=1, max_value=MAX_ROW_ID, default=None, help_text="Likewise.")


def serialize_leased_contexts(contexts: list[Context]) -> list[dict[str, Any]]:
    """Return `contexts` in the shape of `LeasedContextSerializer`.

    To keep editors unbiased, the result must not reveal an assumed label, a prediction, a source or a judgment.
    """
    terms = {context.term for context in contexts}
    fields_by_term_id = {
        term.pk: {"term": term.name, "language": term.language, **serialize_term_guidance(term)} for term in terms
    }
    results = []
    for context in contexts:
        window = extract_window(context.marked_text, EDITOR_WINDOW_CHARS)
        text_fields = {"id": context.pk, "before": window.before, "mention": window.mention, "after": window.after}
        results.append(text_fields | fields_by_term_id[context.term_id])
    return results


def serialize_term_guidance(term: Term) -> dict[str, Any]:
    """Return the current meanings and guidelines of `term` in the shape of `TermGuidanceSerializer`."""
    study_guidelines = Study.get_for_term(term.pk).guidelines
    return {
        "choices": serialize_choices(term.get_current_meanings()),
        "guidelines": study_guidelines,
        "guidelines_html": render_markdown(study_guidelines),
        "term_guidelines": term.guidelines,
        "term_guidelines_html": render_markdown(term.guidelines),
    }


def serialize_choices(meanings: Iterable[Meaning]) -> list[dict[str, Any]]:
    """Return `meanings` in the shape of `MeaningChoiceSerializer`."""
    return [
        {"id": meaning.pk, "name": meaning.name, "description": meaning.description, "examples": meaning.examples}
        for meaning in meanings
    ]


def serialize_judgment(judgment: Judgment) -> dict[str, Any]:
    """Return `judgment` in the shape of `JudgmentSerializer`, without `next`, `choices` and `shown`."""
    return {
        "id": judgment.pk,
        "choice": judgment.choice,
        "key": judgment.key,
        "note": judgment.note,
        "created_at": judgment.created_at,
        "context": judgment.context_id,
    }


def serialize_judgments_with_contexts(judgments: list[Judgment]) -> list[dict[str, Any]]:
    """Return `judgments` in the shape of `JudgmentSerializer`, each with its context as `shown`."""
    contexts = serialize_leased_contexts([judgment.context for judgment in judgments])
    return [
        serialize_judgment(judgment) | {"shown": context} for judgment, context in zip(judgments, contexts, strict=True)
    ]


# These serializers only describe the responses above in the OpenAPI document.


_FIXED_CHOICES = ["other", "cannot tell", "skip", "unskip", "flag", "unflag", "undo"]


@extend_schema_field({"oneOf": [{"type": "integer"}, {"type": "string", "enum": _FIXED_CHOICES}]})
class JudgmentChoiceField(serializers.Field):
    """A meaning id, or one of the fixed choices."""


@extend_schema_serializer(component_name="Choice")
class MeaningChoiceSerializer(serializers.Serializer):
    """A meaning that the editor can choose."""

    id = serializers.IntegerField()
    name = serializers.CharField()
    description = serializers.CharField()
    examples = serializers.ListField(child=serializers.CharField())


class TermGuidanceSerializer(serializers.Serializer):
    """The meanings that the editor can choose for a context now, and the guidelines for choosing."""

    choices = MeaningChoiceSerializer(many=True)
    guidelines = serializers.CharField(help_text="The study's, as Markdown.")
    guidelines_html = serializers.CharField()
    term_guidelines = serializers.CharField(help_text="The term's, as Markdown.")
    term_guidelines_html = serializers.CharField()


class LeasedContextSerializer(TermGuidanceSerializer):
    """A context as an editor sees it: the text around the mention, the meanings to choose from and the guidelines."""

    id = serializers.IntegerField()
    term = serializers.CharField()
    language = serializers.CharField()
    before = serializers.CharField()
    mention = serializers.CharField()
    after = serializers.CharField()


class EditorProgressSerializer(serializers.Serializer):
    """An editor's counts of contexts."""

    judged = serializers.IntegerField(help_text="By you. Counts stop at 10,000.")
    waiting = serializers.IntegerField(help_text="What you could still judge, including what others have leased.")
    skipped = serializers.IntegerField()


@extend_schema_serializer(component_name="ChoiceList")
class QueueStatusSerializer(TermGuidanceSerializer, EditorProgressSerializer):
    """The current meanings and guidelines for a context, and the editor's progress."""


@extend_schema_serializer(component_name="Queue")
class LeaseResponseSerializer(EditorProgressSerializer):
    """A batch of leased contexts, and the editor's progress."""

    contexts = LeasedContextSerializer(many=True)


class JudgmentSerializer(serializers.Serializer):
    """One of the editor's own judgments."""

    id = serializers.IntegerField(allow_null=True, help_text="Null if nothing was stored, as for a skip.")
    context = serializers.IntegerField()  # type: ignore[assignment]
    choice = JudgmentChoiceField()
    key = serializers.CharField()
    note = serializers.CharField()
    created_at = serializers.DateTimeField()
    next = LeasedContextSerializer(many=True, required=False, help_text="Newly leased contexts, when few are left.")
    choices = MeaningChoiceSerializer(many=True, required=False, help_text="The current ones, if `offered` was sent.")
    withdrawn = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="Those of `pending` that are no longer leased to you, as when their term has been decided.",
    )
    shown = LeasedContextSerializer(required=False, help_text="The context, when judgments are read.")


# Feedback


@extend_schema_serializer(component_name="Receipt")
class FeedbackReceiptSerializer(serializers.Serializer):
    """The result of submitting feedback."""

    term = serializers.CharField()
    new = serializers.BooleanField(help_text="False if the term already had this context.")
    waiting = serializers.BooleanField(help_text="Whether the editors' queue now offers it as a training context.")


class FeedbackSerializer(serializers.ModelSerializer):
    """A context that a client submitted, with the client's correction and the editors' label."""

    term = serializers.CharField(source="context.term.name")
    sender = serializers.CharField(source="sender.username")
    text = serializers.CharField(source="context.text")
    start = serializers.IntegerField(source="context.start")
    end = serializers.IntegerField(source="context.end")
    suggestion = serializers.CharField(allow_null=True, help_text="The sender's correction.")
    verdict = serializers.CharField(source="context.verdict", allow_blank=True, help_text="Blank until it is judged.")
    meanings = serializers.ListField(
        source="context.meanings", child=serializers.IntegerField(), help_text="Ids of the meanings that editors chose."
    )

    class Meta:
        model = Feedback
        fields = ["id", "term", "sender", "text", "start", "end", "suggestion", "verdict", "meanings", "created_at"]

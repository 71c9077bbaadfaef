"""API endpoints for the editors' queue and judgments, and for clients' feedback."""

import uuid
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework import status, viewsets
from rest_framework.authentication import SessionAuthentication
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.schema import document_struct
from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.judging import (
    FeedbackReceiptSerializer,
    FeedbackSerializer,
    JudgmentRequest,
    JudgmentSerializer,
    LeaseRequest,
    LeaseResponseSerializer,
    QueueStatusQuerySerializer,
    QueueStatusSerializer,
    serialize_choices,
    serialize_judgment,
    serialize_judgments_with_contexts,
    serialize_leased_contexts,
    serialize_term_guidance,
)
from clearsense.api.serializers.serving import PREDICTION_EXAMPLE
from clearsense.filters.judging import JudgmentFilter
from labeling.accounts.models import Role, TokenScope, User
from labeling.core.exceptions import UserError
from labeling.core.validation import convert_to_struct
from labeling.corpus.models import Context
from labeling.judging.models import Feedback, Judgment
from labeling.judging.services.feedback import FeedbackRequest, submit_feedback
from labeling.judging.services.flags import (
    FLAG_CHOICE,
    UNFLAG_CHOICE,
    end_unflagged_skips,
    get_unflagged_progress,
    save_flag,
    withdraw_flag,
)
from labeling.judging.services.guidelines import get_context_term
from labeling.judging.services.judgments import SKIP_CHOICE, UNDO_CHOICE, UNSKIP_CHOICE, save_judgment
from labeling.judging.services.queue import reserve_context, skip_context
from labeling.judging.services.withdrawals import withdraw_decided_contexts
from labeling.serving.model_cache import get_term_entry
from labeling.workflows.studies import lease_study_contexts, prefetch_study_contexts

document_judgment_request = extend_schema(
    request=document_struct(JudgmentRequest, component_name="NewJudgment"),
    responses={201: JudgmentSerializer},
    examples=[OpenApiExample("A meaning", {"context": 1, "choice": 2, "key": "a1b2c3"}, request_only=True)],
)


def parse_judgment_request(request: Request) -> JudgmentRequest:
    """Return the body of `request`, or raise `UserError` if it is invalid or names another editor than the caller."""
    body = convert_to_struct(dict(request.data), JudgmentRequest)
    reject_other_editor(request, body.editor_id)
    return body


def reject_other_editor(request: Request, editor_id: int | None) -> None:
    """Raise `UserError` if `editor_id` is given and is not the caller's."""
    if editor_id not in (None, request.user.pk):
        raise UserError("This answer is another editor's. Log in as them to send it.", "wrong_editor")


def is_token_request(request: Request) -> bool:
    """Return whether `request` comes from a program with a token, and not from the judging page with a session."""
    return not isinstance(request.successful_authenticator, SessionAuthentication)


def get_judgment_details(request: Request, body: JudgmentRequest) -> dict[str, Any]:
    """Return the keyword arguments of `save_judgment` for `request`, whose parsed body is `body`."""
    return {
        "note": body.note.strip(),
        "seconds": body.seconds,
        "by_program": is_token_request(request),
        "offered_ids": body.offered_ids,
    }


def build_judgment_response(judgment: Judgment, body: JudgmentRequest, next_contexts: list[Context]) -> Response:
    """Return the response to the request `body`, which resulted in `judgment` and leased `next_contexts`."""
    content = serialize_judgment(judgment)
    content["next"] = serialize_leased_contexts(next_contexts)
    if body.offered_ids is not None:
        content["choices"] = serialize_choices(judgment.current_meanings)
    return Response(content, status.HTTP_201_CREATED)


def _save_answer(request: Request, body: JudgmentRequest) -> Judgment:
    """Save the choice of `body`, and return its judgment. For a skip or a flag, that only shapes the response."""
    editor = cast(User, request.user)
    details = get_judgment_details(request, body)
    if body.choice == SKIP_CHOICE:
        skip_context(editor, body.context_id)
    elif body.choice == UNSKIP_CHOICE:
        reserve_context(editor, body.context_id)
    elif body.choice == FLAG_CHOICE:
        save_flag(editor, body.context_id, details["note"])
    elif body.choice == UNFLAG_CHOICE:
        withdraw_flag(editor, body.context_id)
    else:
        return save_judgment(editor, body.context_id, body.choice, body.key, **details)
    return Judgment(context_id=body.context_id, key=body.key, verdict=str(body.choice))


class QueueView(APIView):
    """The calling editor's queue of contexts."""

    roles = [Role.EDITOR]

    @extend_schema(parameters=[QueueStatusQuerySerializer], responses=QueueStatusSerializer)
    def get(self, request: Request) -> Response:
        """Get the current choices and guidelines for a context, and your counts. This leases nothing."""
        editor = cast(User, request.user)
        query = validate_data(QueueStatusQuerySerializer, request.query_params)
        guidance = serialize_term_guidance(get_context_term(editor, query["context"]))
        return Response(guidance | get_unflagged_progress(editor, query["term"], query["test_set"]))

    @extend_schema(
        request=document_struct(LeaseRequest, component_name="Wish"),
        responses=LeaseResponseSerializer,
        examples=[OpenApiExample("Example", {"term": 1}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Release the contexts that you have leased, and lease a new batch for ten minutes."""
        editor = cast(User, request.user)
        body = convert_to_struct(dict(request.data), LeaseRequest)
        if body.include_skipped:
            end_unflagged_skips(editor, body.term_id, body.test_set_id)
        contexts = lease_study_contexts(editor, body.term_id, test_set_id=body.test_set_id)
        progress = get_unflagged_progress(editor, body.term_id, body.test_set_id)
        return Response({"contexts": serialize_leased_contexts(contexts), **progress})


class JudgmentViewSet(viewsets.GenericViewSet):
    """Your own current judgments, newest first."""

    roles = [Role.EDITOR]
    serializer_class = JudgmentSerializer
    queryset = Judgment.objects.none()  # Only tells the OpenAPI generator the model.
    filterset_class = JudgmentFilter

    def get_queryset(self) -> QuerySet[Judgment]:
        own_judgments = Judgment.objects.filter(editor=self.request.user.pk, current=True)
        return own_judgments.select_related("context__term").order_by("-id")

    def list(self, request: Request) -> Response:
        """List your own current judgments, newest first, each with its context."""
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(serialize_judgments_with_contexts(list(page or [])))

    def retrieve(self, request: Request, pk: str) -> Response:
        """Get one of your own current judgments, with its context."""
        [body] = serialize_judgments_with_contexts([self.get_object()])
        return Response(body)

    def destroy(self, request: Request, pk: str) -> Response:
        """Retract a judgment. It stays in the history."""
        judgment = self.get_object()
        save_judgment(
            judgment.editor,
            judgment.context_id,
            UNDO_CHOICE,
            key=uuid.uuid4().hex,
            by_program=is_token_request(request),
        )
        return Response(status=status.HTTP_204_NO_CONTENT)

    @document_judgment_request
    def create(self, request: Request) -> Response:
        """Save a judgment, skip or flag the context, or undo any of these. A later answer replaces an earlier one."""
        editor = cast(User, request.user)
        body = parse_judgment_request(request)
        judgment = _save_answer(request, body)
        next_contexts = prefetch_study_contexts(editor, body.term_id, body.test_set_id)
        response = build_judgment_response(judgment, body, next_contexts)
        if body.pending_ids is not None:
            response.data["withdrawn"] = withdraw_decided_contexts(editor, body.pending_ids)
        return response


class FeedbackView(ListAPIView):
    """Contexts that clients submit for editors to judge."""

    roles = [Role.CLIENT]
    scope = TokenScope.FEEDBACK
    queryset = Feedback.objects.select_related("context__term", "sender", "meaning__merged_into")
    serializer_class = FeedbackSerializer

    def get_queryset(self) -> QuerySet[Feedback]:
        """Return the feedback that the caller may see, restricted to the query parameter `term` if it is given."""
        user = cast(User, self.request.user)
        feedback = super().get_queryset()
        if spelling := self.request.query_params.get("term"):
            feedback = feedback.filter(context__term__name=get_term_entry(spelling).name)
        return feedback if user.role == Role.ADMIN else feedback.filter(sender=user)

    @extend_schema(
        parameters=[OpenApiParameter("term", description="Only the feedback on this term.")],
        responses={200: FeedbackSerializer(many=True)},
    )
    def get(self, request: Request) -> Response:
        """List feedback, newest first, with the labels that editors gave it. A client sees only its own."""
        return self.list(request)

    @extend_schema(
        request=document_struct(FeedbackRequest, component_name="Remark"),
        responses={200: FeedbackReceiptSerializer},
        examples=[OpenApiExample("A correction", PREDICTION_EXAMPLE | {"meaning": "other"}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Send a context to the editors, with or without a correction. This stores the text around the mention."""
        return Response(submit_feedback(cast(User, request.user), request.data))

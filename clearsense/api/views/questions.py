"""API endpoints for a term's ten questions: starting a round, answering it, and reading what it changed."""

from typing import cast

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.questions import QuestionRoundSerializer, serialize_round
from clearsense.api.views.judging import (
    build_judgment_response,
    document_judgment_request,
    get_judgment_details,
    parse_judgment_request,
)
from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.inventory.models import Term
from labeling.judging.models import QuestionRound
from labeling.workflows.questions import answer_question, finish_round, start_round


def _get_newest_round(term_id: int) -> QuestionRound:
    """Return the newest round of the term `term_id`, or raise a "not found" error."""
    term = get_object_or_404(Term.objects, pk=term_id)
    question_round = term.question_rounds.first()
    if question_round is None:
        raise UserError(
            f"“{term}” has had no questions yet. Start them with POST terms/{term_id}/questions.", "not_found"
        )
    return question_round


class QuestionRoundView(APIView):
    """Ten questions about the contexts on which a term's active model is least certain."""

    @extend_schema(responses=QuestionRoundSerializer)
    def get(self, request: Request, term_id: int) -> Response:
        """Get the newest round: its open questions, its training job and, once that is done, what changed."""
        return Response(serialize_round(_get_newest_round(term_id)))

    @extend_schema(request=None, responses={200: QuestionRoundSerializer, 201: QuestionRoundSerializer})
    def post(self, request: Request, term_id: int) -> Response:
        """Start a round of up to ten questions. If one still waits for answers or for training, return that one."""
        question_round, is_new = start_round(get_object_or_404(Term.objects, pk=term_id))
        return Response(serialize_round(question_round), status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)


class QuestionAnswerView(APIView):
    """Answers to the questions about a term."""

    @document_judgment_request
    def post(self, request: Request, term_id: int) -> Response:
        """Answer a question, skip it or undo your answer. After the last one, the term is trained again."""
        term = get_object_or_404(Term.objects, pk=term_id)
        body = parse_judgment_request(request)
        details = get_judgment_details(request, body)
        judgment = answer_question(term, cast(User, request.user), body.context_id, body.choice, body.key, **details)
        return build_judgment_response(judgment, body, next_contexts=[])


class FinishQuestionRoundView(APIView):
    """Ending a round of questions early."""

    @extend_schema(request=None, responses=QuestionRoundSerializer)
    def post(self, request: Request, term_id: int) -> Response:
        """Drop the open questions and train with the answers so far. If the round's training failed, start it again."""
        question_round = _get_newest_round(term_id)
        finish_round(question_round)
        return Response(serialize_round(question_round))

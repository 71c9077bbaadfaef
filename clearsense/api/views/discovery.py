"""API endpoints for discovering a term's meanings, from proposed candidates and from contexts judged "other"."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.discovery import (
    AdoptionResultSerializer,
    AdoptionSerializer,
    CandidateSerializer,
    ContextGroupListSerializer,
    LearnSerializer,
    SplitResultSerializer,
    SplitSerializer,
)
from clearsense.api.serializers.jobs import QueuedJobsSerializer
from clearsense.api.views.jobs import build_queued_response
from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.discovery.models import Candidate
from labeling.inventory.models import Meaning, Term
from labeling.workflows.jobs import start_learning
from labeling.workflows.meaning_assignment import ContextSelection, assign_meaning
from labeling.workflows.meanings import adopt_candidates_and_learn
from labeling.workflows.other_answers import group_other_answers
from labeling.workflows.other_labels import group_other_contexts


class LearnView(APIView):
    """Learning terms from their names alone."""

    @extend_schema(
        request=LearnSerializer,
        responses={202: QueuedJobsSerializer},
        examples=[OpenApiExample("Two terms", {"terms": ["crane", "mole"]}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Queue one job for each term that finds its meanings, collects documents and trains, with no further input."""
        data = validate_data(LearnSerializer, request.data)
        return build_queued_response(start_learning(data["terms"], data["language"]))


class CandidateViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The meanings that a `find meanings` job proposed. The `ticked` ones are recommended."""

    queryset = Candidate.objects.all()
    serializer_class = CandidateSerializer
    filterset_fields = ["term", "ticked"]


class AdoptCandidatesView(APIView):
    """Choosing among the proposed meanings of one term."""

    @extend_schema(request=AdoptionSerializer, responses=AdoptionResultSerializer)
    def post(self, request: Request, term_id: int) -> Response:
        """Turn these candidates into meanings, delete the other candidates, and start learning the term."""
        term = get_object_or_404(Term.objects, pk=term_id)
        choices = validate_data(AdoptionSerializer, request.data)["candidates"]
        meanings = adopt_candidates_and_learn(term, _get_chosen_candidates(term, choices))
        return Response(AdoptionResultSerializer({"meanings": meanings}).data)


def _get_chosen_candidates(term: Term, choices: list[dict[str, Any]]) -> list[Candidate]:
    """Return the candidates of `term` that `choices` names by id, with any new name and seed phrases set, unsaved."""
    remaining_candidates = term.candidates.in_bulk()
    chosen_candidates = []
    for choice in choices:
        candidate = remaining_candidates.pop(choice["id"], None)
        if candidate is None:
            raise UserError("Name each of this term's present candidates at most once, and no others.")
        candidate.name = choice.get("name", candidate.name)
        candidate.seed_phrases = choice.get("seed_phrases", candidate.seed_phrases)
        chosen_candidates.append(candidate)
    return chosen_candidates


class OtherContextsView(APIView):
    """The contexts of one term that are "other" to editors or to its model, which may reveal a missing meaning."""

    @extend_schema(responses=ContextGroupListSerializer)
    def get(self, request: Request, term_id: int) -> Response:
        """List the contexts that editors judged "other" and those that the model answers "other", in groups."""
        term = get_object_or_404(Term.objects, pk=term_id)
        groups = {"groups": group_other_contexts(term), "model_groups": group_other_answers(term)}
        return Response(ContextGroupListSerializer(groups).data)

    @extend_schema(request=SplitSerializer, responses={201: SplitResultSerializer})
    def post(self, request: Request, term_id: int) -> Response:
        """Label contexts with a new or an existing meaning, or put them back in the judging queue."""
        term = get_object_or_404(Term.objects, pk=term_id)
        data = validate_data(SplitSerializer, request.data)
        result = assign_meaning(
            cast(User, request.user),
            _get_requested_meaning(term, data),
            ContextSelection(data["contexts"], data["documents"]),
            seed_phrases=data["seed_phrases"],
            reopen=data["reopen"],
            retrain=data["retrain"],
        )
        return Response(SplitResultSerializer(result).data, status.HTTP_201_CREATED)


def _get_requested_meaning(term: Term, data: dict[str, Any]) -> Meaning:
    """Return the meaning of `term` that the validated `data` of a `SplitSerializer` names, or a new, unsaved one."""
    if not data["existing"]:
        return Meaning(term=term, name=data["name"], description=data["description"])
    meaning = term.find_meaning(data["name"])
    if meaning is None:
        raise UserError(f"“{term}” has no meaning “{data['name']}”. Leave out `existing` to add it.", "unknown_meaning")
    return meaning

"""API endpoints for terms and meanings."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.filters import SearchFilter
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.inventory import MeaningSerializer, MergeSerializer, TermSerializer
from clearsense.filters.inventory import TermFilter
from labeling.accounts.models import Role
from labeling.core.exceptions import UserError
from labeling.inventory.models import Meaning, Term
from labeling.serving.models import ModelVersion
from labeling.term_status.counts import count_related_rows
from labeling.workflows.meanings import delete_term, merge_meanings, restore_meaning, retire_meaning


class TermViewSet(viewsets.ModelViewSet):
    """Terms, with their meanings and trained providers."""

    read_roles = [Role.CLIENT]
    serializer_class = TermSerializer
    filter_backends = [SearchFilter, DjangoFilterBackend]
    filterset_class = TermFilter
    search_fields = ["key", "name", "category", "spellings", "meanings__key", "meanings__aliases"]

    def get_queryset(self) -> QuerySet[Term]:
        """Return all terms, prefetching the related rows that `TermSerializer` reads."""
        served_versions = Prefetch("versions", ModelVersion.objects.filter_served(), to_attr="served_versions")
        return Term.objects.prefetch_related("meanings__seed_phrases", "query_templates", served_versions)

    @extend_schema(parameters=[OpenApiParameter("confirm", str, required=True, description="The term's name.")])
    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Delete the term permanently, with its meanings, contexts, judgments and models."""
        term = self.get_object()
        if request.query_params.get("confirm") != term.name:
            row_counts = ", ".join(f"{label}: {count:,}" for label, count in count_related_rows(term).items())
            raise UserError(f"Give the term's name as `confirm`. Deleting the term also deletes its {row_counts}.")
        delete_term(term)
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema_view(
    list=extend_schema(parameters=[OpenApiParameter("retired", bool, description="List retired and merged meanings.")])
)
class MeaningViewSet(viewsets.ModelViewSet):
    """Meanings, with their seed phrases. Deleting one retires it, which keeps its judgments."""

    queryset = Meaning.objects.select_related("merged_into").prefetch_related("seed_phrases")
    serializer_class = MeaningSerializer
    filter_backends = [SearchFilter, DjangoFilterBackend]
    filterset_fields = ["term", "name"]
    search_fields = ["key", "name", "description", "term__key", "seed_phrases__text", "aliases"]

    def get_queryset(self) -> QuerySet[Meaning]:
        """Return the current meanings or, for `retired=true`, the others. A change finds both, to say why it fails."""
        meanings = super().get_queryset()
        if self.action in ("list", "retrieve", "destroy"):
            return meanings.filter(retired=self.request.query_params.get("retired") == "true")
        return meanings

    def perform_destroy(self, instance: Meaning) -> None:
        retire_meaning(instance)

    @extend_schema(request=MergeSerializer)
    @action(detail=True, methods=["post"], url_path="merge", url_name="merge")
    def merge_meaning(self, request: Request, pk: str) -> Response:
        """Move the meaning's labels, judgments, seed phrases and aliases to the meaning `into`, and return that one."""
        meaning = self.get_object()
        into = validate_data(MergeSerializer, request.data)["into"]
        return Response(MeaningSerializer(merge_meanings(meaning, into)).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="restore", url_name="restore")
    def restore_retired_meaning(self, request: Request, pk: str) -> Response:
        """Undo the retirement of the meaning, and return it. A merge cannot be undone."""
        restore_meaning(self.get_object())
        return Response(MeaningSerializer(self.get_object()).data)

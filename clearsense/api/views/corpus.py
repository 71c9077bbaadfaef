"""API endpoints for collected and imported data: documents, hits, contexts, exclusions, test sets and data health."""

from typing import Any, cast

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.corpus import (
    ContextSerializer,
    DocumentSerializer,
    ExclusionSerializer,
    HitSerializer,
    RulingSerializer,
    TestSetSerializer,
)
from clearsense.filters.corpus import ContextFilter
from labeling.accounts.models import User
from labeling.corpus.models import Context, Document, Exclusion, Hit, TestSet
from labeling.corpus.services.exclusions import set_excluded
from labeling.evaluation.data_quality import check_data_quality
from labeling.inventory.models import Term
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.reviews import ContextState
from labeling.workflows.jobs import create_and_collect_test_set
from labeling.workflows.review_queue import prefetch_review_data


class DocumentViewSet(mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """A document with its full text."""

    queryset = Document.objects.all()
    serializer_class = DocumentSerializer


class HitViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The documents that seed phrases found for terms, highest score first, each with its assumed meaning."""

    # Prefetch instead of joining: with a join, the database reads the document of every hit before the requested page.
    queryset = Hit.objects.order_by("-score", "id").prefetch_related(
        Prefetch("document", Document.all_objects.defer("text"))
    )
    serializer_class = HitSerializer
    filterset_fields = ["term", "meaning", "source", "found_by", "confirmed"]


class ContextViewSet(viewsets.ReadOnlyModelViewSet):
    """Contexts with their labels and judgments. `verdict=disputed` selects those that need a ruling."""

    queryset = prefetch_review_data(Context.objects.order_by("id"))
    serializer_class = ContextSerializer
    filterset_class = ContextFilter

    def get_serializer_context(self) -> dict[str, Any]:
        return {**super().get_serializer_context(), "include_state": True}

    @extend_schema(request=RulingSerializer)
    @action(detail=True, methods=["post"], url_path="rule", url_name="rule")
    def submit_ruling(self, request: Request, pk: str) -> Response:
        """Set the context's label, overriding the editors' past and future judgments."""
        context = self.get_object()
        ruling = validate_data(RulingSerializer, request.data)
        loaded_values = ContextState.from_token(ruling["state"], context.pk).label_values if "state" in ruling else None
        admin = cast(User, request.user)
        save_ruling(admin, context.pk, ruling["choice"], ruling["gold"], loaded_values, ruling["reason"])
        updated_context = self.get_queryset().get(pk=context.pk)
        return Response(self.get_serializer(updated_context).data)


class ExclusionViewSet(
    mixins.CreateModelMixin, mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet
):
    """Documents, sites and seed phrases that a term must not learn from. A change applies from its next training."""

    queryset = Exclusion.objects.all()
    serializer_class = ExclusionSerializer
    filterset_fields = ["term", "kind"]

    def perform_destroy(self, instance: Exclusion) -> None:
        set_excluded(instance.term, instance.kind, instance.value, excluded=False)


class TestSetViewSet(viewsets.ReadOnlyModelViewSet):
    """Test sets, oldest first."""

    queryset = TestSet.objects.all()
    serializer_class = TestSetSerializer
    filterset_fields = ["name", "kind"]

    @extend_schema(request=None, responses={202: TestSetSerializer})
    def create(self, request: Request) -> Response:
        """Create a test set, and queue jobs that fill it from documents that no earlier test set used."""
        test_set = create_and_collect_test_set()
        return Response(TestSetSerializer(test_set).data, status.HTTP_202_ACCEPTED)


class DataQualityView(APIView):
    """The data quality report of one term."""

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, term_id: int) -> Response:
        """Report how often each seed phrase's and site's assumed labels are confirmed, and list likely problems."""
        term = get_object_or_404(Term.objects, pk=term_id)
        return Response(check_data_quality(term).to_dict())

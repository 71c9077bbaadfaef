"""API endpoints for predictions and model versions."""

import threading
from typing import Any

from django.db.models import QuerySet
from django_filters.rest_framework import BooleanFilter, FilterSet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.negotiation import JsonOnlyNegotiation
from clearsense.api.schema import document_struct
from clearsense.api.serializers.serving import (
    MAX_BATCH_SIZE,
    PREDICTION_EXAMPLE,
    AnnotationSerializer,
    AnswerSerializer,
    BatchResultsSerializer,
    ModelVersionSerializer,
    PredictionBatchSerializer,
    RewrittenQuerySerializer,
)
from clearsense.metrics import record_answers
from labeling.accounts.models import Role, TokenScope
from labeling.core.exceptions import UserError
from labeling.evaluation.comparison import compare_versions
from labeling.serving.annotation import MAX_EXPLANATIONS, AnnotationRequest, annotate_text
from labeling.serving.models import ModelVersion
from labeling.serving.predictor import predict_batch, raise_for_error
from labeling.serving.query_expansion import RewriteRequest, rewrite_query
from labeling.serving.rollbacks import release_hold, serve_version
from labeling.workflows.jobs import start_learning_on_the_fly
from providers.answering import Answer, PredictionRequest, build_error_answer

MAX_CONCURRENT_BATCHES = 2
"""The limit for one process. Further batches wait, because each running batch slows all its other requests."""

_batch_semaphore = threading.BoundedSemaphore(MAX_CONCURRENT_BATCHES)


def _predict_items(items: list[Any]) -> list[Answer]:
    """Return an answer or an error for each of `items`, start learning unknown terms, and record the metrics."""
    answers = predict_batch(items)
    unknown_term_indices = [
        index for index, answer in enumerate(answers) if "error" in answer and answer["error"]["code"] == "unknown_term"
    ]
    if unknown_term_indices:
        unknown_names = dict.fromkeys(items[index]["term"] for index in unknown_term_indices)
        started_names = {name for name in unknown_names if start_learning_on_the_fly(name)}
        for index in unknown_term_indices:
            if items[index]["term"] in started_names:
                answers[index] = build_error_answer("not_trained", "The term is new, and learning has started.")
    record_answers(answers)
    return answers


class BasePredictionView(APIView):
    """The base of the endpoints that clients call with the `predict` scope. For speed, it always renders JSON."""

    roles = [Role.CLIENT]
    scope = TokenScope.PREDICT
    content_negotiation_class = JsonOnlyNegotiation


class PredictView(BasePredictionView):
    """Prediction for one mention."""

    @extend_schema(
        request=document_struct(PredictionRequest, component_name="Question"),
        responses={200: AnswerSerializer},
        examples=[OpenApiExample("Chess", PREDICTION_EXAMPLE, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Predict which meaning a term has in a context."""
        [answer] = _predict_items([request.data])
        return Response(raise_for_error(answer))


class PredictBatchView(BasePredictionView):
    """Prediction for many mentions in one request."""

    @extend_schema(
        request=PredictionBatchSerializer,
        responses={200: BatchResultsSerializer},
        examples=[OpenApiExample("Chess", {"items": [PREDICTION_EXAMPLE]}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Predict each of `items`, in order. An invalid item gets its own error and does not fail the batch."""
        items = dict(request.data).get("items")
        if not isinstance(items, list):
            raise UserError("items: Give a list of questions.")
        if len(items) > MAX_BATCH_SIZE:
            raise UserError(f"A batch holds at most {MAX_BATCH_SIZE:,} items. Send it in parts.", "too_large")
        explanation_count = sum(isinstance(item, dict) and item.get("explain") is True for item in items)
        if explanation_count > MAX_EXPLANATIONS:
            raise UserError(f"At most {MAX_EXPLANATIONS} items of a batch can ask for an explanation.", "too_large")
        with _batch_semaphore:
            return Response({"results": _predict_items(items)})


class AnnotateView(BasePredictionView):
    """Prediction for all the mentions in a text."""

    @extend_schema(
        request=document_struct(AnnotationRequest, component_name="Passage"),
        responses={200: AnnotationSerializer},
        examples=[OpenApiExample("Chess", {"text": "White gave up the queen for two rooks."}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Find every mention of every trained term in a text, and predict the meaning of each."""
        return Response(annotate_text(request.data))


class RewriteView(BasePredictionView):
    """Search query expansion."""

    @extend_schema(
        request=document_struct(RewriteRequest, component_name="Search"),
        responses={200: RewrittenQuerySerializer},
        examples=[
            OpenApiExample("Car", {"query": "Saturn", "context": "see a list of dealer showrooms"}, request_only=True)
        ],
    )
    def post(self, request: Request) -> Response:
        """Predict the meanings of the ambiguous terms in a search query, and append keywords for those meanings."""
        return Response(rewrite_query(request.data))


class ModelVersionFilter(FilterSet):
    """The query parameters of the list of model versions."""

    active = BooleanFilter("is_active")

    class Meta:
        model = ModelVersion
        fields = ["term", "provider", "mode", "live"]


class ModelVersionViewSet(viewsets.ReadOnlyModelViewSet):
    """Model versions, newest first."""

    queryset: QuerySet[Any] = ModelVersion.objects.none()
    serializer_class = ModelVersionSerializer
    filterset_class = ModelVersionFilter

    def get_queryset(self) -> QuerySet[Any]:
        return ModelVersion.objects.annotate_status()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="serve", url_name="serve")
    def serve_model_version(self, request: Request, pk: str) -> Response:
        """Serve this version, and the other mode's version from the same training run.

        Serving any but the provider's newest version is a rollback: training does not replace it until it is released.
        """
        serve_version(self.get_object())
        return Response(ModelVersionSerializer(self._load_version(pk)).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="release", url_name="release")
    def release_model_version(self, request: Request, pk: str) -> Response:
        """End the rollback of this version's term and provider, and serve the newest versions unless they are worse."""
        release_hold(self.get_object())
        return Response(ModelVersionSerializer(self._load_version(pk)).data)

    def _load_version(self, pk: str) -> ModelVersion:
        """Return the version `pk` as it is stored now. Unlike `get_object`, it ignores the query's filters."""
        return get_object_or_404(self.get_queryset(), pk=pk)

    @extend_schema(parameters=[OpenApiParameter("before", int, required=True)], responses=OpenApiTypes.OBJECT)
    @action(detail=True, url_path="compare", url_name="compare")
    def compare_model_versions(self, request: Request, pk: str) -> Response:
        """Compare this version with the version `before` on the judged test contexts, using McNemar's paired test."""
        version_before = get_object_or_404(ModelVersion, pk=request.query_params.get("before"))
        comparison = compare_versions(version_before, self.get_object())
        return Response(comparison.to_dict())

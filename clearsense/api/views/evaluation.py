"""The dashboards of verdicts, accuracy and errors. A table is a list of rows, keyed like its CSV file."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.evaluation import (
    EvaluationFilterSerializer,
    VerdictFilterSerializer,
)
from labeling.corpus.models import Context
from labeling.evaluation.accuracy import build_accuracy_tables, summarize_accuracy
from labeling.evaluation.error_analysis.overlap import build_overlap_tables
from labeling.evaluation.error_analysis.ranking import rank_terms_by_errors
from labeling.evaluation.error_analysis.term_errors import (
    analyze_term_errors,
    explain_prediction,
    find_explaining_version,
)
from labeling.evaluation.metrics import EvaluationFilter, find_test_sets
from labeling.evaluation.verdicts import load_selected_verdicts
from labeling.inventory.models import Term

COMPARED_PROVIDERS_PARAMETER = OpenApiParameter(
    "with", str, many=True, explode=True, description="The providers to compare. Default: all."
)

document_dashboard = extend_schema(parameters=[EvaluationFilterSerializer], responses=OpenApiTypes.OBJECT)


def parse_evaluation_filter(request: Request) -> EvaluationFilter:
    """Return the filter that the query parameters specify.

    Raises `UserError` if no provider has been scored on the selection, or if the requested provider has not.
    """
    parameters = validate_data(EvaluationFilterSerializer, request.query_params)
    test_set_name = parameters.get("test_set")
    evaluation_filter = EvaluationFilter(
        test_set_id=find_test_sets(test_set_name)[0].pk if test_set_name else None,
        category=parameters["category"],
        language=parameters["language"],
        requested_provider=parameters["provider"],
    )
    evaluation_filter.require_results()
    return evaluation_filter


def build_dashboard_response(evaluation_filter: EvaluationFilter, results: dict[str, Any]) -> Response:
    """Return `results`, preceded by the test set, the provider and the coverage that they refer to."""
    return Response(
        {
            "test_set": str(evaluation_filter.test_set),
            "provider": evaluation_filter.provider_names,
            "is_active": evaluation_filter.is_active,
            "fallback": evaluation_filter.metrics.describe_fallbacks(evaluation_filter.provider),
            "is_complete": not evaluation_filter.unscored_term_count,
            "coverage": evaluation_filter.coverage.to_dict(),
            **results,
        }
    )


class VerdictView(APIView):
    """The verdicts of the dashboard's overview."""

    @extend_schema(parameters=[VerdictFilterSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Return, under `terms`, the rows of `clearsense evaluate --by-term --json`."""
        verdicts = load_selected_verdicts(**validate_data(VerdictFilterSerializer, request.query_params))
        return Response({"terms": [verdict.to_dict() for verdict in verdicts]})


class AccuracyDashboardView(APIView):
    """The accuracy tables of the papers' page."""

    @document_dashboard
    def get(self, request: Request) -> Response:
        """Return the accuracy overall, by provider, by number of meanings and by term, and the label noise."""
        evaluation_filter = parse_evaluation_filter(request)
        summary = summarize_accuracy(evaluation_filter)
        tables = build_accuracy_tables(evaluation_filter)
        return build_dashboard_response(evaluation_filter, {"summary": summary.to_dict(), **tables})


class ErrorRankingView(APIView):
    """The ranking of terms in the dashboard "What should we fix?"."""

    @document_dashboard
    def get(self, request: Request) -> Response:
        """Return the terms that have errors, most first, each with the likely cause and the next action."""
        evaluation_filter = parse_evaluation_filter(request)
        ranking = rank_terms_by_errors(evaluation_filter)
        return build_dashboard_response(evaluation_filter, {"summary": ranking.summary, "terms": ranking.rows})


class TermErrorsView(APIView):
    """One provider's errors on one term."""

    @document_dashboard
    def get(self, request: Request, term_id: int) -> Response:
        """Return the term's confusion matrix, each meaning's precision and recall, and the wrong predictions."""
        evaluation_filter = parse_evaluation_filter(request)
        term = get_object_or_404(Term.objects, pk=term_id)
        errors = analyze_term_errors(evaluation_filter, term)
        return build_dashboard_response(evaluation_filter, {"term": term.name, **errors.to_dict()})


class ExplanationView(APIView):
    """The explanation of one prediction."""

    @document_dashboard
    def get(self, request: Request, context_id: int) -> Response:
        """Return the words that decide the provider's answer for the context."""
        provider = parse_evaluation_filter(request).provider
        context = get_object_or_404(Context.objects, pk=context_id)
        explanation = [attribution.to_dict() for attribution in explain_prediction(context, provider)]
        version = find_explaining_version(context.term_id, provider)
        return Response({"provider": version.provider, "explanation": explanation})


class ProviderOverlapView(APIView):
    """The overlap between the errors of several providers."""

    @extend_schema(parameters=[EvaluationFilterSerializer, COMPARED_PROVIDERS_PARAMETER], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """Return the shares of the contexts that all, some, none and at least one of the providers get right."""
        evaluation_filter = parse_evaluation_filter(request)
        tables = build_overlap_tables(evaluation_filter.metrics, request.query_params.getlist("with"))
        return build_dashboard_response(evaluation_filter, tables)

"""API endpoints for saved reports."""

from typing import cast

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.evaluation import ReportSelectionSerializer, ReportSerializer
from clearsense.dashboards.reports import build_report, build_report_response
from labeling.accounts.models import User
from labeling.evaluation.metrics import find_test_sets
from labeling.evaluation.models import Report
from labeling.evaluation.report_figures import ReportSelection


class ReportViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Saved reports."""

    queryset = Report.objects.defer("body")
    serializer_class = ReportSerializer
    filterset_fields = ["name"]

    @extend_schema(parameters=[ReportSelectionSerializer])
    def create(self, request: Request) -> Response:
        """Save a report of the verdicts, the policy and editors' work. While scoring is incomplete, it gives 409."""
        values = validate_data(ReportSerializer, request.data)
        parameters = validate_data(ReportSelectionSerializer, request.query_params)
        test_set_name = parameters.pop("test_set", None)
        test_set = find_test_sets(test_set_name)[0] if test_set_name else None
        report = build_report(ReportSelection(test_set, **parameters), cast(User, request.user), **values)
        report.save()
        return Response(ReportSerializer(report).data, status.HTTP_201_CREATED)

    @extend_schema(responses={(200, "text/html"): OpenApiTypes.STR})
    def retrieve(self, request: Request, pk: str) -> HttpResponse:
        """Return the report as one HTML file."""
        return build_report_response(self.get_object())

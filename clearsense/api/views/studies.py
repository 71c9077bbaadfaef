"""API endpoints for studies, and for the history of judgments."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.studies import PastJudgmentSerializer, QualityQuerySerializer, StudySerializer
from clearsense.filters.judging import HistoryFilter, StudyFilter
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Judgment, Study
from labeling.judging.services.studies import delete_study
from labeling.workflows.studies import get_study_progress


class StudyViewSet(viewsets.ModelViewSet):
    """Studies define which editors judge which terms, and how. Deleting a study keeps its judgments."""

    queryset = Study.objects.prefetch_related("editors", "test_sets")
    serializer_class = StudySerializer
    filterset_class = StudyFilter

    def perform_destroy(self, instance: Study) -> None:
        delete_study(instance)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=False, url_path="progress", url_name="progress")
    def get_progress(self, request: Request) -> Response:
        """Get each study's counts. The last row, whose `id` is null, is for the terms that are in no study."""
        rows = [{"id": study.pk, "name": study.name, **counts} for study, counts in get_study_progress()]
        return Response({"studies": rows})

    @extend_schema(parameters=[QualityQuerySerializer], responses=OpenApiTypes.OBJECT)
    @action(detail=False, url_path="quality", url_name="quality")
    def get_quality_report(self, request: Request) -> Response:
        """Get the agreement for each term and each pair of editors, and each editor's speed and accuracy."""
        study = validate_data(QualityQuerySerializer, request.query_params).get("study")
        report = compute_quality_report(study.terms if study else None)
        return Response(report.to_dict())


class JudgmentHistoryViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """All editors' judgments and all rulings, including replaced ones, newest first."""

    queryset = Judgment.objects.select_related("editor").order_by("-id")
    serializer_class = PastJudgmentSerializer
    filterset_class = HistoryFilter

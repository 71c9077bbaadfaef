"""API endpoints for importing an uploaded file after a preview, and for downloading an export."""

from pathlib import PurePath
from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.formats import (
    AnswerFileSerializer,
    AnswerImportResultSerializer,
    ExportQuerySerializer,
    ImportPreviewSerializer,
    ImportSummarySerializer,
    UploadSerializer,
)
from clearsense.downloads import build_export_response
from labeling.accounts.models import User
from labeling.formats.importers.options import ImportOptions
from labeling.formats.importers.predictions import import_predictions
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.models import Upload
from labeling.formats.readers.text import read_text
from labeling.formats.services import confirm_upload, preview_upload


class ImportViewSet(viewsets.GenericViewSet):
    """Imports of uploaded files. Only the user who uploaded a file can confirm its import."""

    parser_classes = [MultiPartParser]
    queryset = Upload.objects.none()  # gives the schema generator the model

    def get_queryset(self) -> QuerySet[Upload]:
        return Upload.objects.filter(owner=self.request.user.pk)

    @extend_schema(request=UploadSerializer, responses={201: ImportPreviewSerializer})
    def create(self, request: Request) -> Response:
        """Validate a file and report what importing it would change. Nothing is imported until you confirm."""
        data = validate_data(UploadSerializer, request.data)
        file = data["file"]
        key_file = data.pop("key", None)
        owner = cast(User, request.user)
        upload, summary = preview_upload(owner, data["kind"], file.name, file, ImportOptions.from_dict(data), key_file)
        body = {"id": upload.pk, **_serialize_summary(summary), "sample": [row.cells for row in summary.sample_rows]}
        return Response(body, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses=ImportSummarySerializer)
    @action(detail=True, methods=["post"], url_path="confirm", url_name="confirm")
    def confirm_import(self, request: Request, pk: str) -> Response:
        """Import a file that you have uploaded. Either all of its rows are imported, or none."""
        summary = confirm_upload(self.get_object())
        return Response(_serialize_summary(summary))

    @extend_schema(request=AnswerFileSerializer, responses=AnswerImportResultSerializer)
    @action(detail=False, methods=["post"], url_path="answers", url_name="answers")
    def import_answers(self, request: Request) -> Response:
        """Import another system's Senseval answer file, without a preview, to score it beside the providers."""
        file = validate_data(AnswerFileSerializer, request.data)["file"]
        message = import_predictions(read_text(file), system_name=PurePath(file.name).stem)
        return Response({"message": message})


class ExportView(APIView):
    """Exports of terms, examples, judgments, labels and documents."""

    @extend_schema(
        parameters=[ExportQuerySerializer], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Download data as a file that can be imported again."""
        query = validate_data(ExportQuerySerializer, request.query_params)
        return build_export_response(
            kind=query["what"],
            suffix=query["suffix"],
            split=query.get("split", ""),
            test_set_name=query.get("test_set", ""),
        )


def _serialize_summary(summary: ImportSummary) -> dict[str, Any]:
    """Return `summary` in the form that `ImportSummarySerializer` documents."""
    return {"counts": dict(summary.nonzero_counts), "notes": summary.notes}

"""API endpoints for tagging uploaded files."""

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.tagging import TaggingSerializer, TaggingUploadSerializer
from clearsense.downloads import build_tagging_response
from labeling.tagging.models import Tagging
from labeling.tagging.services import cancel_tagging, start_tagging


class TaggingViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Uploaded files that the workers tag, newest first."""

    queryset = Tagging.objects.with_progress()
    serializer_class = TaggingSerializer
    parser_classes = [MultiPartParser]
    filterset_fields = ["state"]

    @extend_schema(request=TaggingUploadSerializer, responses={202: TaggingSerializer})
    def create(self, request: Request) -> Response:
        """Upload a file, and queue a prediction for each of its rows."""
        data = validate_data(TaggingUploadSerializer, request.data)
        file = data["file"]
        tagging = start_tagging(file.name, file, provider=data.get("provider", ""), mode=data.get("mode", ""))
        tagging_with_progress = self.get_queryset().get(pk=tagging.pk)
        return Response(TaggingSerializer(tagging_with_progress).data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="cancel", url_name="cancel")
    def stop_tagging(self, request: Request, pk: str) -> Response:
        """Cancel the tagging, and delete its text and its results so far."""
        cancel_tagging(self.get_object())
        cancelled_tagging = self.get_object()
        return Response(TaggingSerializer(cancelled_tagging).data)

    @extend_schema(responses={(200, "application/x-ndjson"): bytes})
    @action(detail=True, url_path="download", url_name="download")
    def download_results(self, request: Request, pk: str) -> StreamingHttpResponse:
        """Download a prediction or an error for each row, in order, as JSON Lines."""
        return build_tagging_response(self.get_object())

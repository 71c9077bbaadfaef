"""API views for the site settings and the sources. Their docstrings are the descriptions in the OpenAPI document."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clearsense.api.serializers.base import validate_data
from clearsense.api.serializers.configuration import (
    InstalledSourcesSerializer,
    SettingsSerializer,
    SourceCheckSerializer,
)
from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.corpus.sources.registry import create_source, list_source_names
from labeling.serving.policy import update_settings


class SettingsView(APIView):
    """Reads and updates the site settings."""

    serializer_class = SettingsSerializer

    def get(self, request: Request) -> Response:
        """Return the current settings, including those that environment variables override."""
        return Response(SettingsSerializer(SiteSettings.load()).data)

    def patch(self, request: Request) -> Response:
        """Update the given settings. Numbers and newly enabled providers take effect when you next collect and train.

        A new default provider replaces the policy with `always`, and is trained for the terms that lack it.
        """
        values = validate_data(SettingsSerializer, request.data, partial=True)
        site_settings = update_settings(values)
        return Response(SettingsSerializer(site_settings).data)


class SourceListView(APIView):
    """Lists the sources of documents."""

    @extend_schema(responses=InstalledSourcesSerializer)
    def get(self, request: Request) -> Response:
        """List the installed sources, and say which are chosen in the settings."""
        chosen_names = SiteSettings.load().sources
        sources = [
            {"name": name, "summary": create_source(name).summary, "chosen": name in chosen_names}
            for name in list_source_names()
        ]
        return Response({"sources": sources})


class SourceCheckView(APIView):
    """Tests one source."""

    @extend_schema(
        parameters=[OpenApiParameter("name", str, "path", enum=list_source_names())],
        request=None,
        responses=SourceCheckSerializer,
    )
    def post(self, request: Request, name: str) -> Response:
        """Test the source with the current settings. A source that fails gives status 200, with `works` false."""
        source = create_source(name)
        try:
            return Response({"works": True, "message": source.check()})
        except UserError as error:
            return Response({"works": False, "message": str(error)})

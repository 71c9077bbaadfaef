"""The liveness and readiness probes for load balancers, and the metrics for Prometheus."""

from contextlib import suppress
from functools import cache

from django import db
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponse, JsonResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.request import Request
from rest_framework.views import APIView

from clearsense.api.negotiation import JsonOnlyNegotiation
from clearsense.metrics import render_metrics
from labeling.accounts.models import TokenScope


def check_liveness(request: HttpRequest) -> JsonResponse:
    """Respond with status 200, without using the database."""
    return JsonResponse({"status": "ok"})


def check_readiness(request: HttpRequest) -> JsonResponse:
    """Respond with status 200 if the database is reachable and migrated, and with 503 otherwise.

    The broker is not checked, because predictions do not need it.
    """
    with suppress(db.Error):
        applied_migrations = MigrationRecorder(db.connection).applied_migrations()
        if _get_latest_migrations().issubset(applied_migrations):
            return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "unavailable"}, status=503)


@cache
def _get_latest_migrations() -> set[tuple[str, str]]:
    """Return the app label and the name of each app's latest migration on disk."""
    return set(MigrationLoader(connection=None).graph.leaf_nodes())


@extend_schema(exclude=True)
class MetricsView(APIView):
    """Serves the Prometheus metrics to admins. A token needs the scope "monitor"."""

    scope = TokenScope.MONITOR
    content_negotiation_class = JsonOnlyNegotiation  # the default would reject Prometheus's Accept header

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(render_metrics(), content_type=CONTENT_TYPE_PLAIN_0_0_4)

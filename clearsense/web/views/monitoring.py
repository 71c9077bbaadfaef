"""The status page."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from clearsense.web.decorators import allow_roles
from labeling.accounts.models import Role
from labeling.jobs.broker import is_broker_reachable
from labeling.monitoring import get_queue_statuses, get_source_statuses, get_worker_statuses
from labeling.serving.services import get_damaged_versions

MAX_LISTED_DAMAGED_VERSIONS = 10


@allow_roles(Role.ADMIN)
def show_status(request: HttpRequest) -> HttpResponse:
    """Show the state of the broker, the queues, the workers and the sources, and any damaged model versions."""
    template_context = {
        "database_name": connection.display_name,
        "broker_name": "SQLite" if settings.BROKER_FILE else "Redis",
        "is_broker_reachable": is_broker_reachable(),
        "worker_statuses": get_worker_statuses(),
        "queue_statuses": get_queue_statuses(),
        "source_statuses": get_source_statuses(),
        "damaged_versions": get_damaged_versions().select_related("term")[:MAX_LISTED_DAMAGED_VERSIONS],
    }
    return render(request, "monitoring/status.html", template_context)

"""The periodic work of a Celery worker: heartbeats, resending lost task messages, and maintenance."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from django.db import connection
from django.utils import timezone

from labeling.batches.services import delete_abandoned_batches
from labeling.core.exceptions import DATABASE_ERRORS
from labeling.evaluation.services import save_snapshots
from labeling.evaluation.verdicts import release_passed_terms
from labeling.formats.services import delete_expired_uploads
from labeling.jobs.models import HEARTBEAT_INTERVAL_SECONDS, Queue, Worker
from labeling.jobs.periodic import run_periodically
from labeling.jobs.services import recover_expired_jobs, resend_overdue_job_messages
from labeling.monitoring import count_busy_slots
from labeling.tagging.models import Part
from labeling.tagging.services import clean_up_taggings
from labeling.workflows.jobs import queue_repair_jobs, queue_retraining_jobs, queue_scoring_jobs
from labeling.workflows.verdict_studies import refresh_verdict_studies

MAINTENANCE_INTERVAL_SECONDS = 5
SNAPSHOT_INTERVAL_SECONDS = 900
DEAD_WORKER_RETENTION = timedelta(hours=1)
"""How long the status page lists a worker after its last heartbeat."""


@contextmanager
def run_worker_threads(worker_name: str, queues: list[str], slot_count: int) -> Iterator[None]:
    """Register the worker `worker_name` and run its periodic threads, for the duration of the `with` block.

    The worker consumes `queues`, and runs up to `slot_count` tasks at once.
    """
    started_at = timezone.now()

    def send_heartbeat() -> None:
        fields = {"queues": queues, "slots": slot_count, "started_at": started_at, "alive_at": timezone.now()}
        Worker.objects.update_or_create(name=worker_name, defaults=fields)

    with suppress(*DATABASE_ERRORS):
        send_heartbeat()
    connection.close()  # Celery may fork this thread, and the child must not inherit an open connection.
    with (
        run_periodically(send_heartbeat, HEARTBEAT_INTERVAL_SECONDS),
        run_periodically(
            partial(_resend_messages_if_idle, worker_name, queues, slot_count), HEARTBEAT_INTERVAL_SECONDS
        ),
        run_periodically(partial(_run_if_leader, worker_name, run_maintenance), MAINTENANCE_INTERVAL_SECONDS),
        run_periodically(partial(_run_if_leader, worker_name, save_snapshots), SNAPSHOT_INTERVAL_SECONDS),
    ):
        yield
    with suppress(*DATABASE_ERRORS):
        Worker.objects.filter(name=worker_name).delete()


def _resend_messages_if_idle(worker_name: str, queues: list[str], slot_count: int) -> None:
    """Resend the task messages of overdue work in `queues`, if the worker `worker_name` has a free slot."""
    if count_busy_slots()[worker_name] >= slot_count:
        return
    resend_overdue_job_messages(queues)
    if Queue.TAG in queues:
        Part.objects.all().resend_overdue_messages()


def _run_if_leader(worker_name: str, action: Callable[[], object]) -> None:
    """Call `action` if `worker_name` is the leader, so that installation-wide work runs on one worker only.

    The leader is the live worker that registered first.
    """
    leader_name = Worker.objects.filter_alive().order_by("id").values_list("name", flat=True).first()
    if leader_name == worker_name:
        action()


def run_maintenance() -> None:
    """Recover the work of dead workers, delete expired rows, queue automatic jobs, and serve terms that passed."""
    recover_expired_jobs()
    clean_up_taggings()
    delete_abandoned_batches()
    delete_expired_uploads()
    Worker.objects.filter(alive_at__lt=timezone.now() - DEAD_WORKER_RETENTION).delete()
    queue_repair_jobs()
    queue_scoring_jobs()
    queue_retraining_jobs()
    refresh_verdict_studies()
    release_passed_terms()

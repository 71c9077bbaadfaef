"""Read-only status of the installation's workers, queues and sources, for the status page and the metrics."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Min
from django.utils import timezone

from labeling.corpus.sources.registry import get_enabled_sources, list_source_names
from labeling.crawling.models import SourceReport
from labeling.jobs.broker import is_broker_reachable
from labeling.jobs.models import ACTIVE_STATES, Job, Queue, Worker, WorkState
from labeling.tagging.models import Part, Tagging

RECENT_FAILURE_PERIOD = timedelta(hours=24)


class WorkerStatus(NamedTuple):
    """A registered worker, whether its heartbeat is recent, and how many tasks it is running."""

    worker: Worker
    is_alive: bool
    busy_slot_count: int


class QueueStatus(NamedTuple):
    """The load and the capacity of one queue."""

    queue: Queue
    waiting_count: int
    """Queued jobs or tagging parts."""
    running_count: int
    """Running jobs or tagging parts."""
    waiting_since: datetime | None
    """The creation time of the oldest queued work."""
    failed_count: int
    """Jobs or whole taggings that failed within `RECENT_FAILURE_PERIOD`."""
    slot_count: int
    """The total slots of the live workers that consume the queue."""


class SourceStatus(NamedTuple):
    """An installed document source, and the result of its last use, if any."""

    name: str
    is_enabled: bool
    report: SourceReport | None


def count_busy_slots() -> Counter[str]:
    """Return the number of running jobs and tagging parts, by worker name."""
    busy_slot_counts = Counter[str]()
    for model in (Job, Part):
        busy_slot_counts.update(model.objects.filter(state=WorkState.RUNNING).values_list("worker", flat=True))
    return busy_slot_counts


def get_worker_statuses() -> list[WorkerStatus]:
    """Return the status of every registered worker, in order of registration."""
    live_workers = set(Worker.objects.filter_alive())
    busy_slot_counts = count_busy_slots()
    return [
        WorkerStatus(worker, is_alive=worker in live_workers, busy_slot_count=busy_slot_counts[worker.name])
        for worker in Worker.objects.all()
    ]


def get_queue_statuses() -> list[QueueStatus]:
    """Return the status of every queue."""
    # Both are keyed by (queue, state).
    item_counts = Counter[tuple[str, str]]()
    oldest_creation_times: dict[tuple[str, str], datetime] = {}
    for model, created_at_field in ((Job, "created_at"), (Part, "tagging__created_at")):
        groups = model.objects.filter(state__in=ACTIVE_STATES).order_by().values_list("queue", "state")
        for queue, state, item_count, created_at in groups.annotate(Count("id"), Min(created_at_field)):
            item_counts[queue, state] = item_count
            oldest_creation_times[queue, state] = created_at

    failure_counts = _count_recent_failures()
    live_workers = list(Worker.objects.filter_alive())
    return [
        QueueStatus(
            queue=queue,
            waiting_count=item_counts[queue, WorkState.QUEUED],
            running_count=item_counts[queue, WorkState.RUNNING],
            waiting_since=oldest_creation_times.get((queue, WorkState.QUEUED)),
            failed_count=failure_counts.get(queue, 0),
            slot_count=sum(worker.slots for worker in live_workers if queue in worker.queues),
        )
        for queue in Queue
    ]


def _count_recent_failures() -> dict[str, int]:
    """Return the number of jobs and taggings that failed within `RECENT_FAILURE_PERIOD`, by queue."""
    period_start = timezone.now() - RECENT_FAILURE_PERIOD
    failed_jobs = Job.objects.filter(state=WorkState.FAILED, finished_at__gt=period_start)
    failure_counts = dict(failed_jobs.order_by().values_list("queue").annotate(Count("id")))
    failure_counts[Queue.TAG] = Tagging.objects.filter(state=WorkState.FAILED, finished_at__gt=period_start).count()
    return failure_counts


def get_queue_error() -> str:
    """Return a message that says why queued work cannot start, or "" if nothing prevents it."""
    statuses = get_queue_statuses()
    if not any(status.slot_count for status in statuses):
        return "No worker is running."
    backlogged_statuses = [status for status in statuses if status.waiting_count]
    unserved_labels = [status.queue.label.lower() for status in backlogged_statuses if not status.slot_count]
    if unserved_labels:
        return f"No worker does the {' or '.join(unserved_labels)}."
    # Connecting to the broker can be slow, so it is tested only when a queue is stalled.
    has_stalled_queue = any(not status.running_count for status in backlogged_statuses)
    if has_stalled_queue and not is_broker_reachable():
        return "The broker does not answer."
    return ""


def get_source_statuses() -> list[SourceStatus]:
    """Return the status of every installed source, in order of name."""
    enabled_names = {source.name for source in get_enabled_sources()}
    reports_by_name = SourceReport.objects.in_bulk()
    return [
        SourceStatus(name, is_enabled=name in enabled_names, report=reports_by_name.get(name))
        for name in list_source_names()
    ]

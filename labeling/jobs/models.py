"""Database rows for background work and for the workers that run it."""

from contextlib import AbstractContextManager
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import IntegrityError, models, transaction
from django.db.models import F, Q
from django.utils import timezone

from labeling.jobs.broker import publish_task_message
from labeling.jobs.periodic import run_periodically

HEARTBEAT_INTERVAL_SECONDS = 2
WORKER_HEARTBEAT_TIMEOUT = timedelta(seconds=8)
MESSAGE_RESEND_DELAY = timedelta(seconds=4)
"""A row that is still queued this long after its task message was sent is overdue."""
MAX_RESENT_MESSAGES = 100
"""The limit for one call of `resend_overdue_messages`."""
MAX_ATTEMPTS = 3
MAX_ATTEMPTS_MESSAGE = f"The worker stopped {MAX_ATTEMPTS} times during this work. It may be running out of memory."


class Queue(models.TextChoices):
    """The Celery queues. They are separate so that a slow crawl cannot delay training or tagging."""

    CRAWL = "crawl", "Collecting"
    TRAIN = "train", "Training"
    TAG = "tag", "Tagging"


class WorkState(models.TextChoices):
    """The life cycle of background work."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATES = [WorkState.QUEUED, WorkState.RUNNING]


class WorkItemQuerySet[Item: WorkItem](models.QuerySet[Item]):
    """Claims work items, and finds those whose worker or task message was lost."""

    def claim_item(self, pk: int, worker_name: str) -> Item | None:
        """Mark the item `pk` as running on `worker_name`, and return it.

        Return None if the item is no longer queued, or if a constraint such as `one_job_runs_per_term` forbids
        running it now.
        """
        now = timezone.now()
        try:
            with transaction.atomic():
                updated_count = self.filter(pk=pk, state=WorkState.QUEUED).update(
                    state=WorkState.RUNNING,
                    worker=worker_name,
                    attempts=F("attempts") + 1,
                    started_at=now,
                    alive_at=now,
                )
                return self.get(pk=pk) if updated_count else None
        except IntegrityError:
            return None

    def filter_expired_claims(self) -> Self:
        """Return the running items whose last heartbeat is older than `settings.JOB_HEARTBEAT_TIMEOUT`."""
        return self.filter(state=WorkState.RUNNING, alive_at__lt=timezone.now() - settings.JOB_HEARTBEAT_TIMEOUT)

    def resend_overdue_messages(self) -> None:
        """Resend the task messages of the items that are still queued after `MESSAGE_RESEND_DELAY`.

        Only a worker with a free slot should call this: it would have claimed them if their messages had arrived.
        """
        now = timezone.now()
        queued = self.filter(state=WorkState.QUEUED)
        overdue = queued.filter(alive_at__lt=now - MESSAGE_RESEND_DELAY).only("queue").order_by("id")
        items = list(overdue[:MAX_RESENT_MESSAGES])
        if not items:
            return
        queued.filter(pk__in=[item.pk for item in items]).update(alive_at=now)
        for item in items:
            item.send_task_message()


class WorkItem(models.Model):
    """A unit of background work, which one process at a time claims and sends heartbeats for.

    The row holds all state. A Celery message only tells a worker to try to claim the row, so a message can be lost or
    delivered twice without harm.
    """

    TASK_NAME: ClassVar[str]
    """The Celery task that runs items of this model."""

    queue = models.CharField(max_length=10, choices=Queue, default=Queue.TRAIN)
    state = models.CharField(max_length=10, choices=WorkState, default=WorkState.QUEUED, db_index=True)
    worker = models.CharField(max_length=300, blank=True, help_text="Who claimed it last. Blank for a command.")
    attempts = models.PositiveSmallIntegerField(default=0)
    started_at = models.DateTimeField(null=True, blank=True, help_text="When it was last claimed.")
    alive_at = models.DateTimeField(default=timezone.now, help_text="Its last heartbeat, or when it was last sent.")

    objects = WorkItemQuerySet.as_manager()

    class Meta:
        abstract = True

    def send_task_message(self) -> None:
        """Publish this item's task message when the current transaction commits."""
        transaction.on_commit(partial(publish_task_message, self.TASK_NAME, self.queue, self.pk))

    def get_claimed_queryset(self) -> models.QuerySet[Any]:
        """Return a queryset that matches this row only while this instance's claim is valid.

        Write results through it. After the claim has expired, it matches nothing, so a slow worker cannot overwrite
        the results of the worker that took over.
        """
        return type(self)._default_manager.filter(pk=self.pk, state=WorkState.RUNNING, started_at=self.started_at)

    def send_heartbeats(self) -> AbstractContextManager[None]:
        """Return a context manager that renews this instance's claim from a background thread."""

        def renew_claim() -> None:
            self.get_claimed_queryset().update(alive_at=timezone.now())

        return run_periodically(renew_claim, HEARTBEAT_INTERVAL_SECONDS)


class Job(WorkItem):
    """Background work on one term. `labeling.workflows.job_kinds` defines each `kind` and its `arguments`."""

    TASK_NAME = "clearsense.run_job"

    kind = models.CharField(max_length=30)
    term = models.ForeignKey("inventory.Term", models.CASCADE, related_name="jobs")
    arguments = models.JSONField(default=dict, blank=True)
    progress = models.FloatField(default=0, help_text="Between 0 and 1.")
    message = models.TextField(blank=True, help_text="What it is doing, what came of it, or why it failed.")
    notes = models.TextField(blank=True, help_text="What came of its step in an earlier queue.")
    cancelling = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["term"], condition=Q(state=WorkState.RUNNING), name="one_job_runs_per_term")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.term}"

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def can_retry(self) -> bool:
        return self.state in (WorkState.FAILED, WorkState.CANCELLED)

    def request_cancellation(self) -> None:
        """Cancel this job now if it is queued, or at its next progress report if it is running."""
        row = Job.objects.filter(pk=self.pk)
        row.filter(state=WorkState.QUEUED).update(state=WorkState.CANCELLED, finished_at=timezone.now())
        row.filter(state=WorkState.RUNNING).update(cancelling=True)
        self.refresh_from_db()


class WorkerQuerySet(models.QuerySet["Worker"]):
    """Queries on registered workers."""

    def filter_alive(self) -> Self:
        """Return the workers that sent a heartbeat within `WORKER_HEARTBEAT_TIMEOUT`."""
        return self.filter(alive_at__gt=timezone.now() - WORKER_HEARTBEAT_TIMEOUT)


class Worker(models.Model):
    """A Celery worker's registration, which its heartbeat keeps up to date."""

    name = models.CharField(max_length=300, unique=True)
    queues = models.JSONField(default=list)
    slots = models.PositiveSmallIntegerField(default=1, help_text="How much it runs at once.")
    started_at = models.DateTimeField(default=timezone.now)
    alive_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    @property
    def queue_labels(self) -> list[str]:
        return [queue.label for queue in Queue if queue in self.queues]

"""Enqueues jobs, executes claimed jobs, and recovers the jobs of workers that died."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from labeling.core.exceptions import DATABASE_ERRORS, UserError, summarize_error
from labeling.core.progress import Progress
from labeling.jobs.models import MAX_ATTEMPTS, MAX_ATTEMPTS_MESSAGE, MESSAGE_RESEND_DELAY, Job, Queue, WorkState
from providers.base import ProviderError

MAX_IMMEDIATE_MESSAGES = 10
"""The number of task messages that one call of `enqueue_jobs` sends."""
CANCELLED_MESSAGE = "Cancelled."
RESTART_MESSAGE = "The worker stopped. The job will start again."

type JobFunction = Callable[[Progress], str]
"""Does a job's work, and returns the message that summarizes the result."""

logger = logging.getLogger(__name__)


class JobCancelledError(Exception):
    """Raised by a progress report if the job was cancelled or its claim has expired."""


class QueueHandoff(Exception):  # noqa: N818 (control flow, not an error)
    """Raised by a job function to continue the job in `queue`. `notes` summarizes the finished steps."""

    def __init__(self, queue: Queue, notes: str) -> None:
        self.queue = queue
        self.notes = notes


@transaction.atomic
def enqueue_jobs(
    kind: str, term_ids: Iterable[int], arguments: dict[str, Any], queue: Queue = Queue.TRAIN
) -> list[Job]:
    """Return a queued job for each distinct id in `term_ids`, creating it unless an identical job is already queued.

    Only the first `MAX_IMMEDIATE_MESSAGES` new jobs get a task message. The others are created as overdue, so that
    workers request them as soon as they have a free slot.
    """
    term_ids = list(dict.fromkeys(term_ids))
    job_fields = {"kind": kind, "arguments": arguments, "queue": queue, "state": WorkState.QUEUED}
    jobs_by_term_id = {job.term_id: job for job in Job.objects.filter(term__in=term_ids, **job_fields)}

    new_jobs = [Job(term_id=term_id, **job_fields) for term_id in term_ids if term_id not in jobs_by_term_id]
    overdue_time = timezone.now() - MESSAGE_RESEND_DELAY
    for job in new_jobs[MAX_IMMEDIATE_MESSAGES:]:
        job.alive_at = overdue_time
    for job in Job.objects.bulk_create(new_jobs):
        jobs_by_term_id[job.term_id] = job
    for job in new_jobs[:MAX_IMMEDIATE_MESSAGES]:
        job.send_task_message()
    return [jobs_by_term_id[term_id] for term_id in term_ids]


def execute_job(job: Job, job_function: JobFunction) -> None:
    """Call `job_function` for the claimed `job`, save the outcome, and start the next job of the same term.

    If saving the outcome fails, the claim expires and `recover_expired_jobs` requeues the job.
    """
    # This outcome is saved if a worker shutdown (SystemExit) interrupts the call.
    outcome: dict[str, Any] = {"state": WorkState.QUEUED, "message": RESTART_MESSAGE}
    try:
        outcome = _call_job_function(job, job_function)
    except KeyboardInterrupt:
        outcome = {"state": WorkState.CANCELLED, "message": CANCELLED_MESSAGE}
        raise
    finally:
        now = timezone.now()
        finished_at = None if outcome["state"] == WorkState.QUEUED else now
        job.get_claimed_queryset().update(alive_at=now, finished_at=finished_at, **outcome)
        _start_next_job(job.term_id)


def _call_job_function(job: Job, job_function: JobFunction) -> dict[str, Any]:
    """Call `job_function` while sending heartbeats, and return the outcome as new values for the fields of `job`."""

    def save_progress(message: str, share: float | None) -> None:
        progress = F("progress") if share is None else share
        updated_count = job.get_claimed_queryset().filter(cancelling=False).update(message=message, progress=progress)
        if not updated_count:
            raise JobCancelledError

    try:
        with job.send_heartbeats():
            summary = job_function(Progress(save_progress))
        return {"state": WorkState.DONE, "message": summary, "progress": 1}
    except QueueHandoff as handoff:
        return {
            "state": WorkState.QUEUED,
            "queue": handoff.queue,
            "message": handoff.notes,
            "notes": handoff.notes,
            "attempts": 0,
        }
    except JobCancelledError:
        return {"state": WorkState.CANCELLED, "message": CANCELLED_MESSAGE}
    except (UserError, ProviderError) as error:
        return {"state": WorkState.FAILED, "message": str(error)}
    except DATABASE_ERRORS as error:
        connection.close_if_unusable_or_obsolete()
        state = WorkState.QUEUED if job.attempts < MAX_ATTEMPTS else WorkState.FAILED
        return {"state": state, "message": f"The database failed: {summarize_error(error)}"}
    except Exception as error:
        if Job.objects.filter(pk=job.pk).exists():  # otherwise its term was deleted, which is no fault
            logger.exception("Job %s failed.", job.pk)
        message = f"Something unexpected went wrong ({type(error).__name__}: {error}). The log has the details."
        return {"state": WorkState.FAILED, "message": message}


def _start_next_job(term_id: int) -> None:
    """Send the task message of the oldest queued job of the term `term_id`."""
    queued_jobs = Job.objects.filter(term_id=term_id, state=WorkState.QUEUED)
    # A job that was cancelled after its last progress report may just have been requeued.
    queued_jobs.filter(cancelling=True).update(
        state=WorkState.CANCELLED, message=CANCELLED_MESSAGE, finished_at=timezone.now()
    )
    if oldest_job := queued_jobs.order_by("id").first():
        oldest_job.send_task_message()


def recover_expired_jobs() -> None:
    """Requeue the running jobs whose heartbeat has timed out, unless they were cancelled or reached `MAX_ATTEMPTS`."""
    expired_jobs = Job.objects.filter_expired_claims()
    expired_ids = list(expired_jobs.values_list("id", flat=True))
    if not expired_ids:
        return
    logger.warning("The workers of these jobs stopped sending heartbeats: %s", expired_ids)
    now = timezone.now()
    expired_jobs.filter(cancelling=True).update(state=WorkState.CANCELLED, message=CANCELLED_MESSAGE, finished_at=now)
    expired_jobs.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=WorkState.FAILED, message=MAX_ATTEMPTS_MESSAGE, finished_at=now
    )
    expired_jobs.update(state=WorkState.QUEUED, message=RESTART_MESSAGE)


def resend_overdue_job_messages(queues: Sequence[str]) -> None:
    """Resend the task messages of overdue jobs in `queues`.

    Skip jobs whose term has a running job; `execute_job` sends the next message when that job ends.
    """
    busy_term_ids = Job.objects.filter(state=WorkState.RUNNING).values("term")
    Job.objects.filter(queue__in=queues).exclude(term__in=busy_term_ids).resend_overdue_messages()

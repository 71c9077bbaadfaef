"""The Celery tasks. Each receives the id of a row, and does nothing unless it can claim that row."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Task, shared_task

from labeling.core.exceptions import DATABASE_ERRORS, summarize_error
from labeling.jobs.models import Job, WorkState
from labeling.tagging.models import Part
from labeling.tagging.services import process_part
from labeling.workflows.jobs import claim_and_run_job

logger = logging.getLogger(__name__)


@shared_task(name=Job.TASK_NAME, bind=True)
def run_job(task: Task, job_id: int, queue: str) -> None:
    """Run the step of the job `job_id` that belongs to `queue`, and log the outcome."""
    start_time = time.monotonic()
    with _suppress_database_errors(f"Job {job_id}"):
        was_claimed = claim_and_run_job(job_id, queue, worker_name=str(task.request.hostname))
        if was_claimed:
            _log_job_outcome(job_id, queue, elapsed_seconds=time.monotonic() - start_time)


@shared_task(name=Part.TASK_NAME, bind=True)
def tag_part(task: Task, part_id: int, queue: str) -> None:
    """Predict the rows of the tagging part `part_id`. `queue` is unused, but every task message carries it."""
    with _suppress_database_errors(f"Part {part_id} of a tagging"):
        process_part(part_id, worker_name=str(task.request.hostname))


@contextmanager
def _suppress_database_errors(work_description: str) -> Iterator[None]:
    """Log a database error instead of raising it. The row's claim then expires, and the scheduler requeues it."""
    try:
        yield
    except DATABASE_ERRORS as error:
        logger.warning("%s lost the database, and will start again: %s", work_description, summarize_error(error))


def _log_job_outcome(job_id: int, queue: str, elapsed_seconds: float) -> None:
    """Write the log line for a finished job step, in the format that docs/monitoring.md shows."""
    job = Job.objects.filter(pk=job_id).first()
    if job is None:  # Its term was deleted while it ran.
        return
    level = logging.WARNING if job.state == WorkState.FAILED else logging.INFO
    line_format = "job=%s %r queue=%s seconds=%.1f state=%s %r"
    logger.log(level, line_format, job.pk, str(job), queue, elapsed_seconds, job.state, job.message)

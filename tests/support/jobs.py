"""Running jobs in the test's own process."""

from labeling.jobs.models import Job
from labeling.workflows.jobs import claim_and_run_job, create_inline_job, run_job_until_finished


def run_job_inline(kind, term, **arguments):
    """Create a job of `kind` for `term`, run it without a worker, and return the finished job."""
    job = create_inline_job(kind, term, **arguments)
    return run_job_until_finished(job)


def run_queued_jobs():
    for job in Job.objects.filter(state="queued").order_by("id"):
        claim_and_run_job(job.pk)

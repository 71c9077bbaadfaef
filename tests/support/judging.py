"""Helpers for tests that lease and judge contexts, or that inspect jobs."""

import uuid

from labeling.jobs.models import Job
from labeling.judging.services.judgments import save_judgment
from labeling.judging.services.queue import lease_contexts
from tests.support import factories


def create_waiting_contexts(term, count):
    """Create and return `count` unjudged test contexts of `term`."""
    return [factories.create_context(term, f"{term} {number}", test_set="set") for number in range(count)]


def judge_context(editor, context, choice, **options):
    """Call `save_judgment` with a new idempotency key, and return the judgment."""
    return save_judgment(editor, context.pk, choice, uuid.uuid4().hex, **options)


def judge_whole_queue(editor, choice):
    """Answer `choice` on every context that the queue offers to `editor`, and return those contexts in order."""
    judged_contexts = []
    while batch := lease_contexts(editor):
        for context in batch:
            judge_context(editor, context, choice)
        judged_contexts += batch
    return judged_contexts


def get_job_state(job):
    """Return the state of `job` that is now in the database."""
    return Job.objects.get(pk=job.pk).state

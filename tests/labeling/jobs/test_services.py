"""Enqueuing, claiming, cancelling and recovering jobs."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from labeling.jobs.models import Job, WorkState
from labeling.jobs.services import (
    MAX_IMMEDIATE_MESSAGES,
    QueueHandoff,
    execute_job,
    recover_expired_jobs,
    resend_overdue_job_messages,
)
from labeling.workflows.jobs import claim_and_run_job, start_jobs
from tests.support import factories
from tests.support.judging import get_job_state


def claim_job(job):
    """Claim `job` for a worker, and return the claimed instance, or None if it cannot be claimed."""
    return Job.objects.claim_item(job.pk, "a worker")


def backdate_heartbeat(job):
    """Set `alive_at` five minutes back, so that a running `job` has an expired claim and a queued one is overdue."""
    Job.objects.filter(pk=job.pk).update(alive_at=timezone.now() - timedelta(minutes=5))


def test_an_identical_job_is_queued_only_once(queen):
    assert start_jobs("train", [queen]) == start_jobs("train", [queen])


def test_only_one_job_per_term_can_be_claimed(queen):
    [first_job] = start_jobs("collect", [queen])
    [second_job] = start_jobs("train", [queen])
    assert claim_job(first_job)
    assert claim_job(second_job) is None
    assert get_job_state(second_job) == WorkState.QUEUED


def test_a_cancelled_job_does_not_start(queen):
    [job] = start_jobs("train", [queen])
    job.request_cancellation()
    assert claim_and_run_job(job.pk) is False
    assert get_job_state(job) == WorkState.CANCELLED


def test_a_cancelled_running_job_stops_at_its_next_progress_report(queen):
    [job] = start_jobs("train", [queen])
    saved_progress_values = []

    def cancel_in_second_iteration(progress):
        for index in progress.create_subrange(0.5, 1).iterate_items(range(4), str):
            saved_progress_values.append(Job.objects.get(pk=job.pk).progress)
            if index == 1:
                Job.objects.get(pk=job.pk).request_cancellation()

    execute_job(claim_job(job), cancel_in_second_iteration)

    assert saved_progress_values == [0.5, 0.625]
    assert get_job_state(job) == WorkState.CANCELLED


def test_a_job_cancelled_just_before_a_queue_handoff_is_not_requeued(queen):
    [job] = start_jobs("collect and train", [queen])

    def cancel_then_hand_off(progress):
        Job.objects.get(pk=job.pk).request_cancellation()
        raise QueueHandoff("train", "Collected.")

    execute_job(claim_job(job), cancel_then_hand_off)

    assert get_job_state(job) == WorkState.CANCELLED


def test_a_job_fails_after_its_claim_has_expired_three_times(queen):
    [job] = start_jobs("train", [queen])
    states = []
    for _ in range(3):
        claim_job(job)
        recover_expired_jobs()
        assert get_job_state(job) == WorkState.RUNNING
        backdate_heartbeat(job)
        recover_expired_jobs()
        states.append(get_job_state(job))
    assert states == [WorkState.QUEUED, WorkState.QUEUED, WorkState.FAILED]


def test_a_worker_with_an_expired_claim_cannot_overwrite_the_new_claim(queen):
    [job] = start_jobs("train", [queen])
    job_with_expired_claim = claim_job(job)
    backdate_heartbeat(job)
    recover_expired_jobs()
    claim_job(job)

    execute_job(job_with_expired_claim, lambda progress: "Finished late.")

    assert get_job_state(job) == WorkState.RUNNING


def test_a_job_is_requeued_when_its_worker_shuts_down(queen):
    def exit_process(progress):
        raise SystemExit

    [job] = start_jobs("train", [queen])
    with pytest.raises(SystemExit):
        execute_job(claim_job(job), exit_process)
    assert get_job_state(job) == WorkState.QUEUED


@pytest.mark.django_db(transaction=True)
def test_a_job_fails_after_three_database_errors():
    def raise_database_error(progress):
        raise OperationalError("database or disk is full")

    [job] = start_jobs("train", [factories.create_queen()])
    states = []
    for _ in range(3):
        execute_job(claim_job(job), raise_database_error)
        states.append(get_job_state(job))
    assert states == [WorkState.QUEUED, WorkState.QUEUED, WorkState.FAILED]
    assert "disk is full" in Job.objects.get().message


def test_messages_are_resent_once_and_only_for_overdue_claimable_jobs(queen, django_capture_on_commit_callbacks):
    busy_term = factories.create_term("busy", {})
    other_term = factories.create_term("other", {})
    [running_job] = start_jobs("score", [busy_term])
    claim_job(running_job)
    overdue_job, blocked_job = start_jobs("train", [queen, busy_term])
    [job_in_other_queue] = start_jobs("collect", [other_term])
    for job in (overdue_job, blocked_job, job_in_other_queue):
        backdate_heartbeat(job)
    start_jobs("train", [other_term])  # Not overdue.

    with django_capture_on_commit_callbacks() as messages:
        resend_overdue_job_messages(["train"])
        resend_overdue_job_messages(["train"])

    assert [message.args for message in messages] == [(Job.TASK_NAME, "train", overdue_job.pk)]


def test_jobs_beyond_the_immediate_message_limit_are_overdue_at_once(db, django_capture_on_commit_callbacks):
    terms = [factories.create_term(f"term{number}", {}) for number in range(MAX_IMMEDIATE_MESSAGES + 3)]
    with django_capture_on_commit_callbacks() as immediate_messages:
        jobs = start_jobs("train", terms)
    with django_capture_on_commit_callbacks() as resent_messages:
        resend_overdue_job_messages(["train"])

    assert len(resent_messages) == 3
    sent_job_ids = [message.args[-1] for message in immediate_messages + resent_messages]
    assert sent_job_ids == [job.pk for job in jobs]

"""Starting jobs of each kind, and running their steps."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.jobs.models import Job, WorkState
from labeling.judging.models import Judgment, Study
from labeling.judging.services.queue import lease_contexts
from labeling.workflows.jobs import (
    claim_and_run_job,
    queue_repair_jobs,
    queue_retraining_jobs,
    retry_job,
    start_jobs,
    start_learning_on_the_fly,
)
from labeling.workflows.studies import save_study_and_start_training
from tests.support import factories
from tests.support.jobs import run_job_inline
from tests.support.judging import get_job_state, judge_context


@pytest.mark.django_db(transaction=True)
@pytest.mark.slow
def test_a_job_whose_message_is_delivered_four_times_runs_once():
    term = factories.create_queen()
    factories.create_queen_documents()
    [job] = start_jobs("collect and train", [term])

    def handle_message():
        try:
            return claim_and_run_job(job.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        futures = [executor.submit(handle_message) for _ in range(4)]
    assert sum(future.result() for future in futures) == 1
    assert get_job_state(job) == WorkState.DONE
    assert term.versions.filter(provider="naive-bayes", mode="m-way").count() == 1


def test_training_again_on_the_same_data_adds_no_version(trained_queen):
    version_ids = set(trained_queen.versions.values_list("id"))
    run_job_inline("collect and train", trained_queen)
    assert set(trained_queen.versions.values_list("id")) == version_ids


def test_a_failed_job_has_a_readable_message_and_can_be_retried(queen):
    failed_job = run_job_inline("collect", queen)
    assert failed_job.state == "failed"
    assert failed_job.message == "No document in the source local mentions “queen”. Import documents that do."

    factories.create_queen_documents()
    retried_job = retry_job(failed_job)
    claim_and_run_job(retried_job.pk)
    assert get_job_state(retried_job) == WorkState.DONE
    with pytest.raises(UserError):
        retry_job(Job.objects.get(pk=retried_job.pk))


@pytest.mark.slow
def test_a_worker_runs_only_the_step_of_its_queue(queen):
    factories.create_queen_documents()
    [job] = start_jobs("collect and train", [queen])

    assert not claim_and_run_job(job.pk, "train", "a trainer")
    assert claim_and_run_job(job.pk, "crawl", "a crawler")
    assert not claim_and_run_job(job.pk, "crawl", "a crawler")
    assert get_job_state(job) == WorkState.QUEUED
    assert queen.hits.exists()
    assert not queen.versions.exists()

    assert claim_and_run_job(job.pk, "train", "a trainer")
    job.refresh_from_db()
    assert job.state == WorkState.DONE
    assert re.fullmatch("From local: .* Trained cascade, naive-bayes. .*", job.message)


def test_an_argument_that_the_kind_does_not_take_is_rejected(queen):
    with pytest.raises(UserError, match="A train job takes no source"):
        start_jobs("train", [queen], source="local")
    assert not Job.objects.exists()


def test_a_stored_on_the_fly_job_runs_and_counts_towards_the_hourly_limit(queen):
    update_site_settings(learn_per_hour=2)
    factories.create_queen_documents()
    job = Job.objects.create(kind="learn", term=queen, queue="crawl", arguments={"on_the_fly": True})

    claim_and_run_job(job.pk, "crawl", "a crawler")

    job.refresh_from_db()
    assert (job.state, job.queue, job.arguments) == (WorkState.QUEUED, "train", {"on_the_fly": True})
    assert start_learning_on_the_fly("crane")
    assert not start_learning_on_the_fly("mole")


def test_each_damaged_model_gets_one_repair_job_despite_an_earlier_failure(trained_queen):
    Job.objects.create(kind="train", term=trained_queen, state=WorkState.FAILED)
    trained_queen.versions.update(damaged=True)

    for _ in range(2 * trained_queen.versions.count()):
        queue_repair_jobs()
        Job.objects.filter(state=WorkState.QUEUED).update(state=WorkState.FAILED)

    repair_jobs = Job.objects.filter(state=WorkState.FAILED).exclude(arguments={})
    attempted_models = [(job.arguments["provider"], job.arguments["mode"]) for job in repair_jobs]
    assert sorted(attempted_models) == sorted(trained_queen.versions.values_list("provider", "mode"))


@pytest.mark.parametrize(
    ("work", "expected_split", "expects_retraining"), [("measure", "test", False), ("improve", "train", True)]
)
def test_only_an_improving_study_leases_training_contexts_and_retrains(
    trained_queen, editor, work, expected_split, expects_retraining
):
    save_study_and_start_training(Study(name="study", work=work), [trained_queen], [])
    for job in trained_queen.jobs.filter(state="queued"):
        claim_and_run_job(job.pk)
    contexts = lease_contexts(editor)
    assert {context.split for context in contexts} == {expected_split}

    for context in contexts[:5]:
        judge_context(editor, context, trained_queen.target_id)
    queue_retraining_jobs()
    assert trained_queen.jobs.filter(state="queued").exists() == expects_retraining

    # Collecting again keeps both the judged and the leased contexts.
    run_job_inline("collect", trained_queen)
    judge_context(editor, contexts[5], "other")
    assert Judgment.objects.filter(kind="vote").count() == 6

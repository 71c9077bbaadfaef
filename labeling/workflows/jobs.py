"""Starts jobs, and runs their steps on a worker or in the calling process.

A `kind` parameter is the name of a kind in `labeling.workflows.job_kinds`.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from labeling.accounts.cache import cache_until_invalidated
from labeling.accounts.models import SiteSettings
from labeling.accounts.services import load_locked_settings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import TestPart, TestSet
from labeling.corpus.services.test_sets import create_test_set
from labeling.corpus.sources.registry import create_source
from labeling.evaluation.scoring import filter_unscored_parts
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Term
from labeling.inventory.services import NewMeaning, create_term, get_or_create_terms, save_term
from labeling.jobs.models import Job, WorkState
from labeling.jobs.services import QueueHandoff, enqueue_jobs, execute_job, recover_expired_jobs
from labeling.serving.policy import enable_provider
from labeling.serving.services import get_damaged_versions
from labeling.term_status.stages import TermStatus, get_seeded_terms, get_term_statuses
from labeling.training.active_learning import get_terms_due_for_training
from labeling.workflows.job_kinds import JOB_KINDS
from providers.encoders.embedding_cache import enable_embedding_cache

MAX_ON_THE_FLY_NAME_LENGTH = 60
MAX_INSPECTED_JOBS = 50
"""How many of a term's newest jobs are inspected before a job is started automatically."""
CLAIM_RETRY_SECONDS = 0.5


# Starting jobs on request


def start_jobs(kind: str, terms: Iterable[Term], **arguments: Any) -> list[Job]:
    """Queue a job of `kind` for each of `terms`, and return the jobs. `JobKind.argument_names` lists `arguments`."""
    term_ids = (term.pk for term in terms)
    return enqueue_jobs(kind, term_ids, _prepare_arguments(kind, arguments), JOB_KINDS[kind].first_queue)


def _prepare_arguments(kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Validate `arguments` before any job exists, enable the provider that they name, and drop the None values."""
    given_arguments = {name: value for name, value in arguments.items() if value is not None}
    JOB_KINDS[kind].validate_argument_names(given_arguments)
    if source_name := given_arguments.get("source"):
        create_source(source_name)  # Raises UserError if the name is unknown.
    if provider_name := given_arguments.get("provider"):
        enable_provider(provider_name)
    return given_arguments


def start_training(term: Term) -> list[Job]:
    """Queue the job that trains `term`, and that collects documents first if that helps."""
    return _start_training_jobs(get_term_statuses([term.pk]))


def start_needed_training() -> list[Job]:
    """Do `start_training` for every term that has meanings but no up-to-date model, and return the jobs."""
    statuses = get_term_statuses(Term.objects.values_list("id", flat=True))
    return _start_training_jobs([status for status in statuses if status.needs_training])


def _start_training_jobs(statuses: Sequence[TermStatus]) -> list[Job]:
    terms_by_kind = defaultdict(list)
    for status in statuses:
        terms_by_kind[status.training_job_kind].append(status.term)
    return [job for kind, terms in terms_by_kind.items() for job in start_jobs(kind, terms)]


@transaction.atomic
def create_and_learn_term(term: Term, query_templates: Sequence[str], new_meanings: Sequence[NewMeaning]) -> Term:
    """Call `create_term`, and queue the term's training or, if it has no meanings, the search for them."""
    create_term(term, query_templates, new_meanings)
    if new_meanings:
        start_training(term)
    else:
        start_jobs("find meanings", [term])
    return term


def retry_job(job: Job) -> Job:
    """Queue a copy of the failed or cancelled `job`, starting from its first step, and return the copy."""
    if not job.can_retry:
        raise UserError("Only a failed or cancelled job can be retried.", "conflict")
    [new_job] = enqueue_jobs(job.kind, [job.term_id], job.arguments, JOB_KINDS[job.kind].first_queue)
    return new_job


@transaction.atomic
def start_learning(names: Sequence[str], language: str, review_single_term: bool = False) -> list[Job]:
    """Create the terms among `names` that are new, in `language`, and queue a job that learns each term.

    With `review_single_term`, a single term only gets candidate meanings, for the admin to choose from.
    """
    terms = get_or_create_terms(names, language.lower())
    needs_review = review_single_term and len(terms) == 1
    return start_jobs("find meanings" if needs_review else "learn", terms)


def start_learning_on_the_fly(term_name: str) -> bool:
    """Create the unknown term `term_name` that a client asked about, queue its job, and return whether it was queued.

    `SiteSettings.learn_per_hour` limits these jobs. They are recognized by the key `on_the_fly` in `Job.arguments`,
    which no step receives.
    """
    is_valid_name = len(term_name) <= MAX_ON_THE_FLY_NAME_LENGTH and term_name.isprintable()
    if not (_get_hourly_learning_limit() and is_valid_name):
        return False
    recent_jobs = Job.objects.filter(arguments__on_the_fly=True, created_at__gt=timezone.now() - timedelta(hours=1))
    try:
        with transaction.atomic():
            # The row lock serializes concurrent callers, so that they cannot exceed the limit together.
            site_settings = load_locked_settings()
            if recent_jobs.count() >= site_settings.learn_per_hour:
                return False
            term = save_term(Term(name=term_name))
            enqueue_jobs("learn", [term.pk], {"on_the_fly": True}, JOB_KINDS["learn"].first_queue)
    except ValidationError:
        return False
    return True


@cache_until_invalidated
def _get_hourly_learning_limit() -> int:
    return SiteSettings.load().learn_per_hour


@transaction.atomic
def create_and_collect_test_set() -> TestSet:
    """Create a natural and a seed-phrase test set, queue the jobs that fill them, and return the seed-phrase set."""
    terms = get_seeded_terms()
    if not terms:
        raise UserError("No term has seed phrases to search with. Add some first.")
    create_test_set(TestSet.Kind.NATURAL)
    seed_phrase_test_set = create_test_set(TestSet.Kind.SEEDS)
    start_jobs("collect", terms)
    return seed_phrase_test_set


# Starting jobs automatically, from the scheduler


def find_unscored_terms() -> list[Term]:
    """Return the terms with test contexts that their served models have not predicted yet."""
    unscored_parts = filter_unscored_parts(TestPart.objects.all())
    return list(Term.objects.filter(pk__in=unscored_parts.values("term")))


def queue_scoring_jobs() -> None:
    """Queue a "score" job for each term with unscored test contexts."""
    _start_automatic_jobs("score", find_unscored_terms(), arguments={})


def queue_retraining_jobs() -> None:
    """Queue a "train" job for each term that has received enough new judgments."""
    _start_automatic_jobs("train", get_terms_due_for_training(), arguments={})


def queue_repair_jobs() -> None:
    """Queue a "train" job for each served model version whose file is damaged.

    A held version is skipped: training would not replace it, so the job would be queued again and again.
    """
    for version in get_damaged_versions().select_related("term__active_model"):
        if version.is_held:
            continue
        _start_automatic_jobs("train", [version.term], arguments={"provider": version.provider, "mode": version.mode})


def _start_automatic_jobs(kind: str, terms: Iterable[Term], arguments: dict[str, str]) -> None:
    """Queue a job of `kind` for each of `terms` that `_can_start_automatically` accepts."""
    term_ids = [term.pk for term in terms if _can_start_automatically(kind, term, arguments)]
    if term_ids:
        enqueue_jobs(kind, term_ids, arguments, JOB_KINDS[kind].first_queue)


def _can_start_automatically(kind: str, term: Term, arguments: dict[str, str]) -> bool:
    """Return whether `term` has had neither an active job nor an identical job since its last successful job.

    Without the second condition, the scheduler would restart a failing or cancelled job forever.
    """
    for job in term.jobs.order_by("-id")[:MAX_INSPECTED_JOBS]:
        if job.state == WorkState.DONE:
            return True
        is_identical = job.kind == kind and job.arguments == arguments
        if job.is_active or is_identical:
            return False
    return True


# Running jobs


def claim_and_run_job(job_id: int, queue: str = "", worker_name: str = "") -> bool:
    """Claim the job `job_id`, run it, and return whether the claim succeeded. Repeated calls are safe.

    A worker passes its `worker_name` and the `queue` of the task message, and runs only that queue's step. Without
    `worker_name`, all remaining steps run.
    """
    claimable_jobs = Job.objects.filter(queue=queue) if worker_name else Job.objects.all()
    job = claimable_jobs.claim_item(job_id, worker_name)
    if job is None:
        return False
    execute_job(job, partial(_run_remaining_steps, job))
    return True


def _run_remaining_steps(job: Job, progress: Progress) -> str:
    """Run the steps of `job` from the one in `job.queue` onwards, and return the summaries of all its steps.

    On a worker, raise `QueueHandoff` at the first step that belongs to another queue.
    """

    def report_embedding_progress(done_count: int, total_count: int) -> None:
        progress.report(f"Reading contexts: {done_count:,} of {total_count:,}")

    kind = JOB_KINDS[job.kind]
    step_count = len(kind.steps)
    first_step_arguments = {name: value for name, value in job.arguments.items() if name in kind.argument_names}
    summaries = job.notes
    with enable_embedding_cache(report_embedding_progress):
        for index in range(kind.get_step_index(job.queue), step_count):
            step = kind.steps[index]
            if job.worker and step.queue != job.queue:
                raise QueueHandoff(step.queue, summaries)
            step_progress = progress.create_subrange(index / step_count, (index + 1) / step_count)
            step_arguments = first_step_arguments if index == 0 else {}
            step_summary = step.function(job.term, step_progress, **step_arguments)
            summaries = f"{summaries} {step_summary}".lstrip()
    return summaries


def create_inline_job(kind: str, term: Term, **arguments: Any) -> Job:
    """Create a job of `kind` for `term` without a task message, for the caller to run with `run_job_until_finished`."""
    job_arguments = _prepare_arguments(kind, arguments)
    with transaction.atomic():
        load_locked_term(term.pk)
        return Job.objects.create(kind=kind, term=term, arguments=job_arguments, queue=JOB_KINDS[kind].first_queue)


def run_job_until_finished(job: Job) -> Job:
    """Run the queued `job` in this process as soon as no other job is running on its term, and return it refreshed."""
    while job.is_active:
        if not claim_and_run_job(job.pk):
            time.sleep(CLAIM_RETRY_SECONDS)
            recover_expired_jobs()
        try:
            job.refresh_from_db()
        except Job.DoesNotExist:
            job.state = WorkState.FAILED
            job.message = "The term has been deleted."
    return job

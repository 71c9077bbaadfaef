"""Starting, running and cancelling experiments, and applying their results."""

from django.db import transaction
from django.utils import timezone

from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.evaluation.metrics import EvaluationFilter
from labeling.experiments.models import EXPERIMENT_JOB_KIND, Experiment, ExperimentKind, Trial
from labeling.experiments.paper_providers import (
    MISSING_GENSIM_MESSAGE,
    enable_paper_providers,
    is_gensim_installed,
    train_paper_providers,
)
from labeling.experiments.results import build_experiment_lookup, load_experiment_results
from labeling.experiments.trials import measure_variants
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Term
from labeling.jobs.models import ACTIVE_STATES, WorkState
from labeling.jobs.services import enqueue_jobs
from labeling.training.datasets import build_training_set
from providers.registry import list_provider_names

_PUBLISHED_POINTS = [{"provider": "", "value": "", "counts": {}}]
"""The `Trial.points` of a term whose models were published. They have no counts, which are in the models' runs."""


@transaction.atomic
def start_experiment(evaluation_filter: EvaluationFilter, kind: str) -> None:
    """Replace the previous experiment of `kind`, and queue a job for each selected term that is trained.

    Raises `UserError` if no selected term is trained, if gensim is missing, or if the previous one is still running.
    """
    term_ids = _lock_and_list_trained_terms(evaluation_filter)
    if kind != ExperimentKind.PROVIDERS and not is_gensim_installed():
        raise UserError(MISSING_GENSIM_MESSAGE, "conflict")
    for previous_experiment in Experiment.objects.filter(**build_experiment_lookup(evaluation_filter, kind)):
        if previous_experiment.get_jobs().filter(state__in=ACTIVE_STATES).exists():
            raise UserError("This experiment is under way. Wait for it, or cancel it.", "conflict")
        previous_experiment.delete()
    _queue_missing_trials(evaluation_filter, kind, term_ids)


@transaction.atomic
def complete_experiments(evaluation_filter: EvaluationFilter) -> None:
    """Queue the trials of every runnable kind that are neither finished nor under way. Repeated calls add nothing.

    Raises `UserError` if no selected term is trained.
    """
    term_ids = _lock_and_list_trained_terms(evaluation_filter)
    for kind in list_runnable_kinds():
        _queue_missing_trials(evaluation_filter, kind, term_ids)


def list_runnable_kinds() -> list[ExperimentKind]:
    """Return the kinds of experiment whose dependencies are installed."""
    return list(ExperimentKind) if is_gensim_installed() else [ExperimentKind.PROVIDERS]


def _lock_and_list_trained_terms(evaluation_filter: EvaluationFilter) -> list[int]:
    """Lock all terms, and return the ids of the selected ones that are trained. Raises `UserError` if there is none.

    The lock serializes concurrent requests, such as a double click. Enabling a provider needs it on every term.
    """
    lock_terms(Term.objects.values_list("pk", flat=True))
    term_ids = [term.term_id for term in evaluation_filter.metrics.terms if term.is_trained]
    if not term_ids:
        raise UserError("None of these terms is trained. Train them first.", "conflict")
    return term_ids


def _queue_missing_trials(evaluation_filter: EvaluationFilter, kind: str, term_ids: list[int]) -> None:
    """Queue a job for each of `term_ids` that has neither a result nor an active job in the experiment of `kind`."""
    provider = evaluation_filter.single_provider
    if provider not in list_provider_names():  # an imported system cannot be trained
        provider = evaluation_filter.site_settings.default_provider
    lookup = build_experiment_lookup(evaluation_filter, kind)
    experiment, _ = Experiment.objects.get_or_create(**lookup, defaults={"provider": provider})
    if kind == ExperimentKind.PROVIDERS and enable_paper_providers():
        experiment.trials.update(points=None)  # the providers that were disabled have missed every training since

    new_trials = [Trial(experiment=experiment, term_id=term_id) for term_id in term_ids]
    Trial.objects.bulk_create(new_trials, ignore_conflicts=True)
    busy_term_ids = experiment.get_jobs().filter(state__in=ACTIVE_STATES).values("term")
    missing_trials = experiment.trials.filter(points__isnull=True).exclude(term__in=busy_term_ids).order_by("id")
    enqueue_jobs(EXPERIMENT_JOB_KIND, missing_trials.values_list("term", flat=True), {"experiment_id": experiment.pk})


def run_trial(term: Term, progress: Progress, experiment_id: int) -> str:
    """Measure the variants of the experiment `experiment_id` on `term` and store them. Return the job's message."""
    # The writes use `update()`, which does nothing if the experiment has been replaced in the meantime.
    trials = Trial.objects.filter(experiment=experiment_id, term=term)
    trial = trials.select_related("experiment").first()
    if trial is None:
        return "A newer experiment has replaced this one."
    training_set = build_training_set(term).sort_canonically()  # samples and folds are drawn by index
    if not training_set.examples:
        trials.update(points=[])
        return "Left out of the experiment, because it has no training examples."
    if trial.experiment.kind == ExperimentKind.PROVIDERS:
        summary = train_paper_providers(term, progress)
        trials.update(points=_PUBLISHED_POINTS)
        return summary
    points = measure_variants(trial.experiment, term, training_set, progress)
    trials.update(points=points)
    return f"Tried {len(points)} variants. The papers’ page has the results; what is served has not changed."


def cancel_experiment(evaluation_filter: EvaluationFilter, kind: str) -> None:
    """Cancel the unfinished jobs of the experiment of `kind`. Finished terms keep their results."""
    for experiment in Experiment.objects.filter(**build_experiment_lookup(evaluation_filter, kind)):
        jobs = experiment.get_jobs()
        jobs.filter(state=WorkState.QUEUED).update(state=WorkState.CANCELLED, finished_at=timezone.now())
        for job in jobs.filter(state=WorkState.RUNNING):
            job.request_cancellation()


def apply_best_topic_count(evaluation_filter: EvaluationFilter) -> int:
    """Save the best topic count of the finished topics experiment in the site settings, and return it.

    It is chosen by cross-validation on training data, because no setting may be fitted on test contexts.
    """
    topic_count = load_experiment_results(evaluation_filter, ExperimentKind.TOPICS).best_topic_count
    if topic_count is None:
        raise UserError("Run the experiment on LDA's topics to its end first.", "conflict")
    update_site_settings(lda_topics=topic_count)
    return topic_count

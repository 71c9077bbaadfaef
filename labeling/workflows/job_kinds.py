"""The kinds of job: the steps that each one runs, and the arguments that it accepts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import Split, TestSet
from labeling.corpus.services.collection import collect_documents
from labeling.corpus.services.extension import DEFAULT_ADDED_CONTEXTS, extend_natural_sample
from labeling.corpus.sources.registry import create_source, select_sources_to_search
from labeling.discovery.proposers.clusters import CLUSTER_ORIGIN
from labeling.discovery.services import adopt_candidates, propose_meanings
from labeling.evaluation.services import analyze_collected_documents, score_term
from labeling.experiments.models import EXPERIMENT_JOB_KIND
from labeling.experiments.services import run_trial
from labeling.inventory.models import Term
from labeling.jobs.models import Queue
from labeling.serving.active import list_providers_to_train
from labeling.training.active_learning import queue_uncertain_contexts
from labeling.training.services import train_models


@dataclass(frozen=True)
class JobStep:
    """One step of a job. A worker of `queue` calls `function(term, progress)`, which returns a summary for users."""

    queue: Queue
    function: Callable[..., str]


@dataclass(frozen=True)
class JobKind:
    """The definition of one value of `Job.kind`."""

    name: str
    """Stored in `Job.kind`, and part of the API."""
    steps: tuple[JobStep, ...]
    """In order. Each step has a different queue, because `Job.queue` also records which step is next."""
    argument_names: tuple[str, ...] = ()
    """The keys of `Job.arguments` that the first step receives as keyword arguments. They are stored: keep them."""
    is_public: bool = True
    """Whether pages and the API may start this kind by name."""

    @property
    def first_queue(self) -> Queue:
        return self.steps[0].queue

    def get_step_index(self, queue: str) -> int:
        """Return the index of the step that runs in `queue`."""
        step_queues: list[str] = [step.queue for step in self.steps]
        return step_queues.index(queue)

    def validate_argument_names(self, names: Iterable[str]) -> None:
        """Raise `UserError` if one of `names` is not in `argument_names`."""
        if unknown_names := set(names).difference(self.argument_names):
            raise UserError(f"A {self.name} job takes no {min(unknown_names)}.")


def collect_term_documents(term: Term, progress: Progress, source: str | None = None) -> str:
    """Collect documents for `term` from the source named `source`, or by default from all enabled sources."""
    sources = [create_source(source)] if source else select_sources_to_search()
    return collect_documents(term, sources, progress, is_exhaustive=not source)


def add_test_contexts(
    term: Term, progress: Progress, count: int = DEFAULT_ADDED_CONTEXTS, test_set_id: int | None = None
) -> str:
    """Add `count` contexts of `term` to the test set `test_set_id`, or by default to the current natural sample."""
    test_set = TestSet.objects.filter(pk=test_set_id).first() if test_set_id else None
    if test_set_id and test_set is None:
        raise UserError(f"There is no test set {test_set_id}.", "not_found")
    return extend_natural_sample(term, select_sources_to_search(), count, test_set, progress)


def train_and_score_term(term: Term, progress: Progress, provider: str | None = None, mode: str | None = None) -> str:
    """Train the models of `term`, then update its scores, its data checks and its active-learning queue.

    `provider` and `mode` restrict the training. The default is the enabled and active providers, in all modes.
    """
    provider_names = [provider] if provider else list_providers_to_train(term)
    summary = train_models(term, provider_names, mode, progress.create_subrange(0, 0.8))
    score_term(term, progress.create_subrange(0.8, 0.95))
    progress.report("Checking the collected documents", 0.95)
    analyze_collected_documents(term)
    queue_uncertain_contexts(term)
    return summary


def discover_and_collect(term: Term, progress: Progress) -> str:
    """Discover meanings for `term` if it has none, then collect its documents, without input from an admin.

    Finding no documents is not a failure, because training can use the descriptions of the meanings instead.
    """
    summaries = []
    if not term.get_current_meanings():
        summaries.append(_adopt_preselected_candidates(term, progress.create_subrange(0, 0.3)))
    try:
        summaries.append(collect_term_documents(term, progress.create_subrange(0.3, 1)))
    except UserError as error:
        if error.code == "service_failed":
            raise
        has_other_data = term.hits.exists() or term.contexts.filter(split=Split.TRAIN).exists()
        consequence = "" if has_other_data else ", so it learned from descriptions alone"
        summaries.append(f"Nothing was collected{consequence}: {error}")
    return " ".join(summaries)


def _adopt_preselected_candidates(term: Term, progress: Progress) -> str:
    """Propose candidate meanings for `term`, adopt those that are ticked by default, and return a summary."""
    propose_meanings(term, progress)
    candidates = list(term.candidates.filter(ticked=True))
    if any(CLUSTER_ORIGIN in candidate.origins for candidate in candidates):
        # The mentions of any word form clusters, even if it is unambiguous, so a person must confirm them as meanings.
        raise UserError(f"No source knows “{term}”. Its page offers groups of its mentions to choose from.")
    meaning_names = [str(meaning) for meaning in adopt_candidates(term, candidates)]
    return f"Meanings: {'; '.join(meaning_names)}."


_COLLECT_STEP = JobStep(Queue.CRAWL, collect_term_documents)
_TRAIN_STEP = JobStep(Queue.TRAIN, train_and_score_term)
_ALL_KINDS = [
    JobKind("collect", steps=(_COLLECT_STEP,), argument_names=("source",)),
    JobKind("train", steps=(_TRAIN_STEP,), argument_names=("provider", "mode")),
    JobKind("collect and train", steps=(_COLLECT_STEP, _TRAIN_STEP), argument_names=("source",)),
    JobKind("find meanings", steps=(JobStep(Queue.CRAWL, propose_meanings),)),
    JobKind("learn", steps=(JobStep(Queue.CRAWL, discover_and_collect), _TRAIN_STEP)),
    JobKind(
        "add test contexts",
        steps=(JobStep(Queue.CRAWL, add_test_contexts), JobStep(Queue.TRAIN, score_term)),
        argument_names=("count", "test_set_id"),
    ),
    JobKind("score", steps=(JobStep(Queue.TRAIN, score_term),)),
    JobKind(
        EXPERIMENT_JOB_KIND,
        steps=(JobStep(Queue.TRAIN, run_trial),),
        argument_names=("experiment_id",),
        is_public=False,
    ),
]

JOB_KINDS = {kind.name: kind for kind in _ALL_KINDS}
PUBLIC_JOB_KINDS = {kind.name: kind for kind in _ALL_KINDS if kind.is_public}

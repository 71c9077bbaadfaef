"""The measurement of an experiment on one term: train a model for each variant and count its correct predictions."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any, NamedTuple

from labeling.accounts.models import SiteSettings
from labeling.core.progress import Progress
from labeling.corpus.models import Context, Split
from labeling.evaluation.scoring import LABEL_KINDS, load_labels, load_replacements, predict_contexts, score_predictions
from labeling.experiments.models import Experiment, ExperimentKind
from labeling.inventory.models import Term
from labeling.training.datasets import apply_training_settings
from providers.base import NothingToLearnError
from providers.data import Example, TrainingSet, TrainingSettings
from providers.documents import DocumentModel
from providers.model import Model
from providers.registry import BASELINE_PROVIDER

SAMPLE_SIZES = (6, 12, 18, 24, 33, None)
"""The numbers of examples for each meaning that the size experiment tries. None means all examples."""
TOPIC_COUNTS = range(5, 41, 5)
FOLD_COUNT = 3

# The data that a variant's accuracy is measured on.
TEST_DATA = "test"
TRAINING_DATA = "training"
CROSS_VALIDATION_DATA = "cross-validation"

BINARY_COUNTS_KEY = "binary_counts"


class Variant(NamedTuple):
    """One configuration that an experiment trains and measures."""

    provider: str
    value: str
    """The value of the varied parameter, as the chart's axis shows it."""
    settings: TrainingSettings
    max_examples_per_meaning: int | None = None


class _TestSetScorer:
    """Scores models on the contexts of `term` in the test set `test_set_id`."""

    def __init__(self, term: Term, test_set_id: int) -> None:
        self._contexts = Context.objects.filter(term=term, split=Split.TEST, test_set=test_set_id)
        self.target_id = term.target_id
        self._labels = load_labels(self._contexts, load_replacements([term.pk]))
        if len(term.get_current_meanings()) == 1:  # as on the dashboards, its assumed labels measure nothing
            self._labels = [labels._replace(assumed_meaning_id=None) for labels in self._labels]
        self._context_counts: Counter[str] = Counter()
        for context in self._labels:
            self._context_counts.update(label_kind for label_kind, _ in context.iterate_labels())

    def score_model(self, model: DocumentModel | None, target_id: int | None = None) -> dict[str, list[float]]:
        """Return the context count and the correct count of `model`, binary with `target_id`, for each label kind.

        A `model` of None is wrong on every context, so that all variants are measured on the same contexts.
        """
        if model is None:
            return {kind: [self._context_counts[kind], 0] for kind in LABEL_KINDS}
        predictions = predict_contexts(model, self._contexts)
        counts = score_predictions(predictions, self._labels, target_id, replacements={}).counts
        return {kind: [self._context_counts[kind], counts[kind].correct] for kind in LABEL_KINDS}


def measure_variants(
    experiment: Experiment, term: Term, training_set: TrainingSet, progress: Progress
) -> list[dict[str, Any]]:
    """Train each variant of `experiment` on `training_set`, test it on `term`, and return the `Trial.points`.

    A point has the variant's `provider` and `value`, the numbers of training `examples` and `meanings`, `is_trained`,
    the `fallback` provider if one was fitted, and `counts`. That maps each label kind, and for some experiments
    `TRAINING_DATA` or `CROSS_VALIDATION_DATA`, to [context count, correct count]. In the topics experiment, a term with
    a target meaning also has the counts of a binary model, under `BINARY_COUNTS_KEY`.
    """
    scorer = _TestSetScorer(term, experiment.test_set_id)
    variants = _list_variants(experiment, SiteSettings.load().training_settings)
    measurements = {}
    points = []
    for variant in progress.iterate_items(variants, lambda variant: f"Trying {variant.provider}: {variant.value}"):
        sample = _sample_examples(training_set, variant.max_examples_per_meaning)
        # Sample sizes above the number of available examples all give the same sample, which is measured once.
        cache_key = (variant.provider, variant.settings, len(sample.examples))
        if cache_key not in measurements:
            measurements[cache_key] = _measure_variant(experiment.kind, variant, sample, scorer)
        points.append({"provider": variant.provider, "value": variant.value, **measurements[cache_key]})
    return points


def _list_variants(experiment: Experiment, settings: TrainingSettings) -> list[Variant]:
    """Return the variants of `experiment`. They use `settings` for everything that the experiment does not vary."""
    providers = list(dict.fromkeys([BASELINE_PROVIDER, "lda", experiment.provider]))
    match experiment.kind:
        case ExperimentKind.SIZE:
            return [
                Variant(provider, str(size or "all"), settings, size)
                for provider, size in product(providers, SAMPLE_SIZES)
            ]
        case ExperimentKind.TOPICS:
            return [Variant("lda", str(count), replace(settings, lda_topics=count)) for count in TOPIC_COUNTS]
        case ExperimentKind.SIMILARITY:
            return [
                Variant("lda", "cosine", replace(settings, lda_similarity="cosine")),
                Variant("lda", "Kullback-Leibler", replace(settings, lda_similarity="kl")),
            ]
        case _:  # ExperimentKind.NOISE
            return [
                Variant(provider, "on" if drop_noisy else "off", replace(settings, drop_noisy=drop_noisy))
                for provider, drop_noisy in product(providers, (False, True))
            ]


def _measure_variant(kind: str, variant: Variant, sample: TrainingSet, scorer: _TestSetScorer) -> dict[str, Any]:
    """Train `variant` on `sample`, and return a point's measurements for this `kind`."""
    model, used_example_count = _train_variant(variant, sample)
    counts = scorer.score_model(model)
    if kind == ExperimentKind.TOPICS:
        counts[CROSS_VALIDATION_DATA] = [len(sample.examples), _cross_validate(variant, sample)]
    if kind == ExperimentKind.SIMILARITY:
        counts[TRAINING_DATA] = [len(sample.examples), _count_correct(model, sample.examples)]
    measurements: dict[str, Any] = {
        "examples": used_example_count,
        "meanings": len(sample.meanings),
        "counts": counts,
        "is_trained": model is not None,
        "fallback": model.model.fallback_provider_name if model else "",
    }
    if kind == ExperimentKind.TOPICS and scorer.target_id:
        binary_model, _ = _train_variant(variant, sample, scorer.target_id)
        measurements[BINARY_COUNTS_KEY] = scorer.score_model(binary_model, scorer.target_id)
    return measurements


def _train_variant(
    variant: Variant, training_set: TrainingSet, target_id: int | None = None
) -> tuple[DocumentModel | None, int]:
    """Return the model of `variant`, or None if it cannot be trained, and the example count after noise filtering.

    With `target_id`, the model is binary.
    """
    try:
        training_set = apply_training_settings(training_set, variant.settings, [variant.provider])
        model = DocumentModel(Model.train(variant.provider, training_set, target_id), training_set.finder)
    except NothingToLearnError:
        model = None
    return model, len(training_set.examples)


def _count_correct(model: DocumentModel | None, examples: Sequence[Example]) -> int:
    """Return how many of `examples` `model` predicts correctly, or 0 if `model` is None."""
    if model is None:
        return 0
    predicted_ids = model.select_meaning_ids(model.predict([example.context for example in examples]))
    return sum(meaning_id in example.meaning_ids for meaning_id, example in zip(predicted_ids, examples, strict=True))


def _cross_validate(variant: Variant, training_set: TrainingSet) -> int:
    """Return the correct count of `variant` in stratified cross-validation on `training_set`."""
    indices = list(chain.from_iterable(_shuffle_indices_by_meaning(training_set.examples)))
    correct_count = 0
    for fold_index in range(FOLD_COUNT):
        held_out_indices = set(indices[fold_index::FOLD_COUNT])
        model, _ = _train_variant(variant, _select_examples(training_set, set(indices) - held_out_indices))
        correct_count += _count_correct(model, _select_examples(training_set, held_out_indices).examples)
    return correct_count


def _sample_examples(training_set: TrainingSet, max_examples_per_meaning: int | None) -> TrainingSet:
    """Return a copy of `training_set` with at most `max_examples_per_meaning` random examples of each meaning."""
    indices = []
    for meaning_indices in _shuffle_indices_by_meaning(training_set.examples):
        indices += meaning_indices[:max_examples_per_meaning]
    return _select_examples(training_set, indices)


def _shuffle_indices_by_meaning(examples: Sequence[Example]) -> list[list[int]]:
    """Return the indices of `examples` in random order, grouped by each example's first meaning.

    The seed is fixed, so that each sample contains all smaller samples.
    """
    groups = defaultdict(list)
    for index in random.Random(0).sample(range(len(examples)), len(examples)):
        groups[examples[index].meaning_ids[:1]].append(index)
    return list(groups.values())


def _select_examples(training_set: TrainingSet, indices: Iterable[int]) -> TrainingSet:
    """Return a copy of `training_set` with only the examples at `indices`, in their original order."""
    return replace(training_set, examples=[training_set.examples[index] for index in sorted(indices)])

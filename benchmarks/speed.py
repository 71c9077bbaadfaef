"""Prediction time in process on one core, beside a scikit-learn pipeline and fastText.

It needs the models of CoarseWSD-20's "full" protocol in the harness's installation.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import build_long_contexts, read_examples_by_term
from benchmarks.harness import (
    SCRATCH_DIRECTORY,
    JsonRow,
    TimedTask,
    measure_microseconds_per_item,
    pin_to_core,
    print_table,
)
from labeling.serving.model_cache import get_term_entry, load_model
from providers.model import Model

BASELINE_SYSTEM = "scikit-learn"
FAST_PROVIDERS = ["naive-bayes", "logistic", "fast"]
SLOW_PROVIDERS = ["cascade", "encoder"]
"""They run the encoder, so they are timed on fewer contexts and for fewer rounds."""


class PredictionSystem(NamedTuple):
    """A prediction function for each term, and the inputs to time it on."""

    predict_by_term: dict[str, Callable[[list[Any]], object]]
    inputs_by_term: dict[str, list[Any]]

    def create_task(self, batched: bool, stride: int = 1) -> TimedTask:
        """Return a task that predicts every `stride`-th input, in one call per term if `batched`, or else singly."""
        calls = []
        for term_name, inputs in self.inputs_by_term.items():
            sampled_inputs = inputs[::stride]
            batches = [sampled_inputs] if batched else [[item] for item in sampled_inputs]
            calls += [(self.predict_by_term[term_name], batch) for batch in batches]
        item_count = sum(len(batch) for _, batch in calls)
        return TimedTask(lambda: [predict(batch) for predict, batch in calls], item_count)


def load_served_model(term_name: str, provider_name: str) -> Model:
    """Return the M-way model that the provider serves for the term."""
    key = get_term_entry(term_name).get_version_key(provider_name, "m-way")
    return load_model(key.version_id, key.digest)


def create_provider_system(provider_name: str, contexts_by_term: dict[str, list[Any]]) -> PredictionSystem:
    """Return the provider's served models as a system that is timed on `contexts_by_term`."""
    predict_by_term: dict[str, Callable[[list[Any]], object]] = {
        term_name: load_served_model(term_name, provider_name).predict for term_name in contexts_by_term
    }
    return PredictionSystem(predict_by_term, contexts_by_term)


def train_baseline_pipeline(examples: list[JsonRow]) -> Any:
    """Return a scikit-learn pipeline of word counts and Naive Bayes, fitted to `examples`."""
    texts = [example["context"] for example in examples]
    labels = [example["meaning"] for example in examples]
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)


def _format_fasttext_label(example: JsonRow) -> str:
    return "__label__" + example["meaning"].replace(" ", "_")


def _train_fasttext(examples: list[JsonRow]) -> Any:
    """Return a supervised fastText model, trained on `examples`."""
    import fasttext  # deferred: it is installed separately, and only this benchmark needs it

    path = SCRATCH_DIRECTORY / "fasttext.txt"
    path.write_text("".join(f"{_format_fasttext_label(example)} {example['context']}\n" for example in examples))
    # With fewer than ten threads, fastText leaves part of its matrix uninitialised.
    return fasttext.train_supervised(str(path), epoch=25, lr=1.0, thread=10, verbose=0)


def _compute_fasttext_accuracy(model: Any, examples: list[JsonRow]) -> float:
    label_lists, _ = model.predict([example["context"] for example in examples])
    predicted_labels = [labels[0] for labels in label_lists]
    expected_labels = [_format_fasttext_label(example) for example in examples]
    return float(np.equal(predicted_labels, expected_labels).mean())


def _time_systems(
    systems: dict[str, PredictionSystem], batched: bool, stride: int, round_count: int
) -> dict[str, float]:
    """Return the microseconds per context of each of `systems`, on one core."""
    tasks = {name: system.create_task(batched, stride) for name, system in systems.items()}
    with pin_to_core():
        return measure_microseconds_per_item(tasks, round_count)


def _format_time_and_speedup(microseconds: dict[str, float], system_name: str) -> str:
    speedup = microseconds[BASELINE_SYSTEM] / microseconds[system_name]
    return f"{microseconds[system_name]:,.1f} ({speedup:.2g})"


def benchmark_prediction_speed(data_directory: Path) -> None:
    """Print each system's time per context, singly and in batches, and fastText's accuracy."""
    training_examples = read_examples_by_term(data_directory / "train.jsonl")
    test_examples = read_examples_by_term(data_directory / "test.jsonl")
    contexts_by_term = {}
    texts_by_term = {}
    for term_name, examples in test_examples.items():
        contexts_by_term[term_name] = build_long_contexts(examples)
        texts_by_term[term_name] = [context.text for context in contexts_by_term[term_name]]

    pipelines = {term_name: train_baseline_pipeline(examples) for term_name, examples in training_examples.items()}
    fasttext_models = {term_name: _train_fasttext(examples) for term_name, examples in training_examples.items()}
    pipeline_functions = {term_name: pipeline.predict_proba for term_name, pipeline in pipelines.items()}
    fasttext_functions = {term_name: model.predict for term_name, model in fasttext_models.items()}
    fast_systems = {
        BASELINE_SYSTEM: PredictionSystem(pipeline_functions, texts_by_term),
        "fastText": PredictionSystem(fasttext_functions, texts_by_term),
    }
    fast_systems |= {name: create_provider_system(name, contexts_by_term) for name in FAST_PROVIDERS}
    slow_systems = {name: create_provider_system(name, contexts_by_term) for name in SLOW_PROVIDERS}

    single_times = _time_systems(fast_systems, batched=False, stride=10, round_count=7)
    batch_times = _time_systems(fast_systems, batched=True, stride=1, round_count=7)
    single_times |= _time_systems(slow_systems, batched=False, stride=20, round_count=2)
    batch_times |= _time_systems(slow_systems, batched=True, stride=20, round_count=2)
    rows = [
        [name, _format_time_and_speedup(single_times, name), _format_time_and_speedup(batch_times, name)]
        for name in single_times
    ]
    title = "Microseconds a context (and how many times as fast as scikit-learn)"
    print_table(title, ["", "One at a time", "A batch for each term"], rows)

    accuracies = [
        _compute_fasttext_accuracy(fasttext_models[term_name], examples)
        for term_name, examples in test_examples.items()
    ]
    print(f"\nfastText's accuracy, averaged over terms: {100 * np.mean(accuracies):.1f}")

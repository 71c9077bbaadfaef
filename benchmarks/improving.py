"""Accuracy by number of judgments, for active learning (*improve*) and for random order, on CoarseWSD-20.

The training split's labels simulate the editor.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import convert_to_contexts, install_protocol, read_examples_by_term
from benchmarks.harness import JsonRow, print_table
from labeling.inventory.models import Term
from labeling.training.datasets import build_training_set
from providers.active_learning import rank_by_margin
from providers.data import Example, TrainingSet
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.model import Model
from providers.registry import DEFAULT_PROVIDER
from providers.text.mentions import MarkedContext

JUDGMENTS_PER_STEP = 10
REPORTED_JUDGMENT_COUNTS = (0, 20, 50, 100)
RANDOM_SEEDS = (1, 2)


def _add_judgments(data: TrainingSet, judged_examples: list[Example]) -> TrainingSet:
    """Return `data` with the contexts of `judged_examples` moved from the unlabelled ones to the examples."""
    judged_contexts = {example.context for example in judged_examples}
    unlabelled = [context for context in data.unlabelled if context not in judged_contexts]
    return replace(data, examples=[*data.examples, *judged_examples], unlabelled=unlabelled)


def _simulate_judging(data: TrainingSet, true_ids: dict[MarkedContext, int], rng: random.Random | None) -> list[Model]:
    """Label the contexts of `data` from `true_ids` in steps, and return a model for each reported judgment count.

    With `rng` the contexts are chosen at random. Without it they are chosen by a model that is retrained at each step.
    """
    reported_models = []
    for judgment_count in range(0, max(REPORTED_JUDGMENT_COUNTS) + 1, JUDGMENTS_PER_STEP):
        is_reported = judgment_count in REPORTED_JUDGMENT_COUNTS
        if is_reported or rng is None:
            model = Model.train(DEFAULT_PROVIDER, data)
        if is_reported:
            reported_models.append(model)

        candidates = [context for context in data.unlabelled if context in true_ids]
        if rng is None:
            probabilities = model.predict(candidates).probabilities
            indices = rank_by_margin(probabilities)[:JUDGMENTS_PER_STEP]
        else:
            indices = rng.sample(range(len(candidates)), min(JUDGMENTS_PER_STEP, len(candidates)))
        selected_contexts = [candidates[index] for index in indices]
        data = _add_judgments(data, [Example(context, (true_ids[context],)) for context in selected_contexts])
    return reported_models


def _compute_learning_curve(
    data: TrainingSet, training_examples: list[JsonRow], test_examples: list[JsonRow], rng: random.Random | None
) -> list[float]:
    """Return one term's accuracy on `test_examples` at each reported judgment count. `rng` selects random order."""
    id_by_name = {meaning.name: meaning.id for meaning in data.meanings}
    id_by_text = {example["context"]: id_by_name[example["meaning"]] for example in training_examples}
    true_ids = {context: id_by_text[context.text] for context in data.unlabelled if context.text in id_by_text}
    test_contexts = convert_to_contexts(test_examples)
    expected_ids = [id_by_name[example["meaning"]] for example in test_examples]

    accuracies = []
    for model in _simulate_judging(data, true_ids, rng):
        predicted_ids = model.select_meaning_ids(model.predict(test_contexts))
        accuracies.append(float(np.equal(predicted_ids, expected_ids).mean()))
    return accuracies


def _format_mean_curve(curves: list[list[float]]) -> list[str]:
    return [f"{100 * accuracy:.1f}" for accuracy in np.mean(curves, axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with CoarseWSD-20 as JSON Lines")
    data_directory = parser.parse_args().data

    install_protocol("seeds only", data_directory, provider_names=[])
    training_examples_by_term = read_examples_by_term(data_directory / "train.jsonl")
    test_examples_by_term = read_examples_by_term(data_directory / "test.jsonl")
    active_curves = []
    random_curves = []
    for term in Term.objects.all():
        data = build_training_set(term)
        training_examples = training_examples_by_term[term.name]
        test_examples = test_examples_by_term[term.name]
        active_curves.append(_compute_learning_curve(data, training_examples, test_examples, rng=None))
        for seed in RANDOM_SEEDS:
            random_curves.append(_compute_learning_curve(data, training_examples, test_examples, random.Random(seed)))

    rows = [
        ["improve", *_format_mean_curve(active_curves)],
        ["random, mean of two", *_format_mean_curve(random_curves)],
    ]
    print_table("Accuracy averaged over terms", ["Judgments a term", *REPORTED_JUDGMENT_COUNTS], rows)


if __name__ == "__main__":
    with enable_embedding_cache():
        main()

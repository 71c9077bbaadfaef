"""The providers' accuracy, calibration, speed and size on CoarseWSD-20."""

import argparse
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import PROTOCOLS, convert_to_contexts, install_protocol
from benchmarks.harness import JsonRow, print_table, read_json_lines, run_command
from benchmarks.scale import benchmark_many_terms
from benchmarks.service import benchmark_api
from benchmarks.speed import benchmark_prediction_speed
from labeling.inventory.models import Term
from labeling.serving.predictor import predict_batch
from labeling.training.datasets import build_training_set
from providers.data import TrainingSet
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.model import Model

WORD_PROVIDERS = ["naive-bayes", "logistic"]
"""They cannot learn from descriptions, and report no novelty."""
PROVIDERS = [*WORD_PROVIDERS, "fast", "cascade", "encoder"]
PARTS = ["accuracy", "large", "speed", "service", "scale"]
CALIBRATION_BIN_COUNT = 10


def compute_calibration_error(provider_name: str, test_examples: list[JsonRow]) -> float:
    """Return the expected calibration error of the provider on `test_examples`, over equal bins of confidence."""
    answers = predict_batch([example | {"provider": provider_name} for example in test_examples])
    confidences = np.array([answer["confidence"] for answer in answers])
    is_correct = [
        answer["meaning"] == example["meaning"] for answer, example in zip(answers, test_examples, strict=True)
    ]
    bins = np.minimum(confidences * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    overconfidence_by_bin = np.bincount(bins, weights=confidences - is_correct)
    return np.abs(overconfidence_by_bin).sum() / len(test_examples)


def compute_term_novelty_auc(provider_name: str, data: TrainingSet, test_examples: list[JsonRow]) -> float:
    """Return how well novelty detects a meaning that is held out of `data`, as the ROC AUC averaged over meanings."""
    contexts = convert_to_contexts(test_examples)
    areas = []
    for held_out in data.meanings:
        meanings = [meaning for meaning in data.meanings if meaning != held_out]
        examples = [example for example in data.examples if held_out.id not in example.meaning_ids]
        model = Model.train(provider_name, replace(data, meanings=meanings, examples=examples))
        novelty = model.predict(contexts).novelty
        if novelty is None:
            novelty = np.zeros(len(contexts))
        is_held_out = [example["meaning"] == held_out.name for example in test_examples]
        areas.append(roc_auc_score(is_held_out, novelty))
    return float(np.mean(areas))


def compute_novelty_auc(provider_name: str, test_examples: list[JsonRow]) -> float:
    """Return `compute_term_novelty_auc`, averaged over all terms."""
    areas = []
    for term in Term.objects.all():
        term_examples = [example for example in test_examples if example["term"] == term.name]
        areas.append(compute_term_novelty_auc(provider_name, build_training_set(term), term_examples))
    return float(np.mean(areas))


def benchmark_accuracy(data_directory: Path, provider_names: list[str]) -> None:
    """Print the accuracy and calibration error of `provider_names` under each protocol, and their novelty AUC."""
    test_examples = read_json_lines(data_directory / "test.jsonl")
    embedding_providers = [name for name in provider_names if name not in WORD_PROVIDERS]
    accuracy_rows = []
    calibration_rows = []
    for protocol in PROTOCOLS:
        trained_providers = embedding_providers if protocol == "descriptions" else provider_names
        install_protocol(protocol, data_directory, trained_providers)
        accuracy_cells = dict.fromkeys(provider_names, "")
        calibration_cells = dict.fromkeys(provider_names, "")
        results = json.loads(run_command("evaluate", "--test-set", "test", "--json"))
        result_by_provider = {result["provider"]: result for result in results}
        for name in provider_names:
            if result := result_by_provider.get(name):
                accuracy_cells[name] = f"{100 * result['mean_accuracy']:.1f} ({100 * result['accuracy']:.1f})"
                calibration_cells[name] = f"{compute_calibration_error(name, test_examples):.3f}"
        accuracy_rows.append([protocol, *accuracy_cells.values()])
        calibration_rows.append([protocol, *calibration_cells.values()])

    header = ["Protocol", *provider_names]
    print_table("Accuracy averaged over terms (and pooled)", header, accuracy_rows)
    print_table("Expected calibration error", header, calibration_rows)
    novelty_row = [f"{compute_novelty_auc(name, test_examples):.3f}" for name in embedding_providers]
    print_table("Unfamiliar, full protocol", embedding_providers, [novelty_row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with CoarseWSD-20 as JSON Lines")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--large", default="sentence-transformers/all-mpnet-base-v2", help="default: %(default)s")
    options = parser.parse_args()

    if {"speed", "service", "scale"} & set(options.only):
        install_protocol("full", options.data, PROVIDERS)
    if "speed" in options.only:
        benchmark_prediction_speed(options.data)
    if "service" in options.only:
        benchmark_api(options.data)
    if "scale" in options.only:
        benchmark_many_terms()
    with enable_embedding_cache():
        if "accuracy" in options.only:
            benchmark_accuracy(options.data, PROVIDERS)
        if "large" in options.only:
            os.environ["CLEARSENSE_ENCODER"] = options.large
            benchmark_accuracy(options.data, ["encoder"])


if __name__ == "__main__":
    main()

"""The default provider on real text: unlisted meanings, monitoring, glossaries and difficult mentions."""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

from benchmarks.clients import benchmark_clients
from benchmarks.harness import print_table, read_json_lines, reset_database, run_command, write_json_lines
from benchmarks.unlisted import benchmark_unlisted_meanings
from labeling.serving.annotation import annotate_text
from labeling.serving.predictor import predict_batch
from providers.data import MeaningDefinition, TrainingSet
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.model import Model
from providers.registry import DEFAULT_PROVIDER
from providers.text.mentions import MarkedContext


def _score_glossary(directory: Path, documents_path: Path) -> list[str]:
    """Train from the glossary in `directory` and the documents. Return the accuracy, and the seconds of each step."""
    reset_database()
    run_command("import", "terms", directory / "glossary.csv")
    run_command("import", "documents", documents_path)
    durations = []
    for command in ("collect", "train"):
        start_time = time.monotonic()
        run_command(command)
        durations.append(f"{time.monotonic() - start_time:.0f}")
    examples = read_json_lines(directory / "test.jsonl")
    answers = predict_batch(examples)
    is_correct = [answer["meaning"] == example["meaning"] for answer, example in zip(answers, examples, strict=True)]
    return [directory.name, f"{100 * np.mean(is_correct):.1f}", *durations]


def benchmark_abbreviations(directory: Path) -> None:
    """Print the pooled accuracy on the glossaries `medical` and `sciad` in `directory`."""
    with (directory / "medical" / "abstracts.csv").open(newline="") as file:
        abstracts = [{"text": row["abstract"]} for row in csv.DictReader(file)]
    rows = [
        _score_glossary(directory / "medical", write_json_lines("abstracts.jsonl", abstracts)),
        _score_glossary(directory / "sciad", directory / "sciad" / "documents.jsonl"),
    ]
    print_table("Abbreviations", ["Glossary", "Accuracy", "Collecting, s", "Training, s"], rows)


def benchmark_difficult_mentions(directory: Path) -> None:
    """Print how many of the cases in `directory` get exactly their listed mentions, with no documents."""
    reset_database()
    run_command("import", "terms", directory / "terms.csv")
    run_command("train")
    cases = read_json_lines(directory / "cases.jsonl")
    correct_count = 0
    for case in cases:
        text = case["text"]
        mentions = [mention for mention in annotate_text({"text": text})["mentions"] if mention["meaning_id"]]
        listed = [[text[mention["start"] : mention["end"]], mention["meaning"]] for mention in mentions]
        correct_count += listed == case["listed"]
    print_table("Difficult mentions", ["Right", "Cases"], [[correct_count, len(cases)]])


def benchmark_wic_tsv(directory: Path) -> None:
    """Print the accuracy on WiC-TSV's development split. Each row is a term with one described meaning."""
    is_correct = []
    for row in read_json_lines(directory / "dev.jsonl"):
        data = TrainingSet(row["term"], [MeaningDefinition(1, "1", row["description"])])
        model = Model.train(DEFAULT_PROVIDER, data)
        scores = model.predict([MarkedContext(row["context"], row["start"], row["end"])])
        is_correct.append((model.select_meaning_ids(scores) == [1]) == row["is_target"])
    print_table("WiC-TSV", ["Accuracy", "Rows"], [[f"{100 * np.mean(is_correct):.1f}", len(is_correct)]])


BENCHMARKS = {
    "real-text": benchmark_difficult_mentions,
    "clients": benchmark_clients,
    "abbreviations": benchmark_abbreviations,
    "coarsewsd-20": benchmark_unlisted_meanings,
    "wic-tsv": benchmark_wic_tsv,
}
"""By the name of the data set's directory."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the directory that holds {', '.join(BENCHMARKS)}")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    options = parser.parse_args()
    with enable_embedding_cache():
        for name in options.only:
            BENCHMARKS[name](options.data / name)


if __name__ == "__main__":
    main()

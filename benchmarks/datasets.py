"""Reading CoarseWSD-20's examples, and installing the data set under each training protocol."""

import csv
import random
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import JsonRow, read_json_lines, reset_database, run_command, write_json_lines
from labeling.inventory.models import Term
from providers.text.mentions import MarkedContext, extract_window

PROTOCOLS = ["descriptions", "seeds only", "24 a meaning", "full"]
"""What the models learn from: descriptions; documents found by seed phrases; 24 examples per meaning; all examples."""
MAX_LONG_CONTEXTS = 1000
LONG_CONTEXT_REACH_CHARS = 200
PADDING_SENTENCES_PER_SIDE = 4


def read_term_rows(data_directory: Path) -> list[JsonRow]:
    """Return the rows of `terms.csv` in `data_directory`, one per meaning."""
    with (data_directory / "terms.csv").open() as file:
        return list(csv.DictReader(file))


def read_examples_by_term(path: Path) -> dict[str, list[JsonRow]]:
    """Return the examples in the JSON Lines file at `path`, grouped by term."""
    examples_by_term = defaultdict(list)
    for example in read_json_lines(path):
        examples_by_term[example["term"]].append(example)
    return examples_by_term


def convert_to_contexts(examples: list[JsonRow]) -> list[MarkedContext]:
    return [MarkedContext(example["context"], example["start"], example["end"]) for example in examples]


def build_long_contexts(examples: list[JsonRow]) -> list[MarkedContext]:
    """Return contexts of about 400 characters for a sample of `examples`.

    The data set's sentences are short, so each is padded on both sides with other sentences of the same meaning.
    """
    rng = random.Random(0)
    sentences_by_meaning = defaultdict(list)
    for example in examples:
        sentences_by_meaning[example["meaning"]].append(example["context"])

    contexts = []
    for example in rng.sample(examples, min(len(examples), MAX_LONG_CONTEXTS)):
        sentences = sentences_by_meaning[example["meaning"]]
        text_before = " ".join(rng.choices(sentences, k=PADDING_SENTENCES_PER_SIDE))
        text_after = " ".join(rng.choices(sentences, k=PADDING_SENTENCES_PER_SIDE))
        text = f"{text_before} {example['context']} {text_after}"
        offset = len(text_before) + 1
        padded_context = MarkedContext(text, example["start"] + offset, example["end"] + offset)
        contexts.append(extract_window(padded_context, LONG_CONTEXT_REACH_CHARS))
    return contexts


def install_protocol(protocol: str, data_directory: Path, provider_names: list[str]) -> None:
    """Empty the database, import the training data of `protocol` and the test set, and train `provider_names`."""
    reset_database()
    if protocol == "descriptions":
        term_rows = [row | {"seed_phrases": ""} for row in read_term_rows(data_directory)]
        run_command("import", "terms", write_json_lines("terms.jsonl", term_rows))
    elif protocol == "seeds only":
        run_command("import", "terms", data_directory / "terms.csv")
        run_command("import", "documents", data_directory / "documents.jsonl")
        run_command("collect")
    else:
        file_name = "train.jsonl" if protocol == "full" else "train-24.jsonl"
        run_command("import", "examples", data_directory / file_name)
    run_command("import", "examples", data_directory / "test.jsonl", "--split", "test")
    Term.objects.update(meanings_complete=True)
    for provider_name in provider_names:
        run_command("train", "--provider", provider_name, "--mode", "m-way")

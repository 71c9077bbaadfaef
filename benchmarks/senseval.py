"""Every provider's accuracy, training time and prediction time, on Senseval-2 and CoarseWSD-20."""

import argparse
import json
import os
import time
from collections import defaultdict
from pathlib import Path

from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.harness import (
    TimedTask,
    measure_microseconds_per_item,
    pin_to_core,
    print_table,
    reset_database,
    run_command,
)
from benchmarks.speed import load_served_model
from labeling.corpus.models import Context, Split
from labeling.inventory.models import Term
from labeling.training.datasets import build_training_set
from providers.algorithms.ensemble.features import extract_features
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.registry import list_provider_names
from providers.text.tokenization import split_words

SAMPLE_DIRECTORIES = {"English": "senseval2-english", "Spanish": "senseval2-spanish", "CoarseWSD-20": "coarsewsd-20"}
TIMED_SAMPLE = "English"
LARGE = "large"
"""Not a provider's name: it stands for `encoder` with the sample's entry in `LARGE_ENCODERS`."""
LARGE_ENCODERS = {"English": "google-bert/bert-base-uncased", "Spanish": "google-bert/bert-base-multilingual-cased"}
TRAINING_COLUMN = "Training, s"
PREDICTION_COLUMN = "A prediction, µs"


def _import_sample(directory: Path) -> None:
    """Empty the database, and import the training and test examples in `directory`: Senseval XML or JSON Lines."""
    reset_database()
    key_path = directory / "test.key"
    if key_path.exists():
        run_command("import", "examples", directory / "train.xml")
        run_command("import", "examples", directory / "test.xml", "--split", "test", "--key", key_path)
    else:
        run_command("import", "examples", directory / "train.jsonl")
        run_command("import", "examples", directory / "test.jsonl", "--split", "test")


def _measure_prediction_microseconds(provider_name: str) -> float:
    """Return the provider's mean CPU time for predicting one context, over 100 test contexts."""
    contexts = Context.objects.filter(split=Split.TEST).select_related("term").order_by("fingerprint")[:100]
    calls = [(load_served_model(context.term.name, provider_name), [context.marked_text]) for context in contexts]
    task = TimedTask(lambda: [model.predict(batch) for model, batch in calls], len(calls))
    with pin_to_core():
        return measure_microseconds_per_item({provider_name: task}, round_count=2)[provider_name]


def _measure_system(system_name: str, sample_name: str) -> dict[str, str]:
    """Train and evaluate `system_name`, a provider or `LARGE`, on the imported sample. Return its cells by column."""
    provider_name = "encoder" if system_name == LARGE else system_name
    os.environ["CLEARSENSE_ENCODER"] = LARGE_ENCODERS[sample_name] if system_name == LARGE else ""
    start_time = time.perf_counter()
    run_command("train", "--provider", provider_name)
    training_seconds = time.perf_counter() - start_time

    with enable_embedding_cache():
        (result,) = json.loads(run_command("evaluate", "--provider", provider_name, "--json"))
    cells = {sample_name: f"{100 * result['accuracy']:.1f}"}
    if sample_name == TIMED_SAMPLE:
        cells[TRAINING_COLUMN] = f"{training_seconds:.0f}"
        cells[PREDICTION_COLUMN] = f"{_measure_prediction_microseconds(provider_name):,.0f}"
    return cells


def _print_library_comparison() -> None:
    """Print the prediction times of `lda` and `duluth2` beside gensim's and scikit-learn's, on the largest term."""
    # Deferred: gensim is installed separately, and only this comparison needs it.
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    term = max(Term.objects.all(), key=lambda candidate: candidate.contexts.count())
    test_contexts = [context.marked_text for context in term.contexts.filter(split=Split.TEST)[:200]]
    training_contexts = []
    meaning_columns = []
    documents = []
    for example, meaning_column in build_training_set(term).labelled():
        training_contexts.append(example.context)
        meaning_columns.append(meaning_column)
        documents.append([word.decode() for word in split_words(example.context.text)])

    dictionary = Dictionary(documents)
    gensim_lda = LdaModel([dictionary.doc2bow(document) for document in documents], num_topics=20, random_state=0)
    trees = make_pipeline(CountVectorizer(analyzer=extract_features, min_df=2), BaggingClassifier(random_state=0))
    trees.fit(training_contexts, meaning_columns)
    lda = load_served_model(term.name, "lda")
    duluth2 = load_served_model(term.name, "duluth2")

    functions = {
        "gensim, each": lambda: [
            gensim_lda[dictionary.doc2bow(context.text.lower().split())] for context in test_contexts
        ],
        "lda, each": lambda: [lda.predict([context]) for context in test_contexts],
        "lda, batch": lambda: lda.predict(test_contexts),
        "scikit-learn trees, each": lambda: [trees.predict_proba([context]) for context in test_contexts],
        "duluth2, each": lambda: [duluth2.predict([context]) for context in test_contexts],
    }
    tasks = {name: TimedTask(function, len(test_contexts)) for name, function in functions.items()}
    with pin_to_core():
        microseconds = measure_microseconds_per_item(tasks, round_count=3)
    print_table("Microseconds a context", list(microseconds), [[f"{value:,.0f}" for value in microseconds.values()]])


def _print_official_scores(sample_name: str, directory: Path) -> None:
    """Import the answers that Senseval's participants submitted for the sample in `directory`, and print the scores."""
    for answers_path in sorted(directory.glob("official-answers/*.txt")):
        run_command("import", "answers", answers_path)
    scores = {
        result["provider"]: f"{result['correct']:.1f} of {result['n']}"
        for result in json.loads(run_command("evaluate", "--json"))
        if result["provider"] not in list_provider_names()
    }
    print(sample_name, "official:", scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds " + ", ".join(SAMPLE_DIRECTORIES.values()))
    parser.add_argument("--samples", nargs="+", choices=SAMPLE_DIRECTORIES, default=list(SAMPLE_DIRECTORIES))
    parser.add_argument(
        "--providers", nargs="+", default=[*list_provider_names(), LARGE], help="large: encoder with BERT"
    )
    options = parser.parse_args()

    cells_by_system: dict[str, dict[str, str]] = defaultdict(dict)
    for sample_name in options.samples:
        sample_directory = options.data / SAMPLE_DIRECTORIES[sample_name]
        _import_sample(sample_directory)
        for system_name in options.providers:
            if system_name == LARGE and sample_name not in LARGE_ENCODERS:
                continue
            cells_by_system[system_name] |= _measure_system(system_name, sample_name)
            print(sample_name, system_name, cells_by_system[system_name], flush=True)
        if sample_name == TIMED_SAMPLE and {"lda", "duluth2"} <= set(options.providers):
            _print_library_comparison()
        _print_official_scores(sample_name, sample_directory)

    columns = [*options.samples, TRAINING_COLUMN, PREDICTION_COLUMN]
    rows = []
    for system_name, cells in cells_by_system.items():
        rows.append([system_name, *(cells.get(column, "") for column in columns)])
    print_table("Accuracy", ["Provider", *columns], rows)


if __name__ == "__main__":
    main()

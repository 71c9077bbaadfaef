"""CoarseWSD-20 from seed phrases alone, when some of each term's meanings are not listed."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.datasets import read_examples_by_term, read_term_rows
from benchmarks.harness import JsonRow, print_table, reset_database, run_command, write_json_lines
from labeling.inventory.models import Term
from labeling.serving.predictor import predict_batch
from labeling.workflows.meanings import delete_term

type ResultsByTerm = dict[str, tuple[list[bool], list[bool]]]
"""For each term, whether each context of a listed meaning, and each of an unlisted one, got the right answer."""


def _train_and_score(term_rows: list[JsonRow], examples_by_term: dict[str, list[JsonRow]]) -> ResultsByTerm:
    """Replace all terms with those in `term_rows`, collect, train, and predict their test examples."""
    for term in Term.objects.all():
        delete_term(term)
    run_command("import", "terms", write_json_lines("terms.jsonl", term_rows))
    run_command("collect")
    run_command("train", "--provider", "cascade", "--mode", "m-way")

    results: ResultsByTerm = {}
    for term_name in dict.fromkeys(row["term"] for row in term_rows):
        listed_names = {row["meaning"] for row in term_rows if row["term"] == term_name}
        examples = examples_by_term[term_name]
        listed_results, unlisted_results = results[term_name] = ([], [])
        for example, answer in zip(examples, predict_batch(examples), strict=True):
            if example["meaning"] in listed_names:
                listed_results.append(answer["meaning"] == example["meaning"])
            else:
                unlisted_results.append(answer["meaning"] == "other")
    return results


def benchmark_unlisted_meanings(data_directory: Path) -> None:
    """Print the accuracy with all meanings listed, with one meaning listed, and with one meaning missing."""
    examples_by_term = read_examples_by_term(data_directory / "test.jsonl")
    all_rows = read_term_rows(data_directory)
    rows_by_term = defaultdict(list)
    for row in all_rows:
        rows_by_term[row["term"]].append(row)
    reset_database()
    run_command("import", "documents", data_directory / "documents.jsonl")

    table_rows = []
    for name, is_complete in {"All listed, marked complete": "yes", "All listed, not marked": "no"}.items():
        results = _train_and_score([row | {"meanings_complete": is_complete} for row in all_rows], examples_by_term)
        table_rows.append([name, f"{100 * np.mean([np.mean(listed) for listed, _ in results.values()]):.1f}"])

    balanced_accuracies = []
    listed_results = []
    missing_results = []
    # Each round takes one meaning of every term that has so many.
    for index in range(max(map(len, rows_by_term.values()))):
        selected_rows = [rows[index] for rows in rows_by_term.values() if index < len(rows)]
        for listed, unlisted in _train_and_score(selected_rows, examples_by_term).values():
            balanced_accuracies.append((np.mean(listed) + np.mean(unlisted)) / 2)
        remaining_rows = []
        for selected_row in selected_rows:
            remaining_rows += [row for row in rows_by_term[selected_row["term"]] if row is not selected_row]
        for listed, unlisted in _train_and_score(remaining_rows, examples_by_term).values():
            listed_results += listed
            missing_results += unlisted

    table_rows.append(["One listed: mean recall of it and of other", f"{100 * np.mean(balanced_accuracies):.1f}"])
    table_rows.append(["One missing: listed contexts right", f"{100 * np.mean(listed_results):.1f}"])
    table_rows.append(["One missing: its contexts called other", f"{100 * np.mean(missing_results):.1f}"])
    print_table("CoarseWSD-20 from seed phrases", ["Protocol", "Percent"], table_rows)

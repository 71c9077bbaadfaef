"""Monitoring: which texts of a pile are about a client, when only the client's meaning of its name is listed."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import JsonRow, print_table, reset_database, run_command, write_json_lines
from labeling.corpus.models import Context, Split
from labeling.serving.annotation import annotate_text

JUDGMENT_COUNTS = (10, 30)
HIGH_CONFIDENCE = 0.9


class GoldText(NamedTuple):
    """A text of the pile, and whether any mention of `term` in it is the client."""

    term: str
    text: str
    is_client: bool


class Outcome(NamedTuple):
    """The prediction for a `GoldText`: its likeliest mention of the client, or None if it has no mention."""

    gold: GoldText
    best_mention: JsonRow | None

    @property
    def client_probability(self) -> float:
        return 1 - self.best_mention["scores"]["other"] if self.best_mention else 0


def _read_csv(path: Path) -> list[JsonRow]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _predict_text(gold: GoldText) -> Outcome:
    mentions = [mention for mention in annotate_text({"text": gold.text})["mentions"] if mention["term"] == gold.term]
    return Outcome(gold, min(mentions, key=lambda mention: mention["scores"]["other"], default=None))


def _compute_f1(outcomes: list[Outcome]) -> float:
    is_predicted = np.array([outcome.client_probability > 0.5 for outcome in outcomes])
    is_client = np.array([outcome.gold.is_client for outcome in outcomes])
    return 2 * (is_predicted & is_client).sum() / (is_predicted.sum() + is_client.sum())


def _describe_confident_answers(outcomes: list[Outcome]) -> str:
    """Return the accuracy of the answers with at least `HIGH_CONFIDENCE`, and their share, in percent."""
    confident = [outcome for outcome in outcomes if abs(outcome.client_probability - 0.5) >= HIGH_CONFIDENCE - 0.5]
    accuracy = np.mean([(outcome.client_probability > 0.5) == outcome.gold.is_client for outcome in confident])
    return f"{100 * accuracy:.1f} ({100 * len(confident) / len(outcomes):.0f}% of texts)"


def _build_judgment(outcome: Outcome, meaning_names: dict[str, str]) -> JsonRow:
    """Return the row of an examples file that labels the likeliest mention in `outcome` with its text's gold label."""
    term, text, is_client = outcome.gold
    mention = outcome.best_mention or {}
    meaning = meaning_names[term] if is_client else "other"
    return {"term": term, "context": text, "start": mention["start"], "end": mention["end"], "meaning": meaning}


def _predict_after_judgments(outcomes: list[Outcome], meaning_names: dict[str, str], count: int) -> list[Outcome]:
    """Predict each half of every term's texts after training on the `count` least certain texts of the other half."""
    new_outcomes = []
    for fold in (0, 1):
        judgments = []
        held_out = []
        for term in meaning_names:
            term_outcomes = [outcome for outcome in outcomes if outcome.gold.term == term]
            candidates = [outcome for outcome in term_outcomes[fold::2] if outcome.best_mention]
            candidates.sort(key=lambda outcome: abs(outcome.client_probability - 0.5))
            judgments += [_build_judgment(outcome, meaning_names) for outcome in candidates[:count]]
            held_out += term_outcomes[1 - fold :: 2]
        Context.objects.filter(split=Split.TRAIN, document=None).delete()
        run_command("import", "examples", write_json_lines("judgments.jsonl", judgments))
        run_command("train", "--provider", "cascade", "--mode", "m-way")
        new_outcomes += [_predict_text(outcome.gold) for outcome in held_out]
    return new_outcomes


def _select_terms(outcomes: list[Outcome], terms: list[str]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.gold.term in terms]


def benchmark_clients(data_directory: Path) -> None:
    """Print the F1 on the clients in `data_directory`. Settings were tuned on every other row of its terms file."""
    texts = {row["id"]: f"{row['headline']}\n\n{row['body']}".strip() for row in _read_csv(data_directory / "pile.csv")}
    gold_rows = [row for row in _read_csv(data_directory / "gold.csv") if row["is_client"] != "unclear"]
    meaning_names = {row["term"]: row["meaning"] for row in _read_csv(data_directory / "terms.csv")}
    reset_database()
    run_command("import", "terms", data_directory / "terms.csv")
    run_command("import", "documents", write_json_lines("pile.jsonl", [{"text": text} for text in texts.values()]))
    run_command("collect")
    run_command("train", "--provider", "cascade", "--mode", "m-way")

    outcomes = [_predict_text(GoldText(row["term"], texts[row["id"]], row["is_client"] == "yes")) for row in gold_rows]
    outcome_lists = [outcomes, *(_predict_after_judgments(outcomes, meaning_names, count) for count in JUDGMENT_COUNTS)]
    terms = list(meaning_names)
    rows = []
    for name, group_terms in {"All": terms, "Tuning half": terms[::2], "Held-out half": terms[1::2]}.items():
        groups = [_select_terms(outcome_list, group_terms) for outcome_list in outcome_lists]
        scores = [f"{100 * _compute_f1(group):.1f}" for group in groups]
        rows.append([name, *scores, _describe_confident_answers(groups[0])])
    header = ["Clients", "F1", *(f"After {count} judgments" for count in JUDGMENT_COUNTS), "Right when 90% confident"]
    print_table("Clients", header, rows)

"""Tables 5.1 to 5.5 of the ClearSense paper, on the current labels.

Beside Naive Bayes and LDA, tables 5.1 to 5.4 have the selected provider, by default the active models. A row compares
its providers on the terms that all of them have.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import batched, product

import numpy as np

from labeling.corpus.models import Context
from labeling.evaluation.accuracy import load_baselines
from labeling.evaluation.metrics import EvaluationFilter, EvaluationMetrics, Scenario, TableRow, TableRows
from labeling.evaluation.run_records import load_packed_records
from labeling.evaluation.scoring import (
    ANSWER_DTYPE,
    ASSUMED,
    EDITORIAL,
    LABEL_KINDS,
    load_labels,
    load_replacements,
    score_predictions,
)
from labeling.serving.models import Mode
from providers.base import Array
from providers.metrics.accuracy import Accuracy, OutcomeCounts
from providers.metrics.comparison import compute_share

NAIVE_BAYES = "naive-bayes"
LDA = "lda"
COLUMN_KEYS = ("naive_bayes", "lda", "selected")
"""The keys of the providers' columns. A column is None in a row for which its provider has no figures."""
CONTEXTS_PER_QUERY = 10_000

type _CountsByColumn = dict[str, dict[int, OutcomeCounts]]


def build_scenario_rows(evaluation_filter: EvaluationFilter) -> TableRows:
    """Return tables 5.1 and 5.3: the accuracies with their intervals, for each mode and kind of label."""
    rows = []
    for mode, label_kind in product((Mode.BINARY, Mode.M_WAY), (ASSUMED, EDITORIAL)):
        counts_by_column = _get_counts_by_column(evaluation_filter, mode, label_kind)
        if term_ids := _find_shared_terms(counts_by_column):
            rows.append({"mode": mode.label, "labels": label_kind, **_pool_terms(counts_by_column, term_ids)})
    return rows


def build_meaning_count_rows(evaluation_filter: EvaluationFilter) -> TableRows:
    """Return tables 5.2 and 5.4: M-way accuracy against editorial labels, and its baseline, by number of meanings.

    The last row is for all terms.
    """
    counts_by_column = _get_counts_by_column(evaluation_filter, Mode.M_WAY, EDITORIAL)
    shared_term_ids = _find_shared_terms(counts_by_column)
    if not shared_term_ids:
        return []
    groups: dict[str, set[int]] = defaultdict(set)
    for term in sorted(evaluation_filter.metrics.terms, key=lambda term: term.meaning_count):
        if term.term_id in shared_term_ids:
            groups[str(term.meaning_count)].add(term.term_id)
    groups["all"] = shared_term_ids

    baselines = load_baselines(evaluation_filter.metrics)
    term_counts = next(iter(counts_by_column.values()))
    rows = []
    for group_name, term_ids in groups.items():
        row = {"meanings": group_name, **_pool_terms(counts_by_column, term_ids)}
        baseline_credit = sum((baselines[term_id].accuracy or 0) * term_counts[term_id].n for term_id in term_ids)
        row["baseline"] = baseline_credit / row["n"]
        for key in COLUMN_KEYS:
            row[f"{key}_improvement"] = None if row[key] is None else row[key] - row["baseline"]
        rows.append(row)
    return rows


def _get_counts_by_column(evaluation_filter: EvaluationFilter, mode: str, label_kind: str) -> _CountsByColumn:
    """Return the non-empty term counts of each provider that has some, by its key in `COLUMN_KEYS`."""
    providers = dict.fromkeys([NAIVE_BAYES, LDA, evaluation_filter.provider])
    counts_by_column = {}
    for key, provider in zip(COLUMN_KEYS, providers, strict=False):
        all_term_counts = evaluation_filter.metrics.get_term_counts(Scenario(provider, mode, label_kind))
        if term_counts := {term_id: counts for term_id, counts in all_term_counts.items() if counts.n}:
            counts_by_column[key] = term_counts
    return counts_by_column


def _find_shared_terms(counts_by_column: _CountsByColumn) -> set[int]:
    term_id_sets = [set(term_counts) for term_counts in counts_by_column.values()]
    return set.intersection(*term_id_sets) if term_id_sets else set()


def _pool_terms(counts_by_column: _CountsByColumn, term_ids: Collection[int]) -> TableRow:
    """Return the numbers of terms and contexts, and each column's accuracy and interval, over `term_ids`."""
    row: TableRow = {"terms": len(term_ids), "n": 0}
    for key in COLUMN_KEYS:
        term_counts = [counts_by_column[key][term_id] for term_id in term_ids] if key in counts_by_column else []
        accuracy = Accuracy.from_counts(term_counts)
        row["n"] = max(row["n"], accuracy.n)
        row |= compute_share(accuracy.correct, accuracy.n, key, interval_prefix=f"{key}_")
    return row


def build_disagreement_rows(metrics: EvaluationMetrics) -> TableRows:
    """Return table 5.5: how often Naive Bayes and LDA disagree, who errs then, and the accuracy where they agree.

    Only the labels of the disagreements are read. The figures of the other contexts follow from the stored totals.
    """
    term_ids, predictions_by_provider = _load_disagreements(metrics)
    if not term_ids:
        return []
    replacements = load_replacements(term_ids)
    labels = []
    for context_ids in batched(predictions_by_provider[LDA]["context"].tolist(), CONTEXTS_PER_QUERY):
        labels += load_labels(Context.objects.filter(pk__in=context_ids), replacements)
    naive_bayes_counts = score_predictions(predictions_by_provider[NAIVE_BAYES], labels, None, replacements).counts
    lda_counts = score_predictions(predictions_by_provider[LDA], labels, None, replacements).counts

    rows = []
    for label_kind in reversed(LABEL_KINDS):
        term_counts = metrics.get_term_counts(Scenario(NAIVE_BAYES, Mode.M_WAY, label_kind))
        total = Accuracy.from_counts([term_counts[term_id] for term_id in term_ids if term_id in term_counts])
        if not total.n:
            continue
        disagreements = naive_bayes_counts[label_kind]
        agreed_count = total.n - disagreements.n
        agreed_correct_count = total.correct - disagreements.correct
        rows.append(
            {
                "labels": label_kind,
                "n": total.n,
                "disagreements": disagreements.n,
                "naive_bayes_errors": disagreements.n - disagreements.correct,
                "lda_errors": disagreements.n - lda_counts[label_kind].correct,
                "agreed": agreed_count,
                "agreed_correct": agreed_correct_count,
                **compute_share(agreed_correct_count, agreed_count, "accuracy"),
            }
        )
    return rows


def _load_disagreements(metrics: EvaluationMetrics) -> tuple[list[int], dict[str, Array]]:
    """Return the ids of the compared terms, and the `ANSWER_DTYPE` records of each provider where the two disagree.

    A term is compared if it has several meanings, and both providers have predicted all of its contexts.
    """
    if not {NAIVE_BAYES, LDA} <= set(metrics.providers):
        return [], {}
    answers_by_provider = load_packed_records(metrics, [NAIVE_BAYES, LDA], "answers")
    naive_bayes_answers = answers_by_provider[NAIVE_BAYES]
    lda_answers = answers_by_provider[LDA]
    term_ids = [
        term.term_id
        for term in metrics.terms
        if term.has_alternatives
        and term.term_id not in metrics.unscored_term_ids
        and _have_same_size(naive_bayes_answers.get(term.term_id), lda_answers.get(term.term_id))
    ]
    # A run's answers are ordered by context id, so the two arrays are aligned.
    predictions = {
        provider: np.frombuffer(b"".join(answers[term_id] for term_id in term_ids), ANSWER_DTYPE)
        for provider, answers in answers_by_provider.items()
    }
    is_disagreement = predictions[NAIVE_BAYES]["meaning"] != predictions[LDA]["meaning"]
    return term_ids, {provider: records[is_disagreement] for provider, records in predictions.items()}


def _have_same_size(first: bytes | None, second: bytes | None) -> bool:
    return first is not None and second is not None and len(first) == len(second)

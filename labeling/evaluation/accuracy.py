"""Accuracy overall, by provider, by number of meanings and by term, with the baseline and label noise."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Avg

from labeling.evaluation.coverage import Coverage, TermSummary
from labeling.evaluation.metrics import (
    ACTIVE_MODELS,
    EvaluationFilter,
    EvaluationMetrics,
    Scenario,
    TableRow,
    TableRows,
    build_share_columns,
)
from labeling.evaluation.models import Baseline
from labeling.evaluation.scoring import ASSUMED, EDITORIAL
from labeling.inventory.models import OTHER_NAME, Meaning
from labeling.serving.models import Mode
from providers.labels import OTHER_MEANING_ID
from providers.metrics.accuracy import (
    Accuracy,
    compute_clustered_interval,
    compute_wilson_interval,
    estimate_sample_size,
)

MARGINS_OF_ERROR = (0.05, 0.03, 0.02, 0.01)


@dataclass(frozen=True)
class AccuracySummary:
    """The overall M-way accuracy of the active models or of one provider, which is the headline of the dashboard."""

    editorial: Accuracy
    assumed: Accuracy
    clustered_low: float | None
    clustered_high: float | None
    """The 95% interval of the editorial accuracy, allowing for the variation between terms."""
    required_judgments: dict[float, int]
    """For each margin of error that is not reached yet, the number of further judgments that would reach it."""

    def to_dict(self) -> dict[str, Any]:
        """Return the summary under its keys in the API."""
        return {
            "editorial": self.editorial.to_dict(),
            "assumed": self.assumed.to_dict(),
            "low_across_terms": self.clustered_low,
            "high_across_terms": self.clustered_high,
            "more_judgments": [
                {"margin": margin, "judgments": count} for margin, count in self.required_judgments.items()
            ],
        }


class BaselineMeaning(NamedTuple):
    """The meaning that a term's most-frequent-meaning baseline always predicts."""

    name: str | None = None
    """None if the term has no baseline."""
    accuracy: float | None = None
    """Its share of the judged contexts."""
    natural_share: float | None = None
    """Its estimated share of the natural sample, if it was chosen there."""


def summarize_accuracy(evaluation_filter: EvaluationFilter) -> AccuracySummary:
    """Return the overall M-way accuracy of the selected provider."""
    metrics = evaluation_filter.metrics
    editorial_scenario = Scenario(evaluation_filter.provider, Mode.M_WAY, EDITORIAL)
    editorial = metrics.get_accuracy(editorial_scenario)
    assumed = metrics.get_accuracy(Scenario(evaluation_filter.provider, Mode.M_WAY, ASSUMED))

    clustered_low = None
    clustered_high = None
    if editorial.n:
        clustered_low, clustered_high = compute_clustered_interval(metrics.get_term_counts(editorial_scenario).values())

    required_judgments = {}
    for margin in MARGINS_OF_ERROR:
        missing_count = estimate_sample_size(editorial.correct, editorial.n, margin) - editorial.n
        if missing_count > 0:
            required_judgments[margin] = missing_count
    return AccuracySummary(editorial, assumed, clustered_low, clustered_high, required_judgments)


def build_accuracy_tables(evaluation_filter: EvaluationFilter) -> dict[str, TableRows]:
    """Return the dashboard's tables by their keys in the API."""
    metrics = evaluation_filter.metrics
    term_rows = _build_term_rows(metrics, evaluation_filter.scenario)
    return {
        "active": metrics.build_accuracy_rows(ACTIVE_MODELS),
        "providers": build_provider_rows(metrics),
        "by_meanings": _build_meaning_count_rows(metrics, evaluation_filter.scenario.label_kind),
        "improvement": _build_improvement_rows(term_rows),
        "noise": build_noise_rows(metrics.coverage, metrics.count_unanswerable_contexts(evaluation_filter.provider)),
        "terms": term_rows,
    }


def build_provider_rows(metrics: EvaluationMetrics) -> TableRows:
    """Return the accuracy of each scenario, with its provider's mean latency."""
    latency_by_provider = dict(metrics.get_runs().order_by().values_list("provider").annotate(Avg("microseconds")))
    return [row | {"microseconds": latency_by_provider[row["provider"]]} for row in metrics.build_accuracy_rows()]


def _build_meaning_count_rows(metrics: EvaluationMetrics, label_kind: str) -> TableRows:
    """Return each provider's M-way accuracy against `label_kind`, for terms grouped by their number of meanings."""
    groups = defaultdict(list)
    for provider in metrics.providers:
        term_counts = metrics.get_term_counts(Scenario(provider, Mode.M_WAY, label_kind))
        for term in metrics.terms:
            if term.term_id in term_counts:
                groups[term.meaning_count, provider].append(term_counts[term.term_id])

    rows = []
    for (meaning_count, provider), group in sorted(groups.items()):
        accuracy = Accuracy.from_counts(group)
        if accuracy.n:
            rows.append(
                {
                    "meanings": meaning_count,
                    "provider": provider,
                    "labels": label_kind,
                    "terms": len(group),
                    **accuracy.to_dict(),
                }
            )
    return rows


def _build_term_rows(metrics: EvaluationMetrics, scenario: Scenario) -> TableRows:
    """Return each term's accuracy in the M-way `scenario`, in binary mode and for its baseline, lowest first."""
    baselines = load_baselines(metrics)
    fallbacks = metrics.fallbacks.get(Scenario(scenario.provider), {})
    m_way_counts = metrics.get_term_counts(scenario)
    binary_counts = metrics.get_term_counts(scenario._replace(mode=Mode.BINARY))

    rows: TableRows = []
    for term in metrics.terms:
        m_way = m_way_counts.get(term.term_id)
        if m_way is None or not m_way.n:
            continue
        binary = binary_counts.get(term.term_id)
        low, high = compute_wilson_interval(m_way.correct, m_way.n)
        baseline = baselines.get(term.term_id, BaselineMeaning())
        rows.append(
            {
                "term_id": term.term_id,
                "term": term.name,
                "meanings": term.meaning_count,
                "labels": scenario.label_kind,
                "n": m_way.n,
                "accuracy": m_way.correct / m_way.n,
                "low": low,
                "high": high,
                "binary": binary.correct / binary.n if binary and binary.n else None,
                "baseline_meaning": baseline.name,
                "baseline": baseline.accuracy if scenario.label_kind == EDITORIAL else None,
                "natural_share": baseline.natural_share,
                "provider": metrics.get_term_provider(scenario.provider, term.term_id),
                "fallback": fallbacks.get(term.term_id),
                "correct": m_way.correct,
                "abstained": m_way.abstained,
                "is_scored": term.term_id not in metrics.unscored_term_ids,
            }
        )
    return sorted(rows, key=lambda row: row["accuracy"])


def load_baselines(metrics: EvaluationMetrics) -> dict[int, BaselineMeaning]:
    """Return the baseline of each term in `metrics`, by term id."""
    term_ids = metrics.parts.values("term")
    names_by_term: dict[int, dict[int, str]] = defaultdict(lambda: {OTHER_MEANING_ID: OTHER_NAME})
    current_meanings = Meaning.objects.filter(term__in=term_ids, retired=False)
    for term_id, meaning_id, name in current_meanings.values_list("term", "id", "name"):
        names_by_term[term_id][meaning_id] = name
    estimates = Baseline.objects.filter(term__in=term_ids).values_list("term", "meaning", "share")
    shares_by_term = {term_id: {meaning_id or OTHER_MEANING_ID: share} for term_id, meaning_id, share in estimates}
    return {
        term.term_id: _select_baseline(term, names_by_term[term.term_id], shares_by_term.get(term.term_id, {}))
        for term in metrics.terms
    }


def _select_baseline(term: TermSummary, names: dict[int, str], natural_shares: dict[int, float]) -> BaselineMeaning:
    """Return the most frequent meaning in the natural sample of `term`, or else among its judged contexts.

    `names` has the current meanings and "other", and `natural_shares` at most one entry. The training data is not used:
    it is often balanced by a quota, so its most frequent meaning is arbitrary and would overstate the improvement.
    """
    if estimated_ids := natural_shares.keys() & names.keys():
        [meaning_id] = estimated_ids
    elif term.judged_count:
        meaning_id = min(names, key=lambda meaning_id: (-term.count_label(meaning_id), names[meaning_id]))
    else:
        return BaselineMeaning()
    accuracy = term.count_label(meaning_id) / term.judged_count if term.judged_count else None
    return BaselineMeaning(names[meaning_id], accuracy, natural_shares.get(meaning_id))


def _build_improvement_rows(term_rows: TableRows) -> TableRows:
    """Return the improvement over the baseline for each number of meanings, and then for all of `term_rows`."""
    rows_with_baseline = [row for row in term_rows if row["baseline"] is not None]
    rows_with_baseline.sort(key=lambda row: row["meanings"])
    groups: dict[str, TableRows] = defaultdict(list)
    for row in rows_with_baseline:
        groups[str(row["meanings"])].append(row)
    if rows_with_baseline:
        groups["all"] = rows_with_baseline
    return [_pool_term_rows(group_name, group) for group_name, group in groups.items()]


def _pool_term_rows(group_name: str, term_rows: TableRows) -> TableRow:
    """Return one row of the improvement table: the accuracies of `term_rows`, weighted by their context counts."""
    context_count = sum(row["n"] for row in term_rows)
    accuracy = sum(row["accuracy"] * row["n"] for row in term_rows) / context_count
    baseline_accuracy = sum(row["baseline"] * row["n"] for row in term_rows) / context_count
    natural_shares = [row["natural_share"] for row in term_rows if row["natural_share"] is not None]
    return {
        "meanings": group_name,
        "terms": len(term_rows),
        "n": context_count,
        "accuracy": accuracy,
        "baseline": baseline_accuracy,
        "improvement": accuracy - baseline_accuracy,
        "natural_share": sum(natural_shares) / len(natural_shares) if natural_shares else None,
    }


def build_noise_rows(coverage: Coverage, unanswerable_count: int) -> TableRows:
    """Return the measures of label noise in `coverage`, omitting those whose denominator is 0.

    `unanswerable_count` is the number of contexts labelled "other" whose model cannot give that answer. Only those
    count as noise and lower the ceiling.
    """
    judged_count = coverage.context_count - coverage.unjudged_count - coverage.disputed_count
    scored_count = judged_count - coverage.cannot_tell_count
    is_all_other_noise = unanswerable_count == coverage.other_count
    noise_name = "Noise: both together" if is_all_other_noise else "Noise for this provider"
    measures = [
        ("Cannot tell", coverage.cannot_tell_count, judged_count),
        ("Other", coverage.other_count, judged_count),
        (noise_name, coverage.cannot_tell_count + unanswerable_count, judged_count),
        ("Ceiling on M-way accuracy", scored_count - unanswerable_count, scored_count),
        ("Editors confirm the assumed label", coverage.confirmed_count, coverage.double_labelled_count),
    ]
    return [{"figure": name, **build_share_columns(count, total)} for name, count, total in measures if total]

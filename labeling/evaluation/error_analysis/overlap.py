"""The overlap between the errors of several providers on the same contexts."""

from collections.abc import Sequence

from labeling.core.exceptions import UserError
from labeling.evaluation.metrics import EvaluationMetrics, TableRows
from labeling.evaluation.run_records import load_outcomes_by_provider
from labeling.serving.models import Mode
from providers.metrics.comparison import ErrorOverlap, compute_error_overlap, compute_share


def list_comparable_providers(metrics: EvaluationMetrics) -> list[str]:
    """Return the names of the providers and imported systems that have M-way predictions in `metrics`."""
    names = [scenario.provider for scenario in metrics.counts_by_scenario if scenario.mode == Mode.M_WAY]
    return list(dict.fromkeys(names))


def build_overlap_tables(metrics: EvaluationMetrics, requested_providers: Sequence[str]) -> dict[str, TableRows]:
    """Return the tables `overlap` and `providers` for `requested_providers`, or for all providers if it is empty.

    Only the judged contexts that every one of these providers has predicted are counted.
    """
    providers = _resolve_providers(metrics, requested_providers)
    outcomes = load_outcomes_by_provider(metrics, providers)
    ids_and_credits = [(outcomes[provider]["context"], outcomes[provider]["credit"]) for provider in providers]
    overlap = compute_error_overlap(ids_and_credits) if providers else None
    if overlap is None or not overlap.n:
        return {"overlap": [], "providers": []}
    return {"overlap": _build_overlap_rows(overlap), "providers": _build_provider_rows(providers, overlap)}


def _resolve_providers(metrics: EvaluationMetrics, requested_providers: Sequence[str]) -> list[str]:
    """Return the providers to compare, in alphabetical order. Raises `UserError` if one has no predictions."""
    comparable_providers = list_comparable_providers(metrics)
    if not requested_providers:
        return comparable_providers
    unknown_providers = set(requested_providers) - set(comparable_providers)
    if unknown_providers:
        choices = ", ".join(comparable_providers)
        raise UserError(f"“{min(unknown_providers)}” has no answers here. Choose from: {choices}.", "not_found")
    return [name for name in comparable_providers if name in requested_providers]


def _build_overlap_rows(overlap: ErrorOverlap) -> TableRows:
    """Return the contexts that all, some and none of the providers get right, and last those that at least one does."""
    counts = {
        "all": overlap.all_correct_count,
        "some": overlap.some_correct_count,
        "none": overlap.none_correct_count,
        "perfect combination": overlap.n - overlap.none_correct_count,
    }
    return [
        {"right": group_name, "contexts": count, "n": overlap.n, **compute_share(count, overlap.n)}
        for group_name, count in counts.items()
    ]


def _build_provider_rows(providers: Sequence[str], overlap: ErrorOverlap) -> TableRows:
    """Return how often each of `providers` is correct, and how often it is the only correct one."""
    return [
        {
            "provider": provider,
            "right": overlap.correct_counts[index],
            "alone": overlap.only_correct_counts[index],
            "n": overlap.n,
            **compute_share(overlap.correct_counts[index], overlap.n),
        }
        for index, provider in enumerate(providers)
    ]

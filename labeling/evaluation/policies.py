"""The data of the dashboard "What should we serve?": abstention policies, calibration and accuracy over time.

Everything here is measured against editorial labels.
"""

import numpy as np
from django.utils import timezone

from labeling.evaluation.metrics import (
    ACTIVE_MODELS,
    EvaluationFilter,
    Scenario,
    TableRow,
    TableRows,
    build_share_columns,
)
from labeling.evaluation.models import Snapshot
from labeling.evaluation.run_records import load_outcomes_by_provider
from labeling.serving.policy import VOTE_PROVIDER
from providers.base import Array
from providers.labels import ABSTAINED_ID
from providers.metrics.utility import (
    ERROR_COSTS,
    OUTCOME_ABSTAINED,
    OUTCOME_CORRECT,
    OUTCOME_WRONG,
    POLICY_CONFIDENT,
    PolicyComparison,
    compute_min_confidence,
)
from providers.registry import list_provider_names

MIN_CORRECT_CREDIT = 0.5
CALIBRATION_BIN_COUNT = 10


def load_policy_outcomes(evaluation_filter: EvaluationFilter) -> dict[str, Array]:
    """Return the outcomes of `ACTIVE_MODELS` and of the providers to compare with them, starting with the policy's.

    Those are all installed providers that have been scored, or only the selected one and the vote.
    """
    metrics = evaluation_filter.metrics
    first_provider = evaluation_filter.single_provider
    allowed_providers = list_provider_names() if evaluation_filter.is_active else [VOTE_PROVIDER]
    providers = [ACTIVE_MODELS, first_provider, *(name for name in metrics.providers if name in allowed_providers)]
    outcomes = load_outcomes_by_provider(metrics, providers)
    return {provider: outcomes[provider] for provider in providers}


def build_policy_tables(
    evaluation_filter: EvaluationFilter, outcomes_by_provider: dict[str, Array], *, includes_crossovers: bool = True
) -> dict[str, TableRows]:
    """Return the dashboard's tables for `evaluation_filter.single_provider`, by their keys in the API.

    `outcomes_by_provider` is from `load_policy_outcomes`. Policies are compared only on the same contexts. So if the
    vote is scored on just some of the provider's, it is not in `utility`, and `partial_vote` compares all on those.
    Without `includes_crossovers`, that table is empty, which saves a bootstrap.
    """
    provider = evaluation_filter.single_provider
    tables: dict[str, TableRows] = {key: [] for key in ("utility", "crossovers", "answered", "calibration")}
    tables |= {"partial_vote": [], "history": _build_history_rows(evaluation_filter)}
    outcomes = outcomes_by_provider[provider]
    if not len(outcomes):
        return tables

    comparison = PolicyComparison(classify_outcomes(outcomes), outcomes["confidence"], None)
    if provider != VOTE_PROVIDER and VOTE_PROVIDER in outcomes_by_provider:
        vote_comparison, shared_count = _compare_with_vote(outcomes, outcomes_by_provider[VOTE_PROVIDER])
        if shared_count == len(outcomes):
            comparison = vote_comparison
        elif shared_count:
            tables["partial_vote"] = _build_utility_rows(vote_comparison, shared_count)

    utility_rows = _build_utility_rows(comparison, len(outcomes))
    if includes_crossovers:
        tables["crossovers"] = [crossover.to_dict() for crossover in comparison.find_crossovers()]
    return tables | {
        "utility": utility_rows,
        "answered": _build_coverage_rows(utility_rows, len(outcomes)),
        "calibration": _build_calibration_rows(outcomes),
    }


def build_current_snapshot(evaluation_filter: EvaluationFilter) -> Snapshot | None:
    """Return an unsaved snapshot of today's accuracy of the active models.

    Return None if nothing is judged, if scoring is incomplete, or if `evaluation_filter` selects only some terms.
    """
    if evaluation_filter.is_filtered or evaluation_filter.unscored_term_count:
        return None
    metrics = evaluation_filter.metrics
    accuracy = metrics.get_accuracy(Scenario(ACTIVE_MODELS))
    if not accuracy.n:
        return None
    return Snapshot(
        test_set=metrics.test_set,
        day=timezone.localdate(),
        provider=metrics.format_provider(ACTIVE_MODELS),
        n=accuracy.n,
        correct=float(accuracy.correct),
    )


def _build_history_rows(evaluation_filter: EvaluationFilter) -> TableRows:
    """Return the active models' accuracy on each day.

    Workers save snapshots only periodically, so today's row is computed from the current counts where possible.
    """
    stored_snapshots = Snapshot.objects.filter(test_set=evaluation_filter.metrics.test_set)
    snapshots_by_day = {snapshot.day: snapshot for snapshot in stored_snapshots}
    current_snapshot = build_current_snapshot(evaluation_filter)
    if current_snapshot is not None:
        snapshots_by_day[current_snapshot.day] = current_snapshot
    return [
        {"day": day.isoformat(), "provider": snapshot.provider, **build_share_columns(snapshot.correct, snapshot.n)}
        for day, snapshot in sorted(snapshots_by_day.items())
    ]


def classify_outcomes(outcomes: Array) -> Array:
    """Return `OUTCOME_CORRECT`, `OUTCOME_WRONG` or `OUTCOME_ABSTAINED` for each `OUTCOME_DTYPE` record."""
    classes = np.where(outcomes["credit"] >= MIN_CORRECT_CREDIT, OUTCOME_CORRECT, OUTCOME_WRONG)
    classes[outcomes["meaning"] == ABSTAINED_ID] = OUTCOME_ABSTAINED
    return classes


def _compare_with_vote(outcomes: Array, vote_outcomes: Array) -> tuple[PolicyComparison, int]:
    """Return the comparison of all policies on the contexts in both `outcomes` and `vote_outcomes`, and their count."""
    _, indices, vote_indices = np.intersect1d(
        outcomes["context"], vote_outcomes["context"], assume_unique=True, return_indices=True
    )
    shared_outcomes = outcomes[indices]
    vote_classes = classify_outcomes(vote_outcomes[vote_indices])
    comparison = PolicyComparison(classify_outcomes(shared_outcomes), shared_outcomes["confidence"], vote_classes)
    return comparison, len(indices)


def _build_utility_rows(comparison: PolicyComparison, context_count: int) -> TableRows:
    """Return the outcome counts and the utility of each policy at each of `ERROR_COSTS`."""
    counts_by_policy = comparison.count_outcomes()  # each of shape (2, len(ERROR_COSTS))
    rows = []
    for policy_name in comparison.policy_names:
        correct_counts, wrong_counts = counts_by_policy[policy_name].tolist()
        for cost, correct_count, wrong_count in zip(ERROR_COSTS.tolist(), correct_counts, wrong_counts, strict=True):
            rows.append(
                {
                    "policy": policy_name,
                    "cost": cost,
                    "right": correct_count,
                    "wrong": wrong_count,
                    "abstained": context_count - correct_count - wrong_count,
                    "utility": round(correct_count - cost * wrong_count, 1),
                }
            )
    return rows


def _build_coverage_rows(utility_rows: TableRows, context_count: int) -> TableRows:
    """Return the accuracy on the answered contexts, for each policy and abstention count.

    Where several error costs give the same abstention count, the lowest one determines `least_confidence`.
    """
    distinct_rows: dict[tuple[str, int], TableRow] = {}
    for row in utility_rows:
        if row["abstained"] < context_count:
            distinct_rows.setdefault((row["policy"], row["abstained"]), row)
    return [
        {
            "policy": policy_name,
            "abstained": abstained_count,
            "coverage": 1 - abstained_count / context_count,
            "least_confidence": compute_min_confidence(row["cost"]) if policy_name == POLICY_CONFIDENT else 0,
            **build_share_columns(row["right"], context_count - abstained_count),
        }
        for (policy_name, abstained_count), row in sorted(distinct_rows.items())
    ]


def _build_calibration_rows(outcomes: Array) -> TableRows:
    """Return a reliability diagram of `outcomes`: the mean confidence and the accuracy in each non-empty bin."""
    answered = outcomes[outcomes["meaning"] != ABSTAINED_ID]
    bin_indices = np.minimum(answered["confidence"] * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    bin_sizes = np.bincount(bin_indices).tolist()
    confidence_sums = np.bincount(bin_indices, weights=answered["confidence"]).tolist()
    credit_sums = np.bincount(bin_indices, weights=answered["credit"]).tolist()
    return [
        {"confidence": confidence_sum / bin_size, **build_share_columns(credit_sum, bin_size)}
        for bin_size, confidence_sum, credit_sum in zip(bin_sizes, confidence_sums, credit_sums, strict=True)
        if bin_size
    ]

"""The difference in utility between two policies on the same contexts, and its uncertainty."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from providers.base import Array
from providers.metrics.accuracy import Z_95
from providers.metrics.utility import (
    BOOTSTRAP_SAMPLE_COUNT,
    ERROR_COSTS,
    OUTCOME_CORRECT,
    OUTCOME_WRONG,
    build_contingency_table,
    compute_bootstrap_interval,
    compute_confidence_bins,
    find_crossing_costs,
)

TIE_TOLERANCE = 1e-6
"""Total utilities that differ by less than this are equal but for rounding."""
_OUTCOME_UTILITIES = np.array([np.ones_like(ERROR_COSTS), -ERROR_COSTS, np.zeros_like(ERROR_COSTS)])
"""The utility of each `OUTCOME_` constant at each error cost."""


class PolicyOutcomes:
    """What one policy does on some contexts, at each of `ERROR_COSTS`."""

    def __init__(self, outcomes: Array, confidences: Array | None = None) -> None:
        """Take an `OUTCOME_` constant for each context. With `confidences`, it abstains as `POLICY_CONFIDENT` does."""
        self.outcomes = outcomes
        if confidences is None:
            self.confidence_bins = np.full(len(outcomes), len(ERROR_COSTS))
        else:
            self.confidence_bins = compute_confidence_bins(confidences)
        self.correct_counts = self._count_answers(OUTCOME_CORRECT)
        self.wrong_counts = self._count_answers(OUTCOME_WRONG)

    @cached_property
    def utilities(self) -> Array:
        """The total utility at each error cost."""
        return self.correct_counts - ERROR_COSTS * self.wrong_counts

    def count_outcomes(self, cost_index: int) -> dict[str, int]:
        """Return the outcome counts at `ERROR_COSTS[cost_index]`, under the API's keys."""
        correct_count = int(self.correct_counts[cost_index])
        wrong_count = int(self.wrong_counts[cost_index])
        abstained_count = len(self.outcomes) - correct_count - wrong_count
        return {"right": correct_count, "wrong": wrong_count, "abstained": abstained_count}

    def _count_answers(self, outcome: int) -> Array:
        """Return the number of contexts with `outcome` that are answered at each error cost."""
        bin_sizes = np.bincount(self.confidence_bins[self.outcomes == outcome], minlength=len(ERROR_COSTS) + 1)
        return bin_sizes.sum() - bin_sizes.cumsum()[:-1]


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class PairedUtility:
    """The utility of a policy minus that of a reference policy, whose answers do not depend on the error cost."""

    def __init__(self, policy: PolicyOutcomes, reference: PolicyOutcomes) -> None:
        table = build_contingency_table(policy.outcomes, policy.confidence_bins, reference.outcomes)
        outcomes, confidence_bins, reference_outcomes = np.nonzero(table)  # each (cells,)
        is_answered = np.arange(len(ERROR_COSTS)) < confidence_bins[:, np.newaxis]  # (cells, error costs)
        self._cell_sizes = table[outcomes, confidence_bins, reference_outcomes]
        self._differences = _OUTCOME_UTILITIES[outcomes] * is_answered - _OUTCOME_UTILITIES[reference_outcomes]
        self._context_count = len(policy.outcomes)

    def estimate_gain(self, cost_index: int) -> Estimate:
        """Return the mean difference for one context at `ERROR_COSTS[cost_index]`.

        The interval is Wald's after adding two contexts, on each of which one policy is right and the other wrong, as
        Bonett and Price do for paired proportions. Without them, a few contexts that agree would give a width of 0.
        """
        differences = self._differences[:, cost_index]
        total = float(self._cell_sizes @ differences)
        if abs(total) < TIE_TOLERANCE:
            total = 0
        max_difference = 1 + ERROR_COSTS[cost_index]
        adjusted_count = self._context_count + 2
        adjusted_mean = total / adjusted_count
        mean_square = (self._cell_sizes @ differences**2 + 2 * max_difference**2) / adjusted_count
        margin = float(Z_95 * np.sqrt((mean_square - adjusted_mean**2) / adjusted_count))
        return Estimate(total / self._context_count, adjusted_mean - margin, adjusted_mean + margin)

    def estimate_crossover(self) -> Estimate | None:
        """Return the error cost above which the policy stays ahead, or None if it is not ahead at the highest cost.

        The interval is from a bootstrap of the contexts. Its `high` is infinite if it is beyond `ERROR_COSTS`.
        """
        [cost] = self._find_crossovers(self._cell_sizes[np.newaxis]).tolist()
        if cost == np.inf:
            return None
        rng = np.random.default_rng(0)
        cell_probabilities = self._cell_sizes / self._context_count
        samples = rng.multinomial(self._context_count, cell_probabilities, BOOTSTRAP_SAMPLE_COUNT)
        low, high = compute_bootstrap_interval(self._find_crossovers(samples))
        return Estimate(cost, low, np.inf if high is None else high)

    def _find_crossovers(self, cell_sizes: Array) -> Array:
        """Return the crossover for each row of `cell_sizes`, of shape (samples, cells). A tie is not a lead."""
        return find_crossing_costs(cell_sizes @ self._differences - TIE_TOLERANCE).round(3)

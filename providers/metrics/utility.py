"""Comparing policies for abstaining by their utility (section 5.7 of the ClearSense paper).

A policy's utility is `correct - error_cost * wrong`, so an abstention counts as zero.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from providers.base import Array

ERROR_COSTS: Array = np.concatenate([np.arange(50) / 10, np.arange(5, 21)])
"""The error costs at which utilities are computed: from 0 to 5 in steps of 0.1, then to 20 in steps of 1."""

POLICY_ALWAYS = "always"
"""Answer every request."""
POLICY_CONFIDENT = "confident"
"""Answer only if the confidence is at least `compute_min_confidence(error_cost)`."""
POLICY_VOTE = "vote"
"""Answer with the provider `vote`, which abstains unless a majority of its voters agrees."""

# These values are also array indices.
OUTCOME_CORRECT = 0
OUTCOME_WRONG = 1
OUTCOME_ABSTAINED = 2
_OUTCOME_COUNT = 3

BOOTSTRAP_SAMPLE_COUNT = 1000


def compute_min_confidence(error_cost: float) -> float:
    """Return the calibrated confidence below which an answer has a negative expected utility at `error_cost`."""
    return error_cost / (1 + error_cost)


def compute_confidence_bins(confidences: Array) -> Array:
    """Return for each of `confidences` the number of `ERROR_COSTS` at which `POLICY_CONFIDENT` answers."""
    thresholds = [compute_min_confidence(error_cost) for error_cost in ERROR_COSTS.tolist()]
    return np.searchsorted(thresholds, confidences, side="right")


def build_contingency_table(outcomes: Array, confidence_bins: Array, other_outcomes: Array) -> Array:
    """Count the contexts by these three arrays. The result has the shape (outcomes, confidence bins, outcomes)."""
    shape = (_OUTCOME_COUNT, len(ERROR_COSTS) + 1, _OUTCOME_COUNT)
    cell_indices = np.ravel_multi_index((outcomes, confidence_bins, other_outcomes), shape)
    return np.bincount(cell_indices, minlength=np.prod(shape)).reshape(shape)


class Crossover(NamedTuple):
    """The error cost at which one of two policies overtakes the other."""

    first_policy: str
    second_policy: str
    cost: float | None
    """The highest error cost at which their utilities cross. None if they do not cross within `ERROR_COSTS`."""
    low: float | None
    """The lower bound of the 95% bootstrap interval of `cost`."""
    high: float | None
    """The upper bound of that interval. Also None if it is beyond `ERROR_COSTS`."""
    better_policy: str
    """The policy with the higher utility at error costs above `cost`."""

    def to_dict(self) -> dict[str, Any]:
        """Return the crossover under the API's keys."""
        return {
            "first": self.first_policy,
            "second": self.second_policy,
            "cost": self.cost,
            "low": self.low,
            "high": self.high,
            "better_after": self.better_policy,
        }


class PolicyComparison:
    """The outcomes of the policies on the same contexts.

    The contexts are reduced to a contingency table of shape (outcomes, confidence bins, vote outcomes), which is all
    that the utilities depend on and is quick to resample. A context in bin `b` is confident enough to be answered at
    the first `b` of `ERROR_COSTS`.
    """

    def __init__(self, outcomes: Array, confidences: Array, vote_outcomes: Array | None = None) -> None:
        """Tabulate a provider's `outcomes` and `confidences`, and the outcomes of `vote` on the same contexts.

        Each array has the shape (contexts,), and outcomes are `OUTCOME_` constants. Without `vote_outcomes`,
        `POLICY_VOTE` is left out of `policy_names`.
        """
        self.policy_names = [POLICY_ALWAYS, POLICY_CONFIDENT]
        if vote_outcomes is None:
            vote_outcomes = np.zeros(len(outcomes), int)
        else:
            self.policy_names.append(POLICY_VOTE)

        self._table = build_contingency_table(outcomes, compute_confidence_bins(confidences), vote_outcomes)

    def count_outcomes(self) -> dict[str, Array]:
        """Return for each policy an array of shape (2, error costs): its numbers of correct and of wrong answers."""
        return _count_outcomes(self._table)

    def find_crossovers(self) -> list[Crossover]:
        """Return the crossover of each pair of `policy_names`."""
        utilities = _compute_utilities(self._table)  # each (error costs,)
        bootstrap_utilities = _compute_utilities(self._draw_bootstrap_tables())  # each (samples, error costs)
        crossovers = []
        for first_policy, second_policy in combinations(self.policy_names, 2):
            if utilities[second_policy][-1] > utilities[first_policy][-1]:
                better_policy = second_policy
                worse_policy = first_policy
            else:
                better_policy = first_policy
                worse_policy = second_policy

            advantage = utilities[better_policy] - utilities[worse_policy]
            cost = float(find_crossing_costs(advantage[np.newaxis])[0])
            if 0 < cost < np.inf:
                bootstrap_advantages = bootstrap_utilities[better_policy] - bootstrap_utilities[worse_policy]
                low, high = compute_bootstrap_interval(find_crossing_costs(bootstrap_advantages))
                crossovers.append(Crossover(first_policy, second_policy, cost, low, high, better_policy))
            else:
                crossovers.append(Crossover(first_policy, second_policy, None, None, None, better_policy))
        return crossovers

    def _draw_bootstrap_tables(self) -> Array:
        """Return `BOOTSTRAP_SAMPLE_COUNT` contingency tables, each of the contexts resampled with replacement."""
        context_count = self._table.sum()
        nonzero_cells = np.flatnonzero(self._table)
        cell_probabilities = self._table.flat[nonzero_cells] / context_count
        rng = np.random.default_rng(0)
        flat_tables = np.zeros((BOOTSTRAP_SAMPLE_COUNT, self._table.size), int)
        flat_tables[:, nonzero_cells] = rng.multinomial(context_count, cell_probabilities, BOOTSTRAP_SAMPLE_COUNT)
        return flat_tables.reshape(BOOTSTRAP_SAMPLE_COUNT, *self._table.shape)


def _count_outcomes(tables: Array) -> dict[str, Array]:
    """Return each policy's numbers of correct and wrong answers, with the shape (..., 2, error costs).

    `tables` is one contingency table or a stack of them: (..., outcomes, confidence bins, vote outcomes).
    """
    answers_by_bin = tables.sum(axis=-1)[..., :OUTCOME_ABSTAINED, :]  # (..., 2, confidence bins)
    all_answers = answers_by_bin.sum(axis=-1, keepdims=True)  # (..., 2, 1)
    # At the error cost with index i, the contexts in the bins 0 to i are not confident enough to be answered.
    withheld_answers = answers_by_bin.cumsum(axis=-1)[..., :-1]  # (..., 2, error costs)
    vote_answers = tables.sum(axis=(-3, -2))[..., :OUTCOME_ABSTAINED, np.newaxis]  # (..., 2, 1)
    return {
        POLICY_ALWAYS: all_answers.repeat(len(ERROR_COSTS), axis=-1),
        POLICY_CONFIDENT: all_answers - withheld_answers,
        POLICY_VOTE: vote_answers.repeat(len(ERROR_COSTS), axis=-1),
    }


def _compute_utilities(tables: Array) -> dict[str, Array]:
    """Return each policy's utility on the contingency `tables`, with the shape (..., error costs)."""
    return {
        policy: counts[..., OUTCOME_CORRECT, :] - ERROR_COSTS * counts[..., OUTCOME_WRONG, :]
        for policy, counts in _count_outcomes(tables).items()
    }


def find_crossing_costs(advantages: Array) -> Array:
    """Return for each row of `advantages` the error cost above which it is never negative.

    `advantages` holds differences in utility, with the shape (rows, error costs). The result is 0 for a row that is
    never negative, and infinity for one that is still negative at the highest cost.
    """
    is_negative = advantages < 0
    last_index = len(ERROR_COSTS) - 1
    last_negative_indices = last_index - is_negative[:, ::-1].argmax(axis=1)  # (rows,)
    next_indices = np.minimum(last_negative_indices + 1, last_index)

    # Interpolate linearly between the last negative value and the next value.
    row_indices = np.arange(len(advantages))
    values_before = advantages[row_indices, last_negative_indices]
    values_after = advantages[row_indices, next_indices]
    costs_before = ERROR_COSTS[last_negative_indices]
    cost_steps = ERROR_COSTS[next_indices] - costs_before
    differences = np.minimum(values_before - values_after, -1e-12)  # zero only in rows that are overwritten below
    crossing_costs = costs_before + cost_steps * values_before / differences

    crossing_costs[~is_negative.any(axis=1)] = 0
    crossing_costs[is_negative[:, -1]] = np.inf
    return crossing_costs


def compute_bootstrap_interval(crossing_costs: Array) -> tuple[float, float | None]:
    """Return the 95% percentile interval of `crossing_costs`. An infinite upper bound becomes None."""
    low, high = np.quantile(crossing_costs, [0.025, 0.975], method="nearest").tolist()
    return low, (high if high < np.inf else None)

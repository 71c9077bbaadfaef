"""The paired difference in utility between two policies."""

import numpy as np
import pytest

from providers.metrics.paired_utility import PairedUtility, PolicyOutcomes
from providers.metrics.utility import ERROR_COSTS, OUTCOME_ABSTAINED, OUTCOME_CORRECT, OUTCOME_WRONG

COST_INDICES = {cost: index for index, cost in enumerate(ERROR_COSTS.tolist())}


def create_policy(*outcome_counts):
    """Return a policy with fixed outcomes, from pairs of an outcome and its number of consecutive contexts."""
    return PolicyOutcomes(np.repeat(*zip(*outcome_counts, strict=True)))


def test_a_confident_policy_answers_at_its_threshold_and_abstains_below():
    policy = PolicyOutcomes(np.array([OUTCOME_CORRECT, OUTCOME_CORRECT, OUTCOME_WRONG]), np.array([0.9, 0.75, 0.7]))

    assert policy.count_outcomes(COST_INDICES[2]) == {"right": 2, "wrong": 1, "abstained": 0}
    assert policy.count_outcomes(COST_INDICES[3]) == {"right": 2, "wrong": 0, "abstained": 1}
    assert policy.count_outcomes(COST_INDICES[4]) == {"right": 1, "wrong": 0, "abstained": 2}


def test_the_counts_of_table_5_5_give_the_crossover_of_figure_5_4():
    agreements = [(OUTCOME_CORRECT, 2537), (OUTCOME_WRONG, 232)]
    naive_bayes = create_policy(*agreements, (OUTCOME_CORRECT, 135), (OUTCOME_WRONG, 112))
    vote = create_policy(*agreements, (OUTCOME_ABSTAINED, 247))

    crossover = PairedUtility(vote, naive_bayes).estimate_crossover()

    assert crossover == pytest.approx((135 / 112, 0.94, 1.56), abs=0.04)
    assert crossover.value == 1.205


def test_a_policy_that_only_ties_has_no_crossover():
    policy = create_policy((OUTCOME_CORRECT, 5), (OUTCOME_WRONG, 5))
    assert PairedUtility(policy, policy).estimate_crossover() is None


@pytest.mark.parametrize(("corrected_count", "is_significant"), [(1, False), (5, False), (6, True)])
def test_a_few_corrected_contexts_are_not_a_significant_gain(corrected_count, is_significant):
    reference = create_policy((OUTCOME_WRONG, corrected_count), (OUTCOME_CORRECT, 100 - corrected_count))
    policy = create_policy((OUTCOME_CORRECT, 100))

    gain = PairedUtility(policy, reference).estimate_gain(COST_INDICES[1])

    assert gain.value == pytest.approx(2 * corrected_count / 100)
    assert (gain.low > 0) == is_significant


@pytest.mark.parametrize("context_count", [20, 200])
def test_the_interval_of_the_gain_covers_the_true_gain(context_count):
    outcomes = np.array([OUTCOME_CORRECT, OUTCOME_WRONG, OUTCOME_ABSTAINED, OUTCOME_ABSTAINED])
    reference_outcomes = np.array([OUTCOME_CORRECT, OUTCOME_WRONG, OUTCOME_CORRECT, OUTCOME_WRONG])
    true_gain = -0.1 + 3 * 0.05
    rng = np.random.default_rng(0)
    covered_count = 0
    for cells in rng.choice(4, (500, context_count), p=[0.8, 0.05, 0.1, 0.05]):
        pair = PairedUtility(PolicyOutcomes(outcomes[cells]), PolicyOutcomes(reference_outcomes[cells]))
        gain = pair.estimate_gain(COST_INDICES[3])
        covered_count += gain.low <= true_gain <= gain.high
    assert covered_count >= 470

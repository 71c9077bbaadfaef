"""The crossover between always answering and the vote, on the counts of the ClearSense paper."""

import numpy as np

from providers.metrics.utility import OUTCOME_ABSTAINED, OUTCOME_CORRECT, OUTCOME_WRONG, PolicyComparison

# The results of Naive Bayes in the paper.
CORRECT_COUNT = 2672
WRONG_COUNT = 344


def create_comparison(abstained_correct_count, abstained_wrong_count):
    """Return a comparison in which the vote abstains on the given numbers of Naive Bayes's answers."""
    group_sizes = [
        CORRECT_COUNT - abstained_correct_count,
        WRONG_COUNT - abstained_wrong_count,
        abstained_correct_count,
        abstained_wrong_count,
    ]
    outcomes = np.repeat([OUTCOME_CORRECT, OUTCOME_WRONG, OUTCOME_CORRECT, OUTCOME_WRONG], group_sizes)
    vote_outcomes = np.repeat([OUTCOME_CORRECT, OUTCOME_WRONG, OUTCOME_ABSTAINED, OUTCOME_ABSTAINED], group_sizes)
    return PolicyComparison(outcomes, np.ones(CORRECT_COUNT + WRONG_COUNT), vote_outcomes)


def test_the_crossover_matches_the_paper():
    comparison = create_comparison(135, 112)
    always_vs_confident, always_vs_vote, _ = comparison.find_crossovers()
    assert always_vs_confident.cost is None
    assert round(always_vs_vote.cost, 3) == 1.205
    assert always_vs_vote.better_policy == "vote"

    correct_count, wrong_count = comparison.count_outcomes()["vote"][:, 0]
    assert round(100 * correct_count / (correct_count + wrong_count), 1) == 91.6


def test_the_bootstrap_interval_covers_the_true_crossover():
    abstention_count = 247
    true_cost = 1.5  # 60% of the withheld answers are correct, and 0.6 / 0.4 = 1.5
    hit_count = 0
    for correct_count in np.random.default_rng(0).binomial(abstention_count, 0.6, size=60):
        _, always_vs_vote, _ = create_comparison(correct_count, abstention_count - correct_count).find_crossovers()
        hit_count += always_vs_vote.low <= true_cost <= always_vs_vote.high
    assert hit_count >= 54

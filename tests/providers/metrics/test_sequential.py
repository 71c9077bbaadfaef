"""The sequential test. Its error rates and lengths are computed exactly, over all sequences of answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.metrics.sequential import (
    ERROR_RATE,
    Outcome,
    compute_confidence_sequence,
    decide_outcome,
    is_failing,
    is_futile,
    is_passing,
)


def follow_all_sequences(accuracy, target, max_count, stop_conditions):
    """Return the probability that one of `stop_conditions` ever holds, and the mean number of judgments until then."""
    probabilities = np.ones(1)  # of each number of right answers, without a stop so far
    mean_count = 0
    for n in range(1, max_count + 1):
        mean_count += probabilities.sum()
        probabilities = np.convolve(probabilities, [1 - accuracy, accuracy])
        for has_stopped in stop_conditions:
            probabilities[has_stopped(np.arange(n + 1), n, target)] = 0
    return 1 - probabilities.sum(), mean_count


@pytest.mark.parametrize("condition", [is_passing, is_failing])
@pytest.mark.parametrize("target", [0.5, 0.8, 0.9, 0.99])
def test_a_term_at_the_target_rarely_gets_either_verdict_however_often_it_is_read(target, condition):
    probability, _ = follow_all_sequences(target, target, 1000, [condition])

    assert 0.01 < probability <= ERROR_RATE


def test_a_term_that_is_always_right_passes_within_forty_judgments():
    outcomes = [decide_outcome(n, n, 0.9).outcome for n in range(41)]

    assert outcomes == [Outcome.UNDECIDED] * 38 + [Outcome.PASS] * 3


def test_a_term_at_seventy_percent_fails_in_under_thirty_judgments_on_average():
    probability, mean_count = follow_all_sequences(0.7, 0.9, 500, [is_failing])

    assert probability > 0.9999
    assert mean_count < 25


@given(n=st.integers(0, 100_000), share=st.floats(0, 1), target=st.floats(0.5, 0.999))
def test_the_interval_holds_the_accuracy_and_agrees_with_the_verdict(n, share, target):
    correct = round(n * share)
    [low], [high] = compute_confidence_sequence(np.array([correct]), np.array([n]))
    outcome, judgments_needed = decide_outcome(correct, n, target)

    assert low <= (correct / n if n else 0.5) <= high
    assert (judgments_needed > 0) == (outcome == Outcome.UNDECIDED)
    if min(abs(low - target), abs(high - target)) > 1e-5:
        assert (outcome == Outcome.PASS) == (low > target)
        assert (outcome == Outcome.FAIL) == (high < target)


def test_a_close_call_needs_more_judgments_than_a_clear_one():
    assert decide_outcome(35, 35, 0.9).judgments_needed <= 5
    assert decide_outcome(90, 100, 0.9).judgments_needed > 300


def test_only_a_close_call_near_the_end_of_its_budget_is_futile():
    assert is_futile(135, 150, 0.9, remaining_count=50)
    assert not is_futile(135, 150, 0.9, remaining_count=5000)
    assert not is_futile(0, 0, 0.9, remaining_count=200)
    assert not is_futile(30, 30, 0.9, remaining_count=10)

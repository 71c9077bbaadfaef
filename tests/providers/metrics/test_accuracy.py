"""Accuracy, its intervals and McNemar's test."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from providers.metrics.accuracy import (
    Accuracy,
    OutcomeCounts,
    compute_clustered_interval,
    compute_mcnemar_p_value,
    compute_wilson_interval,
    estimate_sample_size,
)


def test_the_interval_matches_the_clearsense_paper():
    result = Accuracy.from_counts([OutcomeCounts(n=3016, correct=2672)])
    percentages = [round(100 * proportion, 1) for proportion in (result.accuracy, result.low, result.high)]
    assert percentages == [88.6, 87.4, 89.7]


@given(st.integers(0, 5000), st.integers(0, 5000))
def test_the_wilson_interval_matches_scipy(correct_count, wrong_count):
    n = correct_count + wrong_count
    if n:
        expected = tuple(binomtest(correct_count, n).proportion_ci(method="wilson"))
        assert compute_wilson_interval(correct_count, n) == pytest.approx(expected)


def test_micro_and_macro_averages_differ():
    term_counts = [OutcomeCounts(n=90, correct=90), OutcomeCounts(n=10, correct=0, abstained=10), OutcomeCounts()]
    result = Accuracy.from_counts(term_counts)
    assert result.accuracy == 0.9
    assert result.mean_accuracy == 0.5
    assert result.accuracy_answered == 1


def test_accuracy_is_undefined_without_contexts():
    assert Accuracy.from_counts([OutcomeCounts()]) == Accuracy(0, 0, 0, None, None, None, None, None)


def test_only_the_clustered_interval_has_95_percent_coverage_when_terms_differ():
    rng = np.random.default_rng(0)
    trial_count = 500
    true_accuracy = 0.85  # the mean of Beta(17, 3)
    clustered_hit_count = 0
    pooled_hit_count = 0
    for _ in range(trial_count):
        term_accuracies = rng.beta(17, 3, size=20)
        term_counts = [OutcomeCounts(n=100, correct=int(correct)) for correct in rng.binomial(100, term_accuracies)]
        low, high = compute_clustered_interval(term_counts)
        clustered_hit_count += low <= true_accuracy <= high
        pooled = Accuracy.from_counts(term_counts)
        pooled_hit_count += pooled.low <= true_accuracy <= pooled.high
    assert 0.93 <= clustered_hit_count / trial_count <= 0.98
    assert pooled_hit_count / trial_count < 0.75


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_mcnemar_p_value_matches_scipy(gained, lost):
    expected = binomtest(gained, gained + lost, alternative="less").pvalue
    assert compute_mcnemar_p_value(gained, lost) == pytest.approx(expected)


def test_the_estimated_sample_size_reaches_the_margin():
    sample_size = estimate_sample_size(correct=90, n=100, margin=0.02)
    low, high = compute_wilson_interval(0.9 * sample_size, sample_size)
    assert 0.035 < high - low <= 0.04

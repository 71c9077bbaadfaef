"""Shares, and the overlap of several providers' errors."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from providers.metrics.comparison import compute_error_overlap, compute_share

CREDITS_BY_CONTEXT_ID = st.dictionaries(st.integers(1, 12), st.sampled_from([0, 0.5, 1]))


@given(st.lists(CREDITS_BY_CONTEXT_ID, min_size=1, max_size=4))
def test_error_overlap_counts_any_credit_on_the_common_contexts(credits_by_provider):
    outcomes = [(np.array(list(credits), int), np.array(list(credits.values()))) for credits in credits_by_provider]
    overlap = compute_error_overlap(outcomes)

    common_ids = set.intersection(*(set(credits) for credits in credits_by_provider))
    rows = []  # for each common context, whether each provider is correct
    for context_id in common_ids:
        rows.append([credits[context_id] > 0 for credits in credits_by_provider])
    assert overlap.n == len(rows)
    assert overlap.all_correct_count == sum(all(row) for row in rows)
    assert overlap.n - overlap.none_correct_count == sum(any(row) for row in rows)

    expected_correct_counts = []
    expected_only_correct_counts = []
    for provider_index in range(len(credits_by_provider)):
        correct_rows = [row for row in rows if row[provider_index]]
        expected_correct_counts.append(len(correct_rows))
        expected_only_correct_counts.append(sum(row.count(True) == 1 for row in correct_rows))
    assert overlap.correct_counts == expected_correct_counts
    assert overlap.only_correct_counts == expected_only_correct_counts


def test_a_share_of_zero_contexts_is_undefined():
    assert compute_share(0, 0) == {"share": None, "low": None, "high": None}

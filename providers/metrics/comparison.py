"""Error analysis: which meanings a provider confuses, and how far the errors of several providers overlap."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from providers.base import Array
from providers.metrics.accuracy import compute_wilson_interval


def compute_share(count: float, n: int, key: str = "share", interval_prefix: str = "") -> dict[str, float | None]:
    """Return `count / n` under `key`, with its 95% Wilson interval. All three values are None if `n` is 0.

    The keys of the interval are `low` and `high`, each preceded by `interval_prefix`.
    """
    low_key = f"{interval_prefix}low"
    high_key = f"{interval_prefix}high"
    if not n:
        return {key: None, low_key: None, high_key: None}
    low, high = compute_wilson_interval(count, n)
    return {key: count / n, low_key: low, high_key: high}


def build_confusion_matrix(true_labels: Sequence[int], predicted_labels: Sequence[int], labels: Sequence[int]) -> Array:
    """Return counts with a row for each true label and a column for each predicted one, both in the order of `labels`.

    scikit-learn's version is not used because importing it would delay a page by a second.
    """
    pair_counts = Counter(zip(true_labels, predicted_labels, strict=True))
    rows = []
    for true_label in labels:
        rows.append([pair_counts[true_label, predicted_label] for predicted_label in labels])
    return np.array(rows)


class ErrorOverlap(NamedTuple):
    """On how many contexts all, some or none of several providers are correct (section 6.2 of the Duluth paper).

    An answer that earns any credit counts as correct.
    """

    all_correct_count: int
    some_correct_count: int
    """At least one provider is correct, and at least one is wrong."""
    none_correct_count: int
    correct_counts: list[int]
    """For each provider, the number of contexts on which it is correct."""
    only_correct_counts: list[int]
    """For each provider, the number of contexts on which no other provider is correct but it is."""

    @property
    def n(self) -> int:
        """The number of contexts compared."""
        return self.all_correct_count + self.some_correct_count + self.none_correct_count


def compute_error_overlap(outcomes_by_provider: Sequence[tuple[Array, Array]]) -> ErrorOverlap:
    """Compare providers on the contexts that all of them have answered.

    `outcomes_by_provider` has two arrays of equal length for each provider: distinct context ids, and the credit that
    the provider earned on each.
    """
    common_ids, _ = outcomes_by_provider[0]
    for context_ids, _ in outcomes_by_provider[1:]:
        common_ids = np.intersect1d(common_ids, context_ids, assume_unique=True)

    is_correct = np.array(  # (providers, common contexts)
        [np.isin(common_ids, context_ids[credits > 0]) for context_ids, credits in outcomes_by_provider]
    )
    correct_provider_counts = is_correct.sum(axis=0)  # (common contexts,)
    all_correct_count = int((correct_provider_counts == len(outcomes_by_provider)).sum())
    none_correct_count = int((correct_provider_counts == 0).sum())
    return ErrorOverlap(
        all_correct_count=all_correct_count,
        some_correct_count=len(common_ids) - all_correct_count - none_correct_count,
        none_correct_count=none_correct_count,
        correct_counts=is_correct.sum(axis=1).tolist(),
        only_correct_counts=is_correct[:, correct_provider_counts == 1].sum(axis=1).tolist(),
    )

"""Accuracy, its confidence intervals, and the significance of a difference between two models."""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil
from statistics import NormalDist
from typing import Any, Self

_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
Z_95 = NormalDist().inv_cdf(_UPPER_QUANTILE)


def compute_wilson_interval(correct: float, n: float) -> tuple[float, float]:
    """Return the 95% Wilson score interval for `correct` successes in `n` trials.

    SciPy's version is not used because it takes only integers, and partial credit makes `correct` a fraction.
    """
    centre = (correct + Z_95**2 / 2) / (n + Z_95**2)
    margin = Z_95 / (n + Z_95**2) * (correct * (n - correct) / n + Z_95**2 / 4) ** 0.5
    low = 0.0 if correct == 0 else centre - margin
    high = 1.0 if correct == n else centre + margin
    return low, high


@dataclass(frozen=True, slots=True)
class OutcomeCounts:
    """A provider's results on the scored contexts of one term."""

    n: int = 0
    """The number of contexts, including abstentions."""
    correct: float = 0
    """The sum of the credit earned. An abstention earns none."""
    abstained: int = 0
    """The number of contexts on which the provider abstained."""


@dataclass(frozen=True, slots=True)
class Accuracy:
    """A provider's accuracy over one or more terms. Proportions are between 0 and 1, or None if they are undefined.

    `n`, `correct` and `abstained` are the sums of the terms' `OutcomeCounts`.
    """

    n: int
    correct: float
    abstained: int
    accuracy: float | None = None
    """`correct / n`: the micro-average, in which every context counts equally."""
    low: float | None = None
    """The lower bound of the 95% Wilson interval of `accuracy`."""
    high: float | None = None
    """The upper bound of that interval."""
    accuracy_answered: float | None = None
    """The accuracy on the contexts on which the provider did not abstain."""
    mean_accuracy: float | None = None
    """The macro-average, in which every term counts equally."""

    @classmethod
    def from_counts(cls, term_counts: Collection[OutcomeCounts]) -> Self:
        """Compute the accuracy from `term_counts`, which has one item for each term."""
        n = sum(counts.n for counts in term_counts)
        correct = sum(counts.correct for counts in term_counts)
        abstained = sum(counts.abstained for counts in term_counts)
        if not n:
            return cls(n, correct, abstained)
        low, high = compute_wilson_interval(correct, n)
        answered_count = n - abstained
        term_accuracies = [counts.correct / counts.n for counts in term_counts if counts.n]
        return cls(
            n=n,
            correct=correct,
            abstained=abstained,
            accuracy=correct / n,
            low=low,
            high=high,
            accuracy_answered=correct / answered_count if answered_count > 0 else None,
            mean_accuracy=sum(term_accuracies) / len(term_accuracies),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the figures under the keys of the API and of `clearsense evaluate --json`."""
        return {
            "n": self.n,
            "correct": self.correct,
            "abstained": self.abstained,
            "accuracy": self.accuracy,
            "low": self.low,
            "high": self.high,
            "accuracy_answered": self.accuracy_answered,
            "mean_accuracy": self.mean_accuracy,
        }


def compute_clustered_interval(term_counts: Collection[OutcomeCounts]) -> tuple[float, float]:
    """Return a 95% interval for the pooled accuracy of `term_counts` that allows for correlation within a term.

    It is the Wilson interval on the effective sample size: the number of independent contexts that would have the same
    variance (Korn and Graubard 1998). A collected document gives a term one test context, so terms are the only
    clusters.
    """
    from scipy.special import stdtrit  # SciPy is slow to import

    clusters = [counts for counts in term_counts if counts.n]
    n = sum(cluster.n for cluster in clusters)
    accuracy = sum(cluster.correct for cluster in clusters) / n
    degrees_of_freedom = len(clusters) - 1

    effective_size = float(n)
    if degrees_of_freedom > 0:
        squared_residuals = sum((cluster.correct - accuracy * cluster.n) ** 2 for cluster in clusters)
        variance = squared_residuals / n**2 * len(clusters) / degrees_of_freedom
        if variance:
            t_quantile = stdtrit(degrees_of_freedom, _UPPER_QUANTILE)
            effective_size = min(n, accuracy * (1 - accuracy) / variance * (Z_95 / t_quantile) ** 2)
    return compute_wilson_interval(accuracy * effective_size, effective_size)


def estimate_sample_size(correct: float, n: int, margin: float) -> int:
    """Return how many contexts narrow the 95% interval to `margin` on each side, at an accuracy near `correct / n`."""
    smoothed_accuracy = (correct + 2) / (n + 4)  # Agresti-Coull: never exactly 0 or 1
    return ceil(Z_95**2 * smoothed_accuracy * (1 - smoothed_accuracy) / margin**2)


def compute_mcnemar_p_value(gained: int, lost: int) -> float:
    """Return the p-value of McNemar's exact one-sided test that a new model is worse than an old one.

    `gained` counts the contexts on which only the new model is correct, and `lost` those on which only the old one is.
    """
    from scipy.special import bdtr  # SciPy is slow to import

    discordant_count = gained + lost
    if not discordant_count:
        return 1.0
    return float(bdtr(gained, discordant_count, 0.5))  # the binomial distribution function

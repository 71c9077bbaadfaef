"""A sequential test of an accuracy against a target, which stays valid however often it is read.

Each direction is a mixture sequential probability ratio test (Robbins 1970). The evidence for "pass" is the likelihood
ratio of some better accuracies against the target, averaged with fixed weights. At the target this is a martingale, so
by Ville's inequality it ever reaches 1 / `ERROR_RATE` with a probability of at most `ERROR_RATE`; below the target,
less often. The evidence for "fail" mirrors it. Both depend only on the counts, not on the order of the judgments.
"""

from enum import StrEnum
from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, betaln, expit, softmax

from providers.vectors import Array

ERROR_RATE = 0.05
"""For each of "pass" and "fail", its highest probability for a term that is exactly at the target."""
MAX_JUDGMENTS_NEEDED = 5000
MIN_DECISION_PROBABILITY = 0.1

_LOG_THRESHOLD = -log(ERROR_RATE)
_BISECTION_STEPS = 24
_MAX_LOGIT = 16.0
_CANDIDATE_COUNTS = np.unique(np.geomspace(1, MAX_JUDGMENTS_NEEDED, 120).round())
_POSTERIOR_QUANTILES = (np.arange(9) + 0.5) / 9
_PRIOR_JUDGMENTS = 4
"""The weight of the prior, centred on the target, from which forecasts start. The test itself does not use it."""


class Outcome(StrEnum):
    """What the judgments so far say about a term's accuracy."""

    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


class Decision(NamedTuple):
    """The state of the sequential test."""

    outcome: Outcome
    judgments_needed: int
    """The median number of further judgments until a decision, up to `MAX_JUDGMENTS_NEEDED`. 0 if it is decided."""


class _Mixture(NamedTuple):
    """The alternatives of one direction, as factors on the target's odds of a right answer, with their weights."""

    odds_ratios: Array
    weights: Array

    def compute_log_evidence(self, correct: Array | float, n: Array | float, target: Array | float) -> Array:
        """Return the logarithm of the mixed likelihood ratio. The arguments are broadcast against each other."""
        correct, n, target = (np.asarray(value)[..., None] for value in (correct, n, target))
        log_ratios = correct * np.log(self.odds_ratios) - n * np.log1p(target * (self.odds_ratios - 1))
        return np.logaddexp.reduce(log_ratios + np.log(self.weights), axis=-1)


# Most weight is on large differences, which take few judgments. The smallest ratio lets a close call end eventually.
_BETTER = _Mixture(np.array([1.3, 2, 4, 16]), np.array([0.1, 0.25, 0.35, 0.3]))
_WORSE = _Mixture(1 / _BETTER.odds_ratios, np.array([0.1, 0.35, 0.45, 0.1]))


def is_passing(correct: Array | float, n: Array | float, target: float) -> Array:
    """Return whether `correct` right answers of `n` show that the accuracy is above `target`."""
    return _BETTER.compute_log_evidence(correct, n, target) >= _LOG_THRESHOLD


def is_failing(correct: Array | float, n: Array | float, target: float) -> Array:
    """Return whether `correct` right answers of `n` show that the accuracy is below `target`."""
    return _WORSE.compute_log_evidence(correct, n, target) >= _LOG_THRESHOLD


@lru_cache(maxsize=20_000)
def decide_outcome(correct: float, n: int, target: float) -> Decision:
    """Return the decision after `correct` right answers of `n`, against the accuracy `target` between 0 and 1."""
    if is_passing(correct, n, target):
        return Decision(Outcome.PASS, 0)
    if is_failing(correct, n, target):
        return Decision(Outcome.FAIL, 0)
    return Decision(Outcome.UNDECIDED, _estimate_judgments_needed(correct, n, target))


def _estimate_judgments_needed(correct: float, n: int, target: float) -> int:
    """Return the median, over the plausible accuracies, of the further judgments after which each would be decided."""
    right_count, wrong_count = _compute_posterior(correct, n, target)
    accuracies = betaincinv(right_count, wrong_count, _POSTERIOR_QUANTILES)[:, None]  # (quantiles, 1)
    future_correct = correct + accuracies * _CANDIDATE_COUNTS  # (quantiles, candidate counts)
    future_n = n + _CANDIDATE_COUNTS
    is_decided = is_passing(future_correct, future_n, target) | is_failing(future_correct, future_n, target)
    is_decided[:, -1] = True
    return int(np.median(_CANDIDATE_COUNTS[is_decided.argmax(axis=1)]))


@lru_cache(maxsize=20_000)
def is_futile(correct: float, n: int, target: float, remaining_count: int) -> bool:
    """Return whether `remaining_count` more judgments are unlikely to end in a decision.

    Stopping then (stochastic curtailment) saves judgments on close calls, and cannot raise the error rates.
    """
    right_count, wrong_count = _compute_posterior(correct, n, target)
    future_counts = np.arange(remaining_count + 1)
    log_binomials = -betaln(future_counts + 1, remaining_count - future_counts + 1)  # up to a constant
    log_weights = betaln(right_count + future_counts, wrong_count + remaining_count - future_counts)
    probabilities = softmax(log_binomials + log_weights)  # the beta-binomial distribution of the right answers to come
    final_correct = correct + future_counts
    final_n = n + remaining_count
    is_decided = is_passing(final_correct, final_n, target) | is_failing(final_correct, final_n, target)
    return bool(probabilities[is_decided].sum() < MIN_DECISION_PROBABILITY)


def _compute_posterior(correct: float, n: int, target: float) -> tuple[float, float]:
    """Return the parameters of the accuracy's beta distribution after `correct` right answers of `n`."""
    return correct + _PRIOR_JUDGMENTS * target, n - correct + _PRIOR_JUDGMENTS * (1 - target)


def compute_confidence_sequence(correct: Array, n: Array) -> tuple[Array, Array]:
    """Return, for each pair of `correct` and `n`, the lowest and the highest target that would be undecided.

    A term passes exactly if the lower bound is above its target, and fails exactly if the upper bound is below it.
    The chance that the true accuracy is ever outside the bounds is at most `ERROR_RATE` on each side.
    """
    low = _find_boundary(_BETTER, correct, n, -_MAX_LOGIT)
    high = _find_boundary(_WORSE, correct, n, _MAX_LOGIT)
    return low.round(6), high.round(6)


def _find_boundary(mixture: _Mixture, correct: Array, n: Array, rejected_logit: float) -> Array:
    """Bisect for the last target that `mixture` rejects, starting from the end of the range at `rejected_logit`."""
    rejected = np.full(len(n), rejected_logit)
    accepted = -rejected
    for _ in range(_BISECTION_STEPS):
        middle = (rejected + accepted) / 2
        is_rejected = mixture.compute_log_evidence(correct, n, expit(middle)) >= _LOG_THRESHOLD
        rejected = np.where(is_rejected, middle, rejected)
        accepted = np.where(is_rejected, accepted, middle)
    return expit(rejected)

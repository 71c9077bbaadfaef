"""Fitting the novelty detector of a linear head: how far a context is from every meaning's centroid."""

import numpy as np

from providers.algorithms.embedding.head import EPSILON, Similarity, compute_familiarity
from providers.base import Array
from providers.vectors import normalize_vectors

MIN_SQUARED_CENTROID_NORM = 0.1
MIN_FAMILIARITY_SPREAD = 0.07
"""Without this minimum, training contexts that are all alike would make any real text unfamiliar."""
FAMILIARITY_SPREAD_FACTOR = 1.1
ONE_SIGMA_QUANTILE = 0.16
"""In a normal distribution, this quantile lies one standard deviation below the median."""


def _fit_familiarity_distribution(similarities: Array, probabilities: Array) -> list[float]:
    """Return the median and a robust spread of the training contexts' familiarity.

    `similarities` and `probabilities` have the shape (contexts, meanings).
    """
    familiarity = compute_familiarity(similarities.T, 1 / probabilities.max(axis=1))
    lower_quantile, median = np.quantile(familiarity, [ONE_SIGMA_QUANTILE, 0.5])
    spread = max(median - lower_quantile, MIN_FAMILIARITY_SPREAD) * FAMILIARITY_SPREAD_FACTOR
    return [float(median), float(spread)]


def fit_novelty_detector(features: Array, targets: Array, probabilities: Array) -> tuple[Array, dict[str, list[float]]]:
    """Fit a nearest-centroid novelty detector to `features` of shape (contexts, dimensions).

    Return the unit centroids, of shape (meanings, dimensions), and the distribution of familiarity for each kind of
    `Similarity`. That distribution is leave-one-out: each context is compared with centroids that exclude it.
    """
    centroid_sums = targets.T @ features  # (meanings, dimensions)
    squared_norms = np.square(features).sum(axis=1, keepdims=True)  # (contexts, 1)
    dot_products = features @ centroid_sums.T  # (contexts, meanings), as are all arrays below

    # For a context x with the target t, the sum s becomes s - tx. Then x·(s - tx) = x·s - t|x|²,
    # and |s - tx|² = |s|² - 2t(x·s) + t²|x|².
    self_products = targets * squared_norms
    held_out_products = dot_products - self_products
    held_out_squared_norms = np.square(centroid_sums).sum(axis=1) - 2 * targets * dot_products + targets * self_products
    projections = held_out_products / np.sqrt(np.maximum(held_out_squared_norms, MIN_SQUARED_CENTROID_NORM))
    cosines = projections / np.sqrt(squared_norms + EPSILON)

    distributions = {
        Similarity.PROJECTION.value: _fit_familiarity_distribution(projections, probabilities),
        Similarity.COSINE.value: _fit_familiarity_distribution(cosines, probabilities),
    }
    return normalize_vectors(centroid_sums), distributions

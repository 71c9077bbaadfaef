"""Pseudo-labelling "other": the probability that each training window has none of the listed meanings.

It starts from the zero-shot classifier. With enough windows, their own structure refines it: the scores of nearest
neighbours, and the centroids of the surest windows on either side. Editorial labels then correct the result.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from providers.algorithms.embedding.dataset import WindowDataset
from providers.algorithms.embedding.embeddings import Embeddings, concatenate_embeddings, find_nearest_neighbours
from providers.algorithms.embedding.regression import RegressionProblem
from providers.algorithms.embedding.zero_shot import (
    ENCODER_WEIGHTS,
    SURFACE_WEIGHTS,
    ZeroShotDirections,
    apply_classifiers,
)
from providers.base import Array
from providers.vectors import remove_component

SEVERAL_MEANINGS_PRIOR_LOGIT = -2.0
"""The prior log-odds of "other" for a term with several listed meanings. With one meaning they are 0."""
NAME_ONLY_PRIOR_LOGIT = -1.5
"""Added to the prior if the meanings have only names, which contexts resemble less than descriptions."""

MIN_WINDOWS_TO_REFINE = 16
NEIGHBOUR_COUNT = 8
DIFFUSION_ITERATIONS = 3
DIFFUSION_RATE = 0.7
"""The share of a window's score that each iteration takes from its neighbours."""
CENTROID_WINDOW_COUNT = 20
LABEL_LOGIT = 1.5
"""How much a label raises a window's rank among the candidates for a centroid."""
EDITORIAL_LOGIT = 4.0
"""The magnitude of the score with which an editorial label enters the diffusion."""
REFINEMENT_WEIGHTS = np.array([0.3, 0.55, -2.5, -2.3, -7.0, 2.7, 3.6, 0.0], np.float32)
"""In the order of `_compute_refinement_features`. Fitted like the weights of the zero-shot classifier."""
CORRECTION_INVERSE_REGULARIZATION = 40.0


class OtherLabels(NamedTuple):
    """What the heads learn "other" from."""

    probabilities: Array
    """(contexts,): editorial labels as 0 or 1, and otherwise pseudo-labels."""
    surface_features: Array
    """(contexts, surface features)"""
    directions: ZeroShotDirections
    prior_logit: float


def get_prior_logit(dataset: WindowDataset) -> float:
    """Return the log-odds of "other" before any context is seen."""
    prior_logit = SEVERAL_MEANINGS_PRIOR_LOGIT if dataset.targets.shape[1] > 1 else 0
    return prior_logit if dataset.has_descriptions else prior_logit + NAME_ONLY_PRIOR_LOGIT


def _diffuse_logits(logits: Array, neighbours: Array, fixed_rows: Array) -> Array:
    """Smooth `logits` over the nearest-neighbour graph `neighbours`. Those at `fixed_rows` stay as they are."""
    smoothed_logits = logits
    for _ in range(DIFFUSION_ITERATIONS):
        smoothed_logits = (1 - DIFFUSION_RATE) * logits + DIFFUSION_RATE * smoothed_logits[neighbours].mean(axis=1)
        smoothed_logits[fixed_rows] = logits[fixed_rows]
    return smoothed_logits


def _compute_centroid_weights(dataset: WindowDataset, meaning_probabilities: Array, logits: Array) -> Array:
    """Return each window's weight in the centroid of each meaning and, last, of "other": (meanings + 1, contexts).

    A meaning's centroid takes the `CENTROID_WINDOW_COUNT` windows with the lowest `logits` of "other" that have it.
    """
    context_count, meaning_count = meaning_probabilities.shape
    weights = np.zeros((meaning_count + 1, context_count), np.float32)
    predicted_columns = meaning_probabilities.argmax(axis=1)
    for column in range(meaning_count):
        rows = np.flatnonzero(predicted_columns == column)
        scores = LABEL_LOGIT * dataset.targets[rows, column] - logits[rows]
        best = np.argsort(-scores, kind="stable")[:CENTROID_WINDOW_COUNT]
        weights[column, rows[best]] = expit(scores[best] - 1)
    weights[-1] = expit(logits - 1)
    return weights


def _compute_refinement_features(
    dataset: WindowDataset,
    meaning_probabilities: Array,
    embeddings: Embeddings,
    directions: ZeroShotDirections,
    zero_shot_logits: Array,
) -> Array:
    """Return the features that `REFINEMENT_WEIGHTS` combine, of shape (contexts, features).

    They are a window's zero-shot log-odds; its neighbours' smoothed log-odds; the excess share of its neighbours that
    seed phrases found; its similarities to the centroids of its meaning and of "other", for two kinds of embedding
    each; and a constant.
    """
    context_count = len(zero_shot_logits)
    editorial_rows = dataset.editorial_rows
    neighbours = find_nearest_neighbours(concatenate_embeddings(embeddings), min(NEIGHBOUR_COUNT, context_count // 4))
    logits = zero_shot_logits.copy()
    logits[editorial_rows] = np.where(dataset.is_other[editorial_rows], EDITORIAL_LOGIT, -EDITORIAL_LOGIT)
    smoothed_logits = _diffuse_logits(logits, neighbours, editorial_rows)
    has_listed_label = dataset.targets.any(axis=1)

    centroid_weights = _compute_centroid_weights(dataset, meaning_probabilities, smoothed_logits)
    predicted_columns = meaning_probabilities.argmax(axis=1)
    meaning_similarities = []
    other_similarities = []
    for kind in ("mention", "window"):
        centroids = remove_component(centroid_weights @ embeddings[kind], directions.term[kind])
        similarities = embeddings[kind] @ centroids.T  # (contexts, meanings + 1)
        meaning_similarities.append(similarities[np.arange(context_count), predicted_columns])
        other_similarities.append(similarities[:, -1])
    return np.column_stack(
        [
            zero_shot_logits,
            smoothed_logits[neighbours].mean(axis=1),
            has_listed_label[neighbours].mean(axis=1) - has_listed_label.mean(),
            *meaning_similarities,
            *other_similarities,
            np.ones(context_count),
        ]
    )


def build_binary_problem(
    dense_features: Array, sparse_features: csr_array, probabilities: Array, sample_weights: Array, logits: Array
) -> RegressionProblem:
    """Return the regression of "other" (column 1) against the listed meanings, with the log-odds `logits` as offset."""
    return RegressionProblem(
        dense_features=dense_features,
        sparse_features=sparse_features,
        targets=np.column_stack([1 - probabilities, probabilities]),
        sample_weights=sample_weights,
        logit_offsets=np.column_stack([np.zeros_like(logits), logits]),
    )


def _correct_logits(dataset: WindowDataset, embeddings: Embeddings, logits: Array) -> Array:
    """Return `logits` plus a correction that is regressed on the trusted labels: a new threshold and a direction."""
    features = concatenate_embeddings(embeddings)
    problem = build_binary_problem(
        features - features.mean(axis=0),
        csr_array((len(features), 0)),
        dataset.is_other.astype(np.float32),
        dataset.sample_weights,
        logits,
    )
    coefficients = problem.select_rows(dataset.trusted_rows).fit_coefficients(CORRECTION_INVERSE_REGULARIZATION)
    corrected_logits = problem.compute_logits(coefficients)
    return corrected_logits[:, 1] - corrected_logits[:, 0]


def estimate_other_labels(
    dataset: WindowDataset,
    meaning_probabilities: Array,
    embeddings: Embeddings,
    directions: ZeroShotDirections,
    surface_features: Array,
) -> OtherLabels:
    """Pseudo-label "other" for the windows of `dataset`, whose targets are the labels as given.

    `meaning_probabilities`, of shape (contexts, meanings), says which meaning each window has if it is listed.
    """
    prior_logit = get_prior_logit(dataset)
    probabilities = dataset.is_other.astype(np.float32)
    if len(dataset.editorial_rows) < len(dataset.contexts):
        surface_logits = surface_features @ SURFACE_WEIGHTS
        logits = apply_classifiers(embeddings, directions.combine_directions(ENCODER_WEIGHTS)) + ENCODER_WEIGHTS.bias
        if len(logits) >= MIN_WINDOWS_TO_REFINE:
            features = _compute_refinement_features(
                dataset, meaning_probabilities, embeddings, directions, logits + surface_logits
            )
            features[:, 0] = logits
            logits = features @ REFINEMENT_WEIGHTS
        logits = logits + surface_logits + prior_logit
        if len(dataset.trusted_rows):
            logits = _correct_logits(dataset, embeddings, logits)
        probabilities = expit(logits)
        probabilities[dataset.editorial_rows] = dataset.is_other[dataset.editorial_rows]
    return OtherLabels(probabilities, surface_features, directions, prior_logit)

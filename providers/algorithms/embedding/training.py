"""Fitting a linear head to pseudo-labelled windows. The result is the `State` that `LinearHead` predicts from.

An *anchor* is a synthetic context, written from a meaning's name, description or seed phrases.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from providers.algorithms.embedding.dataset import WindowDataset
from providers.algorithms.embedding.hyperparameters import Hyperparameters
from providers.algorithms.embedding.novelty import fit_novelty_detector
from providers.algorithms.embedding.other_labels import OtherLabels, build_binary_problem
from providers.algorithms.embedding.pseudo_labels import PseudoLabelledData
from providers.algorithms.embedding.regression import RegressionProblem, fit_inverse_temperature
from providers.algorithms.embedding.zero_shot import SURFACE_WEIGHTS
from providers.algorithms.linear import get_uninformative_words
from providers.base import Array, State, softmax
from providers.data import TrainingSet
from providers.encoders.static_embeddings import load_static_embeddings
from providers.text.hashing import MIN_COLLOCATION_HASH, SEPARATOR_HASH, HashedFeatures, hash_words
from providers.text.mentions import MarkedContext

CLASS_BALANCE_EXPONENT = 0.5
"""0 leaves the meanings' total weights as they are, and 1 would make them equal."""
MIN_EDITORIAL_LABELS_TO_CALIBRATE = 8
MIN_CONTEXTS_FOR_NOVELTY = 20


class _DenseFeatures(NamedTuple):
    """The embeddings that a head reads, concatenated along the dimensions."""

    embeddings: Array
    """(contexts, dimensions)"""
    scales: Array
    """(dimensions,): the factor on each dimension in the regression."""
    initial_weights: Array
    """(meanings, dimensions): a zero-shot classifier made from the anchors. The regression learns a correction."""


class _WordFeatures(NamedTuple):
    """A weighted bag of words and collocations for each context."""

    hashes: Array
    """(vocabulary,)"""
    matrix: csr_array
    """(contexts, vocabulary)"""


class _CalibratedFit(NamedTuple):
    """The result of the regression, with the inverse temperature already applied to both arrays."""

    coefficients: Array
    """(1 + dimensions + vocabulary, meanings)"""
    logits: Array
    """(contexts, meanings). Those of editorial labels are out-of-fold, if there were enough to calibrate."""
    inverse_temperature: float


def _build_dense_features(labelled: PseudoLabelledData, hyperparameters: Hyperparameters) -> _DenseFeatures:
    """Concatenate the kinds of embedding that `hyperparameters` names, for the contexts and for the anchors."""
    embedding_blocks = []
    scale_blocks = []
    weight_blocks = []
    for kind, scale in hyperparameters.embedding_scales.items():
        embeddings = labelled.context_embeddings[kind]
        embedding_blocks.append(embeddings)
        scale_blocks.append(np.full(embeddings.shape[1], scale, np.float32))
        weight_blocks.append(labelled.anchor_embeddings[kind] * np.float32(hyperparameters.anchor_logits[kind]))

    # A meaning without anchors gets the mean of the rest, so that its logit does not start lower.
    initial_weights = np.hstack(weight_blocks)
    has_anchors = initial_weights.any(axis=1)
    initial_weights[~has_anchors] = initial_weights.sum(axis=0) / max(has_anchors.sum(), 1)
    return _DenseFeatures(np.hstack(embedding_blocks), np.concatenate(scale_blocks), initial_weights)


def _build_word_features(data: TrainingSet, contexts: list[MarkedContext]) -> _WordFeatures:
    """Return the words and collocations of `contexts`, without stop words and the term of `data` itself."""
    if not contexts:
        return _WordFeatures(np.zeros(0, np.int64), csr_array((0, 0)))
    features = HashedFeatures(contexts)
    ignored_hashes = [SEPARATOR_HASH, *hash_words(list(get_uninformative_words(data)))]
    is_informative = ~np.isin(features.hashes, ignored_hashes)

    values = features.weights[is_informative]
    rows = np.arange(len(contexts)).repeat(features.counts)[is_informative]
    vocabulary, columns = np.unique(features.hashes[is_informative], return_inverse=True)
    matrix = csr_array((values, (rows, columns)), shape=(len(contexts), len(vocabulary)))
    return _WordFeatures(vocabulary, matrix)


def _compute_sample_weights(dataset: WindowDataset, meaning_sizes: Array, pseudo_label_weight: float) -> Array:
    """Return each context's weight in the regression: lower for pseudo-labels, and higher for rare meanings."""
    label_weights = np.full(len(dataset.contexts), pseudo_label_weight, float)
    label_weights[dataset.editorial_rows] = 1
    class_weights = (meaning_sizes.mean() / meaning_sizes) ** CLASS_BALANCE_EXPONENT
    return label_weights * dataset.sample_weights * (dataset.targets @ class_weights)


def _fit_and_calibrate(
    problem: RegressionProblem, editorial_rows: Array, hyperparameters: Hyperparameters
) -> _CalibratedFit:
    """Solve `problem`, then apply temperature scaling, fitted to the out-of-fold logits of `editorial_rows`."""
    coefficients = problem.fit_coefficients(hyperparameters.inverse_regularization)
    logits = problem.compute_logits(coefficients)
    inverse_temperature = hyperparameters.default_inverse_temperature
    if len(editorial_rows) >= MIN_EDITORIAL_LABELS_TO_CALIBRATE:
        logits[editorial_rows] = problem.compute_out_of_fold_logits(
            hyperparameters.inverse_regularization, editorial_rows
        )
        inverse_temperature = fit_inverse_temperature(
            logits[editorial_rows], problem.targets[editorial_rows], prior_value=inverse_temperature
        )
    return _CalibratedFit(coefficients * inverse_temperature, logits * inverse_temperature, inverse_temperature)


def _select_word_weights(
    words: _WordFeatures, coefficients: Array, other_coefficients: Array, hyperparameters: Hyperparameters
) -> tuple[Array, Array]:
    """Keep the most important word features, and return the arrays "hashes" and "words" of a `LinearHead`.

    `coefficients` has the shape (vocabulary, meanings), and `other_coefficients` (vocabulary, 0 or 1). A feature's
    importance is the range of its coefficients, times the square root of its total weight in the training contexts.
    """
    ranges = np.ptp(coefficients, axis=1) + np.abs(other_coefficients).sum(axis=1)
    importances = ranges * np.sqrt(words.matrix.sum(axis=0))
    selected = np.argsort(-importances, kind="stable")[: hyperparameters.max_word_features]
    hashes = words.hashes[selected]
    all_coefficients = np.hstack([coefficients, other_coefficients])
    logits = hyperparameters.word_scale * all_coefficients[selected].T  # (columns, selected features)
    is_word = hashes < MIN_COLLOCATION_HASH
    weights = np.vstack([logits, is_word])
    return hashes, np.pad(weights, [(0, 0), (1, 0)])  # column 0 stands for unknown features


class _OtherDetector(NamedTuple):
    """The linear model of the log-odds of "other"."""

    embedding_weights: Array
    """(meanings, dimensions): against each meaning. The lowest result counts."""
    word_coefficients: Array
    """(vocabulary, 1)"""
    surface_weights: Array
    bias: float
    prior_logit: float


def _fit_other_detector(
    dataset: WindowDataset,
    labels: OtherLabels,
    dense: _DenseFeatures,
    words: _WordFeatures,
    hyperparameters: Hyperparameters,
) -> _OtherDetector:
    """Regress a correction to the zero-shot classifier of "other" on `labels`."""
    zero_shot_weights = hyperparameters.zero_shot_weights
    classifiers = labels.directions.combine_directions(zero_shot_weights)
    initial_weights = np.hstack([classifiers[kind] for kind in hyperparameters.embedding_scales])
    initial_bias = zero_shot_weights.bias + labels.prior_logit

    # Each editorial label counts a second time without its surface features. Otherwise "Stephen Crane" would be
    # explained by the name alone, and teach nothing about the words around it.
    rows = np.concatenate([np.arange(len(dataset.contexts)), dataset.editorial_rows]).astype(np.intp)
    surface_features = np.pad(labels.surface_features, [(0, len(dataset.editorial_rows)), (0, 0)])
    embeddings = dense.embeddings[rows]
    initial_logits = (embeddings @ initial_weights.T).min(axis=1) + surface_features @ SURFACE_WEIGHTS + initial_bias
    problem = build_binary_problem(
        np.hstack([embeddings * dense.scales, surface_features]),
        words.matrix[rows] * hyperparameters.word_scale,
        labels.probabilities[rows],
        dataset.sample_weights[rows],
        initial_logits,
    )
    coefficients = problem.fit_coefficients(hyperparameters.other_inverse_regularization)
    bias, dense_coefficients, word_coefficients = problem.split_coefficients(np.diff(coefficients, axis=1))
    embedding_coefficients, surface_coefficients = np.split(dense_coefficients[:, 0], [len(dense.scales)])

    # The prior for a context with no evidence: the mean label, smoothed with one context at the initial prior.
    other_count = labels.probabilities.sum() + expit(labels.prior_logit)
    return _OtherDetector(
        embedding_weights=initial_weights + embedding_coefficients * dense.scales,
        word_coefficients=word_coefficients,
        surface_weights=SURFACE_WEIGHTS + surface_coefficients,
        bias=initial_bias + bias.item(),
        prior_logit=float(logit(other_count / (len(labels.probabilities) + 1))),
    )


def _split_output_weights(labelled: PseudoLabelledData, output_weights: Array) -> dict[str, Array]:
    """Divide `output_weights`, of shape (outputs, dimensions), into a head's arrays "static" and "contextual"."""
    static_dimensions = labelled.context_embeddings["static"].shape[1]
    contextual_weights, static_weights = np.split(output_weights.astype(np.float32), [-static_dimensions], axis=1)
    arrays = {"static": static_weights @ load_static_embeddings(labelled.encoder).basis.T}
    if contextual_weights.size:
        arrays["contextual"] = contextual_weights.astype(np.float16)
    return arrays


def fit_head(data: TrainingSet, hyperparameters: Hyperparameters) -> State:
    """Fit a linear head to `data`, and return its state, whose keys `LinearHead` describes.

    The head is a calibrated logistic regression on embeddings and words, trained on editorial labels and
    pseudo-labels. Unless the meanings are complete it also gets a detector of "other", and with enough contexts a
    novelty detector.
    """
    labelled = data.get_cached_result(PseudoLabelledData.from_training_set)
    dataset = labelled.dataset
    dense = _build_dense_features(labelled, hyperparameters)
    words = _build_word_features(data, dataset.contexts)
    other_labels = labelled.other_labels
    other_detector = other_labels and _fit_other_detector(dataset, other_labels, dense, words, hyperparameters)
    if other_labels:  # a context teaches the listed meanings only as far as it has one of them
        dataset = replace(dataset, sample_weights=dataset.sample_weights * (1 - other_labels.probabilities))
    meaning_sizes = dataset.sample_weights @ dataset.targets + 1  # (meanings,): weighted counts, add-one smoothed

    problem = RegressionProblem(
        dense_features=dense.embeddings * dense.scales,
        sparse_features=words.matrix * hyperparameters.word_scale,
        targets=dataset.targets,
        sample_weights=_compute_sample_weights(dataset, meaning_sizes, hyperparameters.pseudo_label_weight),
        logit_offsets=dense.embeddings @ dense.initial_weights.T,
    )
    listed_editorial_rows = np.setdiff1d(dataset.editorial_rows, np.flatnonzero(dataset.is_other))
    fit = _fit_and_calibrate(problem, listed_editorial_rows, hyperparameters)
    bias, dense_coefficients, word_coefficients = problem.split_coefficients(fit.coefficients)
    other_coefficients = other_detector.word_coefficients if other_detector else word_coefficients[:, :0]
    hashes, word_weights = _select_word_weights(words, word_coefficients, other_coefficients, hyperparameters)

    # Fold the scales and the zero-shot classifier into one matrix that applies to unscaled embeddings.
    output_blocks = [dense_coefficients.T * dense.scales + fit.inverse_temperature * dense.initial_weights]
    values: dict[str, Any] = {"encoder": list(labelled.encoder), "usual": None}
    arrays = {
        "bias": bias.T,
        "prior": np.log(meaning_sizes, dtype=np.float64)[:, None],
        "hashes": hashes,
        "words": word_weights,
    }
    if other_detector:
        output_blocks.append(other_detector.embedding_weights)
        arrays["bias"] = np.vstack([arrays["bias"], np.float32(other_detector.bias)])
        arrays["prior"] = np.vstack([arrays["prior"], other_detector.prior_logit])
        arrays["surface"] = other_detector.surface_weights.astype(np.float32)
        values["surface"] = labelled.surface_extractor.to_dict()
    listed_rows = np.flatnonzero(other_labels.probabilities < 0.5) if other_labels else np.arange(len(fit.logits))
    if len(listed_rows) >= MIN_CONTEXTS_FOR_NOVELTY:
        centroids, values["usual"] = fit_novelty_detector(
            problem.dense_features[listed_rows], dataset.targets[listed_rows], softmax(fit.logits[listed_rows])
        )
        output_blocks.append(centroids * dense.scales)
    return State(values, arrays | _split_output_weights(labelled, np.vstack(output_blocks)))

"""Pseudo-labelling: using the encoder to give assumed and unlabelled contexts a probability for each meaning.

The probabilities combine the editorial labels, the similarity to each meaning's anchors, the assumed label, the
estimated frequency of each meaning, and the labels of the nearest neighbours. There is no iterative self-training,
because the false positives of a rare meaning would then take over the unlabelled contexts.

An *anchor* is a synthetic context, written from a meaning's name, description or seed phrases.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from providers.algorithms.embedding.anchor_check import are_anchors_contradicted
from providers.algorithms.embedding.dataset import WindowDataset
from providers.algorithms.embedding.embeddings import (
    Embeddings,
    compute_embeddings,
    concatenate_embeddings,
    find_nearest_neighbours,
)
from providers.algorithms.embedding.other_labels import OtherLabels, estimate_other_labels
from providers.algorithms.embedding.regression import RegressionProblem
from providers.algorithms.embedding.surface import SURFACE_FEATURE_NAMES, SurfaceFeatureExtractor
from providers.algorithms.embedding.zero_shot import build_zero_shot_directions
from providers.base import Array, softmax
from providers.data import TrainingSet
from providers.encoders.download import EncoderReference
from providers.encoders.selection import select_encoder
from providers.encoders.static_embeddings import load_static_embeddings
from providers.text.mentions import MarkedContext
from providers.vectors import normalize_vectors

# These constants were tuned on the training split of CoarseWSD-20.
ANCHOR_SIMILARITY_WEIGHTS = {"mention": 0.25, "window": 1.0, "static": 0.2}
"""The weight of each kind of embedding in a context's similarity to a meaning's anchors."""
ANCHOR_INVERSE_TEMPERATURE = 30.0
"""The factor that converts that similarity to a logit."""
WEAK_ANCHOR_SCALE = 0.25
"""The norm of the anchor vectors, instead of 1, if the labels contradict them, or outrank anchors made from names."""
INVERSE_REGULARIZATION = 30.0
ASSUMED_LABEL_LOGIT = 3.0
"""What an assumed label adds to the logit of its meaning."""
NEIGHBOUR_COUNT = 10
NEIGHBOUR_VOTE_LOGIT = 4.0
"""What a unanimous vote of the nearest neighbours adds to the logit of a meaning."""
PROPAGATION_ITERATIONS = 3
PRIOR_PSEUDO_COUNT = 2
"""Added to each meaning's estimated number of contexts, as additive smoothing."""
UNLABELLED_SAMPLE_WEIGHT = 0.3


def _merge_unlabelled_contexts(dataset: WindowDataset) -> WindowDataset:
    """Return `dataset` with its unlabelled contexts appended to `contexts`, with targets of zero."""
    added_count = len(dataset.unlabelled_contexts)
    return replace(
        dataset,
        contexts=dataset.contexts + dataset.unlabelled_contexts,
        targets=np.pad(dataset.targets, [(0, added_count), (0, 0)]),
        is_other=np.pad(dataset.is_other, (0, added_count)),
        sample_weights=np.pad(dataset.sample_weights, (0, added_count), constant_values=UNLABELLED_SAMPLE_WEIGHT),
        unlabelled_contexts=[],
    )


def _embed_dataset(
    encoder: EncoderReference, dataset: WindowDataset, term: str
) -> tuple[Embeddings, Embeddings, Embeddings]:
    """Return the embeddings of the contexts in `dataset`, of each meaning's mean anchor, and of the bare `term`."""
    context_count = len(dataset.contexts)
    contexts = [*dataset.contexts, *dataset.anchor_contexts, MarkedContext(term, 0, len(term))]
    context_embeddings = {}
    anchor_embeddings = {}
    term_embeddings = {}
    for kind, vectors in compute_embeddings(encoder, contexts).items():
        context_embeddings[kind] = vectors[:context_count]
        anchor_sums = dataset.anchor_weights @ vectors[context_count:-1]  # (meanings, dimensions)
        anchor_embeddings[kind] = normalize_vectors(anchor_sums)
        term_embeddings[kind] = vectors[-1]
    return context_embeddings, anchor_embeddings, term_embeddings


def _propagate_labels(dataset: WindowDataset, logits: Array, features: Array) -> Array:
    """Convert `logits` of shape (contexts, meanings) to probabilities, by label propagation among nearest neighbours.

    Each iteration also re-estimates the prior of each meaning. Editorial labels stay clamped to their targets.
    """
    context_count, meaning_count = logits.shape
    # With few contexts per meaning, a full neighbourhood would reach into the other meanings.
    neighbour_count = min(NEIGHBOUR_COUNT, context_count // (2 * meaning_count))
    neighbours = find_nearest_neighbours(features, neighbour_count)
    editorial_targets = dataset.targets[dataset.editorial_rows]

    probabilities = softmax(logits)
    probabilities[dataset.editorial_rows] = editorial_targets
    for _ in range(PROPAGATION_ITERATIONS):
        neighbour_votes = probabilities[neighbours].sum(axis=1) / NEIGHBOUR_COUNT  # (contexts, meanings)
        log_priors = np.log(probabilities.sum(axis=0) + PRIOR_PSEUDO_COUNT)
        probabilities = softmax(logits + log_priors + NEIGHBOUR_VOTE_LOGIT * neighbour_votes)
        probabilities[dataset.editorial_rows] = editorial_targets
    return probabilities


def _compute_anchor_similarities(context_embeddings: Embeddings, anchor_embeddings: Embeddings) -> Array:
    """Return the similarity of each context to each meaning's anchors, in an array of shape (contexts, meanings)."""
    weighted_similarities = [
        weight * context_embeddings[kind] @ anchor_embeddings[kind].T
        for kind, weight in ANCHOR_SIMILARITY_WEIGHTS.items()
    ]
    return np.sum(weighted_similarities, axis=0)


def _build_problem(dataset: WindowDataset, features: Array, logit_offsets: Array) -> RegressionProblem:
    """Return the regression of the labels of `dataset` on the dense `features`."""
    return RegressionProblem(
        dense_features=features,
        sparse_features=csr_array((len(features), 0)),
        targets=dataset.targets,
        sample_weights=dataset.sample_weights,
        logit_offsets=logit_offsets,
    )


def _weigh_anchors(
    dataset: WindowDataset, context_embeddings: Embeddings, anchor_embeddings: Embeddings
) -> tuple[WindowDataset, Embeddings]:
    """Return `dataset` and `anchor_embeddings`, with the anchors weakened if the labels are the better evidence."""
    is_weak = not dataset.has_descriptions and len(dataset.trusted_rows) > 0
    if not is_weak:
        rows = dataset.labelled_rows
        similarities = _compute_anchor_similarities(context_embeddings, anchor_embeddings)
        problem = _build_problem(dataset, concatenate_embeddings(context_embeddings), np.zeros_like(similarities))
        is_weak = are_anchors_contradicted(problem.select_rows(rows), similarities[rows], INVERSE_REGULARIZATION)
    if not is_weak:
        return dataset, anchor_embeddings
    weak_anchors = {kind: WEAK_ANCHOR_SCALE * vectors for kind, vectors in anchor_embeddings.items()}
    return replace(dataset, has_descriptions=False), weak_anchors


def _estimate_targets(dataset: WindowDataset, context_embeddings: Embeddings, anchor_embeddings: Embeddings) -> Array:
    """Return the probability of each meaning for each context in `dataset`, in an array like `dataset.targets`."""
    features = concatenate_embeddings(context_embeddings)
    anchor_similarities = _compute_anchor_similarities(context_embeddings, anchor_embeddings)
    problem = _build_problem(dataset, features, ANCHOR_INVERSE_TEMPERATURE * anchor_similarities)

    # The labels of found documents are noisy, so the regression learns from them only if there are no descriptions.
    labelled_rows = dataset.labelled_rows
    training_rows = np.intersect1d(labelled_rows, dataset.trusted_rows) if dataset.has_descriptions else labelled_rows
    coefficients = problem.select_rows(training_rows).fit_coefficients(INVERSE_REGULARIZATION)
    logits = problem.compute_logits(coefficients) + ASSUMED_LABEL_LOGIT * dataset.targets

    # Remove the priors of the training rows, because `_propagate_labels` estimates priors from all contexts.
    logits -= np.log(dataset.targets[training_rows].sum(axis=0) + 1)
    return _propagate_labels(dataset, logits, features)


@dataclass(frozen=True)
class PseudoLabelledData:
    """A term's windows with their embeddings and pseudo-labels. `fast` and `encoder` are both fitted to it."""

    encoder: EncoderReference
    dataset: WindowDataset
    """Its `contexts` include the unlabelled ones, and its `targets` are editorial labels or pseudo-labels."""
    context_embeddings: Embeddings
    """One row per context."""
    anchor_embeddings: Embeddings
    """One row per meaning: the mean direction of its anchors, or zero if it has none."""
    surface_extractor: SurfaceFeatureExtractor
    other_labels: OtherLabels | None
    """None if the term's meanings are complete."""

    @classmethod
    def from_training_set(cls, data: TrainingSet) -> Self:
        """Embed the windows of `data`, and pseudo-label those that have no editorial label."""
        dataset = _merge_unlabelled_contexts(WindowDataset.from_training_set(data))
        encoder = select_encoder(data.language)
        context_embeddings, anchor_embeddings, term_embeddings = _embed_dataset(encoder, dataset, data.term)
        dataset, anchor_embeddings = _weigh_anchors(dataset, context_embeddings, anchor_embeddings)
        targets = dataset.targets
        if len(dataset.editorial_rows) < len(dataset.contexts):
            targets = _estimate_targets(dataset, context_embeddings, anchor_embeddings)

        surface_extractor = SurfaceFeatureExtractor.from_training_set(data)
        other_labels = None
        if not data.meanings_complete:
            directions = build_zero_shot_directions(encoder, term_embeddings, anchor_embeddings)
            surface_features = surface_extractor.extract_features(dataset.contexts, load_static_embeddings(encoder))
            if surface_features is None:
                surface_features = np.zeros((len(dataset.contexts), len(SURFACE_FEATURE_NAMES)), np.float32)
            other_labels = estimate_other_labels(dataset, targets, context_embeddings, directions, surface_features)
        dataset = replace(dataset, targets=targets)
        return cls(encoder, dataset, context_embeddings, anchor_embeddings, surface_extractor, other_labels)

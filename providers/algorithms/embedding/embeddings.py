"""The three kinds of embedding that the heads are trained on."""

import numpy as np

from providers.base import Array
from providers.encoders.download import EncoderReference
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.encoders.runtime import load_encoder
from providers.encoders.static_embeddings import load_static_embeddings
from providers.text.hashing import HashedFeatures
from providers.text.mentions import MarkedContext
from providers.vectors import normalize_vectors

FEATURE_SCALES = {"mention": 0.65, "window": 0.65, "static": 0.35}
"""The factor on each kind of embedding in the pseudo-labelling regressions and in the neighbour search."""

type Embeddings = dict[str, Array]
"""Arrays of shape (rows, dimensions), by kind: "mention" and "window" from the encoder, and "static"."""


def compute_embeddings(encoder: EncoderReference, contexts: list[MarkedContext]) -> Embeddings:
    """Return the three kinds of embedding for `contexts`, using the embedding cache."""
    with enable_embedding_cache():
        contextual_vectors = load_encoder(encoder).embed_contexts(contexts)
    return {
        "mention": contextual_vectors[:, 0],
        "window": contextual_vectors[:, 1],
        "static": load_static_embeddings(encoder).embed_features(HashedFeatures(contexts)),
    }


def concatenate_embeddings(embeddings: Embeddings) -> Array:
    """Return the kinds of `embeddings` side by side, scaled by `FEATURE_SCALES`."""
    return np.hstack([scale * embeddings[kind] for kind, scale in FEATURE_SCALES.items()])


def find_nearest_neighbours(features: Array, neighbour_count: int) -> Array:
    """Return the indices of each row's nearest other rows in `features`, by cosine similarity after centring.

    The result has the shape (contexts, neighbour_count).
    """
    centred_features = normalize_vectors(features - features.mean(axis=0))
    similarities = centred_features @ centred_features.T
    np.fill_diagonal(similarities, -np.inf)
    return np.argpartition(-similarities, neighbour_count, axis=1)[:, :neighbour_count]

"""A linear classifier of "other" against the listed meanings that needs no examples.

The log-odds of "other" fall with a context's similarity to the anchors of the nearest listed meaning, and rise with its
mean similarity to generic meanings ("a city", "an animal"). Every mention resembles the bare term, so the term's own
direction is projected out of both.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from providers.algorithms.embedding.embeddings import Embeddings, compute_embeddings
from providers.base import Array
from providers.encoders.download import EncoderReference
from providers.text.mentions import MarkedContext
from providers.vectors import normalize_vectors, remove_component

GENERIC_MEANINGS = (
    *("a person", "a surname", "a politician", "an athlete", "a singer or a band", "a writer or an artist"),
    *("a fictional character", "an occupation or title", "a city or town", "a country or region"),
    *("a street or building", "a river, lake or mountain", "a company", "a brand or product"),
    *("a bank or financial institution", "a government agency", "a school or university", "a sports team"),
    *("a newspaper or broadcaster", "a film or television series", "a song or album", "a book", "a video game"),
    *("software or a website", "an electronic device", "a machine or tool", "a car or other vehicle"),
    *("a ship or aircraft", "a weapon or military unit", "an animal", "a plant", "a food or drink"),
    *("a part of the body", "a disease or treatment", "a chemical substance", "a unit of measurement"),
    *("a concept in mathematics", "a concept in physics", "a star or planet", "the weather or a season"),
    *("a day or date", "a legal document", "money or a price", "a piece of clothing"),
    *("furniture or a household object", "a part of a house", "a musical instrument", "a sport or game"),
    *("a religion or myth", "a feeling", "an action", "a quality"),
)
_PLACEHOLDER_TERM = "it"


class ZeroShotWeights(NamedTuple):
    """The coefficients of the classifier. They are the same for every term."""

    anchor: dict[str, float]
    """By kind of embedding: the weight on the similarity to a meaning's anchors."""
    generic: dict[str, float]
    """By kind of embedding: the weight on the mean similarity to `GENERIC_MEANINGS`."""
    bias: float
    """For equal priors of "other" and the listed meanings."""


# Fitted by logistic regression on the training splits of CoarseWSD-20 and WiC-TSV, and on half of the client names.
ENCODER_WEIGHTS = ZeroShotWeights(
    anchor={"window": -10.5, "static": -2.7}, generic={"window": 4.9, "static": 4.0}, bias=1.9
)
STATIC_WEIGHTS = ZeroShotWeights(anchor={"static": -5.3}, generic={"static": 5.0}, bias=1.2)
SURFACE_WEIGHTS = np.array([1.5, 4.0, 4.0, 1.0, 2.0, 0.7], np.float32)
"""In the order of `SURFACE_FEATURE_NAMES`."""


class ZeroShotDirections(NamedTuple):
    """The directions that the classifier compares a context with, by kind of embedding."""

    term: Embeddings
    """(dimensions,): the unit vector of the bare term."""
    anchors: Embeddings
    """(meanings, dimensions): unit vectors, orthogonal to the term."""
    generic: Embeddings
    """(dimensions,): the mean of such vectors for `GENERIC_MEANINGS`."""

    def combine_directions(self, weights: ZeroShotWeights) -> Embeddings:
        """Return the classifier for each meaning, of shape (meanings, dimensions). Kinds without weights are zero."""
        return {
            kind: np.float32(weights.anchor.get(kind, 0)) * anchors
            + np.float32(weights.generic.get(kind, 0)) * self.generic[kind]
            for kind, anchors in self.anchors.items()
        }


@cache
def _embed_generic_meanings(encoder: EncoderReference) -> Embeddings:
    """Return unit vectors for `GENERIC_MEANINGS` that are independent of any term, of shape (meanings, dimensions)."""
    texts = [_PLACEHOLDER_TERM, *(f"{_PLACEHOLDER_TERM}: {meaning}" for meaning in GENERIC_MEANINGS)]
    embeddings = compute_embeddings(encoder, [MarkedContext(text, 0, len(_PLACEHOLDER_TERM)) for text in texts])
    unit_embeddings = {kind: normalize_vectors(vectors) for kind, vectors in embeddings.items()}
    return {kind: remove_component(vectors[1:], vectors[0]) for kind, vectors in unit_embeddings.items()}


def build_zero_shot_directions(
    encoder: EncoderReference, term_embeddings: Embeddings, anchor_embeddings: Embeddings
) -> ZeroShotDirections:
    """Project the bare term's direction out of `anchor_embeddings` and out of the generic meanings."""
    directions = ZeroShotDirections({}, {}, {})
    for kind, generic_vectors in _embed_generic_meanings(encoder).items():
        term_direction = normalize_vectors(term_embeddings[kind])
        directions.term[kind] = term_direction
        directions.anchors[kind] = remove_component(anchor_embeddings[kind], term_direction)
        directions.generic[kind] = remove_component(generic_vectors, term_direction).mean(axis=0)
    return directions


def apply_classifiers(embeddings: Embeddings, classifiers: Embeddings) -> Array:
    """Return each context's log-odds of "other" against its nearest meaning, without the bias: shape (contexts,)."""
    logits = np.sum([embeddings[kind] @ vectors.T for kind, vectors in classifiers.items()], axis=0)
    return logits.min(axis=1)

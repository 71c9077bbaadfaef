"""The linear classifier behind `fast` and `encoder`, which differ in the embeddings that it reads."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Self

import numpy as np

from providers.algorithms.embedding.dataset import WINDOW_REACH_CHARS
from providers.algorithms.embedding.surface import SurfaceFeatureExtractor
from providers.base import UNFAMILIAR_NOVELTY_THRESHOLD, Array, Provider, Scores, State
from providers.encoders.download import EncoderReference
from providers.encoders.runtime import load_encoder
from providers.encoders.static_embeddings import load_static_embeddings
from providers.text.hashing import HashedFeatures, HashIndex
from providers.text.mentions import MarkedContext

LOG_CONFIDENCE_WEIGHT = 0.05
MIN_STATIC_NORM_TO_FLAG = 1.5
"""About three content words. The static vector of fewer is far from every centroid, so it is no sign of novelty."""
OBJECT_OVERHEAD_BYTES = 3000
EPSILON = 1e-9


class Similarity(StrEnum):
    """How a context is compared with a meaning's centroid. The values are keys in saved models."""

    PROJECTION = "plain"
    """The dot product with the unit centroid, which is computed together with the logits."""
    COSINE = "careful"
    """The cosine similarity. It detects novelty better, but about doubles the prediction time of `fast`."""


def compute_familiarity(similarities: Array, inverse_confidences: Array) -> Array:
    """Return each context's familiarity: its highest similarity to a centroid, plus a weighted log-confidence.

    `similarities` has the shape (meanings, contexts). `inverse_confidences` is 1 / each context's top probability.
    """
    return np.maximum.reduce(similarities) - LOG_CONFIDENCE_WEIGHT * np.log(inverse_confidences)


class LinearHead(Provider):
    """A softmax classifier over words, collocations and embeddings, with a nearest-centroid novelty detector.

    A separate logistic regression gives the probability of "other", and the softmax divides the rest.

    Its *columns* are the meanings and then, if it predicts that, "other". Its *outputs* are a logit for each meaning;
    then, if it predicts "other", the log-odds of that against each meaning; then, if it has the novelty detector, a
    similarity to each meaning's centroid. Its saved state has these arrays:

    - `bias`, (columns, 1)
    - `prior`, (columns, 1): the logits for a context with no evidence
    - `hashes`, (features,): the words and collocations that were learned for this term
    - `words`, (columns + 1, 1 + features): their logits, and a last row that is 1 for words and 0 for collocations.
      Column 0 is zero, and stands for unknown features.
    - `static`, (outputs, 2 * encoder dimensions): the weights on the static vector, before the PCA projection
    - `contextual`, (outputs, 2 * encoder dimensions): the weights on the mention and window vectors; only in `encoder`
    - `surface`, (surface features,): their weights in the log-odds of "other"; only if it predicts that

    And these values:

    - `encoder`: the name and revision of the encoder
    - `usual`: for each `Similarity`, the median and spread of familiarity in training; None without the detector
    - `surface`: the `SurfaceFeatureExtractor`; only if it predicts "other"
    """

    reach = WINDOW_REACH_CHARS
    predicts_other = True

    def __init__(self, state: State) -> None:
        self._encoder = EncoderReference(*state.values["encoder"])
        self._familiarity_distributions = state.values["usual"]
        self._bias = state.arrays["bias"]
        self._prior_logits = state.arrays["prior"]
        self._word_weights = state.arrays["words"]
        self._word_index = HashIndex(state.arrays["hashes"], slots_per_hash=4)
        self._static_embeddings = load_static_embeddings(self._encoder)
        self._static_weights = state.arrays["static"] @ self._static_embeddings.basis
        self._contextual_weights = state.arrays.get("contextual")
        self._surface_weights = state.arrays.get("surface", np.zeros(0))
        self._surface_extractor = None
        if "surface" in state.values:
            self._surface_extractor = SurfaceFeatureExtractor.from_dict(state.values["surface"])
        self.meaning_count = len(self._prior_logits) - bool(self._surface_extractor)
        """The number of listed meanings. A further column is for "other"."""

    def predict(self, contexts: Sequence[MarkedContext], similarity: Similarity = Similarity.PROJECTION) -> Scores:
        """Return the scores of `contexts`, with the novelty measured by `similarity`."""
        # Contexts are on the last axis of these arrays, because NumPy is fastest along that axis.
        features = HashedFeatures(contexts)
        word_columns = self._word_index.find_rows(features.hashes)
        word_sums = features.sum_by_context(self._word_weights.take(word_columns, 1) * features.weights)
        word_logits = word_sums[:-1]  # (columns, contexts)
        known_word_weights = word_sums[-1]  # (contexts,)

        outputs, static_norms = self._static_embeddings.project_features(features, self._static_weights)
        if self._contextual_weights is not None:
            contextual_vectors = load_encoder(self._encoder).embed_contexts(contexts).reshape(len(contexts), -1)
            outputs += self._contextual_weights.astype(np.float32) @ contextual_vectors.T
        meaning_count = self.meaning_count
        if self._surface_extractor and meaning_count > 1:  # the log-odds of "other" against the nearest meaning count
            outputs[meaning_count] = np.minimum.reduce(outputs[meaning_count : 2 * meaning_count])
        embedding_logits = outputs[: len(word_logits)]  # (columns, contexts)

        has_evidence = np.logical_or(known_word_weights, static_norms)
        logits = np.where(has_evidence, word_logits + embedding_logits + self._bias, self._prior_logits)
        # Softmax. The largest exponential is 1, so the sum of the exponentials is the inverse of the top probability.
        exponentials = np.exp(logits - np.maximum.reduce(logits[:meaning_count]))
        inverse_confidences = np.add.reduce(exponentials[:meaning_count])
        probabilities = exponentials / inverse_confidences
        if self._surface_extractor:
            surface_features = self._surface_extractor.extract_features(contexts, self._static_embeddings)
            other_logits = logits[-1]
            if surface_features is not None:
                other_logits = other_logits + surface_features @ self._surface_weights
            other_odds = np.exp(other_logits)
            probabilities[-1] = other_odds
            probabilities /= other_odds + 1
        probabilities = probabilities.T  # (contexts, columns)
        if not self._familiarity_distributions:
            return Scores(probabilities, has_evidence)

        similarities = outputs[-meaning_count:]  # (meanings, contexts)
        if similarity is Similarity.COSINE:
            static_vectors = self._static_embeddings.embed_features(features)
            similarities = similarities / (np.linalg.norm(static_vectors, axis=1) + EPSILON)
        familiarity = compute_familiarity(similarities, inverse_confidences)
        novelty = has_evidence * self._convert_to_novelty(familiarity, similarity)
        if self._contextual_weights is None:
            has_few_words = static_norms < MIN_STATIC_NORM_TO_FLAG
            np.minimum(novelty, UNFAMILIAR_NOVELTY_THRESHOLD, out=novelty, where=has_few_words)
        return Scores(probabilities, has_evidence, novelty)

    def _convert_to_novelty(self, familiarity: Array, similarity: Similarity) -> Array:
        """Map `familiarity` to the range 0 to 1 by a falling sigmoid, which is 0.5 at the median of training."""
        median, spread = self._familiarity_distributions[similarity]
        return 0.5 + 0.5 * np.tanh((median - familiarity) / spread)

    @property
    def metadata(self) -> dict[str, str]:
        return {"encoder": f"{self._encoder.name}@{self._encoder.revision[:7]}"}

    @property
    def size_in_bytes(self) -> int:
        """The size of this head alone. The encoder and the static embeddings are shared by all heads."""
        arrays = [self._bias, self._prior_logits, self._word_weights, self._static_weights, self._contextual_weights]
        array_bytes = sum(array.nbytes for array in arrays if array is not None)
        return OBJECT_OVERHEAD_BYTES + self._word_index.size_in_bytes + array_bytes

    def state(self) -> State:
        arrays = {
            "bias": self._bias,
            "prior": self._prior_logits,
            "words": self._word_weights,
            "hashes": self._word_index.hashes,
            "static": self._static_weights @ self._static_embeddings.basis.T,
        }
        if self._contextual_weights is not None:
            arrays["contextual"] = self._contextual_weights
        values = {"encoder": list(self._encoder), "usual": self._familiarity_distributions}
        if self._surface_extractor and self._surface_weights is not None:
            values["surface"] = self._surface_extractor.to_dict()
            arrays["surface"] = self._surface_weights
        return State(values, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state)

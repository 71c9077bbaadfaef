"""The providers `encoder`, `fast` and `cascade`."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from providers.algorithms.embedding.head import LinearHead, Similarity
from providers.algorithms.embedding.hyperparameters import ENCODER_HYPERPARAMETERS, FAST_HYPERPARAMETERS
from providers.base import UNFAMILIAR_NOVELTY_THRESHOLD, Provider, Scores, State
from providers.data import TrainingSet
from providers.text.mentions import MarkedContext

# `cascade` accepts the answer of `fast` only within both limits.
MIN_FAST_CONFIDENCE = 0.92
MAX_FAST_NOVELTY = 0.87
MIN_FAST_CONFIDENCE_WITH_OTHER = 0.89
"""Replaces both for a model that predicts "other", whose probability already reflects the novelty."""


class EncoderProvider(LinearHead):
    """A linear head that also reads the encoder's contextual vectors, and so runs the encoder on every context."""

    summary = "Reads each context with a pretrained encoder. The most accurate, and the slowest."

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        # Deferred: training imports SciPy, which is slow to import and is not needed for prediction.
        from providers.algorithms.embedding.training import fit_head

        return cls(fit_head(data, ENCODER_HYPERPARAMETERS))


class FastProvider(LinearHead):
    """A linear head on words, collocations and static embeddings. It runs the encoder only during training."""

    summary = "Words, collocations and word vectors, taught by the encoder. Runs no neural network to predict."

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        # Deferred: training imports SciPy, which is slow to import and is not needed for prediction.
        from providers.algorithms.embedding.training import fit_head

        return cls(fit_head(data, FAST_HYPERPARAMETERS))


class CascadeProvider(Provider):
    """A two-stage cascade: `fast` scores every context, and `encoder` scores the uncertain ones again."""

    summary = "Lets fast answer when it is sure, and the encoder otherwise."
    reach = LinearHead.reach
    predicts_other = True

    def __init__(self, fast: FastProvider, encoder: EncoderProvider) -> None:
        self.fast = fast
        self.encoder = encoder

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        return cls(data.get_cached_result(FastProvider.fit), data.get_cached_result(EncoderProvider.fit))

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        scores = self.fast.predict(contexts, Similarity.COSINE)
        uncertain_rows = self._find_uncertain_rows(scores)
        if uncertain_rows:
            encoder_scores = self.encoder.predict([contexts[row] for row in uncertain_rows])
            scores.probabilities[uncertain_rows] = encoder_scores.probabilities
            if scores.novelty is not None:
                scores.novelty[uncertain_rows] = encoder_scores.novelty
        return scores

    def get_deciding_provider(self, context: MarkedContext) -> Provider:
        fast_scores = self.fast.predict([context], Similarity.COSINE)
        return self.encoder if self._find_uncertain_rows(fast_scores) else self.fast

    def _find_uncertain_rows(self, fast_scores: Scores) -> list[int]:
        """Return the indices of the contexts for which `fast_scores` is outside one of the cascade's limits.

        Contexts with no evidence are left out, because the encoder would also answer them with the prior.
        """
        probabilities = fast_scores.probabilities
        novelty = fast_scores.novelty
        predicts_other = probabilities.shape[1] > self.fast.meaning_count
        min_confidence = MIN_FAST_CONFIDENCE_WITH_OTHER if predicts_other else MIN_FAST_CONFIDENCE
        is_uncertain = np.maximum.reduce(probabilities, axis=1) < min_confidence
        if novelty is not None and predicts_other:  # the encoder only confirms that a listed answer is unfamiliar
            is_uncertain |= (novelty > UNFAMILIAR_NOVELTY_THRESHOLD) & (probabilities[:, -1] < 0.5)
        elif novelty is not None:
            is_uncertain |= novelty > MAX_FAST_NOVELTY
        return (is_uncertain & fast_scores.evidence).nonzero()[0].tolist()

    @property
    def metadata(self) -> dict[str, str]:
        return self.encoder.metadata

    @property
    def size_in_bytes(self) -> int:
        return self.fast.size_in_bytes + self.encoder.size_in_bytes

    def state(self) -> State:
        return State.from_parts({"fast": self.fast.state(), "encoder": self.encoder.state()})

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(FastProvider.restore(state.get_part("fast")), EncoderProvider.restore(state.get_part("encoder")))

"""The interface that every provider implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from providers.data import TrainingSet
from providers.text.mentions import MarkedContext
from providers.vectors import Array

UNFAMILIAR_NOVELTY_THRESHOLD = 0.98
"""A context whose novelty is above this value probably has a meaning that is not listed."""


class ProviderError(Exception):
    """A failure whose message can be shown to a user."""


class NothingToLearnError(ProviderError):
    """The training set holds nothing that this provider can learn from."""


class MissingDependencyError(ProviderError):
    """A library that this provider needs for training is not installed."""


class NoEncoderError(ProviderError):
    """The pretrained encoder that this provider needs is not available."""


class Scores(NamedTuple):
    """A provider's output for a batch of contexts."""

    probabilities: Array
    """Floats of shape (contexts, meanings). Each row sums to one."""
    evidence: Array
    """Booleans of shape (contexts,): whether the text contributed to the prediction, and not only the prior."""
    novelty: Array | None = None
    """Floats of shape (contexts,): from 0 to 1, how unlike the known meanings each is. None if not measured."""
    abstained: Array | None = None
    """Booleans of shape (contexts,): whether the provider declines to answer. None if it never does."""
    decided_by_rule: Array | None = None
    """Booleans of shape (contexts,): whether an alias, an excluded phrase or a definition decided the answer."""

    def is_decided_by_rule(self, row: int) -> bool:
        """Return whether a rule decided the answer for the context at `row`."""
        return self.decided_by_rule is not None and bool(self.decided_by_rule[row])


class State(NamedTuple):
    """The parameters of a fitted provider, in a form that can be saved: JSON values and numeric arrays."""

    values: dict[str, Any]
    arrays: dict[str, Array]

    @classmethod
    def from_parts(cls, parts: dict[str, State]) -> State:
        """Combine the states of a provider's components into one. `parts` is keyed by component name."""
        values = {}
        arrays = {}
        for part_name, part in parts.items():
            values[part_name] = part.values
            for array_name, array in part.arrays.items():
                arrays[f"{part_name}.{array_name}"] = array
        return cls(values, arrays)

    def get_part(self, name: str) -> State:
        """Return the state of the component `name`, as it was given to `from_parts`."""
        prefix = f"{name}."
        arrays = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return State(self.values[name], arrays)


class Provider(ABC):
    """A disambiguation algorithm. An instance is a fitted model for one term."""

    summary: ClassVar[str]
    """One sentence for the page on which admins choose providers."""
    reach: ClassVar[int]
    """The number of characters read on each side of the mention. `predict` is given no more than that."""

    needs_stop_list: ClassVar[bool] = False
    """Whether `fit` reads `TrainingSettings.stop_list`, so that the caller should derive one if none is set."""
    predicts_other: ClassVar[bool] = False
    """Whether the probabilities have a last column for "other", unless the training set has `meanings_complete`.

    Such a provider also reads whole documents, and its binary mode sums the probabilities of its M-way model. For any
    other provider, binary mode is trained on two labels.
    """

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Train a model on `data`. Raise `NothingToLearnError` if it holds nothing to learn from."""

    @abstractmethod
    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Score `contexts`. The columns of the probabilities are in the order of the training set's `meanings`."""

    def get_deciding_provider(self, context: MarkedContext) -> Provider:
        """Return the provider that answers `context`: this one, unless it delegates to its components."""
        return self

    @property
    def metadata(self) -> dict[str, str]:
        """Details of the fitted model that admins see, such as the name of its `encoder`."""
        return {}

    @property
    def size_in_bytes(self) -> int:
        """The approximate memory use of the fitted model. The server limits its model cache by it."""
        return sum(array.nbytes for array in self.state().arrays.values())

    @abstractmethod
    def state(self) -> State:
        """Return everything that `restore` needs to rebuild this model."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Self:
        """Rebuild a fitted model from the `state` that it was saved with."""


def softmax(logits: Array) -> Array:
    """Convert each row of `logits`, of shape (contexts, meanings), to probabilities."""
    # The ufuncs' `reduce` skips the Python wrappers of `max` and `sum`, which matters for a batch of one.
    row_maximums = np.maximum.reduce(logits, axis=1, keepdims=True)
    exponentials = np.exp(logits - row_maximums, dtype=np.float64)
    return exponentials / np.add.reduce(exponentials, axis=1, keepdims=True)

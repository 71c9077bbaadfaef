"""The array type, and the vector arithmetic that several providers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MIN_NORM = 1e-9


def normalize_vectors(vectors: Array) -> Array:
    """Scale each vector along the last axis of `vectors` to an L2 norm of 1. A zero vector stays zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(norms, MIN_NORM)


def remove_component(vectors: Array, direction: Array) -> Array:
    """Project the unit vector `direction` out of each row of `vectors`, and scale the results to an L2 norm of 1."""
    return normalize_vectors(vectors - np.outer(vectors @ direction, direction))

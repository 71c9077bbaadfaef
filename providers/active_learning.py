"""Active learning: choosing the contexts whose labels would improve a model most."""

import numpy as np

from providers.base import Array


def rank_by_margin(probabilities: Array) -> list[int]:
    """Return the row indices of `probabilities`, of shape (contexts, meanings), the most uncertain first.

    This is margin sampling: a context's margin is the difference between its two highest probabilities.
    """
    # A column of zeros gives a model with a single meaning a second-highest probability.
    padded_probabilities = np.pad(probabilities, [(0, 0), (1, 0)])
    sorted_probabilities = np.sort(padded_probabilities, axis=1)
    margins = sorted_probabilities[:, -1] - sorted_probabilities[:, -2]
    return np.argsort(margins, kind="stable").tolist()

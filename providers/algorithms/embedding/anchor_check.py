"""Testing a term's anchors against its labels, so that a misleading name cannot outweigh correct examples."""

import numpy as np

from providers.algorithms.embedding.regression import RegressionProblem
from providers.base import Array

MIN_LABELS_PER_MEANING = 6
"""A meaning with fewer labelled windows is not tested."""
MIN_LABEL_INFORMEDNESS = 0.3
"""Labels that cross-validation predicts less well than this are treated as noise."""
MIN_RELATIVE_INFORMEDNESS = 0.6
"""The anchors must predict the labels at least this well, relative to a classifier that is trained on the labels.

On CoarseWSD-20's training split, real descriptions reach at least 0.8 even against the noisy labels of seed phrases.
"""


def _compute_informedness(scores: Array, label_columns: Array, tested_columns: Array) -> float:
    """Return the balanced accuracy of `scores`, of shape (windows, meanings), scaled so that chance is 0 and all 1."""
    predicted_columns = scores.argmax(axis=1)
    recalls = [np.mean(predicted_columns[label_columns == column] == column) for column in tested_columns]
    chance = 1 / len(tested_columns)
    return float((np.mean(recalls) - chance) / (1 - chance))


def are_anchors_contradicted(labelled: RegressionProblem, anchor_scores: Array, inverse_regularization: float) -> bool:
    """Return whether the labels of `labelled` are consistent among themselves, but not with `anchor_scores`.

    `anchor_scores` has the shape (windows, meanings). Noisy labels, which cross-validation cannot predict either, do
    not count against the anchors.
    """
    label_counts = labelled.targets.sum(axis=0)
    tested_columns = np.flatnonzero(label_counts >= MIN_LABELS_PER_MEANING)
    if len(tested_columns) < 2:
        return False
    label_columns = labelled.targets.argmax(axis=1)
    anchor_informedness = _compute_informedness(anchor_scores, label_columns, tested_columns)
    if anchor_informedness >= MIN_RELATIVE_INFORMEDNESS:  # no classifier exceeds 1, so cross-validation is unnecessary
        return False
    logits = labelled.compute_out_of_fold_logits(inverse_regularization, np.arange(len(label_columns)))
    label_informedness = _compute_informedness(logits - np.log(label_counts + 1), label_columns, tested_columns)
    return (
        label_informedness >= MIN_LABEL_INFORMEDNESS
        and anchor_informedness < MIN_RELATIVE_INFORMEDNESS * label_informedness
    )

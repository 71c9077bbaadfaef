"""Classifiers on binary features. scikit-learn fits them, and their parameters are then kept as plain arrays.

Every learner (the `fit_` functions) takes the same arguments:

- `matrix`: zeros and ones, with the shape (examples, features)
- `labels`: the column index of each example's meaning, with the shape (examples,)
- `meaning_count`: the number of columns, including those of meanings that have no examples
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from providers.algorithms.linear import IMPOSSIBLE_LOGIT
from providers.base import Array

Parameters = dict[str, Array]
"""A fitted classifier: `bias` and `weights` for Naive Bayes, or `nodes`, `roots` and `votes` for trees."""
Learner = Callable[[Any, Array, int], Parameters]
Classifier = Callable[[set[int]], Array]
"""Takes the indices of the features that a context has, and returns a probability for each meaning."""

BAGGED_TREE_COUNT = 10
PRUNING_CONFIDENCE = 0.25  # C4.5's default
PRUNING_TOLERANCE = 0.1  # as in C4.5, a subtree must save more than this many estimated errors
BOOSTING_ROUNDS = 100
BOOSTING_LEARNING_RATE = 0.5
MAX_BOOSTED_TREE_LEAVES = 12

# The columns of a row of `nodes` that hold the references to the node's children.
_ABSENT_CHILD_COLUMN = 1
_PRESENT_CHILD_COLUMN = 2


class _FittedTree(NamedTuple):
    """A scikit-learn decision tree, and how it is to vote."""

    estimator: Any
    is_leaf: Array
    """Booleans of shape (nodes,). The nodes below a leaf are discarded."""
    node_votes: Array
    """The vote of each node for each of `estimator.classes_`, with the shape (nodes, classes)."""


def fit_naive_bayes(matrix: Any, labels: Array, meaning_count: int) -> Parameters:
    """Fit Bernoulli Naive Bayes, in which an absent feature is evidence too, and return it as a linear model.

    `bias` is the log-probability of a context with no features, and a row of `weights` is what one feature adds to it.
    """
    from sklearn.naive_bayes import BernoulliNB  # slow to import, and prediction never needs it

    estimator = BernoulliNB().fit(matrix, labels)
    present_log_probabilities = estimator.feature_log_prob_  # (classes, features)
    absent_log_probabilities = np.log1p(-np.exp(present_log_probabilities))

    bias = np.full(meaning_count, IMPOSSIBLE_LOGIT)
    bias[estimator.classes_] = estimator.class_log_prior_ + absent_log_probabilities.sum(axis=1)
    weights = np.zeros((matrix.shape[1], meaning_count), np.float32)
    weights[:, estimator.classes_] = (present_log_probabilities - absent_log_probabilities).T
    return {"bias": bias, "weights": weights}


def fit_bagged_trees(matrix: Any, labels: Array, meaning_count: int) -> Parameters:
    """Fit `BAGGED_TREE_COUNT` decision trees, each on a bootstrap sample of the examples, and prune them."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and prediction never needs it

    rng = np.random.default_rng(0)
    example_count = len(labels)
    trees = []
    for _ in range(BAGGED_TREE_COUNT):
        sample_indices = rng.integers(example_count, size=example_count)
        estimator = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
        estimator.fit(matrix[sample_indices], labels[sample_indices])
        tree = estimator.tree_
        trees.append(_FittedTree(estimator, _find_leaves_after_pruning(tree), _get_class_proportions(tree)))
    return _convert_trees_to_arrays(trees, meaning_count)


def fit_stump(matrix: Any, labels: Array, meaning_count: int) -> Parameters:
    """Fit a decision stump: a tree that tests only the feature with the highest information gain."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and prediction never needs it

    estimator = DecisionTreeClassifier(criterion="entropy", max_depth=1, random_state=0).fit(matrix, labels)
    stump = _FittedTree(estimator, _find_leaves(estimator.tree_), _get_class_proportions(estimator.tree_))
    return _convert_trees_to_arrays([stump], meaning_count)


def fit_boosted_trees(matrix: Any, labels: Array, meaning_count: int) -> Parameters:
    """Fit AdaBoost on small decision trees. Each tree gives its whole weight to the meaning that it predicts."""
    # scikit-learn is slow to import, and prediction never needs it.
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    booster = AdaBoostClassifier(
        DecisionTreeClassifier(max_leaf_nodes=MAX_BOOSTED_TREE_LEAVES),
        n_estimators=BOOSTING_ROUNDS,
        learning_rate=BOOSTING_LEARNING_RATE,
        random_state=0,
    )
    try:
        booster.fit(matrix, labels)
    except ValueError:  # not even the first tree was better than chance
        return fit_stump(matrix, labels, meaning_count)

    trees = []
    # There are fewer estimators than weights if boosting stopped early.
    for estimator, tree_weight in zip(booster.estimators_, booster.estimator_weights_, strict=False):
        predicted_classes = _get_class_proportions(estimator.tree_).argmax(axis=1)  # (nodes,)
        one_hot_votes = np.eye(estimator.n_classes_)[predicted_classes]  # (nodes, classes)
        trees.append(_FittedTree(estimator, _find_leaves(estimator.tree_), tree_weight * one_hot_votes))
    return _convert_trees_to_arrays(trees, meaning_count)


def _find_leaves(tree: Any) -> Array:
    """Return for each node of the scikit-learn `tree` whether it is a leaf."""
    return tree.children_left < 0


def _get_class_proportions(tree: Any) -> Array:
    """Return the proportion of each class among the examples at each node of `tree`, as (nodes, classes)."""
    return tree.value[:, 0]


def _find_leaves_after_pruning(tree: Any) -> Array:
    """Return for each node of the scikit-learn `tree` whether it is a leaf after C4.5's error-based pruning.

    A node's errors are estimated by the upper confidence limit of its training errors. It becomes a leaf unless its
    subtrees have fewer estimated errors.
    """
    from scipy.special import betaincinv  # slow to import, and prediction never needs it

    example_counts = tree.weighted_n_node_samples  # (nodes,)
    error_counts = example_counts * (1 - _get_class_proportions(tree).max(axis=1))
    upper_error_rates = betaincinv(error_counts + 1, example_counts - error_counts, 1 - PRUNING_CONFIDENCE)
    estimated_errors = example_counts * upper_error_rates

    is_leaf = _find_leaves(tree)
    for node in reversed(np.flatnonzero(~is_leaf)):  # bottom-up, because children come after their parent
        subtree_errors = estimated_errors[tree.children_left[node]] + estimated_errors[tree.children_right[node]]
        is_leaf[node] = estimated_errors[node] <= subtree_errors + PRUNING_TOLERANCE
        estimated_errors[node] = min(estimated_errors[node], subtree_errors)
    return is_leaf


def _convert_trees_to_arrays(trees: Iterable[_FittedTree], meaning_count: int) -> Parameters:
    """Store `trees` in three arrays that need no scikit-learn to predict.

    - `nodes`, (internal nodes, 3): a feature index, then references to the children for its absence and its presence
    - `roots`, (trees,): a reference to each tree's root
    - `votes`, (leaves, meanings): each leaf's vote for each meaning

    A reference `r` means row `r` of `nodes` if it is not negative, and otherwise row `~r` of `votes`.
    """
    nodes: list[list[int]] = []
    votes: list[Array] = []
    roots: list[int] = []
    for estimator, is_leaf, node_votes in trees:
        tree = estimator.tree_
        meaning_columns = estimator.classes_.astype(int)
        roots.append(0)
        # Each item is a node of `tree`, with the list and the index at which to write the reference to it.
        stack = [(0, roots, len(roots) - 1)]
        while stack:
            node, references, reference_index = stack.pop()
            if is_leaf[node]:
                references[reference_index] = ~len(votes)
                votes.append(np.bincount(meaning_columns, weights=node_votes[node], minlength=meaning_count))
            else:
                references[reference_index] = len(nodes)
                node_row = [tree.feature[node], 0, 0]
                nodes.append(node_row)
                stack.append((tree.children_left[node], node_row, _ABSENT_CHILD_COLUMN))
                stack.append((tree.children_right[node], node_row, _PRESENT_CHILD_COLUMN))
    return {"nodes": np.array(nodes, np.int32), "roots": np.array(roots), "votes": np.array(votes, np.float32)}


def create_classifier(parameters: Parameters) -> Classifier:
    """Return the function that predicts with the `parameters` that a learner returned."""
    if "weights" in parameters:
        return partial(_predict_with_weights, parameters["bias"], parameters["weights"])
    # Walking a tree is faster on lists than on arrays.
    return partial(_predict_with_trees, parameters["nodes"].tolist(), parameters["roots"].tolist(), parameters["votes"])


def _predict_with_weights(bias: Array, weights: Array, feature_indices: set[int]) -> Array:
    """Return the softmax of `bias` plus the rows `feature_indices` of `weights`, with the shape (meanings,)."""
    logits = bias + np.add.reduce(weights.take(sorted(feature_indices), axis=0))
    exponentials = np.exp(logits - logits.max())
    return exponentials / exponentials.sum()


def _predict_with_trees(nodes: list[list[int]], roots: list[int], votes: Array, feature_indices: set[int]) -> Array:
    """Return the normalized sum of the votes of the leaves that `feature_indices` leads to, as (meanings,).

    `_convert_trees_to_arrays` describes `nodes`, `roots` and `votes`.
    """
    leaf_indices = []
    for reference in roots:
        while reference >= 0:
            feature_index, absent_child, present_child = nodes[reference]
            reference = present_child if feature_index in feature_indices else absent_child
        leaf_indices.append(~reference)
    total_votes = np.add.reduce(votes.take(leaf_indices, axis=0), dtype=float)
    return total_votes / total_votes.sum()

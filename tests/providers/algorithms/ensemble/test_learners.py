"""Classifiers that are stored as plain arrays, and the pruning of trees."""

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier

from providers.algorithms.ensemble.learners import (
    _find_leaves_after_pruning,
    create_classifier,
    fit_naive_bayes,
    fit_stump,
)


@pytest.mark.parametrize(
    ("learner", "reference_estimator"),
    [
        (fit_naive_bayes, BernoulliNB()),
        (fit_stump, DecisionTreeClassifier(criterion="entropy", max_depth=1, random_state=0)),
    ],
)
def test_stored_classifiers_match_scikit_learn(learner, reference_estimator):
    matrix = (random_array((60, 12), density=0.3, rng=0) > 0).tocsr().astype(np.float32)
    class_columns = [0, 2, 3]  # the meaning in column 1 has no examples
    labels = np.random.default_rng(0).choice(class_columns, 60)
    expected = reference_estimator.fit(matrix, labels).predict_proba(matrix)

    classifier = create_classifier(learner(matrix, labels, meaning_count=4))
    probabilities = np.array([classifier(set(np.flatnonzero(row))) for row in matrix.toarray()])
    np.testing.assert_allclose(probabilities[:, class_columns], expected, atol=1e-5)


def test_pruning_removes_splits_on_noise():
    matrix = (random_array((200, 10), density=0.5, rng=0) > 0).toarray()
    is_flipped = np.arange(200) % 20 == 0
    labels = matrix[:, 0] ^ is_flipped  # the first feature, with 5% noise
    tree = DecisionTreeClassifier(min_samples_leaf=2, random_state=0).fit(matrix, labels).tree_
    assert tree.node_count > 9

    is_leaf = _find_leaves_after_pruning(tree)
    root = 0
    assert not is_leaf[root]
    assert is_leaf[tree.children_left[root]]
    assert is_leaf[tree.children_right[root]]

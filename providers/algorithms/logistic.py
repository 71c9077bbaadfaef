"""Logistic regression on the words of the window and on the collocations next to the mention.

A feature is a byte string. Saved models store them, so their spelling must not change. In "of the river bank was
steep", with the mention "bank", these are the kinds of feature:

    river         the stem of any word
    #river        a word within WIDE_WINDOW_WORDS of the mention
    +river        a word within NEAR_WINDOW_WORDS of the mention
    %river        the stem of such a word
    (river        the word before the mention; also ((the, (the_river and (river)was
    )was          the word after the mention; also ))steep and )was_steep
    *bank         the form of the mention; also *river_bank and *bank)was
"""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np

from providers.algorithms.linear import LinearProvider, build_count_matrix, get_uninformative_words
from providers.base import Array
from providers.data import TrainingSet
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, split_words

STEM_BYTES = 5
NEAR_WINDOW_WORDS = 4
WIDE_WINDOW_WORDS = 10
FEATURE_SCALES_BY_PREFIX = {b"%": 1.3, b"(": 2.0, b")": 2.0, b"*": 2.5}
"""The value of each kind of feature; any other kind has the value 1. Tuned on Senseval-2's training data."""
CLASS_BALANCE_EXPONENT = 0.8
"""0 keeps the meanings' proportions in the training data, and 1 gives every meaning the same total weight."""
L2_PENALTY = 0.025
ASSUMED_LABEL_WEIGHT = 0.3
"""The sample weight of an assumed label, which is noisy. An editorial label has the weight 1."""


def extract_context_features(context: MarkedContext, ignored_words: Collection[Word] = ()) -> Iterable[Word]:
    """Return the distinct features of `context`. A word in `ignored_words` gives no plain stem, but the other kinds."""
    words_before = split_words(context.before)
    words_after = split_words(context.after)
    features = [word[:STEM_BYTES] for word in words_before + words_after if word not in ignored_words]
    if context.mention:
        wide_words = words_before[-WIDE_WINDOW_WORDS:] + words_after[:WIDE_WINDOW_WORDS]
        near_words = words_before[-NEAR_WINDOW_WORDS:] + words_after[:NEAR_WINDOW_WORDS]
        features += [b"#" + word for word in wide_words]
        features += [b"+" + word for word in near_words]
        features += [b"%" + word[:STEM_BYTES] for word in near_words]

        # At the edge of the text, a missing neighbour is the empty word.
        second_left, left = [b"", b"", *words_before][-2:]
        right, second_right = [*words_after, b"", b""][:2]
        mention_form = b"_".join(split_words(context.mention))
        features += [
            b"(" + left,
            b"((" + second_left,
            b"(" + second_left + b"_" + left,
            b"(" + left + b")" + right,
            b")" + right,
            b"))" + second_right,
            b")" + right + b"_" + second_right,
            b"*" + mention_form,
            b"*" + left + b"_" + mention_form,
            b"*" + mention_form + b")" + right,
        ]
    return dict.fromkeys(features)


def _compute_feature_scales(vocabulary: list[Word], counts: Any) -> Array:
    """Return the value of each feature in `vocabulary`, scaled so that the rows of `counts` have a mean norm of one."""
    scales = np.array([FEATURE_SCALES_BY_PREFIX.get(feature[:1], 1) for feature in vocabulary], float)
    row_norms = np.sqrt(counts @ scales**2)  # (windows,); the counts are 0 or 1
    return scales / row_norms.mean()


def _balance_sample_weights(sample_weights: list[float], labels: list[int]) -> Array:
    """Return `sample_weights` raised for the rare `labels` and lowered for the frequent ones."""
    class_weights = np.bincount(labels, weights=sample_weights)
    return sample_weights * (class_weights.mean() / class_weights[labels]) ** CLASS_BALANCE_EXPONENT


class LogisticProvider(LinearProvider):
    """The provider `logistic`: L2-regularized multinomial logistic regression."""

    summary = "Weighs words and the phrases next to the mention. Needs no download and improves with more labels."
    reach = 300

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Train on the windows of the examples in `data`. The windows of one example share its weight."""
        from sklearn.linear_model import LogisticRegression  # slow to import, and prediction never needs it

        ignored_words = get_uninformative_words(data)
        feature_rows = []
        labels = []
        sample_weights = []
        for example, column in data.labelled():
            example_weight = ASSUMED_LABEL_WEIGHT if example.origin == "assumed" else 1
            windows = data.windows(example, cls.reach)
            for window in windows:
                feature_rows.append(extract_context_features(window, ignored_words))
                labels.append(column)
                sample_weights.append(example_weight / len(windows))
        vocabulary, counts = build_count_matrix(feature_rows)  # counts: (windows, vocabulary)

        class_columns = np.unique(labels)
        if len(class_columns) == 1:  # scikit-learn needs two classes
            return cls.from_coefficients(data, vocabulary, class_columns, np.zeros(1), np.zeros((1, len(vocabulary))))

        feature_scales = _compute_feature_scales(vocabulary, counts)
        scaled_counts = counts.multiply(feature_scales).tocsr()
        estimator = LogisticRegression(alpha=L2_PENALTY, max_iter=1000)
        estimator.fit(scaled_counts, labels, sample_weight=_balance_sample_weights(sample_weights, labels))

        bias = estimator.intercept_
        coefficients = estimator.coef_ * feature_scales  # so that prediction need not scale the features
        if len(class_columns) == 2:  # scikit-learn then gives only the second class's log-odds against the first
            bias = np.insert(bias, 0, 0)
            coefficients = np.vstack([np.zeros_like(coefficients), coefficients])
        return cls.from_coefficients(data, vocabulary, class_columns, bias, coefficients)

    def extract_features(self, context: MarkedContext) -> Iterable[Word]:
        return extract_context_features(context)

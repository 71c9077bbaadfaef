"""Multinomial Naive Bayes on words, as in section 4.3 of the ClearSense paper."""

from typing import Self

from providers.algorithms.linear import LinearProvider, build_count_matrix, get_uninformative_words
from providers.data import TrainingSet
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, split_words


class NaiveBayesProvider(LinearProvider):
    """The provider `naive-bayes`: a bag-of-words model with add-one smoothing."""

    summary = "Counts the words seen with each meaning. The model of the 2005 paper, and the baseline to beat."
    reach = 300

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Count the words of each example in `data`: those of its whole text, not only of a window."""
        from sklearn.naive_bayes import MultinomialNB  # slow to import, and prediction never needs it

        ignored_words = get_uninformative_words(data)
        feature_rows = []
        labels = []
        for example, column in data.labelled():
            feature_rows.append([word for word in split_words(example.context.text) if word not in ignored_words])
            labels.append(column)
        vocabulary, counts = build_count_matrix(feature_rows)
        estimator = MultinomialNB().fit(counts, labels)
        return cls.from_coefficients(
            data, vocabulary, estimator.classes_, estimator.class_log_prior_, estimator.feature_log_prob_
        )

    def extract_features(self, context: MarkedContext) -> list[Word]:
        return split_words(context.text)

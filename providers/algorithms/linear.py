"""The base class of linear models on word features, and the vocabulary helpers that other providers share."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Sequence, Sized
from typing import Any, Self

import numpy as np

from providers.base import Array, NothingToLearnError, Provider, Scores, State, softmax
from providers.data import TrainingSet
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, get_stop_words, split_words

DICT_ENTRY_BYTES = 110
"""The approximate memory use of one word in a dict, with its key and value."""
IMPOSSIBLE_LOGIT = -1e4
"""The logit of a meaning that had no examples. Softmax turns it into probability zero."""

_BIAS_ROW = 0


def get_uninformative_words(data: TrainingSet) -> frozenset[Word]:
    """Return the stop words of the language of `data`, and the words of its term, which occur in every context."""
    term_words = split_words(" ".join(data.finder.forms))
    return get_stop_words(data.language).union(term_words)


def require_examples(examples: Sized) -> None:
    """Raise `NothingToLearnError` if `examples` is empty."""
    if not len(examples):
        raise NothingToLearnError("There are no labelled examples. Collect documents or import examples first.")


def pack_vocabulary(vocabulary: Iterable[Word]) -> Array:
    """Return `vocabulary` as one array of space-separated bytes, which can be saved without pickle."""
    return np.frombuffer(b" ".join(vocabulary), np.uint8)


def unpack_vocabulary(packed: Array) -> list[Word]:
    """Return the words that `pack_vocabulary` put in `packed`."""
    return packed.tobytes().split()


def build_count_matrix(feature_rows: Sequence[Iterable[Word]]) -> tuple[list[Word], Any]:
    """Return the sorted vocabulary of `feature_rows`, and a sparse matrix of counts with the shape (rows, vocabulary).

    Raise `NothingToLearnError` if there are no rows or no features.
    """
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import, and prediction never needs it

    require_examples(feature_rows)
    if not any(feature_rows):
        raise NothingToLearnError("The examples hold no words besides the term and stop words. Add longer ones.")
    vectorizer = CountVectorizer(analyzer=list)
    counts = vectorizer.fit_transform(feature_rows)
    return list(vectorizer.get_feature_names_out()), counts


class LinearProvider(Provider):
    """A model whose logit for a meaning is a bias plus one weight for each feature of the context."""

    def __init__(self, vocabulary: Sequence[Word], weights: Array) -> None:
        """Take a sorted `vocabulary`, and `weights` with the shape (1 + vocabulary, meanings).

        Row 0 of `weights` is the bias, and row i + 1 belongs to `vocabulary[i]`.
        """
        self.rows_by_feature = dict(zip(vocabulary, range(1, len(vocabulary) + 1), strict=True))
        self.weights = weights
        # Features that begin with punctuation, as collocations do, sort before words. Alone, they are not evidence.
        self.first_word_row = 1 + bisect_left(vocabulary, b"0")

    @classmethod
    def from_coefficients(
        cls, data: TrainingSet, vocabulary: Sequence[Word], class_columns: Array, bias: Array, coefficients: Array
    ) -> Self:
        """Build the model from a fitted `bias` of shape (classes,) and `coefficients` of shape (classes, vocabulary).

        The classes are the meanings of `data` that had examples, and `class_columns` gives the column of each.
        """
        weights = np.zeros((1 + len(vocabulary), len(data.meanings)), np.float32)
        weights[_BIAS_ROW] = IMPOSSIBLE_LOGIT
        weights[_BIAS_ROW, class_columns] = bias
        # Centring changes no probability, and keeps the logits of a long text well above IMPOSSIBLE_LOGIT.
        weights[1:, class_columns] = (coefficients - coefficients.mean(axis=0)).T
        return cls(vocabulary, weights)

    @abstractmethod
    def extract_features(self, context: MarkedContext) -> Iterable[Word]:
        """Return the features of `context`. Those that are not in the vocabulary are ignored."""

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Sum each context's rows of `weights`. One list holds the whole batch's rows, so NumPy is called only once."""
        rows: list[int] = []
        context_starts = []  # the index in `rows` at which each context's rows begin
        evidence = []
        for context in contexts:
            start = len(rows)
            context_starts.append(start)
            rows.append(_BIAS_ROW)
            # `map` and `filter` look up the features and drop the unknown ones with no Python code for each word.
            rows.extend(filter(None, map(self.rows_by_feature.get, self.extract_features(context))))
            has_known_features = len(rows) > start + 1
            evidence.append(has_known_features and max(rows[start:]) >= self.first_word_row)
        row_weights = self.weights.take(np.fromiter(rows, np.intp, len(rows)), axis=0)  # (rows, meanings)
        logits = np.add.reduceat(row_weights, context_starts)  # (contexts, meanings)
        return Scores(softmax(logits), np.array(evidence))

    @property
    def size_in_bytes(self) -> int:
        return self.weights.nbytes + DICT_ENTRY_BYTES * len(self.rows_by_feature)

    def state(self) -> State:
        return State({}, {"vocabulary": pack_vocabulary(self.rows_by_feature), "weights": self.weights})

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(unpack_vocabulary(state.arrays["vocabulary"]), state.arrays["weights"])

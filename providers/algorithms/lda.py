"""Latent Dirichlet Allocation (LDA), as in section 4.4 of the ClearSense paper."""

from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import batched, chain
from typing import Any, Self

import numpy as np

from providers.algorithms.linear import (
    DICT_ENTRY_BYTES,
    IMPOSSIBLE_LOGIT,
    get_uninformative_words,
    pack_vocabulary,
    require_examples,
    unpack_vocabulary,
)
from providers.base import Array, MissingDependencyError, NothingToLearnError, Provider, Scores, State, softmax
from providers.data import TrainingSet
from providers.install_gensim import INSTALL_COMMAND
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, split_words
from providers.vectors import normalize_vectors

MIN_WORD_COUNT = 2
MAX_WORD_LENGTH = 50
TARGET_DOCUMENT_VISITS = 3000
"""Training passes over the examples until it has read about this many, within `MIN_PASSES` and `MAX_PASSES`."""
MIN_PASSES = 2
MAX_PASSES = 20
INFERENCE_ITERATIONS = 12
"""A fixed number lets a whole batch run at once, and keeps each answer independent of the rest of its batch."""
TRAINING_BATCH_SIZE = 200
"""The number of training documents whose topics are inferred at once, which bounds the memory use."""
INVERSE_TEMPERATURES = {"cosine": 8.0, "kl": 3.0}
"""For each similarity measure, the factor that turns similarities into logits."""

_EPSILON = 1e-100  # prevents division by zero and the logarithm of zero
_PADDING_ROW = 0
"""A row of zeros in `topics`. Every document gets it as an extra word, because `reduceat` cannot sum an empty slice."""


def _select_vocabulary(data: TrainingSet, documents: list[list[Word]]) -> list[Word]:
    """Return the sorted words of `documents`, except those that are rare, uninformative, too long or contain digits."""
    ignored_words = get_uninformative_words(data)
    vocabulary = []
    for word, count in Counter(chain.from_iterable(documents)).items():
        if count < MIN_WORD_COUNT or word in ignored_words:
            continue
        text = word.decode()
        if len(text) <= MAX_WORD_LENGTH and not any(character.isnumeric() for character in text):
            vocabulary.append(word)
    return sorted(vocabulary)


def _fit_topic_model(documents: list[list[Word]], vocabulary: list[Word], topic_count: int) -> Any:
    """Return gensim's `LdaModel` with `topic_count` topics, fitted on the words of `documents` in `vocabulary`."""
    from gensim.models import LdaModel  # optional, and prediction never needs it

    word_ids = {word: word_id for word_id, word in enumerate(vocabulary)}
    corpus = []
    for document in documents:
        word_id_counts = Counter(word_ids[word] for word in document if word in word_ids)
        corpus.append(list(word_id_counts.items()))
    return LdaModel(
        corpus,
        num_topics=topic_count,
        id2word=dict(enumerate(vocabulary)),
        passes=int(np.clip(TARGET_DOCUMENT_VISITS / len(corpus), MIN_PASSES, MAX_PASSES)),
        eval_every=None,
        random_state=0,
    )


class LdaProvider(Provider):
    """The provider `lda`: a nearest-centroid classifier on topic mixtures.

    Its state has the value `similarity` ("cosine" or "kl") and these arrays:

    - `vocabulary`: the packed words
    - `topics`, (1 + words, topics): exp(E[log p(word | topic)]), after `_PADDING_ROW`
    - `alpha`, (topics,): the Dirichlet prior of a document's topic mixture
    - `centroids`, (meanings, topics): each meaning's mean mixture at unit length, or zeros if it had no examples
    """

    summary = "Compares a context's mixture of latent topics with each meaning's. The 2005 paper's second model."
    reach = 300

    def __init__(self, state: State) -> None:
        self._state = state
        vocabulary = unpack_vocabulary(state.arrays["vocabulary"])
        self._rows_by_word = {word: row for row, word in enumerate(vocabulary, start=1)}

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Learn topics from the whole texts of the examples in `data`, and then each meaning's centroid."""
        if not find_spec("gensim"):
            raise MissingDependencyError(
                f"LDA needs gensim, which is not installed. To add it, run `{INSTALL_COMMAND}`."
            )
        labelled_examples = list(data.labelled())
        require_examples(labelled_examples)
        documents = [split_words(example.context.text) for example, _ in labelled_examples]
        labels = [column for _, column in labelled_examples]
        vocabulary = _select_vocabulary(data, documents)
        if not vocabulary:
            raise NothingToLearnError("No word occurs twice in the examples. Add more.")

        topic_model = _fit_topic_model(documents, vocabulary, data.settings.lda_topics)
        padding_row = np.zeros(topic_model.num_topics, np.float32)
        values = {"similarity": data.settings.lda_similarity}
        arrays = {
            "vocabulary": pack_vocabulary(vocabulary),
            "topics": np.vstack([padding_row, topic_model.expElogbeta.T]),
            "alpha": topic_model.alpha,
        }
        centroids = cls(State(values, arrays))._compute_centroids(documents, labels, len(data.meanings))
        return cls(State(values, arrays | {"centroids": centroids}))

    def _compute_centroids(self, documents: list[list[Word]], labels: list[int], meaning_count: int) -> Array:
        """Return the unit-length mean topic mixture of the `documents` with each label, as (meanings, topics)."""
        mixture_batches = []
        for batch in batched(documents, TRAINING_BATCH_SIZE):
            mixtures, _ = self._infer_topic_mixtures(batch)
            mixture_batches.append(mixtures)
        one_hot_labels = np.eye(meaning_count)[labels]  # (documents, meanings)
        return normalize_vectors(one_hot_labels.T @ np.vstack(mixture_batches))

    def _infer_topic_mixtures(self, documents: Sequence[list[Word]]) -> tuple[Array, Array]:
        """Return the topic proportions of `documents`, as (documents, topics), and whether each has a known word.

        This is the variational E-step of Blei, Ng and Jordan (2003), on the concatenated words of all documents.
        """
        from scipy.special import digamma  # slow to import, and other providers do not need it

        word_rows: list[int] = []
        lengths = []
        for document in documents:
            # `map` and `filter` look up the words and drop the unknown ones with no Python code for each word.
            document_rows = [_PADDING_ROW, *filter(None, map(self._rows_by_word.get, document))]
            word_rows += document_rows
            lengths.append(len(document_rows))
        document_lengths = np.array(lengths)  # (documents,)
        document_starts = document_lengths.cumsum() - document_lengths

        alpha = self._state.arrays["alpha"]
        word_topics = self._state.arrays["topics"].take(word_rows, axis=0).astype(float)  # (words, topics)
        gamma = np.ones((len(documents), len(alpha)))  # (documents, topics): the Dirichlet posterior of each mixture
        for _ in range(INFERENCE_ITERATIONS):
            # (words, topics): the probability that each word was generated by each topic
            phi = word_topics * np.exp(digamma(gamma)).repeat(document_lengths, axis=0)
            phi /= np.add.reduce(phi, axis=1, keepdims=True) + _EPSILON
            gamma = alpha + np.add.reduceat(phi, document_starts)
        mixtures = gamma / gamma.sum(axis=1, keepdims=True)
        has_known_word = document_lengths > 1
        return mixtures, has_known_word

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Score `contexts` by the similarity of their topic mixtures to the meanings' centroids."""
        mixtures, evidence = self._infer_topic_mixtures([split_words(context.text) for context in contexts])
        similarity_measure = self._state.values["similarity"]
        centroids = self._state.arrays["centroids"]
        if similarity_measure == "cosine":
            similarities = normalize_vectors(mixtures) @ centroids.T  # (contexts, meanings)
        else:
            # The negative Kullback-Leibler divergence, without the mixture's entropy, which no meaning affects.
            centroid_distributions = centroids / (centroids.sum(axis=1, keepdims=True) + _EPSILON)
            similarities = mixtures @ np.log(centroid_distributions + _EPSILON).T
        has_examples = centroids.any(axis=1)  # (meanings,)
        logits = np.where(has_examples, INVERSE_TEMPERATURES[similarity_measure] * similarities, IMPOSSIBLE_LOGIT)
        return Scores(softmax(logits), evidence)

    @property
    def size_in_bytes(self) -> int:
        return super().size_in_bytes + DICT_ENTRY_BYTES * len(self._rows_by_word)

    def state(self) -> State:
        return self._state

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state)

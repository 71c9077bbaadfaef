"""Clustering similar contexts, and finding the words that distinguish the clusters."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from math import log
from typing import Any

import numpy as np

from providers.base import Array, NoEncoderError
from providers.encoders.runtime import load_encoder
from providers.encoders.selection import select_encoder
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, split_words
from providers.vectors import normalize_vectors

BAG_OF_WORDS_DIMENSIONS = 2048
MAX_PRINCIPAL_COMPONENTS = 12
MIN_DISTINCT_VECTORS = 4
"""Fewer distinct vectors than this form a single cluster."""
MIN_CLUSTERS = 2
MAX_CLUSTERS = 6
MIN_MEAN_CLUSTER_SIZE = 4
CLUSTER_COUNT_PENALTY = 0.25
"""The silhouette score is divided by the cluster count to this power, which favours fewer clusters."""
MIN_WORD_BYTES = 3


def embed_contexts(contexts: list[MarkedContext], language: str) -> Array:
    """Return a unit vector for each of `contexts`, in an array of shape (contexts, dimensions).

    It is the window vector from the encoder for `language` or, if no encoder is available, a hashed bag of words.
    """
    try:
        encoder = load_encoder(select_encoder(language))
        return encoder.embed_contexts(contexts)[:, 1]
    except NoEncoderError:
        from sklearn.feature_extraction.text import HashingVectorizer  # deferred: scikit-learn is slow to import

        vectorizer = HashingVectorizer(n_features=BAG_OF_WORDS_DIMENSIONS, stop_words="english", dtype=np.float32)
        texts = [f"{context.before} {context.after}" for context in contexts]
        return vectorizer.transform(texts).toarray()


def _fit_best_kmeans(points: Array) -> Any:
    """Fit k-means to `points` for each allowed cluster count, and return the fit with the best silhouette score."""
    # Deferred: scikit-learn is slow to import.
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    max_clusters = min(MAX_CLUSTERS, max(len(points) // MIN_MEAN_CLUSTER_SIZE, MIN_CLUSTERS))
    with warnings.catch_warnings(action="ignore"):  # k-means warns about duplicate points
        candidates = [
            KMeans(cluster_count, n_init=5, random_state=0).fit(points)
            for cluster_count in range(MIN_CLUSTERS, max_clusters + 1)
        ]

    def compute_penalized_score(kmeans: Any) -> float:
        return silhouette_score(points, kmeans.labels_) / kmeans.n_clusters**CLUSTER_COUNT_PENALTY

    return max(candidates, key=compute_penalized_score)


def cluster_vectors(vectors: Array) -> list[list[int]]:
    """Cluster the rows of `vectors` by PCA and k-means, and return the row indices of each cluster.

    The largest cluster comes first. Within a cluster, the rows nearest to its centroid come first.
    """
    from sklearn.decomposition import PCA  # deferred: scikit-learn is slow to import

    if len(np.unique(vectors, axis=0)) < MIN_DISTINCT_VECTORS:
        return [list(range(len(vectors)))]

    # The first principal components show the meanings, and leave out the many small differences in wording.
    component_count = min(MAX_PRINCIPAL_COMPONENTS, len(vectors) - 1)
    points = normalize_vectors(PCA(component_count, random_state=0).fit_transform(vectors))
    kmeans = _fit_best_kmeans(points)

    centroid_distances = kmeans.transform(points).min(axis=1)
    sorted_rows = np.argsort(centroid_distances, kind="stable")
    sorted_labels = kmeans.labels_[sorted_rows]
    clusters = [sorted_rows[sorted_labels == label].tolist() for label in range(kmeans.n_clusters)]
    return sorted((cluster for cluster in clusters if cluster), key=len, reverse=True)


def _count_words(text: str, ignored_words: Collection[Word]) -> Counter[Word]:
    """Count the words of `text`, leaving out `ignored_words`, numbers and very short words."""
    return Counter(
        word
        for word in split_words(text)
        if word not in ignored_words and len(word) >= MIN_WORD_BYTES and not word.isdigit()
    )


def _compute_relative_frequencies(word_counts: Counter[Word]) -> dict[Word, float]:
    total_count = word_counts.total()
    return {word: count / total_count for word, count in word_counts.items()}


def find_distinctive_words(texts: Sequence[str], ignored_words: Collection[Word], word_count: int) -> list[list[str]]:
    """Return for each of `texts` up to `word_count` words that are frequent in it and rare in the others, best first.

    A word's exclusivity is its relative frequency in the text, divided by the sum of those in all texts. Only words
    with an exclusivity above one half qualify, so no word is returned for two texts.
    """
    counts_by_text = [_count_words(text, ignored_words) for text in texts]
    frequencies_by_text = [_compute_relative_frequencies(counts) for counts in counts_by_text]
    frequency_sums: dict[Word, float] = {}
    for frequencies in frequencies_by_text:
        for word, frequency in frequencies.items():
            frequency_sums[word] = frequency_sums.get(word, 0) + frequency

    distinctive_words = []
    for counts, frequencies in zip(counts_by_text, frequencies_by_text, strict=True):
        scores = {}
        for word, frequency in frequencies.items():
            if frequency > frequency_sums[word] / 2:
                exclusivity = frequency / frequency_sums[word]
                scores[word] = log(1 + counts[word]) * exclusivity**2
        ranked_words = sorted(scores, key=scores.__getitem__, reverse=True)
        distinctive_words.append([word.decode() for word in ranked_words[:word_count]])
    return distinctive_words

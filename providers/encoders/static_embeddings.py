"""Static word embeddings, distilled from an encoder by running it once on each whole word of its vocabulary.

A context's static vector is a weighted sum of its words' embeddings, so computing it needs no neural network.
"""

from collections.abc import Sequence
from functools import cache
from itertools import batched
from pathlib import Path

import numpy as np
from filelock import FileLock

from providers.base import Array
from providers.encoders.download import EncoderReference, convert_encoder_errors
from providers.encoders.preparation import prepare_encoder
from providers.encoders.runtime import OnnxEncoder, load_encoder, map_in_threads
from providers.text.hashing import HashedFeatures, HashIndex, hash_words
from providers.text.tokenization import Word, get_stop_words, split_words
from providers.vectors import normalize_vectors

EMBEDDINGS_FILE = "words-1.npz"
DIMENSIONS = 256
MAX_WORDS = 50_000
COMMON_WORD_NORM = 0.3
"""The norm of the embeddings of stop words and of one- and two-letter words. All others have the norm 1."""
WORDS_PER_ENCODER_BATCH = 128
MIN_FEATURES_TO_DEDUPLICATE = 2000
"""From this many features in a batch, it is faster to project each distinct word only once."""
ROWS_PER_BLOCK = 256
"""So many embeddings are multiplied at a time, because they fit in the processor's cache."""
_EPSILON = np.array(1e-9, np.float32)


def _find_whole_words(encoder: OnnxEncoder) -> dict[Word, int]:
    """Return the token id of each word that is a single token of `encoder`, preferring its lower-case spelling."""
    token_id_by_word: dict[Word, int] = {}
    for token_id in range(encoder.tokenizer.get_vocab_size()):
        text = encoder.tokenizer.decode([token_id]).strip()
        words = split_words(text)
        is_whole_word = len(words) == 1 and text.isalnum() and encoder.tokenize_text(" " + text) == [token_id]
        if not is_whole_word:
            continue
        if words[0] not in token_id_by_word or text.islower():
            token_id_by_word[words[0]] = token_id
        if len(token_id_by_word) == MAX_WORDS:
            break
    return token_id_by_word


def _encode_words(encoder: OnnxEncoder, token_ids: list[int]) -> Array:
    """Run `encoder` on each of `token_ids` alone, and return an array of shape (words, 2, encoder dimensions).

    A word's two vectors are its own state in the first layer, and the mean over the whole input in the last layer.
    """

    def encode_batch(batch_ids: tuple[int, ...]) -> Array:
        layers = encoder.compute_hidden_states([token_id] for token_id in batch_ids)
        first_layer_states = layers[0][:, len(encoder.prefix_ids)]
        last_layer_means = layers[-1].mean(axis=1)
        return np.stack([first_layer_states, last_layer_means], axis=1)

    batches = list(batched(token_ids, WORDS_PER_ENCODER_BATCH))
    return np.vstack(map_in_threads(encode_batch, batches))


def _is_common_word(word: Word) -> bool:
    return word in get_stop_words("en") or (len(word) <= 2 and word.isascii())


def _distill_embeddings(encoder: OnnxEncoder) -> dict[str, Array]:
    """Compute the arrays of `EMBEDDINGS_FILE`: the words' encoder vectors, reduced to `DIMENSIONS` by PCA."""
    token_id_by_word = _find_whole_words(encoder)
    words = list(token_id_by_word)
    layer_vectors = _encode_words(encoder, list(token_id_by_word.values()))
    centred_vectors = normalize_vectors(layer_vectors - layer_vectors.mean(axis=0))
    full_vectors = centred_vectors.reshape(len(words), -1)  # (words, 2 * encoder dimensions)

    _, eigenvectors = np.linalg.eigh(full_vectors.T @ full_vectors)  # in ascending order of eigenvalue
    basis = eigenvectors[:, ::-1][:, :DIMENSIONS]
    unit_vectors = normalize_vectors(full_vectors @ basis)  # (words, DIMENSIONS)

    # Row 0 stands for unknown words, and is zero.
    word_norms = [COMMON_WORD_NORM if _is_common_word(word) else 1 for word in words]
    norms = np.array([0, *word_norms], np.float32)
    unknown_vector = np.zeros((1, basis.shape[1]), np.float32)
    vectors = np.vstack([unknown_vector, unit_vectors]) * norms[:, None]
    return {"hashes": hash_words(words), "basis": basis, "lengths": norms, "vectors": vectors}


def _prepare_embeddings_file(reference: EncoderReference) -> Path:
    """Return the path of the encoder's `EMBEDDINGS_FILE` in the cache, distilling it on first use."""
    path = prepare_encoder(reference) / EMBEDDINGS_FILE
    with FileLock(f"{path}.lock"):
        if not path.exists():
            temporary_path = path.with_name("draft.npz")
            np.savez(temporary_path, allow_pickle=False, **_distill_embeddings(load_encoder(reference)))
            temporary_path.rename(path)
    return path


class StaticEmbeddings:
    """The static word embeddings of one encoder. Use `load_static_embeddings` to get the shared instance."""

    basis: Array
    """(2 * encoder dimensions, DIMENSIONS): the PCA projection from the encoder's space to that of the embeddings.

    Saved models hold their weights in the encoder's space, because PCA gives other axes on another machine.
    """

    def __init__(self, reference: EncoderReference) -> None:
        with np.load(_prepare_embeddings_file(reference)) as arrays:
            self._index = HashIndex(arrays["hashes"], slots_per_hash=64)
            self._vectors = arrays["vectors"]  # (1 + words, DIMENSIONS)
            self._norms = arrays["lengths"]  # (1 + words,)
            self.basis = arrays["basis"]

    def _compute_expected_norms(self, features: HashedFeatures, rows: Array) -> Array:
        """Return the norm that each context's sum of embeddings would have if its words were orthogonal."""
        weighted_norms = features.weights * self._norms.take(rows)
        return np.sqrt(features.sum_by_context(np.square(weighted_norms)))

    def embed_words(self, words: Sequence[Word]) -> Array:
        """Return the embeddings of `words`, of shape (words, DIMENSIONS). An unknown word gives zeros."""
        return self._vectors.take(self._index.find_rows(hash_words(words)), 0)

    def embed_features(self, features: HashedFeatures) -> Array:
        """Return each context's static vector, in an array of shape (contexts, DIMENSIONS).

        It is the weighted sum of the embeddings of the context's words, divided by the expected norm of that sum.
        """
        rows = self._index.find_rows(features.hashes)
        expected_norms = self._compute_expected_norms(features, rows)
        weighted_sums = []
        for start, count in zip(features.starts.tolist(), features.counts.tolist(), strict=True):
            span = slice(start, start + count)
            weighted_sums.append(features.weights[span] @ self._vectors.take(rows[span], 0))
        vectors = np.array(weighted_sums, np.float32).reshape(len(expected_norms), -1)
        return vectors / (expected_norms[:, None] + _EPSILON)

    def project_features(self, features: HashedFeatures, directions: Array) -> tuple[Array, Array]:
        """Compute `directions @ embed_features(features).T` without building the static vectors, which is faster.

        `directions` has the shape (outputs, DIMENSIONS). Return the projections, of shape (outputs, contexts), and
        each context's expected norm, which is 0 if it has no known word.
        """
        rows = self._index.find_rows(features.hashes)
        expected_norms = self._compute_expected_norms(features, rows)
        if len(rows) < MIN_FEATURES_TO_DEDUPLICATE:
            word_projections = self._vectors.take(rows, 0).dot(directions.T).T  # (outputs, features)
        else:
            word_projections = self._project_distinct_rows(rows, directions)
        weighted_sums = features.sum_by_context(word_projections * features.weights)
        return weighted_sums / (expected_norms + _EPSILON), expected_norms

    def _project_distinct_rows(self, rows: Array, directions: Array) -> Array:
        """Return the projections of the embeddings in `rows`, of shape (outputs, rows), computing each only once."""
        # The equivalent of `np.unique(rows, return_inverse=True)`, without its sort.
        column_by_row = np.zeros(len(self._vectors), np.intp)
        column_by_row[rows] = 1
        distinct_rows = column_by_row.nonzero()[0]
        column_by_row[distinct_rows] = np.arange(len(distinct_rows))

        block_projections = []
        for block_start in range(0, len(distinct_rows), ROWS_PER_BLOCK):
            block = self._vectors.take(distinct_rows[block_start : block_start + ROWS_PER_BLOCK], 0)
            block_projections.append(block.dot(directions.T).T)
        distinct_projections = np.hstack(block_projections)  # (outputs, distinct rows)
        return distinct_projections.take(column_by_row.take(rows), 1)


@cache
def load_static_embeddings(reference: EncoderReference) -> StaticEmbeddings:
    """Return the process-wide static embeddings of the encoder `reference`, or raise `NoEncoderError`."""
    with convert_encoder_errors(reference.name):
        return StaticEmbeddings(reference)

"""Feature hashing: the words of a batch of contexts as arrays of integer hashes, and an index of such hashes.

All work is done by NumPy on whole arrays. No Python code runs per word, which is what makes the provider `fast` fast.
Saved models hold these hashes, so changing the hash function needs a new model format.
"""

from collections.abc import Sequence
from itertools import accumulate
from zlib import crc32

import numpy as np

from providers.text.mentions import MarkedContext
from providers.text.tokenization import ASCII_FOLDING_TABLE, encode_text
from providers.vectors import Array

HALF_WEIGHT_DISTANCE_WORDS = 6
"""A word with this many words between it and the mention has half the weight of an adjacent word."""
MAX_DISTANCE_WORDS = 500
"""Words that are farther from the mention than this all have the same weight."""
COLLOCATION_WEIGHT = 2.0
OTHER_SENTENCE_WEIGHT = 0.15
"""The factor on the weight of a word outside the mention's sentence."""
MIN_COLLOCATION_HASH = 2**32
"""Words have hashes below this value, and collocations have hashes from this value up."""
MIN_HASHES_FOR_SLOT_TABLE = 500
"""From this many hashes in one call, `HashIndex` is faster with its slot table than with binary search alone."""

_SEPARATOR = b"0x0 "
"""A pseudo-word that stands before, between and after the contexts of a batch. No model has it as a feature."""
_COLLOCATION_PLACEHOLDERS = b"0 0 0 "
"""Three pseudo-words that reserve the array positions of a context's collocations."""
_SENTENCE_FOLDING_TABLE = bytes(
    ord(".") if byte in b".!?" else folded_byte for byte, folded_byte in enumerate(ASCII_FOLDING_TABLE)
)
"""Like `ASCII_FOLDING_TABLE`, but keeps the punctuation that ends a sentence, as a full stop."""

# The scalars are 0-dimensional arrays because NumPy would convert a Python number on every call.
_ONE = np.array(1)
_SPACE = np.array(ord(" "), np.uint8)
_CHUNK_BYTES = np.array(8)
_HALF_CHUNK_BITS = np.array(32, np.uint64)
_PREFIX_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)
_SUFFIX_MULTIPLIER = np.array(0xC2B2AE3D27D4EB4F, np.uint64)
_PREVIOUS_WORD_SALT = np.array(MIN_COLLOCATION_HASH + 0x3C6EF372)
_NEXT_WORD_SALT = np.array(MIN_COLLOCATION_HASH + 0x254FF53A)

_MASK_BY_LENGTH = np.array([2 ** (8 * length) - 1 for length in range(9)], "<u8")
"""Entry n keeps the first n bytes of a little-endian 64-bit integer."""
_WEIGHT_BY_DISTANCE = np.array(
    [COLLOCATION_WEIGHT] * 2 + [1 / (1 + gap / HALF_WEIGHT_DISTANCE_WORDS) for gap in range(MAX_DISTANCE_WORDS)],
    np.float32,
)
"""Indexed by the distance from the middle collocation: 0 and 1 are collocations, and 2 is an adjacent word."""
_SEGMENT_WEIGHTS = [OTHER_SENTENCE_WEIGHT, 1, 1, OTHER_SENTENCE_WEIGHT]
"""The weights of the four segments that `_split_segments` makes of a context."""


def _locate_and_hash_words(segments: list[bytes]) -> tuple[Array, Array]:
    """Return the byte offset and the 32-bit hash of each word in `segments`, joined by single spaces.

    Both arrays have the shape (words,). The hash is a multiplicative hash of the word's first and last eight bytes.
    """
    # One leading space makes the first word start at a boundary. Eight trailing ones keep 8-byte reads in bounds.
    text = b" ".join([b"", *segments, b"       "]).translate(ASCII_FOLDING_TABLE)
    is_space = np.frombuffer(text, np.uint8) == _SPACE
    boundaries = (is_space[1:] != is_space[:-1]).nonzero()[0]
    starts = boundaries[::2]
    ends = boundaries[1::2]

    # A view with overlapping items: chunks[i] holds the eight bytes from offset i, not counting the leading space.
    # The arguments are shape, dtype, buffer, offset and strides; passing them by keyword is slower.
    chunks = np.ndarray(len(text) - 8, "<u8", text, 1, (1,))
    masks = _MASK_BY_LENGTH.take(ends - starts, mode="clip")
    prefixes = chunks[starts] & masks
    suffixes = chunks[np.maximum(starts, ends - _CHUNK_BYTES)] & masks

    suffix_hashes = (suffixes * _SUFFIX_MULTIPLIER) >> _HALF_CHUNK_BITS
    hashes = ((suffix_hashes ^ prefixes) * _PREFIX_MULTIPLIER) >> _HALF_CHUNK_BITS
    return starts, hashes.view(np.int64)


def hash_words(words: Sequence[bytes]) -> Array:
    """Return the hash of each word in `words`, as an int64 array. An item with several words gives several hashes."""
    _, hashes = _locate_and_hash_words(list(words))
    return hashes


SEPARATOR_HASH = int(hash_words([_SEPARATOR])[0])


def _split_segments(contexts: Sequence[MarkedContext]) -> tuple[list[bytes], list[int]]:
    """Return four text segments for each of `contexts` followed by a separator, and the hash of each mention.

    The segments of a context are: a separator and the earlier sentences; the mention's sentence up to the mention;
    the collocation placeholders and the rest of that sentence; and the later sentences.
    """
    segments: list[bytes] = []
    mention_hashes = []
    for text, start, end in contexts:
        text_before = encode_text(text[:start]).translate(_SENTENCE_FOLDING_TABLE)
        text_after = encode_text(text[end:]).translate(_SENTENCE_FOLDING_TABLE)
        earlier_sentences, _, sentence_start = text_before.rpartition(b". ")
        sentence_end, _, later_sentences = text_after.partition(b". ")
        segments += (
            _SEPARATOR + earlier_sentences,
            sentence_start,
            _COLLOCATION_PLACEHOLDERS + sentence_end,
            later_sentences,
        )
        mention_hashes.append(MIN_COLLOCATION_HASH + crc32(text[start:end].encode("utf-8", "replace")))
    segments.append(_SEPARATOR)
    return segments, mention_hashes


class HashedFeatures:
    """The weighted features of a batch of contexts, concatenated in flat arrays.

    A context's features are a separator, its words and, at the position of the mention, three collocations: the
    previous word, the mention's exact spelling, and the next word. A word's weight falls with its distance from the
    mention, and is lower outside the mention's sentence.
    """

    hashes: Array
    """(features,)"""
    weights: Array
    """(features,)"""
    starts: Array
    """(contexts,): the index of each context's first feature."""
    counts: Array
    """(contexts,): the number of features of each context."""

    def __init__(self, contexts: Sequence[MarkedContext]) -> None:
        segments, mention_hashes = _split_segments(contexts)
        word_offsets, hashes = _locate_and_hash_words(segments)
        segment_sizes = [len(segment) + 1 for segment in segments[:-1]]  # in bytes, with the joining space
        segment_offsets = np.fromiter(accumulate(segment_sizes, initial=0), np.intp, len(segments))
        segment_starts = word_offsets.searchsorted(segment_offsets)  # (4 * contexts + 1,): indices into `hashes`
        self.starts = segment_starts[:-1:4]
        self.counts = segment_starts[4::4] - self.starts

        # Overwrite the placeholders, which open each context's third segment, with the collocations.
        previous_indices = segment_starts[2::4]
        mention_indices = previous_indices + _ONE
        next_indices = mention_indices + _ONE
        hashes[previous_indices] = hashes[previous_indices - _ONE] ^ _PREVIOUS_WORD_SALT
        hashes[mention_indices] = mention_hashes
        hashes[next_indices] = hashes[next_indices + _ONE] ^ _NEXT_WORD_SALT
        self.hashes = hashes[:-1]  # without the final separator

        distances = np.abs(np.arange(len(self.hashes)) - mention_indices.repeat(self.counts))
        segment_word_counts = segment_starts[1:] - segment_starts[:-1]
        self.weights = _WEIGHT_BY_DISTANCE.take(distances, mode="clip")
        self.weights *= np.array(_SEGMENT_WEIGHTS * len(mention_hashes), np.float32).repeat(segment_word_counts)

        # An empty mention has the CRC 0. In such a context collocations get the weight 0, and all words the weight 1.
        if MIN_COLLOCATION_HASH in mention_hashes:
            lacks_mention = np.equal(mention_hashes, MIN_COLLOCATION_HASH).repeat(self.counts)
            self.weights[lacks_mention] = distances[lacks_mention] > 1

    def sum_by_context(self, values: Array) -> Array:
        """Sum `values` of shape (..., features) over each context's features, giving the shape (..., contexts)."""
        return np.add.reduceat(values, self.starts, -1)


class HashIndex:
    """Maps each known hash to its row number, counted from 1, and every other hash to row 0.

    A lookup is a binary search in the sorted hashes. For large batches a direct-mapped slot table, addressed by the low
    bits of a hash, replaces most searches by one array read. Only hashes whose slot has a collision are then searched.
    """

    def __init__(self, hashes: Array, slots_per_hash: int) -> None:
        """Give `hashes[i]` the row `i + 1`; of equal hashes the first counts.

        A higher `slots_per_hash` takes more memory and leaves fewer collisions to search for.
        """
        order = np.argsort(hashes, kind="stable")
        compact_dtype = np.min_scalar_type(len(hashes))  # a server holds thousands of indexes
        # A sentinel above every hash ends both arrays, so that each search result is a valid position.
        self._sentinel_position = len(hashes)
        self._sorted_hashes = np.append(hashes[order], np.iinfo(np.int64).max)
        self._row_by_position = np.append(order + 1, 0).astype(compact_dtype)

        # A slot holds the position of its only hash, or the sentinel's position if it has a collision. An empty slot
        # may hold any other position, because `find_rows` compares the hash that it finds there.
        slot_count = 1 << (len(hashes) * slots_per_hash).bit_length()
        self._slot_mask = np.array(slot_count - 1)
        slots, positions, hash_counts = np.unique(
            self._sorted_hashes[:-1] & self._slot_mask, return_index=True, return_counts=True
        )
        self._position_by_slot = np.zeros(slot_count, compact_dtype)
        self._position_by_slot[slots] = np.where(hash_counts == 1, positions, self._sentinel_position)

    @property
    def hashes(self) -> Array:
        """The known hashes, in their original order."""
        return self._sorted_hashes[np.argsort(self._row_by_position[:-1])]

    @property
    def size_in_bytes(self) -> int:
        return self._sorted_hashes.nbytes + self._row_by_position.nbytes + self._position_by_slot.nbytes

    def find_rows(self, hashes: Array) -> Array:
        """Return the row number of each of `hashes`, or 0 where it is unknown."""
        if len(hashes) < MIN_HASHES_FOR_SLOT_TABLE:
            positions = self._sorted_hashes.searchsorted(hashes)
        else:
            positions = self._position_by_slot.take(hashes & self._slot_mask).astype(np.intp)
            collisions = (positions == self._sentinel_position).nonzero()[0]
            positions[collisions] = self._sorted_hashes.searchsorted(hashes[collisions])
        rows = self._row_by_position.take(positions).astype(np.intp)
        rows *= self._sorted_hashes.take(positions) == hashes  # 0 where the position holds another hash
        return rows

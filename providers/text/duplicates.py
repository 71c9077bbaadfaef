"""Detecting near-duplicate texts by a bottom-k (MinHash) sketch of their word trigrams."""

from collections import Counter, defaultdict

import numpy as np

from providers.text.hashing import hash_words
from providers.text.tokenization import encode_text

SKETCH_SIZE = 48
MIN_SHARED_FRACTION = 0.75
"""Two texts are near-duplicates if their sketches share at least this fraction of the larger sketch."""

_NGRAM_LENGTH = 3
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT_BITS = np.uint64(29)


def _compute_sketch(text: str) -> list[int]:
    """Return the `SKETCH_SIZE` smallest distinct hashes of the word trigrams in `text`.

    A text of one or two words gets a single hash.
    """
    hashes = hash_words([encode_text(text)]).view(np.uint64) * _HASH_MULTIPLIER  # (words,)
    # Each pass combines every hash with the next one, which turns hashes of n-grams into hashes of (n+1)-grams.
    for _ in range(min(_NGRAM_LENGTH, len(hashes)) - 1):
        left_hashes = hashes[:-1]
        right_hashes = hashes[1:]
        hashes = ((left_hashes >> _HASH_SHIFT_BITS) + left_hashes * _HASH_MULTIPLIER + right_hashes) * _HASH_MULTIPLIER
    return np.unique(hashes)[:SKETCH_SIZE].tolist()


class NearDuplicateIndex:
    """An inverted index of sketches that accepts a text only if it is not a near-duplicate of an earlier one."""

    def __init__(self) -> None:
        self._text_ids_by_hash: dict[int, list[int]] = defaultdict(list)
        self._sketch_sizes: list[int] = []  # indexed by text id

    def add_if_new(self, text: str) -> bool:
        """Add `text` unless it is a near-duplicate of a text in the index. Return whether it was added."""
        sketch = _compute_sketch(text)
        if self._contains_near_duplicate(sketch):
            return False
        text_id = len(self._sketch_sizes)
        for ngram_hash in sketch:
            self._text_ids_by_hash[ngram_hash].append(text_id)
        self._sketch_sizes.append(len(sketch))
        return True

    def _contains_near_duplicate(self, sketch: list[int]) -> bool:
        """Return whether an indexed text shares at least `MIN_SHARED_FRACTION` of its hashes with `sketch`."""
        matching_text_ids: list[int] = []
        for ngram_hash in sketch:
            matching_text_ids += self._text_ids_by_hash.get(ngram_hash, ())
        return any(
            shared_count >= MIN_SHARED_FRACTION * max(len(sketch), self._sketch_sizes[text_id])
            for text_id, shared_count in Counter(matching_text_ids).items()
        )

"""Finding the passages that test contexts and training texts share, by hashing their word n-grams (shingles).

Two texts overlap if they have the same words, or if they share a run of consecutive words that

- has at least `MIN_PASSAGE_WORDS` and reaches the end of a text on both sides. Then one text contains the other, or
  the end of one is the start of the other, as with two windows of one document; or
- has at least `LONG_PASSAGE_WORDS`, wherever it is.

Letter case, punctuation and spacing make no difference.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from providers.text.hashing import hash_words
from providers.text.mentions import MarkedContext
from providers.text.tokenization import encode_text, split_words
from providers.vectors import Array

MIN_PASSAGE_WORDS = 5
LONG_PASSAGE_WORDS = 20
"""A shorter run in the middle of two texts can be a set phrase, such as a title."""

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN_PATTERN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff][\u3099\u309a]?|[^\s\u3040-\u30ff\u3400-\u9fff]+")
"""The smallest unit that is cut: one Chinese or Japanese character, or any other run without whitespace."""
_CUT_MARKER = "\n\n"

type Span = tuple[int, int]
"""The start and the end of a passage, as character offsets."""


class Overlap(NamedTuple):
    """The result of `find_overlap`."""

    test_indices: set[int]
    """The indices of the test texts that overlap a training text."""
    shared_words: dict[int, list[int]]
    """The indices of the shared words, by the index of each training text that overlaps a test text."""


def _match_hashes(hashes: Array, other_hashes: Array) -> Array:
    """Return whether each of `hashes` is among `other_hashes`. `np.isin` would sort both, which is much slower."""
    if not len(other_hashes):
        return np.zeros(len(hashes), bool)
    sorted_hashes = np.sort(other_hashes)
    return sorted_hashes.take(sorted_hashes.searchsorted(hashes), mode="clip") == hashes


class _Shingles:
    """The n-grams of some texts that can still be part of a shared passage. All have the same `length` in words."""

    def __init__(self, texts: Sequence[str]) -> None:
        hashes_by_text = [hash_words([encode_text(text)]) for text in texts]
        word_counts = [len(hashes) for hashes in hashes_by_text]
        self._word_hashes = np.concatenate(hashes_by_text).view(np.uint64)  # (words,)
        self._text_indices = np.repeat(np.arange(len(texts), dtype=np.int32), word_counts)  # (words,)
        self._text_offsets = np.cumsum([0, *word_counts])  # (texts + 1,): the index of each text's first word
        self._is_shared_word = np.zeros(len(self._word_hashes), bool)
        self._is_boundary = np.zeros(len(self._word_hashes) + 1, bool)  # whether a text starts or ends before a word
        self._is_boundary[self._text_offsets] = True

        self.length = 1
        self.starts = np.arange(len(self._word_hashes))  # (shingles,): the index of each one's first word
        self.hashes = self._word_hashes  # (shingles,)

    @property
    def is_prefix(self) -> Array:
        """Whether each shingle is at the start of its text."""
        return self._is_boundary[self.starts]

    @property
    def is_suffix(self) -> Array:
        """Whether each shingle is at the end of its text."""
        return self._is_boundary[self.starts + self.length]

    def keep_shingles(self, mask: Array) -> None:
        self.starts = self.starts[mask]
        self.hashes = self.hashes[mask]

    def append_next_words(self) -> None:
        """Extend each shingle by one word, and drop those that have reached the end of their text."""
        self.keep_shingles(~self.is_suffix)
        self.hashes = self.hashes * _HASH_MULTIPLIER + self._word_hashes[self.starts + self.length]
        self.length += 1

    def mark_shared_words(self, mask: Array, other_hashes: Array) -> None:
        """Mark the words of the shingles that `mask` selects and whose hash is among `other_hashes`."""
        shared_starts = self.starts[mask][_match_hashes(self.hashes[mask], other_hashes)]
        for offset in range(self.length):
            self._is_shared_word[shared_starts + offset] = True

    def group_shared_words(self) -> dict[int, list[int]]:
        """Map the index of each text that has marked words to their indices within it."""
        word_indices = self._is_shared_word.nonzero()[0]
        text_indices = self._text_indices[word_indices]
        indices_within_text = word_indices - self._text_offsets[text_indices]
        words_by_text = defaultdict(list)
        for text_index, word_index in zip(text_indices.tolist(), indices_within_text.tolist(), strict=True):
            words_by_text[text_index].append(word_index)
        return dict(words_by_text)


def find_overlap(test_texts: Sequence[str], training_texts: Sequence[str]) -> Overlap:
    """Return which of `test_texts` and `training_texts` overlap. It makes a fixed number of passes over their words."""
    if not test_texts or not training_texts:
        return Overlap(set(), {})
    test = _Shingles(test_texts)
    training = _Shingles(training_texts)
    while len(test.starts) and len(training.starts) and test.length <= LONG_PASSAGE_WORDS:
        if test.length >= MIN_PASSAGE_WORDS:
            # A shared run begins with a shorter shared run, so this leaves few shingles for the later passes.
            training.keep_shingles(_match_hashes(training.hashes, test.hashes))
            test.keep_shingles(_match_hashes(test.hashes, training.hashes))
        for test_mask, training_mask in _list_overlap_masks(test, training):
            test.mark_shared_words(test_mask, training.hashes[training_mask])
            training.mark_shared_words(training_mask, test.hashes[test_mask])
        test.append_next_words()
        training.append_next_words()
    return Overlap(set(test.group_shared_words()), training.group_shared_words())


def _list_overlap_masks(test: _Shingles, training: _Shingles) -> list[tuple[Array, Array]]:
    """Return pairs of masks over the shingles of `test` and `training`. Equal shingles within a pair are overlap."""
    is_whole_test_text = test.is_prefix & test.is_suffix
    is_whole_training_text = training.is_prefix & training.is_suffix
    if test.length < MIN_PASSAGE_WORDS:
        return [(is_whole_test_text, is_whole_training_text)]
    all_test_shingles = np.ones(len(test.starts), bool)
    all_training_shingles = np.ones(len(training.starts), bool)
    if test.length == LONG_PASSAGE_WORDS:
        return [(all_test_shingles, all_training_shingles)]
    return [
        (is_whole_test_text, all_training_shingles),
        (all_test_shingles, is_whole_training_text),
        (test.is_prefix, training.is_suffix),
        (test.is_suffix, training.is_prefix),
    ]


def cut_words(text: str, word_indices: Sequence[int]) -> str:
    """Return `text` without the words at `word_indices`, which are a value of `Overlap.shared_words`."""
    return _remove_spans(text, _locate_passages(text, word_indices))


def cut_words_from_context(context: MarkedContext, word_indices: Sequence[int]) -> MarkedContext | None:
    """Return `context` without the words at `word_indices`, or None if that removes its mention or it has none."""
    text, start, end = context
    spans = _locate_passages(text, word_indices)
    if start == end or any(span_start < end and start < span_end for span_start, span_end in spans):
        return None
    earlier_spans = [span for span in spans if span[0] < start]
    new_start = len(_remove_spans(text[:start], earlier_spans))
    return MarkedContext(_remove_spans(text, spans), new_start, new_start + end - start)


def _locate_passages(text: str, word_indices: Sequence[int]) -> list[Span]:
    """Return the span in `text` of each run of consecutive `word_indices`, with the punctuation that adjoins it."""
    shared_indices = set(word_indices)
    tokens = list(_TOKEN_PATTERN.finditer(text))
    word_offsets = list(accumulate((len(split_words(token[0])) for token in tokens), initial=0))
    spans: list[Span] = []
    is_inside_passage = False
    for token, first_word, end_word in zip(tokens, word_offsets, word_offsets[1:], strict=False):
        if first_word == end_word:
            continue
        is_shared = not shared_indices.isdisjoint(range(first_word, end_word))
        if is_shared and is_inside_passage:
            spans[-1] = (spans[-1][0], token.end())
        elif is_shared:
            spans.append(token.span())
        is_inside_passage = is_shared
    return spans


def _remove_spans(text: str, spans: Sequence[Span]) -> str:
    """Return `text` with a paragraph break in the place of each of `spans`, which are in ascending order."""
    segments = []
    previous_end = 0
    for start, end in spans:
        segments.append(text[previous_end:start])
        previous_end = end
    segments.append(text[previous_end:])
    return _CUT_MARKER.join(segments)

"""Feature hashing, and the index of hashes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.text.hashing import (
    MIN_COLLOCATION_HASH,
    MIN_HASHES_FOR_SLOT_TABLE,
    SEPARATOR_HASH,
    HashedFeatures,
    HashIndex,
    hash_words,
)
from providers.text.mentions import MarkedContext
from providers.text.tokenization import split_words

MAX_HASH = 2 * MIN_COLLOCATION_HASH - 1


def build_context(before, mention, after):
    return MarkedContext(before + mention + after, len(before), len(before + mention))


def build_hash(high_bits, low_bits):
    return high_bits << 28 | low_bits


marked_contexts = st.builds(build_context, st.text(), st.text(max_size=3), st.text())
# A slot is addressed by the low bits of a hash, so these hashes often share a slot, and are sometimes equal.
colliding_hashes = st.builds(build_hash, st.integers(0, 31), st.integers(0, 3))
hash_lists = st.lists(colliding_hashes | st.integers(0, MAX_HASH))


@pytest.mark.slow
@given(st.lists(marked_contexts, min_size=1, max_size=4))
def test_the_features_of_a_context_are_its_words_in_any_batch(contexts):
    batch = HashedFeatures(contexts)
    for context, start, count in zip(contexts, batch.starts, batch.counts, strict=True):
        single = HashedFeatures([context])
        span = slice(start, start + count)
        np.testing.assert_array_equal(single.hashes, batch.hashes[span])
        np.testing.assert_array_equal(single.weights, batch.weights[span])

        words = split_words(context.before) + split_words(context.after)
        word_hashes = single.hashes[single.hashes < MIN_COLLOCATION_HASH]
        assert word_hashes.tolist() == [SEPARATOR_HASH, *hash_words(words)]


@pytest.mark.parametrize("repeat_count", [1, MIN_HASHES_FOR_SLOT_TABLE], ids=["binary search", "slot table"])
@given(known_hashes=hash_lists, other_hashes=hash_lists)
def test_the_index_finds_the_first_row_of_every_known_hash_and_no_other(repeat_count, known_hashes, other_hashes):
    index = HashIndex(np.array(known_hashes, np.int64), slots_per_hash=4)
    queries = known_hashes + other_hashes
    expected_rows = [known_hashes.index(query) + 1 if query in known_hashes else 0 for query in queries]

    rows = index.find_rows(np.array(queries * repeat_count, np.int64))
    assert rows.tolist() == expected_rows * repeat_count
    assert index.hashes.tolist() == known_hashes


@pytest.mark.parametrize("hash_count", [255, 256, 700, 65_535, 65_536])
def test_the_index_finds_every_hash_at_the_limits_of_its_integer_types(hash_count):
    hashes = np.random.default_rng(0).choice(MAX_HASH, hash_count, replace=False)
    rows = HashIndex(hashes, slots_per_hash=4).find_rows(np.tile(hashes, 2))
    assert rows.tolist() == list(range(1, hash_count + 1)) * 2

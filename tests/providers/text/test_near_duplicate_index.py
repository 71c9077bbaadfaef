"""A property-based test of `NearDuplicateIndex`."""

from hypothesis import given
from hypothesis import strategies as st

from providers.text.duplicates import NearDuplicateIndex


@given(st.randoms(use_true_random=False), st.integers(100, 1000))
def test_text_with_one_edited_word_is_a_duplicate_but_the_reversed_text_is_not(random_generator, word_count):
    index = NearDuplicateIndex()
    words = [f"w{number}" for number in range(word_count)]
    assert index.add_if_new(" ".join(words))
    words[random_generator.randrange(word_count)] = "edited"
    assert not index.add_if_new(" ".join(words).upper())
    assert index.add_if_new(" ".join(reversed(words)))

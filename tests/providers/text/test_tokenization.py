"""Splitting text into words, normalizing names, and fingerprints."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from providers.text.tokenization import compute_fingerprint, normalize_name, split_words


def test_text_in_any_script_is_split_into_words():
    words = [word.decode() for word in split_words("L’Été—STRAẞE, b_52 हिन्दी 鶴だ🚀")]
    assert words == ["l", "été", "strasse", "b", "52", "हिन्दी", "鶴", "だ"]


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_is_split_the_same_next_to_non_ascii_text(text):
    assert split_words(text + " é") == [*split_words(text), "é".encode()]


@given(st.text())
def test_composed_and_decomposed_accents_are_equivalent(text):
    decomposed_text = unicodedata.normalize("NFD", text)
    assert split_words(decomposed_text) == split_words(text)
    assert normalize_name(decomposed_text) == normalize_name(text)


def test_a_fingerprint_depends_only_on_the_words():
    fingerprint = compute_fingerprint("the  queen live")
    assert compute_fingerprint("The Queen, live!") == fingerprint
    assert compute_fingerprint("the queen lives") != fingerprint

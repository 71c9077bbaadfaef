"""The words under which documents are indexed and searched. They have the boundaries that mentions have."""

import re
from collections.abc import Iterator

from providers.text.boundaries import WORD_CHARACTER_PATTERN, ends_word
from providers.text.folding import FoldedText
from providers.text.tokenization import ASCII_FOLDING_TABLE

MAX_JOINED_PARTS = 12
"""The most parts of a hashtag that are indexed as one word, as "mcdonald" is in `#LoveMcDonald`."""

# In a script without spaces, each letter is a word.
_WORD = re.compile(rf"{WORD_CHARACTER_PATTERN}+|[^\W_]")
_HANGUL_SYLLABLE = re.compile("[\uac00-\ud7a3]")


def split_search_words(phrase: str) -> list[str]:
    """Return the folded words of `phrase`. They have only letters and digits, so none can be query syntax."""
    return _WORD.findall(FoldedText(phrase).text)


def build_extra_words(text: str) -> str:
    """Return the distinct search words of `text` that a database's tokenizer may miss, separated by spaces.

    The tokenizers are relied on only for ASCII words between ASCII separators. So the result is empty for most English
    texts, and has "us" for `U.S.`, "queen" for `queen🥰` and "jaguar" for `#LoveMyJaguar`.
    """
    folded = FoldedText(text)
    if text.isascii() and folded.cased == text and not folded.word_breaks:
        return ""
    indexed_words = {token for token in _split_at_ascii_separators(text) if token.isascii()}
    other_tokens = _split_at_ascii_separators(folded.text) - indexed_words
    words = set(_WORD.findall(b" ".join(other_tokens).decode()))
    if folded.word_breaks or _HANGUL_SYLLABLE.search(folded.text):
        words.update(_generate_word_parts(folded))
    return " ".join(sorted(word for word in words if word.encode() not in indexed_words))


def _split_at_ascii_separators(text: str) -> set[bytes]:
    return set(text.encode().translate(ASCII_FOLDING_TABLE).split())


def _generate_word_parts(folded: FoldedText) -> Iterator[str]:
    """Yield the parts of words that can be mentions: those of a hashtag, and a Korean word without its particles."""
    for word in _WORD.finditer(folded.text):
        inner_offsets = range(word.start() + 1, word.end())
        if word[0].isascii() and folded.word_breaks.isdisjoint(inner_offsets):
            continue
        boundaries = [word.start(), *(offset for offset in inner_offsets if ends_word(folded, offset)), word.end()]
        for index, start in enumerate(boundaries):
            if index == 0 or start in folded.word_breaks:
                for end in boundaries[index + 1 : index + 1 + MAX_JOINED_PARTS]:
                    yield folded.text[start:end]

"""Splitting text into words, the same way for training and for prediction."""

import hashlib
import re
import unicodedata
from functools import cache

Word = bytes
"""A case-folded word in UTF-8. `bytes.translate` and `bytes.split` are several times faster than a regex."""


def _fold_byte(byte: int) -> int:
    """Map an ASCII letter or digit to lower case, and any other ASCII byte to a space. Leave other bytes unchanged."""
    character = chr(byte)
    if not character.isascii():
        return byte
    return ord(character.lower() if character.isalnum() else " ")


ASCII_FOLDING_TABLE = bytes(_fold_byte(byte) for byte in range(256))
"""The table for `bytes.translate` that applies `_fold_byte`."""

# Matches a non-ASCII character that is not a letter or digit, or that is Chinese or Japanese.
# The pattern starts with a plain range, because that skips ASCII six times faster.
_SPECIAL_CHARACTER = re.compile(r"[^\x00-\x7f](?<![^\W\u3040-\u30ff\u3400-\u9fff])")


@cache
def _get_replacement(character: str) -> str:
    """Return the text that replaces a `character` matched by `_SPECIAL_CHARACTER`, so that spaces separate words."""
    major_category = unicodedata.category(character)[0]
    if major_category == "M":  # vowel signs and accents belong to their word
        return character
    if major_category == "L":  # Chinese and Japanese have no spaces, so each character counts as a word
        return f" {character} "
    return " "


def encode_text(text: str) -> bytes:
    """Encode `text` in UTF-8, with its non-ASCII characters normalized, case-folded and separated into words.

    This is the first step of `split_words`. `ASCII_FOLDING_TABLE` does the same for the ASCII characters.
    """
    if not text.isascii():
        folded_text = unicodedata.normalize("NFKC", text).casefold()
        text = _SPECIAL_CHARACTER.sub(lambda match: _get_replacement(match[0]), folded_text)
    return text.encode()


def split_words(text: str) -> list[Word]:
    """Return the runs of letters and digits in `text`, in lower case."""
    return encode_text(text).translate(ASCII_FOLDING_TABLE).split()


def normalize_name(name: str) -> str:
    """Return the form of `name` under which names are compared, which ignores case, spacing and Unicode encoding."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def compute_fingerprint(text: str) -> int:
    """Return a non-negative 63-bit hash of `text` that is equal for all texts with the same sequence of words."""
    digest = hashlib.blake2b(b" ".join(split_words(text)), digest_size=8).digest()
    return int.from_bytes(digest) >> 1  # fits a signed 64-bit database column


@cache
def get_stop_words(language: str) -> frozenset[Word]:
    """Return the words of `language` that are too common to tell meanings apart. Only English has a list."""
    if language != "en":
        return frozenset()
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import, and prediction never needs it

    return frozenset(word.encode() for word in ENGLISH_STOP_WORDS)

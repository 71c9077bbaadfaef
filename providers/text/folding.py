"""Folding a text for matching: without letter case, accents, HTML entities and invisible characters.

A `FoldedText` maps offsets back to the original text, so that callers never see folded offsets.
"""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")
_DOTTED_LETTER = re.compile(r"\.[A-Za-z]\b")
_PUNCTUATION_TO_ASCII = {"’": "'", "‘": "'", "ʼ": "'", "‐": "-", "‑": "-", "–": "-"}
_LETTER_VARIANTS = {"ı": "i", "ё": "е", "ø": "o", "ł": "l", "đ": "d"}
_FIRST_CYRILLIC_CHARACTER = "\u0400"
_INVISIBLE_CHARACTERS = r"\u00ad\u200b-\u200d\u2060\ufeff"
"""Soft hyphens and zero-width characters."""
_COMBINING_CHARACTERS = r"\u0300-\u036f\u1160-\u11ff\u3099\u309a"
"""Accents, Hangul vowels and finals, and Japanese voicing marks that are stored apart from their letter."""
_VARIABLE_LENGTH_CHARACTER = re.compile(f"[&{_INVISIBLE_CHARACTERS}{_COMBINING_CHARACTERS}]")
_VARIABLE_LENGTH_SEQUENCE = re.compile(
    rf"""
    (?=[&{_INVISIBLE_CHARACTERS}] | .[.{_COMBINING_CHARACTERS}])   # rejects most offsets quickly
    (?: (?P<entity>&\#?\w{{2,10}};)
      | (?P<invisible>[{_INVISIBLE_CHARACTERS}]+)
      | (?P<initials>(?<![\w.])(?:[A-Za-z]\.){{1,8}}[A-Za-z]\.?(?!\w))
      | (?P<decomposed>.[{_COMBINING_CHARACTERS}]+) )
    """,
    re.VERBOSE,
)
_HASHTAG_OR_HANDLE = re.compile(r"(?<!\w)[#@]\w+")


class _CharacterTable(dict[int, str]):
    """A table for `str.translate` that folds each character to exactly one character, computed on first use."""

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        for candidate in (unicodedata.normalize("NFKC", character), character.casefold()):
            if len(candidate) == 1 and candidate.isalpha():
                character = candidate.lower()[0]
        base_letter = unicodedata.normalize("NFD", character)[0]
        # Latin and Greek accents are often left out in writing. In other scripts a mark makes a different letter.
        if base_letter < _FIRST_CYRILLIC_CHARACTER and base_letter.isalpha():
            character = base_letter.lower()
        character = _LETTER_VARIANTS.get(character, character)
        self[code_point] = _PUNCTUATION_TO_ASCII.get(character, character)
        return self[code_point]


_CHARACTER_TABLE = _CharacterTable()


def _fold_non_ascii(text: str) -> str:
    """Return `text` with its non-ASCII characters in lower case and without accents. It keeps its length."""
    return _NON_ASCII_RUN.sub(lambda run: run[0].translate(_CHARACTER_TABLE), text)


def _simplify_sequence(match: re.Match[str]) -> str:
    """Return the plain characters that a `match` of `_VARIABLE_LENGTH_SEQUENCE` stands for."""
    match match.lastgroup:
        case "entity":
            return html.unescape(match[0]).replace("\u00ad", "")
        case "initials":
            return match[0].replace(".", "")
        case "decomposed":
            return unicodedata.normalize("NFC", match[0])[0]
    return ""


class _Replacement(NamedTuple):
    """A span of the folded text whose length differs from that of the original span, which ends at `original_end`."""

    start: int
    end: int
    original_end: int


class FoldedText:
    """A text in the form in which terms are matched."""

    def __init__(self, original: str) -> None:
        self.original = original
        self._replacements: list[_Replacement] = []
        may_change_length = "&" in original if original.isascii() else _VARIABLE_LENGTH_CHARACTER.search(original)
        self.cased = self._replace_sequences() if may_change_length or _DOTTED_LETTER.search(original) else original
        """Has the same offsets as `text`, but keeps letter case and accents."""
        self.text = (self.cased if self.cased.isascii() else _fold_non_ascii(self.cased)).lower()

    def _replace_sequences(self) -> str:
        """Return `original` with its variable-length sequences simplified, and record the replacements."""
        segments = []
        length = 0
        previous_end = 0
        for match in _VARIABLE_LENGTH_SEQUENCE.finditer(self.original):
            replacement = _simplify_sequence(match)
            if replacement != match[0]:
                start = length + match.start() - previous_end
                length = start + len(replacement)
                segments += [self.original[previous_end : match.start()], replacement]
                self._replacements.append(_Replacement(start, length, match.end()))
                previous_end = match.end()
        segments.append(self.original[previous_end:])
        return "".join(segments)

    def get_original_span(self, start: int, end: int) -> tuple[int, int]:
        """Convert the span from `start` to `end` of the folded text to offsets in the original text."""
        if not self._replacements:
            return start, end
        count_before_start = bisect_right(self._replacements, start, key=itemgetter(1))
        count_before_end = bisect_left(self._replacements, end, key=itemgetter(0))
        return self._shift_offset(start, count_before_start), self._shift_offset(end, count_before_end)

    def _shift_offset(self, offset: int, replacement_count: int) -> int:
        """Return the original offset of the folded `offset`, which follows the first `replacement_count` ones."""
        if not replacement_count:
            return offset
        previous = self._replacements[replacement_count - 1]
        return previous.original_end + max(offset - previous.end, 0)

    @cached_property
    def word_breaks(self) -> frozenset[int]:
        """The offsets inside hashtags and handles at which a new word begins, as in `#LoveMyJaguar` or `@BBCNews24`."""
        if "#" not in self.cased and "@" not in self.cased:
            return frozenset()
        offsets = set()
        for tag in _HASHTAG_OR_HANDLE.finditer(self.cased):
            for offset in range(tag.start() + 2, tag.end()):
                if _starts_camel_case_word(self.cased, offset):
                    offsets.add(offset)
        return frozenset(offsets)


def _starts_camel_case_word(text: str, offset: int) -> bool:
    """Return whether a word of a camel-case name begins at `offset` of `text`, which is not the name's start."""
    previous_character = text[offset - 1]
    character = text[offset]
    if previous_character.isdigit() != character.isdigit():
        return True
    return character.isupper() and (previous_character.islower() or text[offset + 1 : offset + 2].islower())

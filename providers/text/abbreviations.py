"""Abbreviations and their long forms, and the definitions in a text that link them: "mitral stenosis (MS)".

Long forms are recognised by the method of Schwartz and Hearst (2003): the letters of the abbreviation occur in order,
and the first of them begins a word.
"""

import re
from typing import NamedTuple

from providers.text.folding import FoldedText
from providers.text.mentions import MarkedContext

MAX_ABBREVIATION_CHARS = 12
MAX_LONG_FORM_CHARS = 150
EXTRA_LONG_FORM_WORDS = 5
"""A long form has at most this many words more than the abbreviation has letters, and at most twice as many."""

_WORD = re.compile(r"[^\W_]+")
_OPENING_BRACKET = re.compile(r"[(\[（]\s*(?:[\"“'*]{1,2}|<[a-z]+>)?$")
_CLOSING_BRACKET = re.compile(r"(?:[\"”'*]{1,2}|</[a-z]+>)?\s*[)\]）;,]")
_BRACKETED_TEXT = re.compile(rf"\s*\(([^();,]{{2,{MAX_LONG_FORM_CHARS}}})[);,]")
_UP_TO_LAST_CLAUSE_BREAK = re.compile(r".*(?:[()\[\];:!?]|\.\s)", re.DOTALL)


class Definition(NamedTuple):
    """The text that may define a mention as an abbreviation."""

    words: list[str]
    """Folded. Empty if there is no such text."""
    has_mismatched_initials: bool = False
    """Whether they follow the mention in brackets, and their initials do not spell it: "MS (mostly women)"."""


def is_abbreviation(term: str) -> bool:
    """Return whether `term` looks like an abbreviation: a short word with at least two capitals, as "MS" or "mAb"."""
    return len(term) <= MAX_ABBREVIATION_CHARS and sum(character.isupper() for character in term) >= 2


def split_folded_words(text: str) -> list[str]:
    """Return the words of `text`, in lower case and without accents."""
    return _WORD.findall(FoldedText(text).text)


def get_letters(abbreviation: str) -> str:
    """Return the folded letters and digits of `abbreviation`, without the "s" of a plural."""
    return "".join(split_folded_words(abbreviation.removesuffix("s")))


def find_shortest_long_form(letters: str, words: list[str]) -> list[str]:
    """Return the shortest suffix of `words` that `letters` can abbreviate, or an empty list."""
    max_word_count = min(len(letters) + EXTRA_LONG_FORM_WORDS, 2 * len(letters))
    for word_count in range(1, min(max_word_count, len(words)) + 1):
        candidate = "".join(words[-word_count:])
        remaining_characters = iter(candidate)
        has_letters_in_order = all(letter in remaining_characters for letter in letters)
        if has_letters_in_order and candidate[:1] == letters[:1] and len(candidate) > len(letters) + 1:
            return words[-word_count:]
    return []


def is_long_form(abbreviation: str, text: str) -> bool:
    """Return whether `text`, such as the name of a meaning, spells out `abbreviation` without containing it."""
    if not is_abbreviation(abbreviation):
        return False
    letters = get_letters(abbreviation)
    words = split_folded_words(text)
    return letters not in words and bool(find_shortest_long_form(letters, words))


def find_definition(context: MarkedContext) -> Definition:
    """Return the clause before "(MS)", or the text in the brackets of "MS (mitral stenosis)"."""
    text, start, end = context
    if not is_abbreviation(context.mention):
        return Definition([])
    before = text[max(start - MAX_LONG_FORM_CHARS, 0) : start]
    opening_bracket = _OPENING_BRACKET.search(before)
    if opening_bracket and _CLOSING_BRACKET.match(text, end):
        clause = before[: opening_bracket.start()]
        clause_break = _UP_TO_LAST_CLAUSE_BREAK.match(clause)
        return Definition(split_folded_words(clause[clause_break.end() :] if clause_break else clause))
    bracketed_text = _BRACKETED_TEXT.match(text, end)
    words = split_folded_words(bracketed_text[1]) if bracketed_text else []
    letters = get_letters(context.mention)
    # Brackets after an abbreviation often hold a remark, so all of their text must be the long form.
    if find_shortest_long_form(letters, words) != words:
        return Definition([])
    remaining_initials = (word[0] for word in words)
    return Definition(words, has_mismatched_initials=not all(letter in remaining_initials for letter in letters))

"""Finding the mentions of many terms in one pass, at a cost that does not grow with the number of terms."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise
from typing import Any, NamedTuple

from providers.text.folding import FoldedText
from providers.text.mentions import MentionFinder, compute_match_key
from providers.text.tokenization import normalize_name

MAX_TOKENS_PER_MENTION = 250
"""Bounds the look-ahead in a long run of punctuation. Names have at most 200 characters."""

# A word, or any other single character. Korean counts by syllable, because particles follow a word without a space.
_TOKEN = re.compile(r"[^\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+|\S")
_SEPARATOR_TOKENS = ("-", ".")


class Mention(NamedTuple):
    """An occurrence of the term named `term`, from the offset `start` to the exclusive offset `end`."""

    term: str
    start: int
    end: int

    def to_dict(self) -> dict[str, Any]:
        """Return the mention under the API's keys."""
        return {"term": self.term, "start": self.start, "end": self.end}


def _split_tokens(folded: FoldedText, offset: int = 0) -> Iterator[tuple[int, str]]:
    """Yield the start offset and the text of each token of `folded` from `offset`. Hashtags give one for each word."""
    word_breaks = folded.word_breaks
    for token in _TOKEN.finditer(folded.text, offset):
        if not word_breaks:
            yield token.start(), token[0]
            continue
        inner_breaks = [index for index in range(token.start() + 1, token.end()) if index in word_breaks]
        for start, end in pairwise([token.start(), *inner_breaks, token.end()]):
            yield start, folded.text[start:end]


class Lexicon:
    """Finds the mentions of many terms in a text.

    A prefix table gives the few candidate terms that could begin at a token, and their own `MentionFinder`s verify
    them. The longest mention wins. If two terms match the same text, the one whose name it is exactly takes precedence,
    then a name over another spelling or an alias, and those over a plural.
    """

    def __init__(self, finders_by_term: Mapping[str, MentionFinder]) -> None:
        """Index the terms in `finders_by_term`, which maps each term's name to its finder."""
        self._finders = dict(finders_by_term)
        # Has every prefix of every form's match key. The value lists the terms for which that prefix is a whole key.
        self._terms_by_prefix: dict[str, list[str]] = {}
        self._leading_separators: set[str] = set()

        for term in self._finders:
            self._add_form(term, FoldedText(term).text)
        for term, finder in self._finders.items():
            for spelling in (*finder.spellings, *finder.aliases):
                self._add_form(term, FoldedText(spelling).text)
        for term, finder in self._finders.items():
            for folded_form in finder.folded_forms:
                self._add_form(term, folded_form)

    def find_all(self, text: str) -> Iterator[Mention]:
        """Yield the mentions in `text` from left to right. No two overlap."""
        folded = FoldedText(text)
        previous_end = 0
        for start, token in _split_tokens(folded):
            may_start_form = token in self._terms_by_prefix or token in self._leading_separators
            if may_start_form and start >= previous_end:
                term, end = self._match_longest_mention(folded, start)
                if end:
                    previous_end = end
                    yield Mention(term, *folded.get_original_span(start, end))

    def _add_form(self, term: str, folded_form: str) -> None:
        """Add every prefix of the key of `folded_form` to the prefix table, and list `term` under the whole key."""
        if folded_form.startswith(_SEPARATOR_TOKENS):
            self._leading_separators.add(folded_form[0])
        key = compute_match_key(folded_form)
        for length in range(len(key) + 1):
            self._terms_by_prefix.setdefault(key[:length], [])
        if term not in self._terms_by_prefix[key]:
            self._terms_by_prefix[key].append(term)

    def _match_longest_mention(self, folded: FoldedText, start: int) -> tuple[str, int]:
        """Return the term and the end offset of the longest mention at `start` of `folded`. The offset 0 means none."""
        longest_term = ""
        longest_end = 0
        for term in self._list_candidate_terms(folded, start):
            end = self._finders[term].find_mention_end(folded, start)
            is_tie = 0 < end == longest_end
            if end > longest_end or (is_tie and normalize_name(term) == normalize_name(folded.cased[start:end])):
                longest_term = term
                longest_end = end
        return longest_term, longest_end

    def _list_candidate_terms(self, folded: FoldedText, start: int) -> list[str]:
        """Return the terms that could begin at `start` of `folded`, those with longer forms first."""
        terms: list[str] = []
        key = ""
        for _, token in islice(_split_tokens(folded, start), MAX_TOKENS_PER_MENTION):
            if token in _SEPARATOR_TOKENS:
                continue
            key += token
            if key not in self._terms_by_prefix:
                break
            terms = self._terms_by_prefix[key] + terms
        return terms

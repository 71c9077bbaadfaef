"""Finding a term in a text, and cutting windows around it. Offsets count code points; `end` is exclusive."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from providers.labels import OTHER_MEANING_ID
from providers.text.boundaries import ends_word, is_case_informative, is_prose, starts_word
from providers.text.folding import FoldedText

RULE_REACH_CHARS = 250
"""How far around a mention an alias or an excluded phrase is searched for. Names have at most 200 characters."""
MAX_ABBREVIATED_WORD_LETTERS = 2

_SHORT_ACRONYM = re.compile(r"(?![B-DF-HJ-NP-TV-Z]{3})[^\W\d_]{2,3}")
"""Two or three letters are often an ordinary word too (IT, WHO, AID), unless they are three consonants (BBC)."""
_SEPARATORS = re.compile(r"[-\s.]+")
_WORD_SEPARATOR = re.compile(r"(?<=[^-\s.])(?:\.?[-\s]+)(?=[^-\s.])")
_WORD_GAP_PATTERN = r"(?![^\S\n]*\n\s*\n)[-\s]*"
"""What may stand between the words of a form: hyphens and whitespace, but no paragraph break."""
_UP_TO_FIRST_SPACE = re.compile(r"\S*\s+")
_UP_TO_LAST_SPACE = re.compile(r".*\S(?=\s)", re.DOTALL)


class MarkedContext(NamedTuple):
    """A text with one mention marked by its offsets. If `start == end`, the term does not occur in the text."""

    text: str
    start: int = 0
    end: int = 0

    @property
    def before(self) -> str:
        return self.text[: self.start]

    @property
    def mention(self) -> str:
        return self.text[self.start : self.end]

    @property
    def after(self) -> str:
        return self.text[self.end :]


def extract_window(context: MarkedContext, reach: int) -> MarkedContext:
    """Cut `context` to its mention and at most `reach` characters on each side, at word boundaries if there are any.

    With no mention, the window is the first `2 * reach` characters.
    """
    text, start, end = context
    window_start = start - reach
    window_end = end + (reach if end > start else 2 * reach)
    if window_start <= 0 and window_end >= len(text):
        return context

    # Each pattern also sees one character outside the window, so a word that ends exactly at the edge is kept.
    if window_start <= 0:
        window_start = 0
    elif partial_word := _UP_TO_FIRST_SPACE.match(text, window_start - 1, start):
        window_start = partial_word.end()
    if window_end < len(text):
        whole_words = _UP_TO_LAST_SPACE.match(text, max(end - 1, 0), window_end + 1)
        if whole_words:
            window_end = whole_words.end()
    return MarkedContext(text[window_start:window_end], start - window_start, end - window_start)


def list_inflected_forms(spelling: str) -> list[str]:
    """Return `spelling` and its regular English plurals."""
    lowercase_spelling = spelling.lower()
    if not lowercase_spelling[-1].isalnum() or len(lowercase_spelling) == 1:
        return [spelling]
    if re.search(r"[^aeiou]y$", lowercase_spelling):
        return [spelling, spelling[:-1] + "ies", spelling + "s"]
    if lowercase_spelling.endswith("s"):
        return [spelling, spelling + "es"]
    if lowercase_spelling.endswith(("x", "z", "ch", "sh", "o")):
        return [spelling, spelling + "es", spelling + "s"]
    return [spelling, spelling + "s"]


def compute_match_key(folded_text: str) -> str:
    """Return `folded_text` without spaces, hyphens and full stops. All texts that match one form have the same key."""
    return folded_text if folded_text.isalnum() else _SEPARATORS.sub("", folded_text)


def _build_form_pattern(folded_form: str) -> str:
    """Return a regular expression for `folded_form`, whose words may be joined by spaces, by hyphens or directly."""
    *leading_words, last_word = _WORD_SEPARATOR.split(folded_form)
    pattern = ""
    for word in leading_words:
        # A full stop after a longer word would end a sentence, unless the form itself has it.
        may_have_full_stop = len(word) <= MAX_ABBREVIATED_WORD_LETTERS or f"{word}." in folded_form
        pattern += re.escape(word) + (r"\.?" if may_have_full_stop else "") + _WORD_GAP_PATTERN
    has_optional_full_stop = last_word.endswith(".") and last_word[-2:-1].isalnum()
    return pattern + re.escape(last_word) + ("?" if has_optional_full_stop else "")


class _Form(NamedTuple):
    """One way of writing a term: a spelling, an alias or the plural of one."""

    folded_text: str
    acronym_length: int
    """The number of leading letters that must be capitals, if it is a short acronym. Otherwise 0."""
    meaning_id: int | None
    """The meaning that it always has, if it is an alias."""


def _build_forms(spelling: str, meaning_id: int | None = None) -> Iterator[_Form]:
    """Yield the forms of `spelling`: itself and its plurals."""
    folded = FoldedText(spelling)
    is_short_acronym = folded.cased.isupper() and _SHORT_ACRONYM.fullmatch(folded.cased)
    acronym_length = len(folded.cased) if is_short_acronym else 0
    folded_spelling = " ".join(folded.text.split())
    if folded_spelling:
        for folded_form in list_inflected_forms(folded_spelling):
            yield _Form(folded_form, acronym_length, meaning_id)


class _FormMatcher:
    """Matches a set of forms as whole words in a `FoldedText`. The longest form wins."""

    def __init__(self, forms: Iterable[_Form]) -> None:
        """If two of `forms` have the same key, the first counts, unless only the first requires capitals."""
        self.folded_forms: set[str] = set()
        self._forms_by_key: dict[str, _Form] = {}
        for form in forms:
            self.folded_forms.add(form.folded_text)
            key = compute_match_key(form.folded_text)
            first_form = self._forms_by_key.setdefault(key, form)
            if not form.acronym_length:
                self._forms_by_key[key] = first_form._replace(acronym_length=0)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Matches any form, even inside a word. Compiled on first use, as a lexicon has thousands of matchers."""
        longest_first = sorted(self.folded_forms, key=lambda form: (-len(compute_match_key(form)), -len(form), form))
        return re.compile("|".join(_build_form_pattern(form) for form in longest_first) or "(?!)")

    def get_form(self, folded: FoldedText, start: int, end: int) -> _Form:
        """Return the form that matched the span of `folded`."""
        return self._forms_by_key[compute_match_key(folded.text[start:end])]

    def match_at(self, folded: FoldedText, start: int) -> int:
        """Return the end offset of the longest form that begins at `start` of `folded`, or 0 if none does."""
        if not starts_word(folded, start):
            return 0
        match = self._pattern.match(folded.text, start)
        while match and not ends_word(folded, match.end()):
            match = self._pattern.match(folded.text, start, match.end() - 1)  # a shorter form may end at a boundary
        return match.end() if match else 0

    def find_next_span(self, folded: FoldedText, offset: int, stop: int = sys.maxsize) -> tuple[int, int]:
        """Return the span of the first form from `offset` to `stop` of `folded`, or (0, 0) if there is none."""
        text = folded.text
        while match := self._pattern.search(text, offset, stop):
            start, end = match.span()
            # Most matches stand between spaces, and then need no further test.
            if text[start - 1 : start] == " " == text[end : end + 1] or (end := self.match_at(folded, start)):
                return start, end
            offset = start + 1
        return 0, 0

    def find_spans(self, folded: FoldedText, offset: int = 0, stop: int = sys.maxsize) -> Iterator[tuple[int, int]]:
        """Yield the span of the longest form at each offset of `folded` from `offset`. The spans may overlap."""
        start, end = self.find_next_span(folded, offset, stop)
        while end:
            yield start, end
            start, end = self.find_next_span(folded, start + 1, stop)


class MentionFinder:
    """Finds the mentions of one term.

    A mention is a spelling or an alias, or the regular plural of one, as a whole word of prose. Accents, hyphens, full
    stops and HTML entities make no difference, and nor does letter case, except in a short acronym.
    """

    def __init__(
        self, spellings: Iterable[str], aliases: Mapping[str, int] | None = None, excluded_phrases: Iterable[str] = ()
    ) -> None:
        """`aliases` maps spellings to the meaning that they always have. In `excluded_phrases` the term has none."""
        self.spellings = list(spellings)
        self.aliases = dict(aliases or {})
        self.excluded_phrases = list(excluded_phrases)
        self.has_rules = bool(self.aliases or self.excluded_phrases)
        """Whether `find_fixed_meaning` can return a meaning."""

        forms: list[_Form] = []
        for spelling in self.spellings:
            forms += _build_forms(spelling)
        for alias, meaning_id in self.aliases.items():
            forms += _build_forms(alias, meaning_id)
        self._matcher = _FormMatcher(forms)
        self._has_short_acronym = any(form.acronym_length for form in forms)
        excluded_forms: list[_Form] = []
        for phrase in self.excluded_phrases:
            excluded_forms += _build_forms(phrase, OTHER_MEANING_ID)
        self._exclusion_matcher = _FormMatcher(excluded_forms)

    @cached_property
    def forms(self) -> list[str]:
        """The term's spellings and their plurals, as written and longest first. Aliases are not included."""
        forms: set[str] = set()
        for spelling in self.spellings:
            forms.update(list_inflected_forms(" ".join(unicodedata.normalize("NFC", spelling).split())))
        return sorted(forms, key=lambda form: (-len(form), form))

    @property
    def folded_forms(self) -> set[str]:
        """The spellings, the aliases and their plurals, as they appear in `FoldedText.text`."""
        return self._matcher.folded_forms

    def find_mention_end(self, folded: FoldedText, start: int) -> int:
        """Return the end offset of the mention that begins at `start` of `folded`, or 0 if none begins there."""
        end = self._matcher.match_at(folded, start)
        return end if end and self._is_mention(folded, start, end) else 0

    def _is_mention(self, folded: FoldedText, start: int, end: int) -> bool:
        """Return whether the match in the span of `folded` counts as a mention."""
        if self._has_short_acronym and not self._has_required_case(folded, start, end):
            return False
        if self.excluded_phrases and self._is_excluded(folded, start, end):
            return False
        return is_prose(folded, start, end)

    def _has_required_case(self, folded: FoldedText, start: int, end: int) -> bool:
        """Return False for a match of a short acronym that is an ordinary word: "who" for WHO, or "AIDS" for AID."""
        form = self._matcher.get_form(folded, start, end)
        acronym_length = form.acronym_length
        if not acronym_length:
            return True
        acronym = folded.cased[start : start + acronym_length]
        plural_suffix = folded.cased[start + acronym_length : end]
        if acronym.isupper() and not plural_suffix.isupper():
            return True
        if form.meaning_id is not None and not acronym.isupper():  # an alias is not checked by the model
            return False
        return not is_case_informative(folded.cased, start, end)

    def _is_excluded(self, folded: FoldedText, start: int, end: int) -> bool:
        """Return whether the span of `folded` lies within one of the excluded phrases."""
        phrase_spans = self._exclusion_matcher.find_spans(
            folded, max(start - RULE_REACH_CHARS, 0), end + RULE_REACH_CHARS
        )
        return any(phrase_start <= start and end <= phrase_end for phrase_start, phrase_end in phrase_spans)

    def find_all(self, text: str) -> Iterator[MarkedContext]:
        """Yield `text` once for each of its mentions, from left to right, with that mention marked."""
        folded = FoldedText(text)
        previous_end = 0
        for start, end in self._matcher.find_spans(folded):
            if start >= previous_end and self._is_mention(folded, start, end):
                previous_end = end
                yield MarkedContext(text, *folded.get_original_span(start, end))

    def find_first(self, text: str) -> MarkedContext:
        """Return `text` with its first mention marked, for a caller who says that `text` is about the term.

        With no mention, mark the first match in an excluded phrase or in another letter case. With no match either,
        the marked span is empty.
        """
        folded = FoldedText(text)
        fallback_span = None
        start, end = self._matcher.find_next_span(folded, 0)
        while end:
            if self._is_mention(folded, start, end):
                return MarkedContext(text, *folded.get_original_span(start, end))
            if not fallback_span and is_prose(folded, start, end):
                fallback_span = folded.get_original_span(start, end)
            start, end = self._matcher.find_next_span(folded, start + 1)
        return MarkedContext(text, *fallback_span) if fallback_span else MarkedContext(text)

    def find_fixed_meaning(self, context: MarkedContext) -> int | None:
        """Return the meaning id that a rule gives the mention of `context`, or None if no rule applies.

        It is `OTHER_MEANING_ID` within an excluded phrase, and the alias's meaning within an alias.
        """
        window = extract_window(context, RULE_REACH_CHARS)
        if not window.mention:
            return None
        folded = FoldedText(window.text)
        for matcher in (self._exclusion_matcher, self._matcher):
            for start, end in matcher.find_spans(folded):
                original_start, original_end = folded.get_original_span(start, end)
                meaning_id = matcher.get_form(folded, start, end).meaning_id
                if meaning_id is not None and original_start <= window.start and window.end <= original_end:
                    return meaning_id
        return None

    def locate_mention(self, text: str, start: int | None, end: int | None) -> MarkedContext:
        """Return `text` with the span from `start` to `end` marked or, if both are None, its first mention.

        Raise `ValueError` if only one offset is given, or if the span is empty or outside `text`.
        """
        if start is None and end is None:
            return self.find_first(text)
        if start is None or end is None:
            raise ValueError("Give both start and end, or neither.")
        if not 0 <= start < end <= len(text):
            raise ValueError(
                f"start {start} and end {end} do not mark a part of the context, which has {len(text)} characters."
            )
        return MarkedContext(text, start, end)


def select_mentions(finder: MentionFinder, text: str, max_count: int, min_gap_chars: int = 0) -> list[MarkedContext]:
    """Return the mentions that represent the document `text`, in training, in test sets and in prediction.

    They are the first `max_count` mentions that begin at least `min_gap_chars` after the previous selected one.
    """

    def generate_spaced_mentions() -> Iterator[MarkedContext]:
        min_start = 0
        for mention in finder.find_all(text):
            if mention.start >= min_start:
                min_start = mention.end + min_gap_chars
                yield mention

    return list(islice(generate_spaced_mentions(), max_count))

"""Matching the long forms in a text to the meanings of an abbreviation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, Self

from providers.data import MeaningDefinition
from providers.labels import OTHER_MEANING_ID
from providers.text.abbreviations import (
    find_definition,
    find_shortest_long_form,
    get_letters,
    is_abbreviation,
    is_long_form,
    split_folded_words,
)
from providers.text.mentions import MarkedContext, MentionFinder

MIN_LONG_FORM_SIMILARITY = 0.9
"""Accepts "tumour necrosis factor" for "tumor necrosis factor"."""
MIN_STEM_CHARS = 5


def _join_words(words: Iterable[str]) -> str:
    """Join folded `words` without spaces and final "s", so that "Parkinson's diseases" equals "parkinson disease"."""
    return "".join(word.removesuffix("s") for word in words)


def _is_word_variant(word: str, listed_word: str) -> bool:
    """Return whether `word` is `listed_word`, or contains it but for its last letter: "computerized", "computed"."""
    stem = listed_word[:-1]
    return word == listed_word or (len(stem) >= MIN_STEM_CHARS and stem in word)


def _is_name_variant(words: list[str], name: str) -> bool:
    """Return whether `words` end in variants of the words of `name`, with at most one more word between them."""
    listed_words = split_folded_words(name)
    if len(listed_words) < 2 or not words or not _is_word_variant(words[-1], listed_words[-1]):
        return False
    remaining_words = iter(words[-len(listed_words) - 1 :])
    return all(any(_is_word_variant(word, listed_word) for word in remaining_words) for listed_word in listed_words)


@dataclass(frozen=True)
class Glossary:
    """The texts that say which long forms of a term are listed. All are empty if the term is no abbreviation."""

    names: dict[str, int]
    """The meanings' names and aliases, each with its meaning id."""
    descriptions: dict[str, int]
    """Their descriptions and seed phrases, each with its meaning id."""
    long_forms: list[str]
    """Those of `names` that spell out the abbreviation."""
    is_complete: bool

    @classmethod
    def from_meanings(cls, term: str, meanings: Sequence[MeaningDefinition], is_complete: bool) -> Self:
        names: dict[str, int] = {}
        descriptions: dict[str, int] = {}
        for meaning in meanings if is_abbreviation(term) else ():
            names |= dict.fromkeys([*meaning.merged_names, meaning.name, *meaning.aliases], meaning.id)
            descriptions |= dict.fromkeys([meaning.description, *meaning.seed_phrases], meaning.id)
        long_forms = [name for name in names if is_long_form(term, name)]
        return cls(names, descriptions, long_forms, is_complete)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(values["names"], values["descriptions"], values["long_forms"], values["is_complete"])

    def to_dict(self) -> dict[str, Any]:
        """Return the glossary under the keys that saved models hold."""
        return {
            "names": self.names,
            "descriptions": self.descriptions,
            "long_forms": self.long_forms,
            "is_complete": self.is_complete,
        }

    def include_aliases(self, aliases: Mapping[str, int]) -> Self:
        """Return a glossary whose `names` hold `aliases`, which may have changed since the model was trained."""
        if aliases.items() <= self.names.items():
            return self
        return replace(self, names={**self.names, **aliases})

    @cached_property
    def _ids_by_joined_name(self) -> dict[str, int]:
        return {_join_words(split_folded_words(name)): meaning_id for name, meaning_id in self.names.items()}

    @cached_property
    def _long_form_finder(self) -> MentionFinder:
        return MentionFinder([], aliases={long_form: self.names[long_form] for long_form in self.long_forms})

    def find_spelled_out_meanings(self, text: str) -> set[int]:
        """Return the ids of the meanings whose long form occurs in `text`."""
        occurrences = self._long_form_finder.find_all(text)
        meaning_ids = [self._long_form_finder.find_fixed_meaning(occurrence) for occurrence in occurrences]
        return {meaning_id for meaning_id in meaning_ids if meaning_id is not None}

    def resolve_definition(self, context: MarkedContext) -> int | None:
        """Return the meaning id that a definition at the mention of `context` gives, or None if there is none.

        A long form that is not listed gives `OTHER_MEANING_ID`, provided that the meanings are named by long forms.
        """
        words, has_mismatched_initials = find_definition(context)
        suffixes = [_join_words(words[index:]) for index in range(len(words))]  # longest first
        for suffix in suffixes:
            if suffix in self._ids_by_joined_name:
                return self._ids_by_joined_name[suffix]
        long_form = _join_words(find_shortest_long_form(get_letters(context.mention), words))
        if not long_form:
            return None
        meaning_id = self._find_similar_name(suffixes) or self._find_name_variant(words)
        if meaning_id is not None or has_mismatched_initials:
            return meaning_id
        meaning_id = self._find_description(long_form)
        if meaning_id is None and self.long_forms and not self.is_complete:
            return OTHER_MEANING_ID
        return meaning_id

    def _find_similar_name(self, candidates: list[str]) -> int | None:
        """Return the id of the meaning whose name is most like one of `candidates`, if it is nearly the same."""
        best_meaning_id = None
        best_similarity = MIN_LONG_FORM_SIMILARITY
        for name, meaning_id in self._ids_by_joined_name.items():
            for candidate in candidates:
                matcher = SequenceMatcher(None, candidate, name)
                if matcher.real_quick_ratio() > best_similarity and matcher.ratio() > best_similarity:
                    best_meaning_id = meaning_id
                    best_similarity = matcher.ratio()
        return best_meaning_id

    def _find_name_variant(self, words: list[str]) -> int | None:
        """Return the id of the first meaning whose name `words` vary, as "mitral valve stenosis" does."""
        return next((meaning_id for name, meaning_id in self.names.items() if _is_name_variant(words, name)), None)

    def _find_description(self, long_form: str) -> int | None:
        """Return the id of the first meaning whose name, description or seed phrase contains `long_form`."""
        for text, meaning_id in (self.names | self.descriptions).items():
            if long_form in _join_words(split_folded_words(text)):
                return meaning_id
        return None

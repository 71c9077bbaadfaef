"""Surface features of a mention: the evidence for "other" that lies in letter case and in neighbouring names.

Encoders read lower-cased text, so they cannot tell "Visa" from "visa", or see that "Michael Jordan" is one name.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from providers.base import Array
from providers.data import TrainingSet
from providers.encoders.static_embeddings import StaticEmbeddings
from providers.text.abbreviations import is_abbreviation
from providers.text.boundaries import is_case_informative
from providers.text.mentions import MarkedContext
from providers.text.tokenization import get_stop_words, split_words
from providers.vectors import normalize_vectors

SURFACE_FEATURE_NAMES = (
    "is_lower_case",
    "may_be_function_word",
    "personal_name_before",
    "capitalised_word_before",
    "personal_name_after",
    "capitalised_word_after",
)
"""The order is that of the weights in saved models."""

_PERSONAL_NAMES = "john robert david james mary susan sarah carlos maria ahmed anna peter smith johnson garcia miller"
_TITLES_AND_LOCATIONS = "president king minister senator coach mayor doctor company city london texas sunday"
MIN_NAME_SIMILARITY = 0.08
FULL_NAME_SIMILARITY = 0.25
"""A word's score as a personal name rises from 0 to 1 between these two similarities to the name direction."""
NEIGHBOUR_REACH_CHARS = 40

_WORD_BEFORE = re.compile(r"(?:(?P<preceding>[^\s.!?:\"“])\s+)?(?<![^\W_])(?P<word>[^\W\d_]{2,})\s\Z")
_WORD_AFTER = re.compile(r"\s(?P<word>[^\W\d_]{2,})")
_LONG_WORD = re.compile(r"\b[^\W\d_]{3,}")
_NO_FEATURES = (0.0,) * len(SURFACE_FEATURE_NAMES)


@cache
def _compute_name_direction(embeddings: StaticEmbeddings) -> Array:
    """Return the unit direction in which personal names differ from titles and places, of shape (dimensions,)."""
    name_mean = embeddings.embed_words(split_words(_PERSONAL_NAMES)).mean(axis=0)
    title_mean = embeddings.embed_words(split_words(_TITLES_AND_LOCATIONS)).mean(axis=0)
    return normalize_vectors(name_mean - 0.7 * title_mean)


def _is_in_title_case(context: MarkedContext) -> bool:
    """Return whether all words near the mention have capitals, as in a headline, so that capitals mark no names."""
    text, start, end = context
    before = text[max(start - NEIGHBOUR_REACH_CHARS, 0) : start].rpartition("\n\n")[2]
    after = text[end : end + NEIGHBOUR_REACH_CHARS].partition("\n\n")[0]
    return not any(word.islower() for word in _LONG_WORD.findall(f"{before} {after}"))


@dataclass(frozen=True)
class SurfaceFeatureExtractor:
    """Computes the features in `SURFACE_FEATURE_NAMES` for the mentions of one term."""

    expects_capital: bool
    """Whether the term has a capital wherever its spellings and meanings write it."""
    is_function_word: bool
    """Whether the term is an acronym that equals a stop word, as WHO and IT do."""
    known_words: frozenset[str]
    """The lower-case words of the meanings' texts. Next to a mention, they form no other name: "Chase Manhattan"."""

    @classmethod
    def from_training_set(cls, data: TrainingSet) -> Self:
        texts = [data.term, *data.spellings]
        for meaning in data.meanings:
            texts += [meaning.name, meaning.description, *meaning.seed_phrases, *meaning.aliases]
        known_words: set[str] = set()
        usages = []
        for text in texts:
            known_words.update(word.decode() for word in split_words(text))
            usages += [context.mention for context in data.finder.find_all(text)]
        is_stop_word = data.term.lower().encode() in get_stop_words(data.language)
        return cls(
            expects_capital=not any(usage.islower() for usage in usages),
            is_function_word=is_abbreviation(data.term) and is_stop_word,
            known_words=frozenset(known_words),
        )

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(values["expects_capital"], values["is_function_word"], frozenset(values["known_words"]))

    def to_dict(self) -> dict[str, Any]:
        """Return the extractor under the keys that saved models hold."""
        return {
            "expects_capital": self.expects_capital,
            "is_function_word": self.is_function_word,
            "known_words": sorted(self.known_words),
        }

    def extract_features(self, contexts: Sequence[MarkedContext], embeddings: StaticEmbeddings) -> Array | None:
        """Return the features of `contexts`, of shape (contexts, features), or None if all of them are zero."""
        features = None
        for row, context in enumerate(contexts):
            text, start, end = context
            if start < end and (self.expects_capital or text[start].isupper()):
                mention_features = self._extract_mention_features(context, embeddings)
                if any(mention_features):
                    if features is None:
                        features = np.zeros((len(contexts), len(SURFACE_FEATURE_NAMES)), np.float32)
                    features[row] = mention_features
        return features

    def _extract_mention_features(self, context: MarkedContext, embeddings: StaticEmbeddings) -> tuple[float, ...]:
        text, start, end = context
        mention = text[start:end]
        is_informative = is_case_informative(text, start, end)
        is_lower_case = self.expects_capital and is_informative and mention.islower()
        may_be_function_word = self.is_function_word and not (is_informative and mention.removesuffix("s").isupper())
        if not mention.istitle():
            return (is_lower_case, may_be_function_word, *_NO_FEATURES[2:])

        before = _WORD_BEFORE.search(text, max(start - NEIGHBOUR_REACH_CHARS, 0), start)
        after = _WORD_AFTER.match(text, end)
        word_before = self._get_unknown_capitalised_word(before)
        word_after = self._get_unknown_capitalised_word(after)
        capitals_mark_names = bool(word_before or word_after) and not _is_in_title_case(context)
        starts_sentence = not (before and before["preceding"])
        return (
            False,
            may_be_function_word,
            _score_personal_name(word_before, embeddings),
            capitals_mark_names and bool(word_before) and not starts_sentence,
            _score_personal_name(word_after, embeddings),
            capitals_mark_names and bool(word_after),
        )

    def _get_unknown_capitalised_word(self, match: re.Match[str] | None) -> str:
        """Return the group "word" of `match` if it is capitalised and not in `known_words`, and otherwise ""."""
        if match and match["word"].istitle() and match["word"].casefold() not in self.known_words:
            return match["word"]
        return ""


def _score_personal_name(word: str, embeddings: StaticEmbeddings) -> float:
    """Return from 0 to 1 how much `word` resembles a personal name. An empty or unknown word gives 0."""
    if not word:
        return 0
    similarity = float(embeddings.embed_words(split_words(word))[0] @ _compute_name_direction(embeddings))
    score = (similarity - MIN_NAME_SIMILARITY) / (FULL_NAME_SIMILARITY - MIN_NAME_SIMILARITY)
    return min(max(score, 0), 1)

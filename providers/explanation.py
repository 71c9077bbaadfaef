"""Explaining any provider's answer by occlusion: mask each word separately, and measure how much the answer weakens."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from providers.base import Array
from providers.text.mentions import MarkedContext

MAX_MASKED_WORDS = 30
MAX_ATTRIBUTIONS = 5
MIN_WEIGHT = 0.01
MIN_RELATIVE_WEIGHT = 0.2
"""A word is reported only if its weight is at least this fraction of the strongest word's."""

_EPSILON = 1e-300  # keeps the logarithm of a zero probability finite
_WORD_PATTERN = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u9fff][\w\u0300-\u036f\u0900-\u0dff]*"
"""One Chinese or Japanese character, or a word of another script with its accents and vowel signs."""


class WordAttribution(NamedTuple):
    """A word that contributed to an answer, with the offsets of its occurrence nearest to the mention."""

    text: str
    start: int
    end: int
    weight: float
    """How much lower the answer's log-odds are without the word."""

    def to_dict(self) -> dict[str, Any]:
        """Return the attribution under the API's keys."""
        return {"text": self.text, "start": self.start, "end": self.end, "weight": self.weight}


def compute_word_attributions(
    context: MarkedContext, predict: Callable[[list[MarkedContext]], Array], offset: int, column: int | None
) -> list[WordAttribution]:
    """Return the words of `context` whose removal weakens the answer most, strongest first.

    `predict` maps contexts to probabilities of shape (contexts, meanings). `offset` is the index at which `context`
    begins in the text that the caller sent; it is added to the attributions' offsets. The answer is the meaning in
    `column` or, if that is None, the most probable one.
    """
    word_occurrences = _find_nearest_words(context)
    masked_contexts = [_mask_occurrences(context, occurrences) for occurrences in word_occurrences]
    probabilities = predict([context, *masked_contexts])  # (1 + words, meanings)

    answer_column = probabilities[0].argmax() if column is None else column
    answer_probabilities = probabilities[:, answer_column]
    # Summing the other columns keeps the precision that 1 - p loses when p is close to 1.
    other_probabilities = np.delete(probabilities, answer_column, axis=1).sum(axis=1)
    log_odds = np.log(answer_probabilities + _EPSILON) - np.log(other_probabilities + _EPSILON)
    weights = (log_odds[0] - log_odds[1:]).tolist()

    threshold = max(MIN_RELATIVE_WEIGHT * max(weights, default=0), MIN_WEIGHT)
    attributions = []
    for occurrences, weight in zip(word_occurrences, weights, strict=True):
        if weight >= threshold:
            nearest_match = occurrences[0]
            start = offset + nearest_match.start()
            end = offset + nearest_match.end()
            attributions.append(WordAttribution(nearest_match.group(), start, end, round(weight, 3)))
    attributions.sort(key=lambda attribution: -attribution.weight)
    return attributions[:MAX_ATTRIBUTIONS]


def _find_nearest_words(context: MarkedContext) -> list[list[re.Match[str]]]:
    """Return the occurrences of each of the `MAX_MASKED_WORDS` distinct words nearest to the mention in `context`.

    Both the words and each word's occurrences are ordered by their distance from the mention.
    """

    def measure_distance(match: re.Match[str]) -> int:
        """Return the number of characters between `match` and the mention. It is negative if they overlap."""
        return max(context.start - match.end(), match.start() - context.end)

    matches = [match for match in re.finditer(_WORD_PATTERN, context.text) if measure_distance(match) >= 0]
    occurrences_by_word = defaultdict(list)
    for match in sorted(matches, key=measure_distance):
        occurrences_by_word[match.group().casefold()].append(match)
    return list(occurrences_by_word.values())[:MAX_MASKED_WORDS]


def _mask_occurrences(context: MarkedContext, occurrences: list[re.Match[str]]) -> MarkedContext:
    """Return `context` with `occurrences` overwritten by spaces, so that the mention's offsets still hold."""
    text = context.text
    for match in occurrences:
        text = text[: match.start()] + " " * len(match.group()) + text[match.end() :]
    return context._replace(text=text)

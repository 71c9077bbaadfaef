"""The long forms of an abbreviation in documents, and the training examples that they supply."""

import re
from collections import Counter
from collections.abc import Iterator

from labeling.inventory.models import Term
from providers.text.folding import FoldedText
from providers.text.mentions import MarkedContext, MentionFinder, compute_match_key

MAX_MENTIONS_PER_MEANING = 2
"""The limit for one document, so that a long one does not determine the priors of the meanings."""


def _compute_phrase_key(phrase: str) -> str:
    return compute_match_key(FoldedText(phrase).text)


class LongFormFinder:
    """Finds the names and aliases of a term's meanings that spell out the term, as "mitral stenosis" does MS."""

    def __init__(self, term: Term) -> None:
        self.meaning_ids = term.map_long_forms()
        """The meaning id of each long form. It is empty if the term is no abbreviation."""
        self._abbreviation = term.name
        self._finder = MentionFinder([], self.meaning_ids, term.excluded_phrases)
        self._meaning_ids_by_key = {_compute_phrase_key(name): pk for name, pk in self.meaning_ids.items()}

    def find_occurrences(self, text: str) -> Iterator[tuple[MarkedContext, int]]:
        """Yield each long form in `text`, from left to right, with its meaning id."""
        for occurrence in self._finder.find_all(text) if self.meaning_ids else ():
            # The exact name comes first, because a glossary can list the plural of a long form as another meaning.
            exact_meaning_id = self._meaning_ids_by_key.get(_compute_phrase_key(occurrence.mention))
            if meaning_id := exact_meaning_id or self._finder.find_fixed_meaning(occurrence):
                yield occurrence, meaning_id

    def find_first(self, text: str) -> MarkedContext | None:
        """Return `text` with its first long form marked, or None if it has none."""
        return next((occurrence for occurrence, _ in self.find_occurrences(text)), None)

    def abbreviate_text(self, text: str) -> list[tuple[MarkedContext, int]]:
        """Replace each long form in `text` by the abbreviation, and return the first new mentions of each meaning.

        A definition, "mitral stenosis (MS)" or "MS (mitral stenosis)", becomes one mention.
        """
        segments = []
        starts_and_meaning_ids = []
        mention_counts: Counter[int] = Counter()
        length = 0
        previous_end = 0
        for occurrence, meaning_id in self.find_occurrences(text):
            start, end = self._extend_to_definition(occurrence, previous_end)
            segments += [text[previous_end:start], self._abbreviation]
            length += start - previous_end
            mention_counts[meaning_id] += 1
            if mention_counts[meaning_id] <= MAX_MENTIONS_PER_MEANING:
                starts_and_meaning_ids.append((length, meaning_id))
            length += len(self._abbreviation)
            previous_end = end
        abbreviated_text = "".join(segments) + text[previous_end:]
        return [
            (MarkedContext(abbreviated_text, start, start + len(self._abbreviation)), meaning_id)
            for start, meaning_id in starts_and_meaning_ids
        ]

    def _extend_to_definition(self, occurrence: MarkedContext, min_start: int) -> tuple[int, int]:
        """Return the span of `occurrence`, with the abbreviation and the brackets that adjoin it after `min_start`."""
        text, start, end = occurrence
        abbreviation = re.escape(self._abbreviation) + "s?"
        if suffix := re.compile(rf"\s*[(\[]\s*{abbreviation}\s*[)\]]", re.IGNORECASE).match(text, end):
            return start, suffix.end()
        prefix = re.compile(rf"\b{abbreviation}\s*[(\[]\s*\Z").search(text, min_start, start)
        closing_bracket = re.compile(r"\s*[)\]]").match(text, end)
        if prefix and closing_bracket:
            return prefix.start(), closing_bracket.end()
        return start, end


def find_hit_mention(term: Term, text: str) -> MarkedContext:
    """Return the `text` of a hit with its first mention of `term` marked or, if it has none, its first long form."""
    context = term.mention_finder.find_first(text)
    return context if context.mention else LongFormFinder(term).find_first(text) or context

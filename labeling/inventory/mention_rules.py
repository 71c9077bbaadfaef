"""Finding contradictions between a term's spellings, its excluded phrases and the aliases of its meanings.

Texts are compared as `MentionFinder` matches them: without regard to letter case, accents, spaces and hyphens.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from labeling.inventory.models import Meaning, Term
from providers.text.folding import FoldedText
from providers.text.mentions import MentionFinder, compute_match_key


class RuleConflict(NamedTuple):
    """One contradiction, with the values that cause it."""

    message: str
    term_field: str = ""
    """The field of the term that is involved: `name`, `spellings`, `excluded_phrases` or none."""
    term_value: str = ""
    """The text in `term_field` that is involved."""
    aliases: tuple[str, ...] = ()


def find_rule_conflicts(term: Term, meanings: Sequence[Meaning]) -> Iterator[RuleConflict]:
    """Yield the contradictions of `term` and its current `meanings`, which may be unsaved. It runs no query."""
    yield from _find_invalid_excluded_phrases(term)
    if any(meaning.aliases for meaning in meanings):
        yield from _find_aliases_used_by_term(term, meanings)
        yield from _find_shared_aliases(meanings)


def _compute_key(text: str) -> str:
    return compute_match_key(FoldedText(text).text)


def _compute_form_keys(text: str) -> set[str]:
    """Return the match keys of `text` and of its regular plurals."""
    return {compute_match_key(form) for form in MentionFinder([text]).folded_forms}


def _find_invalid_excluded_phrases(term: Term) -> Iterator[RuleConflict]:
    """Yield a conflict for each excluded phrase that would exclude every mention of a spelling, or none."""
    if not term.excluded_phrases:
        return
    spellings = [term.name, *term.spellings]
    spelling_keys = {_compute_key(spelling) for spelling in spellings}
    finder = MentionFinder(spellings)
    for phrase in term.excluded_phrases:
        if _compute_key(phrase) in spelling_keys:
            message = (
                f"The excluded phrase “{phrase}” equals the term or one of its spellings, so it would exclude every "
                "mention. Add the words around it."
            )
            yield RuleConflict(message, "excluded_phrases", phrase)
        elif not finder.find_first(phrase).mention:
            message = f"The excluded phrase “{phrase}” must contain “{term}” or one of its spellings as a whole word."
            yield RuleConflict(message, "excluded_phrases", phrase)


def _find_aliases_used_by_term(term: Term, meanings: Sequence[Meaning]) -> Iterator[RuleConflict]:
    """Yield a conflict for each alias that equals the name, a spelling or an excluded phrase of `term`."""
    term_values = [("name", "the term", term.name)]
    term_values += [("spellings", "the spelling", spelling) for spelling in term.spellings]
    term_values += [("excluded_phrases", "the excluded phrase", phrase) for phrase in term.excluded_phrases]
    term_values_by_key: dict[str, tuple[str, str, str]] = {}
    for field_name, label, text in term_values:
        for key in _compute_form_keys(text):
            term_values_by_key.setdefault(key, (field_name, label, text))

    for meaning in meanings:
        for alias in meaning.aliases:
            if term_value := term_values_by_key.get(_compute_key(alias)):
                field_name, label, text = term_value
                message = (
                    f"The alias “{alias}” of “{meaning}” equals {label} “{text}” or its plural. "
                    "An alias must be a different text that always has its meaning."
                )
                yield RuleConflict(message, field_name, text, (alias,))


def _find_shared_aliases(meanings: Sequence[Meaning]) -> Iterator[RuleConflict]:
    """Yield a conflict for each alias that matches the same text as an alias of an earlier one of `meanings`."""
    earlier_aliases_by_key: dict[str, tuple[Meaning, str]] = {}
    for meaning in meanings:
        keys_by_alias = {alias: _compute_form_keys(alias) for alias in meaning.aliases}
        for alias, keys in keys_by_alias.items():
            if shared_keys := keys & earlier_aliases_by_key.keys():
                other_meaning, other_alias = earlier_aliases_by_key[min(shared_keys)]
                message = (
                    f"The alias “{alias}” of “{meaning}” matches the alias “{other_alias}” of “{other_meaning}”. "
                    "An alias can have only one meaning."
                )
                yield RuleConflict(message, aliases=(alias, other_alias))
        for alias, keys in keys_by_alias.items():
            earlier_aliases_by_key |= dict.fromkeys(keys, (meaning, alias))

"""Resolving the term names and meaning names in a file to model instances, and reporting what they were read as."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import batched
from typing import Any

import msgspec
from django.core.exceptions import ValidationError

from labeling.batches.services import ROWS_PER_QUERY, stage_instances
from labeling.core.exceptions import UserError
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.readers.rows import Row, is_json_list_text, quote_value
from labeling.inventory.models import Meaning, Term, index_meanings_by_key
from providers.text.tokenization import normalize_name

MISSING_VALUE_PLACEHOLDERS = {"n/a", "#n/a", "null", "nan", "-", "?"}
"""What spreadsheets and scripts write in an empty cell. Such a name is new only if it is quoted, as in `["NaN"]`."""


def quote_meaning_names(names: Sequence[str]) -> str:
    """Return `names` as the text of a JSON list if importing would misread one of them otherwise, and else ""."""
    if any(normalize_name(name) in MISSING_VALUE_PLACEHOLDERS or is_json_list_text(name) for name in names):
        return msgspec.json.encode(names).decode()
    return ""


def is_placeholder_cell(row: Row, column: str, name: str) -> bool:
    """Return whether `name`, which is in the cell `column` of `row`, is a placeholder that is not quoted."""
    return normalize_name(name) in MISSING_VALUE_PLACEHOLDERS and not is_json_list_text(row.cells[column])


def parse_meaning_name(row: Row, column: str) -> str:
    """Return the one name, plain or quoted, in the cell `column` of `row`, or "" if it is blank."""
    names = row.get_list(column)
    if len(names) > 1:
        raise UserError(f"The column “{column}” takes one meaning, not {len(names)}.")
    return names[0] if names else ""


def clean_name(model: type[Term | Meaning], name: str) -> str:
    """Return `name` with its whitespace collapsed. Raise `UserError` if it is not a valid name of a `model`."""
    name = " ".join(name.split())
    name_field: Any = model._meta.get_field("name")
    try:
        return name_field.clean(name, None)
    except ValidationError as error:
        raise UserError(f"The {model._meta.verbose_name} {quote_value(name)}: {' '.join(error.messages)}") from None


def build_placeholder_error(name: str) -> UserError:
    """Return the error for the placeholder `name`, which would become a name of a meaning."""
    return UserError(
        f"{quote_value(name)} is no meaning. Leave the cell empty or, if a meaning really has this name, "
        f"write {quote_meaning_names([name])}."
    )


def build_name_clash_error(term: Term, name: str) -> UserError:
    """Return the error for a new meaning `name` of `term`, whose name someone has used since planning."""
    return UserError(
        f"Someone gave a meaning of “{term}” the name “{name}” during the import, so nothing was imported. Try again.",
        "conflict",
    )


def add_new_names_to_summary(summary: ImportSummary, terms: Sequence[Term], meanings: Sequence[Meaning]) -> None:
    """Add the counts and names of the unsaved `terms` and `meanings` to `summary`."""
    summary.counts["New terms"] += len(terms)
    summary.counts["New meanings"] += len(meanings)
    summary.add_list_note("New terms", terms)
    # A misspelt label becomes a new meaning of an existing term, so list these for the user to check.
    added_meanings = [f"{meaning} ({meaning.term})" for meaning in meanings if meaning.term.pk]
    summary.add_list_note("New meanings of existing terms", added_meanings)


class NameReport:
    """Collects the names in a file that stand for a meaning with another name, or for a retired one."""

    def __init__(self) -> None:
        self._replaced_names: dict[tuple[str, str], str] = {}
        self._retired_meanings: dict[int, str] = {}

    def add_name(self, term: Term, name: str, meaning: Meaning) -> None:
        """Record that `name` was read as the stored `meaning` of `term`."""
        key = normalize_name(name)
        if key != meaning.key:
            self._replaced_names.setdefault((term.key, key), f"“{name}” as “{meaning}” ({term})")
        if meaning.retired:
            self._retired_meanings[meaning.pk] = f"“{meaning}” ({term})"

    def add_to_summary(self, summary: ImportSummary) -> None:
        summary.add_list_note("Former and merged names are read as today’s", self._replaced_names.values())
        summary.add_list_note("These stay retired, and their labels count as “other”", self._retired_meanings.values())


class NameResolver:
    """Finds terms and meanings by name, and builds unsaved instances for the names that are new.

    The name of a meaning resolves as `index_meanings_by_key` defines, so never to a meaning that is merged.
    """

    def __init__(self) -> None:
        self.new_terms: list[Term] = []
        self.new_meanings: list[Meaning] = []
        self._report = NameReport()
        self._meanings_by_term_key: dict[str, dict[str, Meaning]] = {}
        """The stored and new meanings of the terms that have been resolved, by term key and name key."""
        self._used_meanings: dict[tuple[str, str], Meaning] = {}
        """The results of `resolve_meaning`, by term key and name key."""
        self._normalize_name = cache(normalize_name)  # the same few names recur in every row

    @cached_property
    def _terms_by_key(self) -> dict[str, Term]:
        """The stored and new terms. It is loaded on first use, when the import lock is already held."""
        return {term.key: term for term in Term.objects.prefetch_related("meanings")}

    def resolve_term(self, name: str, language: str = "") -> Term:
        """Return the term called `name`. If there is none, build one with `language` and add it to `new_terms`."""
        key = self._normalize_name(name)
        if key not in self._terms_by_key:
            term = Term(name=clean_name(Term, name), key=key)
            if language:
                term.language = language
            term.clean_fields()
            self._terms_by_key[key] = term
            self.new_terms.append(term)
        return self._terms_by_key[key]

    def find_meaning(self, term: Term, name: str) -> Meaning | None:
        """Return the stored or new meaning of `term` that `name` stands for, or None."""
        if term.key not in self._meanings_by_term_key:
            self._meanings_by_term_key[term.key] = index_meanings_by_key(term.meanings.all() if term.pk else ())
        return self._meanings_by_term_key[term.key].get(self._normalize_name(name))

    def resolve_meaning(self, term: Term, name: str, row: Row, column: str) -> Meaning:
        """Return the meaning of `term` that `name`, from the cell `column` of `row`, stands for.

        If there is none, build one and add it to `new_meanings`.
        """
        key = self._normalize_name(name)
        if (term.key, key) in self._used_meanings:
            return self._used_meanings[term.key, key]
        if meaning := self.find_meaning(term, name):
            self._report.add_name(term, name, meaning)
        elif is_placeholder_cell(row, column, name):
            raise build_placeholder_error(name)
        else:
            meaning = Meaning(term=term, name=clean_name(Meaning, name), key=key)
            self._meanings_by_term_key[term.key][key] = meaning
            self.new_meanings.append(meaning)
        self._used_meanings[term.key, key] = meaning
        return meaning

    def add_to_summary(self, summary: ImportSummary) -> None:
        """Add the new terms and meanings to `summary`, and the names that were read as another meaning."""
        add_new_names_to_summary(summary, self.new_terms, self.new_meanings)
        self._report.add_to_summary(summary)

    def stage_new_rows(self, batch_id: int) -> None:
        """Insert the new terms and meanings as hidden rows of the batch `batch_id`."""
        stage_instances(Term, self.new_terms, batch_id)
        stage_instances(Meaning, self.new_meanings, batch_id)

    def check_new_meanings(self) -> None:
        """Raise `UserError` if a stored meaning has had the name of a new one since planning. The terms are locked."""
        new_meaning_ids = {meaning.pk for meaning in self.new_meanings}
        term_ids = {meaning.term_id for meaning in self.new_meanings} - {term.pk for term in self.new_terms}
        stored_meanings_by_term_id = defaultdict(list)
        for id_batch in batched(term_ids, ROWS_PER_QUERY):
            for meaning in Meaning.objects.filter(term__in=id_batch):
                if meaning.pk not in new_meaning_ids:
                    stored_meanings_by_term_id[meaning.term_id].append(meaning)

        indexes = {term_id: index_meanings_by_key(meanings) for term_id, meanings in stored_meanings_by_term_id.items()}
        for meaning in self.new_meanings:
            if meaning.key in indexes.get(meaning.term_id, ()):
                raise build_name_clash_error(meaning.term, meaning.name)

    def load_merged_meanings(self) -> list[Meaning]:
        """Return the meanings that names resolved to, and that have been merged since. The terms must be locked."""
        meaning_ids = {meaning.pk for meaning in self._used_meanings.values()}
        merged_meanings = Meaning.objects.filter(merged_into__isnull=False).select_related("merged_into")
        return [meaning for meaning in merged_meanings if meaning.pk in meaning_ids]

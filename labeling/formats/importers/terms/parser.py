"""Parsing the rows of a terms file into `ParsedTerm` records, without reading the database."""

from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from labeling.core.exceptions import UserError
from labeling.formats.importers.names import (
    build_placeholder_error,
    clean_name,
    is_placeholder_cell,
    parse_meaning_name,
)
from labeling.formats.importers.terms.records import Cell, ParsedDefinition, ParsedMeaning, ParsedTerm, Status
from labeling.formats.readers.rows import Row, quote_value
from labeling.inventory.models import MERGED_STATUS_PREFIX, RETIRED_STATUS, Meaning, QueryTemplate, SeedPhrase, Term
from providers.text.tokenization import normalize_name

LIST_SEPARATOR_PATTERN = r"[;\r\n]"
_MEANING_COLUMNS = {"description", "seed_phrases", "link", "aliases", "status", "former_names"}
_CURRENT_STATUSES = ("", "active", "current")
"""These change nothing, like an empty cell."""


class TermParser:
    """Validates the rows of one terms file, and merges those that describe the same term or meaning."""

    def __init__(self) -> None:
        self.terms_by_key: dict[str, ParsedTerm] = {}
        self._normalize_name = cache(normalize_name)

    def parse_row(self, row: Row) -> None:
        """Validate `row`, and add its values to its term, and to its meaning if it names one."""
        term = self._parse_term(row)
        meaning_name = parse_meaning_name(row, "meaning")
        if meaning_name:
            meaning = self._parse_meaning(row, term, meaning_name)
            _parse_target(row, term, meaning)
        elif row.cells.keys() & _MEANING_COLUMNS or row.get_boolean("target"):
            raise UserError("The meaning is empty.")

    def _parse_term(self, row: Row) -> ParsedTerm:
        """Return the record of the term of `row`, after adding the term's columns to it."""
        name = row.get_required_text("term")
        key = self._normalize_name(name)
        if key not in self.terms_by_key:
            self.terms_by_key[key] = ParsedTerm(name=clean_name(Term, name), key=key, location=row.source_location)
        term = self.terms_by_key[key]

        _set_cell(row, term, Term, "category", row.get_trimmed_text("category"))
        _set_cell(row, term, Term, "language", row.get_trimmed_text("language").lower())
        _set_cell(row, term, Term, "meanings_complete", row.get_boolean("meanings_complete"))
        for column in ("spellings", "excluded_phrases"):
            if items := _add_items(row, term, column):
                _validate_field(Term, column, items)
        for text in _add_items(row, term, "query_templates"):
            _validate_field(QueryTemplate, "text", text)
        return term

    def _parse_meaning(self, row: Row, term: ParsedTerm, name: str) -> ParsedMeaning:
        """Return the record of the meaning `name` of `term`, after adding the meaning's columns of `row` to it."""
        key = self._normalize_name(name)
        if key not in term.meanings:
            term.meanings[key] = ParsedMeaning(
                name=clean_name(Meaning, name),
                key=key,
                location=row.source_location,
                is_placeholder=is_placeholder_cell(row, "meaning", name),
            )
        meaning = term.meanings[key]

        _set_cell(row, meaning, Meaning, "description", row.get_text("description").strip())
        _set_cell(row, meaning, Meaning, "link", row.get_trimmed_text("link"))
        if aliases := _add_items(row, meaning, "aliases"):
            _validate_field(Meaning, "aliases", aliases)
        for text in _add_items(row, meaning, "seed_phrases"):
            _validate_field(SeedPhrase, "text", text)
        for former_name in _add_items(row, meaning, "former_names"):
            clean_name(Meaning, former_name)
            if is_placeholder_cell(row, "former_names", former_name):
                raise build_placeholder_error(former_name)
        _parse_status(row, meaning)
        return meaning


def _parse_status(row: Row, meaning: ParsedMeaning) -> None:
    """Give `meaning` the status in `row`, unless that is blank. It must agree with the meaning's earlier rows."""
    text = row.get_trimmed_text("status")
    if text.lower() in _CURRENT_STATUSES:
        return
    if text.lower() == RETIRED_STATUS:
        status = Status(row.source_location)
    elif text.lower().startswith(MERGED_STATUS_PREFIX):
        status = Status(row.source_location, destination_name=text[len(MERGED_STATUS_PREFIX) :])
    else:
        raise UserError(
            f"The status must be empty, “{RETIRED_STATUS}” or “{MERGED_STATUS_PREFIX}NAME”, not {quote_value(text)}. "
            "If the column means something else, rename it."
        )
    meaning.status = meaning.status or status
    if normalize_name(meaning.status.destination_name) != normalize_name(status.destination_name):
        raise UserError(f"The status is {quote_value(text)} here, but another in row {meaning.status.location}.")


def _parse_target(row: Row, term: ParsedTerm, meaning: ParsedMeaning) -> None:
    """Record whether `row` makes `meaning` the target of `term` (`yes`, or its name) or clears that (`no`)."""
    names_this_meaning = normalize_name(row.get_trimmed_text("target")) == meaning.key
    is_target = names_this_meaning or row.get_boolean("target")
    if is_target:
        term.target = term.target or meaning
        _check_same_value("target", meaning.name, Cell(term.target.name, term.target.location))
    elif is_target is False:
        term.non_targets.append(meaning)


def _set_cell(row: Row, definition: ParsedDefinition, model: type[models.Model], column: str, value: Any) -> None:
    """Give `definition` the `value` of `row` for the field `column` of `model`, unless that is blank."""
    if value is None or value == "":
        return
    if column in definition.cells:
        _check_same_value(column, value, definition.cells[column])
    else:
        _validate_field(model, column, value)
        definition.cells[column] = Cell(value, row.source_location)


def _check_same_value(column: str, value: Any, first_cell: Cell) -> None:
    """Raise `UserError` if `value` differs from `first_cell`, which an earlier row gave for `column`."""
    if value != first_cell.value:
        raise UserError(
            f"The {column} is {_quote_cell(value)} here but {_quote_cell(first_cell.value)} in row "
            f"{first_cell.location}."
        )


def _quote_cell(value: Any) -> str:
    if isinstance(value, bool):
        return quote_value("yes" if value else "no")
    return quote_value(value)


def _add_items(row: Row, definition: ParsedDefinition, column: str) -> list[str]:
    """Add the items in `column` of `row` to `definition`, and return those that no earlier row gave."""
    items = dict.fromkeys(row.get_list(column, LIST_SEPARATOR_PATTERN))
    new_items = [item for item in items if item not in definition.get_items(column)]
    for item in new_items:
        definition.lists.setdefault(column, {})[item] = row.source_location
    return new_items


def _validate_field(model: type[models.Model], field_name: str, value: Any) -> None:
    """Raise `UserError` or `ValidationError` if `value` is not valid for the field `field_name` of `model`."""
    model_field: Any = model._meta.get_field(field_name)
    # Django enforces the `max_length` of a TextField only in forms.
    if model_field.max_length and len(value) > model_field.max_length:
        raise UserError(f"The {field_name} has {len(value):,} characters, and the limit is {model_field.max_length:,}.")
    try:
        model_field.clean(value, None)
    except ValidationError as error:
        raise ValidationError({field_name: error.messages}) from None

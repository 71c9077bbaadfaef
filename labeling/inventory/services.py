"""Create and update terms and meanings.

Each function validates its input, and raises Django's `ValidationError`, keyed by field where there is one.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.core.stale_writes import FieldValues, reject_stale_write
from labeling.inventory.changes import Change, invalidate_terms, load_locked_term
from labeling.inventory.mention_rules import find_rule_conflicts
from labeling.inventory.models import MAX_NAME_LENGTH, Meaning, Term
from providers.text.tokenization import normalize_name

MAX_TERMS_PER_REQUEST = 2000
MAX_TEXTS_PER_FIELD = 50
"""The maximum number of seed phrases of a meaning, and of query templates of a term."""


class NewMeaning(NamedTuple):
    """An unsaved meaning for `create_term`, with its seed phrases and whether it becomes the term's target."""

    meaning: Meaning
    seed_phrases: Sequence[str] | None = None
    is_target: bool = False


class InvalidMeaningsError(ValidationError):
    """Some of the meanings given to `create_term` are invalid.

    Its own messages are those of the first invalid meaning. `errors` has every error, with the index of its meaning.
    """

    def __init__(self, errors: list[tuple[int, ValidationError]]) -> None:
        _, first_error = errors[0]
        super().__init__(first_error)
        self.errors = errors


def normalize_texts(texts: Sequence[str]) -> list[str]:
    """Return `texts` in order with their whitespace collapsed, without empty strings and duplicates."""
    collapsed_texts = [" ".join(text.split()) for text in texts]
    return [text for text in dict.fromkeys(collapsed_texts) if text]


def _replace_related_texts(related_manager: Any, texts: Sequence[str], field_name: str) -> None:
    """Make the rows of `related_manager` (seed phrases or query templates) hold exactly `texts`.

    Rows whose text stays keep their ids. A `ValidationError` is keyed by `field_name`.
    """
    texts = normalize_texts(texts)
    if len(texts) > MAX_TEXTS_PER_FIELD:
        raise ValidationError({field_name: f"Give at most {MAX_TEXTS_PER_FIELD}."})
    related_manager.exclude(text__in=texts).delete()
    text_field = related_manager.model._meta.get_field("text")
    for text in texts:
        try:
            text_field.clean(text, None)
        except ValidationError as error:
            raise ValidationError({field_name: error.messages}) from error
        related_manager.get_or_create(text=text)


def _load_current_meanings(term_id: int) -> list[Meaning]:
    return list(Meaning.objects.filter(term=term_id, retired=False))


def _validate_term_rules(term: Term) -> None:
    """Raise `ValidationError` if the name, spellings or excluded phrases of `term` cause a `RuleConflict`."""
    meanings = _load_current_meanings(term.pk) if term.pk else []
    messages_by_field: dict[str, list[str]] = {}
    for conflict in find_rule_conflicts(term, meanings):
        if conflict.term_field:
            messages_by_field.setdefault(conflict.term_field, []).append(conflict.message)
    if messages_by_field:
        raise ValidationError(messages_by_field)


def _validate_meaning_aliases(meaning: Meaning) -> None:
    """Raise `ValidationError` if an alias of `meaning` contradicts its term or another current meaning."""
    if meaning.retired or not meaning.aliases:
        return
    other_meanings = [other for other in _load_current_meanings(meaning.term_id) if other != meaning]
    stored_term = Term.all_objects.get(pk=meaning.term_id)  # `meaning.term` was read before the lock
    conflicts = find_rule_conflicts(stored_term, [*other_meanings, meaning])
    messages = [conflict.message for conflict in conflicts if set(conflict.aliases).intersection(meaning.aliases)]
    if messages:
        raise ValidationError({"aliases": messages})


@transaction.atomic
def save_term(term: Term, query_templates: Sequence[str] | None = None) -> Term:
    """Validate and save `term`, and replace its query templates unless `query_templates` is None.

    For a term that was loaded before the transaction began, use `update_term`.
    """
    if term.pk:
        load_locked_term(term.pk)
    term.full_clean(validate_unique=False, validate_constraints=False)  # `clean` reports a duplicate name
    term.spellings = normalize_texts(term.spellings)
    term.excluded_phrases = normalize_texts(term.excluded_phrases)
    _validate_term_rules(term)
    term.save()
    term.clear_cached_meanings()
    if query_templates is not None:
        _replace_related_texts(term.query_templates, query_templates, "query_templates")
    invalidate_terms([term.pk], Change.DEFINITION)
    return term


@transaction.atomic
def update_term(term_id: int, values: Mapping[str, Any], loaded_values: FieldValues | None = None) -> Term:
    """Apply `values`, by field name, to the stored term `term_id`, and return it. They may hold "query_templates".

    `loaded_values` is what `get_term_values` returned when the user's page was loaded. If the term has changed since,
    this raises `StaleWriteError`.
    """
    term = load_locked_term(term_id)
    reject_stale_write(term, loaded_values, get_term_values(term))
    field_values = dict(values)
    query_templates = field_values.pop("query_templates", None)
    for field_name, value in field_values.items():
        setattr(term, field_name, value)
    if term.target_id:
        term.target = Meaning.objects.get(pk=term.target_id)  # it may have been retired since it was chosen
    return save_term(term, query_templates)


@transaction.atomic
def save_meaning(meaning: Meaning, seed_phrases: Sequence[str] | None = None) -> Meaning:
    """Validate and save `meaning`, and replace its seed phrases unless `seed_phrases` is None.

    A name that it had before is added to its `former_names`. For a meaning that was loaded before the transaction
    began, use `update_meaning`.
    """
    load_locked_term(meaning.term_id)
    meaning.full_clean(validate_constraints=False)  # `clean` reports a duplicate name
    meaning.aliases = normalize_texts(meaning.aliases)
    _validate_meaning_aliases(meaning)
    _record_former_name(meaning)
    _rename_retired_namesakes(meaning)
    meaning.save()
    meaning.term.clear_cached_meanings()
    if seed_phrases is not None:
        _replace_related_texts(meaning.seed_phrases, seed_phrases, "seed_phrases")
    invalidate_terms([meaning.term_id], Change.DEFINITION)
    return meaning


def _record_former_name(meaning: Meaning) -> None:
    """Add the stored name of `meaning` to its `former_names`, and remove the name that it has now."""
    stored_names = Meaning.all_objects.filter(pk=meaning.pk).values_list("name", flat=True)
    names_by_key = {normalize_name(name): name for name in [*meaning.former_names, *stored_names]}
    names_by_key.pop(normalize_name(meaning.name), None)
    meaning.former_names = list(names_by_key.values())


def _rename_retired_namesakes(meaning: Meaning) -> None:
    """Rename a retired meaning that has the name of the current `meaning`. Files identify meanings by name alone."""
    if meaning.retired:
        return
    siblings = Meaning.all_objects.filter(term=meaning.term_id).exclude(pk=meaning.pk)
    for namesake in siblings.filter(retired=True, key=meaning.key):
        namesake.name = build_unused_name(namesake.name, set(siblings.values_list("key", flat=True)))
        namesake.save(update_fields=["name", "key"])


def build_unused_name(name: str, used_keys: Collection[str]) -> str:
    """Return `name` or, if its normalized form is in `used_keys`, `name` with the lowest number that makes it new."""
    unused_name = name
    number = 1
    while normalize_name(unused_name) in used_keys:
        number += 1
        suffix = f" ({number})"
        unused_name = name[: MAX_NAME_LENGTH - len(suffix)] + suffix
    return unused_name


def load_current_meaning(meaning: Meaning) -> Meaning:
    """Lock the term of `meaning`, and return the meaning as it is stored now. Raise `UserError` if it is retired."""
    term = load_locked_term(meaning.term_id)
    stored_meaning = term.meanings.get(pk=meaning.pk)
    if stored_meaning.retired:
        raise UserError(f"“{stored_meaning}” has been {stored_meaning.status}, so nothing was changed.", "conflict")
    return stored_meaning


@transaction.atomic
def update_meaning(meaning: Meaning, values: Mapping[str, Any], loaded_values: FieldValues | None = None) -> Meaning:
    """Apply `values`, by field name, to the stored copy of `meaning`, and return that. They may hold "seed_phrases".

    `loaded_values` is what `get_meaning_values` returned when the user's page was loaded. If the meaning has changed
    since, this raises `StaleWriteError`.
    """
    meaning = load_current_meaning(meaning)
    reject_stale_write(meaning, loaded_values, get_meaning_values(meaning))
    field_values = dict(values)
    seed_phrases = field_values.pop("seed_phrases", None)
    for field_name, value in field_values.items():
        setattr(meaning, field_name, value)
    return save_meaning(meaning, seed_phrases)


def get_term_values(term: Term) -> FieldValues:
    """Return the values of the fields that a user can edit on the stored `term`."""
    return {
        "name": term.name,
        "category": term.category,
        "language": term.language,
        "target meaning": term.target.name if term.target else "",
        "list of other spellings": "; ".join(term.spellings),
        "list of excluded phrases": "; ".join(term.excluded_phrases),
        "list of meanings": "complete" if term.meanings_complete else "not complete",
        "target accuracy": f"{term.target_accuracy:.1%}" if term.target_accuracy else "",
        "text of the guidelines": term.guidelines,
        "service to callers": "held back" if term.is_withheld else "not held back",
        "list of query templates": "; ".join(template.text for template in term.query_templates.all()),
    }


def get_meaning_values(meaning: Meaning) -> FieldValues:
    """Return the values of the fields that a user can edit on the stored `meaning`."""
    return {
        "name": meaning.name,
        "description": meaning.description,
        "link": meaning.link,
        "list of aliases": "; ".join(meaning.aliases),
        "list of examples": " | ".join(meaning.examples),
        "list of seed phrases": "; ".join(seed_phrase.text for seed_phrase in meaning.seed_phrases.all()),
    }


@transaction.atomic
def create_term(term: Term, query_templates: Sequence[str] | None, new_meanings: Sequence[NewMeaning]) -> Term:
    """Save the new `term` with its `query_templates` and `new_meanings`, or nothing if any of them is invalid.

    Raises `ValidationError` for the term's own fields, and its subclass `InvalidMeaningsError` for the meanings.
    """
    save_term(term, query_templates)
    target = None
    errors = []
    for index, (meaning, seed_phrases, is_target) in enumerate(new_meanings):
        if is_target and target:
            errors.append((index, ValidationError({"is_target": "Only one meaning can be the target."})))
        elif is_target:
            target = meaning
        meaning.term = term
        try:
            save_meaning(meaning, seed_phrases)
        except ValidationError as error:
            errors.append((index, error))
    if errors:
        raise InvalidMeaningsError(errors)
    if target:
        term.target = target
        save_term(term)
    return term


@transaction.atomic
def get_or_create_terms(names: Sequence[str], language: str = "") -> list[Term]:
    """Return the terms called `names`, creating those that do not exist in `language` (default: English)."""
    if len(names) > MAX_TERMS_PER_REQUEST:
        raise ValidationError(f"Give at most {MAX_TERMS_PER_REQUEST:,} terms at a time.")
    names_by_key: dict[str, str] = {}
    for name in normalize_texts(names):
        names_by_key.setdefault(normalize_name(name), name)
    if not names_by_key:
        raise ValidationError("Name at least one term.")
    existing_terms = {term.key: term for term in Term.objects.filter(key__in=names_by_key)}
    return [
        existing_terms.get(key) or save_term(Term(name=name, language=language or "en"))
        for key, name in names_by_key.items()
    ]

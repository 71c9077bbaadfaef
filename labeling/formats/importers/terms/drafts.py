"""Copies of terms and meanings that an import edits in memory, with loading and saving in few queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from labeling.batches.services import ROWS_PER_QUERY
from labeling.formats.readers.rows import SourceLocation
from labeling.inventory.models import Meaning, QueryTemplate, SeedPhrase, Term

_RELATED_TEXT_COLUMNS = ("seed_phrases", "query_templates")
"""The lists whose items are rows of another table. The other lists are JSON fields."""


class DefinitionDraft[Instance: (Term, Meaning)]:
    """A stored or new `instance` that records its edits. `related_texts` are its seed phrases or query templates."""

    def __init__(self, instance: Instance, related_texts: Sequence[str] = ()) -> None:
        self.instance: Instance = instance
        self.is_new = instance.pk is None
        self.stored_name = instance.name
        self.changed_fields: set[str] = set()
        self.new_related_texts: list[str] = []
        self._stored_related_texts = related_texts

    def __str__(self) -> str:
        return self.instance.name

    def set_field(self, field_name: str, value: Any) -> None:
        """Assign `value` to the field `field_name`, and record the change if it is one."""
        if getattr(self.instance, field_name) != value:
            setattr(self.instance, field_name, value)
            self.changed_fields.add(field_name)

    def get_items(self, column: str) -> list[str]:
        """Return the items of the list `column`, both stored and added."""
        if column in _RELATED_TEXT_COLUMNS:
            return [*self._stored_related_texts, *self.new_related_texts]
        return getattr(self.instance, column)

    def add_item(self, column: str, item: str) -> None:
        """Append `item` to the list `column`."""
        if column in _RELATED_TEXT_COLUMNS:
            self.new_related_texts.append(item)
        else:
            self.set_field(column, [*self.get_items(column), item])

    def save_changed_fields(self) -> None:
        """Write the changed fields of a stored instance."""
        if self.changed_fields and not self.is_new:
            values = {field_name: getattr(self.instance, field_name) for field_name in self.changed_fields}
            type(self.instance).all_objects.filter(pk=self.instance.pk).update(**values)


class MeaningDraft(DefinitionDraft[Meaning]):
    """A meaning that is being edited."""

    merged_into: MeaningDraft | None = None
    """It replaces the field of that name, because a new meaning has no id yet."""

    @property
    def successor(self) -> MeaningDraft:
        """The meaning that has this one's labels: itself, unless it is merged."""
        return self.merged_into.successor if self.merged_into else self

    @property
    def is_newly_merged(self) -> bool:
        return self.merged_into is not None and self.instance.merged_into_id is None


class TermDraft(DefinitionDraft[Term]):
    """A term that is being edited, with all its `meanings`, including the retired ones."""

    def __init__(
        self, instance: Term, query_templates: Sequence[str] = (), meanings: Sequence[MeaningDraft] = ()
    ) -> None:
        super().__init__(instance, query_templates)
        self.meanings = list(meanings)
        self.stored_meanings_by_id: dict[int | None, MeaningDraft] = {
            meaning.instance.pk: meaning for meaning in meanings
        }
        for meaning in meanings:
            meaning.merged_into = self.stored_meanings_by_id.get(meaning.instance.merged_into_id)
        self.target = self.stored_meanings_by_id.get(instance.target_id)
        self.added_item_locations: dict[tuple[str, str], SourceLocation] = {}
        """By column and text, the row that added an item to a list of the term or of one of its meanings."""

    @property
    def has_new_target(self) -> bool:
        return self.target is not self.stored_meanings_by_id.get(self.instance.target_id)

    @property
    def updated_count(self) -> int:
        """How many of the stored term and its stored meanings have a changed field."""
        if self.is_new:
            return 0
        updated_meanings = [
            meaning
            for meaning in self.stored_meanings_by_id.values()
            if meaning.changed_fields or meaning.is_newly_merged
        ]
        return len(updated_meanings) + bool(self.changed_fields or self.has_new_target)

    @property
    def has_changes(self) -> bool:
        drafts: list[TermDraft | MeaningDraft] = [self, *self.meanings]
        return bool(self.updated_count) or any(draft.is_new or draft.new_related_texts for draft in drafts)

    def save_references(self) -> None:
        """Write the target and the destinations of new merges. The new meanings must have been inserted."""
        for meaning in self.meanings:
            if meaning.is_newly_merged:
                Meaning.all_objects.filter(pk=meaning.instance.pk).update(merged_into=meaning.successor.instance)
        if self.has_new_target:
            Term.all_objects.filter(pk=self.instance.pk).update(target=self.target.instance if self.target else None)


def load_term_drafts(field_name: str, values: Iterable[object]) -> Iterator[TermDraft]:
    """Yield a draft of each stored term whose field `field_name` has one of `values`."""
    for value_batch in batched(values, ROWS_PER_QUERY):
        terms = list(Term.objects.filter(**{f"{field_name}__in": value_batch}).order_by("id"))
        templates = QueryTemplate.objects.filter(term__in=terms).values_list("term", "text")
        seed_phrases = SeedPhrase.objects.filter(meaning__term__in=terms).values_list("meaning", "text")
        templates_by_term_id = _group_texts(templates)
        seed_phrases_by_meaning_id = _group_texts(seed_phrases)
        meanings_by_term_id = defaultdict(list)
        for meaning in Meaning.objects.filter(term__in=terms).select_related("merged_into"):
            meanings_by_term_id[meaning.term_id].append(MeaningDraft(meaning, seed_phrases_by_meaning_id[meaning.pk]))
        for term in terms:
            yield TermDraft(term, templates_by_term_id[term.pk], meanings_by_term_id[term.pk])


def _group_texts(rows: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    """Return the texts of `rows`, which are pairs of an id and a text, by id."""
    texts_by_id = defaultdict(list)
    for related_id, text in rows:
        texts_by_id[related_id].append(text)
    return texts_by_id


def list_new_meanings(terms: Iterable[TermDraft]) -> list[Meaning]:
    """Return the unsaved meanings of `terms`."""
    return [meaning.instance for term in terms for meaning in term.meanings if meaning.is_new]


def build_new_seed_phrases(terms: Iterable[TermDraft]) -> Iterator[SeedPhrase]:
    """Yield an unsaved row for each seed phrase that was added to a meaning of `terms`."""
    for term in terms:
        for meaning in term.meanings:
            yield from (SeedPhrase(meaning=meaning.instance, text=text) for text in meaning.new_related_texts)


def build_new_query_templates(terms: Iterable[TermDraft]) -> Iterator[QueryTemplate]:
    """Yield an unsaved row for each query template that was added to one of `terms`."""
    for term in terms:
        yield from (QueryTemplate(term=term.instance, text=text) for text in term.new_related_texts)

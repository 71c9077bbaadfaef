"""Importing a terms file: adding its new terms, and editing those that are already stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import batched

from django.db.models import Count

from labeling.batches.services import ROWS_PER_QUERY, stage_instances, write_in_transactions
from labeling.corpus.models import Context
from labeling.formats.importers.base import Importer, InvalidRowsError
from labeling.formats.importers.names import NameReport, add_new_names_to_summary
from labeling.formats.importers.summary import ROWS_READ_LABEL
from labeling.formats.importers.terms import OPTIONAL_TERM_COLUMNS, REQUIRED_TERM_COLUMNS
from labeling.formats.importers.terms.drafts import (
    MeaningDraft,
    TermDraft,
    build_new_query_templates,
    build_new_seed_phrases,
    list_new_meanings,
    load_term_drafts,
)
from labeling.formats.importers.terms.editing import TermEditor
from labeling.formats.importers.terms.matching import TermMatcher
from labeling.formats.importers.terms.parser import TermParser
from labeling.formats.importers.terms.records import ParsedTerm
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.rows import Row
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Meaning, QueryTemplate, SeedPhrase, Term
from labeling.judging.services.merges import move_meaning_references, rescore_and_retrain


class TermImporter(Importer):
    """Creates and updates terms and meanings. It adds list items, such as seed phrases, and never removes any.

    Only new terms are staged. A stored term is loaded again under its lock, and the planned changes applied to that.
    """

    def __init__(self) -> None:
        super().__init__(ColumnSchema(REQUIRED_TERM_COLUMNS, OPTIONAL_TERM_COLUMNS))
        self._parser = TermParser()
        self._new_terms: list[TermDraft] = []
        self._changes_by_term_id: dict[int, ParsedTerm] = {}

    def parse_row(self, row: Row) -> None:
        self._parser.parse_row(row)

    def plan_changes(self) -> None:
        """Reduce the parsed terms to their changes, try those in memory, and fill in the summary."""
        terms_by_key = {term.instance.key: term for term in load_term_drafts("key", self._parser.terms_by_key)}
        name_report = NameReport()
        protected_meanings = []
        edits = []
        for key, parsed in self._parser.terms_by_key.items():
            term = terms_by_key.get(key) or TermDraft(Term(name=parsed.name, key=key))
            if not term.is_new:
                matcher = TermMatcher(parsed, term, name_report)
                matcher.reduce_to_changes()
                protected_meanings += [f"“{meaning}” ({term})" for meaning in matcher.protected_meanings]
            edits.append((parsed, term))
        self._apply_in_memory(edits)

        terms = [term for _, term in edits]
        self._new_terms = [term for term in terms if term.is_new]
        self._changes_by_term_id = {
            term.instance.pk: parsed for parsed, term in edits if not term.is_new and term.has_changes
        }
        self._add_counts_to_summary(terms)
        self._add_history_to_summary(terms)
        name_report.add_to_summary(self.summary)
        self.summary.add_list_note(
            "The file lists a merged meaning as current, so it is older than the merge. "
            "These keep their description and link",
            protected_meanings,
        )
        if self.summary.counts.total() == self.summary.counts[ROWS_READ_LABEL]:
            self.summary.notes.append("Everything in the file is already there.")

    def _apply_in_memory(self, edits: Iterable[tuple[ParsedTerm, TermDraft]]) -> None:
        """Apply each record of `edits` to its draft. Raise `InvalidRowsError` if a change is not possible."""
        row_errors = []
        skipped_locations = []
        for parsed, term in edits:
            editor = TermEditor(parsed, term)
            editor.apply_changes()
            row_errors += editor.row_errors
            skipped_locations += editor.skipped_locations
        if row_errors:
            raise InvalidRowsError(row_errors)
        self.summary.add_list_note(
            "Someone edited the same values during the import, and their edits stand, in rows", skipped_locations
        )

    def _add_counts_to_summary(self, terms: list[TermDraft]) -> None:
        """Count the new and the updated rows of the edited `terms` in the summary."""
        add_new_names_to_summary(self.summary, [term.instance for term in self._new_terms], list_new_meanings(terms))
        self.summary.add_list_note("New terms with no meaning", [term for term in self._new_terms if not term.meanings])
        counts = self.summary.counts
        counts["New seed phrases"] = sum(len(meaning.new_related_texts) for term in terms for meaning in term.meanings)
        counts["New query templates"] = sum(len(term.new_related_texts) for term in terms)
        counts["Terms and meanings updated"] = sum(term.updated_count for term in terms)

    def _add_history_to_summary(self, terms: list[TermDraft]) -> None:
        """Add notes on the stored meanings of `terms` that the file renames, merges or retires."""
        label_counts = _count_labels(term.instance.pk for term in terms if _list_removed_meanings(term))
        descriptions = defaultdict(list)
        for term in terms:
            for meaning in term.stored_meanings_by_id.values():
                if "name" in meaning.changed_fields:
                    descriptions["Renamed"].append(f"“{meaning.stored_name}” to “{meaning}” ({term})")
            for meaning in _list_removed_meanings(term):
                details = f"({term}, labels: {label_counts[meaning.instance.pk]:,})"
                if meaning.merged_into:
                    description = f"“{meaning}” into “{meaning.successor}” {details}"
                    descriptions["Merged, which moves their labels and cannot be undone"].append(description)
                else:
                    descriptions["Retired, so that their labels count as “other”"].append(f"“{meaning}” {details}")
        for heading, items in descriptions.items():
            self.summary.add_list_note(heading, items)

    def list_term_ids(self) -> list[int]:
        return [*self._changes_by_term_id, *(term.instance.pk for term in self._new_terms)]

    def stage_new_rows(self, batch_id: int) -> None:
        """Stage the new terms with their meanings and seed phrases in the batch `batch_id`."""
        stage_instances(Term, [term.instance for term in self._new_terms], batch_id)
        stage_instances(Meaning, list_new_meanings(self._new_terms), batch_id)
        stage_instances(SeedPhrase, build_new_seed_phrases(self._new_terms), batch_id)
        write_in_transactions(self._new_terms, TermDraft.save_references)

    def apply_updates(self) -> None:
        """Apply the planned changes to the stored terms as they are now, and save them."""
        terms = list(load_term_drafts("pk", self._changes_by_term_id))
        self._apply_in_memory((self._changes_by_term_id[term.instance.pk], term) for term in terms)

        for term in terms:
            term.save_changed_fields()
            for meaning in term.meanings:
                meaning.save_changed_fields()
        Meaning.objects.bulk_create(list_new_meanings(terms), ROWS_PER_QUERY)
        SeedPhrase.objects.bulk_create(build_new_seed_phrases(terms), ROWS_PER_QUERY)
        QueryTemplate.objects.bulk_create(build_new_query_templates([*self._new_terms, *terms]), ROWS_PER_QUERY)
        for term in terms:
            for meaning in _list_removed_meanings(term):
                if meaning.merged_into:
                    move_meaning_references(meaning.instance, meaning.successor.instance)
            term.save_references()

        invalidate_terms(self.list_term_ids(), Change.DEFINITION)
        rescore_and_retrain([term.instance.pk for term in terms if _list_removed_meanings(term)])


def _list_removed_meanings(term: TermDraft) -> list[MeaningDraft]:
    """Return the stored meanings of `term` that the import retires or merges."""
    stored_meanings = term.stored_meanings_by_id.values()
    return [meaning for meaning in stored_meanings if "retired" in meaning.changed_fields or meaning.is_newly_merged]


def _count_labels(term_ids: Iterable[int]) -> Counter[int]:
    """Count the editorial labels of the terms `term_ids`, by meaning id."""
    label_counts: Counter[int] = Counter()
    for id_batch in batched(term_ids, ROWS_PER_QUERY):
        rows = Context.objects.filter(term__in=id_batch).values_list("meanings").annotate(Count("id"))
        for meaning_ids, context_count in rows:
            label_counts.update(dict.fromkeys(meaning_ids, context_count))
    return label_counts

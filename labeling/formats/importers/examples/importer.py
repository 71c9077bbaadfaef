"""Importing an examples file: adding its new contexts, and updating the labels of those that are already stored."""

import gc
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath
from typing import cast

from labeling.accounts.models import User
from labeling.batches.services import stage_instances, write_in_transactions
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import TestSet
from labeling.formats.importers.base import Importer, InvalidRowsError
from labeling.formats.importers.examples.label_updates import LabelUpdater
from labeling.formats.importers.examples.matching import (
    MatchedExample,
    StoredContextIndex,
    TestSetResolver,
    get_contexts_in_test_set,
    load_stored_contexts,
)
from labeling.formats.importers.examples.overlap import find_split_overlap
from labeling.formats.importers.examples.parser import Destination, ExampleParser, build_editor_key
from labeling.formats.importers.examples.records import TEST, TRAIN, NewExamples, ParsedExample
from labeling.formats.importers.examples.staging import stage_contexts, stage_judgments
from labeling.formats.importers.options import DEFAULT_OPTIONS, ImportOptions
from labeling.formats.importers.summary import ImportSummary, format_list
from labeling.formats.readers.annotation_tools import AnnotationToolConverter
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.dispatch import read_rows
from labeling.formats.readers.examples import OPTIONAL_EXAMPLE_COLUMNS, REQUIRED_EXAMPLE_COLUMNS
from labeling.formats.readers.rows import Row, format_row_error, quote_value
from labeling.formats.readers.senseval import apply_answer_key, is_lexical_sample_row
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Meaning, Term
from labeling.judging.labels import relabel_contexts
from labeling.judging.models import Assignment
from labeling.judging.services.merges import move_meaning_references
from labeling.judging.services.studies import refresh_waiting_flags
from providers.text.tokenization import compute_fingerprint

_TEST_WORD_PATTERN = re.compile(r"(?<![a-z])test(?![a-z])")
"""The word "test" in a lower-case file name. It matches in `my_test2`, but not in `latest`."""


class ExampleImporter(Importer):
    """Imports contexts with their labels and judgments, and creates any terms, meanings and editors that they need.

    Test rows for which neither the file nor `options` names a test set go to one that is named after `file_name`.
    """

    def __init__(self, file_name: str, options: ImportOptions = DEFAULT_OPTIONS) -> None:
        self._parser = ExampleParser(options)
        if self._parser.default_term_name:
            schema = ColumnSchema(required=("context",), optional=("term", *OPTIONAL_EXAMPLE_COLUMNS))
        else:
            schema = ColumnSchema(required=REQUIRED_EXAMPLE_COLUMNS, optional=OPTIONAL_EXAMPLE_COLUMNS)
        super().__init__(schema)
        self._file_stem = PurePath(file_name).stem
        self._senseval_key = options.senseval_key
        self._named_editor_key = build_editor_key(options.editor_name)
        self._converter = AnnotationToolConverter(self._parser.default_term_name, self._file_stem, options.editor_name)
        self._label_updater = LabelUpdater(self._parser.editors_by_key, self._named_editor_key)
        self._unlabelled_context_ids: list[int] = []
        """The staged contexts whose label is derived when they are published."""
        self._new_groups: list[NewExamples] = []
        self._overlapping_term_keys: set[str] = set()
        self._is_lexical_sample = False
        self._completed_terms: list[Term] = []
        """The terms on which this import sets `meanings_complete`."""

    @property
    def _new_examples(self) -> Iterator[ParsedExample]:
        """The examples that are not stored yet, in all splits and test sets."""
        return chain.from_iterable(group.examples for group in self._new_groups)

    @property
    def _test_sets(self) -> list[TestSet]:
        """The test sets that the test rows of the file belong to, both stored and unsaved."""
        return [group.test_set for group in self._new_groups if group.test_set]

    def read_content(self, content: bytes, file_name: str) -> Iterator[Row]:
        """Yield the rows of `content`, converting Label Studio and doccano records and applying any Senseval key."""
        rows = read_rows(content, file_name, self.schema, self._converter.convert_record)
        if self._senseval_key:
            rows = apply_answer_key(rows, self._senseval_key)
        yield from rows
        self.summary.notes += self._converter.build_notes()

    def import_rows(
        self, rows: Iterable[Row], progress: Progress | None = None, wait_for_lock: bool = True
    ) -> ImportSummary:
        """Import `rows` as the base class does, then requeue the contexts for which a study needs more judgments."""
        # Every parsed row stays in memory until the end, and the cyclic garbage collector would rescan them repeatedly.
        gc.disable()
        try:
            summary = super().import_rows(rows, progress, wait_for_lock)
        except BaseException:
            # `User` is not a staged model, so deleting the batch does not delete the new editors.
            new_editor_ids = [editor.pk for editor in self._parser.new_editors]
            User.objects.filter(pk__in=new_editor_ids, judgments=None).delete()
            raise
        finally:
            gc.enable()

        if self._parser.editors_by_key:
            study_term_ids = set(Assignment.objects.values_list("term", flat=True))
            refresh_waiting_flags(study_term_ids.intersection(self.list_term_ids()))
        return summary

    def parse_row(self, row: Row) -> None:
        self._is_lexical_sample |= is_lexical_sample_row(row)
        self._parser.parse_row(row)

    def plan_changes(self) -> None:
        """Separate the new examples from the stored ones, plan the label updates, and fill in the summary."""
        self._parser.clear_repeat_counts()
        splits = {destination.split for destination in self._parser.examples_by_destination}
        stored_contexts = load_stored_contexts(self._parser.terms_by_key.values(), splits)
        self._check_ids_not_reused(stored_contexts)

        self._new_groups, matches = self._partition_examples(stored_contexts)
        for example in self._new_examples:
            example.fingerprint = compute_fingerprint(example.marked_text.text)
        self._label_updater.plan_changes(matches)
        self._check_editor_is_unambiguous()

        self._add_counts_to_summary(matched_count=len(matches))
        self._label_updater.add_to_summary(self.summary)
        self._parser.name_resolver.add_to_summary(self.summary)
        self._add_notes_to_summary()
        self._check_split_overlap()
        if self._is_lexical_sample:
            self._plan_meanings_complete()

    def _plan_meanings_complete(self) -> None:
        """Set `meanings_complete` in memory on the terms that get new contexts: a lexical sample lists every sense."""
        terms_by_key = {example.term.key: example.term for example in self._new_examples}
        self._completed_terms = [term for term in terms_by_key.values() if not term.meanings_complete]
        for term in self._completed_terms:
            term.meanings_complete = True
        self.summary.add_list_note("Marked as having no other meaning (meanings_complete)", self._completed_terms)

    def _check_editor_is_unambiguous(self) -> None:
        """Raise `UserError` if the file's only editor has a generated name, under which other answers are stored.

        Two people's exports can get the same name, and a second opinion cannot be told from a correction.
        """
        locations = self._label_updater.changed_answer_locations
        editors = list(self._parser.editors_by_key.values())
        if locations and len(editors) == 1 and self._converter.generated_editor_names and not self._named_editor_key:
            raise UserError(
                f"Nothing was imported. The file does not say whose labels it has, and differs from those imported as "
                f"“{editors[0]}” in rows: {format_list(dict.fromkeys(locations))}. Name its editor with --editor, or "
                f"under “Editor” on the page: another name keeps both opinions, and “{editors[0]}” corrects the first."
            )

    def _check_ids_not_reused(self, stored_contexts: StoredContextIndex) -> None:
        """Raise `InvalidRowsError` if an id has another text or mention in `stored_contexts` or in the file."""
        texts_by_key = {}
        for contexts_by_key in stored_contexts.values():
            for key, stored in contexts_by_key.items():
                if key.has_external_id:
                    texts_by_key[key] = stored.marked_text

        row_errors = []
        for examples_by_key in self._parser.examples_by_destination.values():
            for key, example in examples_by_key.items():
                if not example.external_id:
                    continue
                first_text = texts_by_key.setdefault(key, example.marked_text)
                if example.marked_text != first_text:
                    message = (
                        f"The id {quote_value(example.external_id)} of “{example.term}” already has another text or "
                        "mention. Give this row a new id."
                    )
                    row_errors.append(format_row_error(example.source_location, message))
        if row_errors:
            raise InvalidRowsError(row_errors)

    def _partition_examples(
        self, stored_contexts: StoredContextIndex
    ) -> tuple[list[NewExamples], list[MatchedExample]]:
        """Return the parsed examples that are new, grouped by test set, and those that match `stored_contexts`."""
        test_set_resolver = TestSetResolver(stored_contexts)
        new_groups = []
        matches = []
        for destination in self._sort_destinations():
            examples_by_key = self._parser.examples_by_destination[destination]
            if destination.split == TRAIN:
                test_set = None
            elif destination.test_set_key:
                test_set_name = self._parser.test_set_names_by_key[destination.test_set_key]
                kind = self._parser.test_set_kinds_by_key.get(destination.test_set_key, TestSet.Kind.IMPORTED)
                test_set = test_set_resolver.resolve_by_name(test_set_name, kind)
            else:
                has_editors = bool(self._parser.editors_by_key)
                test_set = test_set_resolver.resolve_by_content(self._file_stem, examples_by_key.keys(), has_editors)

            stored_by_key = get_contexts_in_test_set(stored_contexts, test_set)
            new_examples = []
            for key, example in examples_by_key.items():
                if key in stored_by_key:
                    matches.append(MatchedExample(example, stored_by_key[key], destination.split))
                else:
                    new_examples.append(example)
            new_groups.append(NewExamples(test_set, new_examples))
        return new_groups, matches

    def _sort_destinations(self) -> list[Destination]:
        """Return the destinations with the unnamed test set last, so that it does not get the name of another.

        The others keep the order of the file, because collecting fills the newest test set of each kind.
        """
        return sorted(self._parser.examples_by_destination, key=lambda destination: destination == Destination(TEST))

    def _add_counts_to_summary(self, matched_count: int) -> None:
        """Count the new contexts and judgments in the summary. `matched_count` contexts are already stored."""
        counts = self.summary.counts
        for test_set, examples in self._new_groups:
            counts["New test contexts" if test_set else "New training contexts"] += len(examples)
        counts["Already there"] = matched_count
        counts["New judgments"] = sum(len(example.judgments_by_editor or ()) for example in self._new_examples)
        counts["Waiting for editors"] = sum(
            not (example.stated_label or example.judgments_by_editor or example.is_withheld)
            for example in self._new_examples
        )
        counts["Without a mention of the term"] = sum(example.marked_text.end == 0 for example in self._new_examples)

    def _add_notes_to_summary(self) -> None:
        """Add notes to the summary on the test sets, the new editors, and likely mistakes in offsets or split."""
        notes = self.summary.notes
        self.summary.add_list_note("Test set", [f"“{test_set}”" for test_set in self._test_sets])
        self.summary.add_list_note("New editors, who need a password to log in", self._parser.new_editors)
        if self._parser.partial_word_locations:
            notes.append(
                f"The mention begins or ends inside a word in rows {format_list(self._parser.partial_word_locations)}. "
                "Offsets count code points from 0, and end is exclusive."
            )
        if self._is_split_unspecified() and _TEST_WORD_PATTERN.search(self._file_stem.lower()):
            notes.append("These are training examples. If they are meant for testing, choose that split.")

    def _is_split_unspecified(self) -> bool:
        """Return whether the options name no split, and the file has no test row."""
        return not self._parser.required_split and not self._test_sets

    def _check_split_overlap(self) -> None:
        """Add a note on texts that are in both splits. Raise `UserError` for a test file whose split was omitted."""
        overlap = find_split_overlap(self._parser.terms_by_key.values(), self._new_groups)
        if overlap.are_all_test_texts and self._is_split_unspecified():
            raise UserError(
                "Every new row is already a test context. Choose the split: test, or train to learn from them anyway."
            )
        self._overlapping_term_keys = overlap.collected_term_keys
        if overlap.imported_count:
            self.summary.notes.append(
                f"Test contexts that overlap a training example: {overlap.imported_count:,}. "
                "They stay as given, and can make accuracy look higher than it is."
            )
        if overlap.collected_count:
            self.summary.notes.append(
                f"Test contexts that overlap a collected training document: {overlap.collected_count:,}. "
                "The next training cuts them out of it."
            )

    def stage_new_rows(self, batch_id: int) -> None:
        """Stage the new terms, meanings, test sets, contexts and judgments in `batch_id`, and save the new editors."""
        self._parser.name_resolver.stage_new_rows(batch_id)
        new_test_sets = [test_set for test_set in self._test_sets if not test_set.pk]
        stage_instances(TestSet, new_test_sets, batch_id)
        write_in_transactions(self._parser.new_editors, User.save)
        stage_contexts(self._new_groups, batch_id)
        if self._parser.editors_by_key:
            self._unlabelled_context_ids = stage_judgments(self._new_groups, self._parser.editors_by_key, batch_id)

    def list_term_ids(self) -> list[int]:
        return [term.pk for term in self._parser.terms_by_key.values()]

    def apply_updates(self) -> None:
        """Update the stored contexts, follow the merges since planning, and invalidate the terms."""
        resolver = self._parser.name_resolver
        resolver.check_new_meanings()
        self._label_updater.apply_changes(self.summary)
        relabel_contexts(self._unlabelled_context_ids)
        # A merge has moved only the rows that were staged at the time. Repeating it moves all that this import wrote.
        merges = []
        for meaning in resolver.load_merged_meanings():
            destination = cast(Meaning, meaning.merged_into)
            move_meaning_references(meaning, destination)
            merges.append(f"“{meaning}” into “{destination}”")
        self.summary.add_list_note("Merged during the import, with the imported labels", merges)

        completed_term_ids = {term.pk for term in self._completed_terms}
        Term.all_objects.filter(pk__in=completed_term_ids).update(meanings_complete=True)
        for test_set, examples in self._new_groups:
            change = Change.TEST_CONTEXTS if test_set else Change.TRAINING_DATA
            invalidate_terms({example.term.id for example in examples}, change)
        # Training cuts test contexts out of collected texts, so an overlap changes the training set too.
        overlapping_term_ids = {self._parser.terms_by_key[key].id for key in self._overlapping_term_keys}
        invalidate_terms(overlapping_term_ids, Change.TRAINING_DATA)
        defined_term_ids = {term.pk for term in resolver.new_terms}
        defined_term_ids.update(meaning.term_id for meaning in resolver.new_meanings)
        invalidate_terms(defined_term_ids | completed_term_ids, Change.DEFINITION)

"""Detecting imported texts that overlap the opposite split, as `find_overlap` defines it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from labeling.corpus.models import TestPart
from labeling.corpus.overlap import load_collected_texts, load_imported_texts, load_test_texts
from labeling.formats.importers.examples.records import NewExamples
from labeling.inventory.models import Term
from providers.text.overlap import find_overlap
from providers.text.tokenization import compute_fingerprint


@dataclass
class SplitOverlap:
    """How the new examples of an import overlap the opposite split, counting stored and new contexts."""

    imported_count: int = 0
    """The test contexts that overlap an imported training example, where one of the two is new."""
    collected_count: int = 0
    """The other new test contexts that overlap a collected training text."""
    collected_term_keys: set[str] = field(default_factory=set)
    """The terms whose collected texts overlap a new test context, and so must be cut."""
    are_all_test_texts: bool = False
    """Whether there are new training examples, and each has the words of a stored test context."""


def find_split_overlap(terms: Iterable[Term], new_groups: Iterable[NewExamples]) -> SplitOverlap:
    """Compare the examples in `new_groups` with one another and with the stored texts of `terms`."""
    test_texts_by_term: dict[str, list[str]] = defaultdict(list)
    training_texts_by_term: dict[str, list[str]] = defaultdict(list)
    for test_set, examples in new_groups:
        texts_by_term = test_texts_by_term if test_set else training_texts_by_term
        for example in examples:
            texts_by_term[example.term.key].append(example.marked_text.text)

    tested_term_ids = set(TestPart.objects.values_list("term", flat=True))
    overlap = SplitOverlap(are_all_test_texts=bool(training_texts_by_term))
    for term in terms:
        training_texts = training_texts_by_term.get(term.key, [])
        if training_texts:
            stored_test_texts = load_test_texts(term) if term.pk in tested_term_ids else []
            overlap.imported_count += len(find_overlap(stored_test_texts, training_texts).test_indices)
            test_fingerprints = set(map(compute_fingerprint, stored_test_texts))
            overlap.are_all_test_texts &= all(compute_fingerprint(text) in test_fingerprints for text in training_texts)
        if test_texts := test_texts_by_term.get(term.key):
            _add_overlap_of_test_texts(overlap, term, test_texts, training_texts)
    return overlap


def _add_overlap_of_test_texts(
    overlap: SplitOverlap, term: Term, test_texts: list[str], new_training_texts: list[str]
) -> None:
    """Count in `overlap` the new `test_texts` of `term` that overlap its stored or new training texts."""
    stored_training_texts = load_imported_texts(term) if term.pk else []
    imported_indices = find_overlap(test_texts, stored_training_texts + new_training_texts).test_indices
    collected_indices = find_overlap(test_texts, load_collected_texts(term) if term.pk else []).test_indices
    overlap.imported_count += len(imported_indices)
    overlap.collected_count += len(collected_indices - imported_indices)
    if collected_indices:
        overlap.collected_term_keys.add(term.key)

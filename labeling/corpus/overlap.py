"""The overlap between a term's test contexts and the texts that it learns from, as `find_overlap` defines it.

Training cuts the overlap out of collected texts. Imported examples and feedback stay as they were given.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Max

from labeling.corpus.models import Context, Split
from labeling.inventory.models import Term
from providers.text.overlap import find_overlap

NEWEST_TEST_CONTEXT_KEY = "newest_test_context_id"
"""The key in `ModelVersion.built_from` for `get_newest_test_context_id`. Later contexts were not cut from its data."""


class OverlappingContexts(NamedTuple):
    """The ids of the test contexts that overlap a term's training data. No id is in both sets."""

    imported_ids: set[int]
    """Those that overlap an imported example or feedback."""
    collected_ids: set[int]
    """Those that overlap only collected documents and their contexts."""


def load_test_texts(term: Term) -> list[str]:
    """Return the texts of the contexts of `term` in all test sets."""
    return list(term.contexts.filter(split=Split.TEST).values_list("text", flat=True))


def get_newest_test_context_id(term: Term) -> int:
    """Return the highest id of a test context of `term`, or 0 if it has none."""
    return term.contexts.filter(split=Split.TEST).aggregate(newest_id=Max("id", default=0))["newest_id"]


def load_imported_texts(term: Term) -> list[str]:
    """Return the texts of the training and pool contexts of `term` that come from no document."""
    return list(term.contexts.filter(document=None).exclude(split=Split.TEST).values_list("text", flat=True))


def load_collected_texts(term: Term) -> list[str]:
    """Return the texts of the training documents of `term`, and of its training and pool contexts from documents."""
    document_texts = term.hits.filter(document__side=Split.TRAIN).values_list("document__text", flat=True)
    contexts = term.contexts.filter(document__isnull=False).exclude(split=Split.TEST)
    return [*document_texts, *contexts.values_list("text", flat=True)]


def find_overlapping_contexts(term: Term) -> OverlappingContexts:
    """Return the test contexts of `term` that overlap its training data."""
    texts_by_id = dict(term.contexts.filter(split=Split.TEST).values_list("id", "text"))
    if not texts_by_id:
        return OverlappingContexts(set(), set())
    context_ids = list(texts_by_id)
    test_texts = list(texts_by_id.values())
    imported_ids = {context_ids[index] for index in find_overlap(test_texts, load_imported_texts(term)).test_indices}
    collected_ids = {context_ids[index] for index in find_overlap(test_texts, load_collected_texts(term)).test_indices}
    return OverlappingContexts(imported_ids, collected_ids - imported_ids)


def drop_overlapping_contexts(term: Term, contexts: Sequence[Context]) -> list[Context]:
    """Return those of `contexts`, saved or not, that overlap no test context of `term`."""
    shared_words = find_overlap(load_test_texts(term), [context.text for context in contexts]).shared_words
    return [context for index, context in enumerate(contexts) if index not in shared_words]

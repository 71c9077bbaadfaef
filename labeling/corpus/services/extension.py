"""Adding random contexts to a term's natural sample, without changing its training data or its judgments."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice

from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import Context, Split, TestSet
from labeling.corpus.overlap import load_collected_texts, load_imported_texts
from labeling.corpus.services.sampling import DocumentSampler, save_test_contexts
from labeling.corpus.sources.base import Source
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Term
from providers.text.overlap import find_overlap

DEFAULT_ADDED_CONTEXTS = 50
MAX_ADDED_CONTEXTS = 1000
_CONTEXTS_PER_OVERLAP_CHECK = 250


def extend_natural_sample(
    term: Term, sources: Sequence[Source], count: int, test_set: TestSet | None, progress: Progress
) -> str:
    """Add up to `count` contexts of `term` from `sources` to `test_set`, by default the current natural sample.

    Returns a summary for the user. Raises `UserError` if no unused document on the test side mentions the term.
    """
    if test_set and test_set.kind != TestSet.Kind.NATURAL:
        raise UserError(f"Only a natural sample can be extended, and “{test_set}” is none. Import more examples.")
    document_ids: set[int] = set()
    for index, source in enumerate(sources):
        source_progress = progress.create_subrange(index / len(sources), (index + 1) / len(sources))
        document_ids.update(source.mentioning(term, source_progress))

    sampler = DocumentSampler(term, source_name="", natural_document_ids=document_ids, is_extension=True)
    contexts = list(islice(_omit_overlapping_contexts(term, sampler.generate_natural_test_contexts()), count))
    if not contexts:
        raise UserError(
            f"Every test document that mentions “{term}” is in a natural sample already. Import more documents.",
            "nothing_found",
        )
    with transaction.atomic():
        load_locked_term(term.pk)
        test_contexts = term.contexts.filter(split=Split.TEST)
        previous_count = test_contexts.count()
        save_test_contexts(term, contexts, TestSet.Kind.NATURAL, test_set)
        added_count = test_contexts.count() - previous_count
    summary = f"Test contexts added: {added_count:,}."
    return summary if added_count == count else f"{summary} For more, import documents that mention “{term}”."


def _omit_overlapping_contexts(term: Term, contexts: Iterable[Context]) -> Iterator[Context]:
    """Yield those of `contexts` that overlap no training text of `term`, which its model has already learned from."""
    training_texts = [*load_imported_texts(term), *load_collected_texts(term)]
    for context_batch in batched(contexts, _CONTEXTS_PER_OVERLAP_CHECK):
        overlapping_indices = find_overlap([context.text for context in context_batch], training_texts).test_indices
        yield from (context for index, context in enumerate(context_batch) if index not in overlapping_indices)

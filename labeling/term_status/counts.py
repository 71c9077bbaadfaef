"""Counts of a term's documents, examples and other rows."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Count

from labeling.corpus.models import Split
from labeling.corpus.services.exclusions import ExclusionFilter
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import Judgment


class MeaningCounts(NamedTuple):
    """The numbers of training documents, training examples and test contexts that have one meaning."""

    meaning: Meaning
    document_count: int
    example_count: int
    test_context_count: int


def count_meaning_data(term: Term) -> list[MeaningCounts]:
    """Count the training and test data of each of `term`'s meanings. Retired meanings come last."""
    document_counts = _count_training_documents(term)
    context_counts = _count_labelled_contexts(term)
    return [
        MeaningCounts(
            meaning=meaning,
            document_count=document_counts[meaning.pk],
            example_count=context_counts[Split.TRAIN, meaning.pk],
            test_context_count=context_counts[Split.TEST, meaning.pk],
        )
        for meaning in term.meanings.order_by("retired", "id").prefetch_related("seed_phrases")
    ]


def _count_training_documents(term: Term) -> Counter[int]:
    """Count `term`'s training documents by the id of their assumed meaning, without the excluded ones."""
    exclusions = ExclusionFilter(term)
    hits = term.hits.filter(document__side=Split.TRAIN).values_list("meaning", "document", "document__url", "found_by")
    return Counter(
        meaning_id
        for meaning_id, document_id, url, found_by in hits
        if not exclusions.is_excluded(document_id, url, found_by)
    )


def _count_labelled_contexts(term: Term) -> Counter[tuple[str, int | None]]:
    """Count `term`'s contexts by split and meaning id, using the editorial label or else the assumed one."""
    contexts = term.contexts.filter(split__in=[Split.TRAIN, Split.TEST])
    groups = contexts.values_list("split", "verdict", "meanings", "assumed").annotate(Count("id"))
    counts: Counter[tuple[str, int | None]] = Counter()
    for split, verdict, editorial_ids, assumed_id, context_count in groups:
        meaning_ids = editorial_ids if verdict else [assumed_id]
        for meaning_id in meaning_ids:
            counts[split, meaning_id] += context_count
    return counts


def count_related_rows(term: Term) -> dict[str, int]:
    """Count the rows that would be deleted with `term`. The keys are labels for users."""
    return {
        "meanings": term.meanings.count(),
        "judgments": Judgment.objects.filter(context__term=term).count(),
        "labelled contexts": term.contexts.exclude(verdict="").count(),
        "other contexts": term.contexts.filter(verdict="").count(),
        "model versions": term.versions.count(),
    }

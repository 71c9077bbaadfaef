"""What follows from merging, retiring or restoring a meaning, be it on a page or by importing a terms file."""

from collections.abc import Sequence
from itertools import batched

from labeling.batches.services import ROWS_PER_QUERY
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Meaning, Term
from labeling.jobs.services import enqueue_jobs
from labeling.judging.labels import replace_meaning_in_labels
from labeling.judging.models import Judgment


def move_meaning_references(meaning: Meaning, into: Meaning) -> None:
    """Give `into` the judgments, labels, hits and earlier merges of `meaning`, and its role as the target.

    The caller must hold the term's lock, and sets `retired` and `merged_into` on `meaning` itself.
    """
    # The history goes on showing the name that the editor chose.
    judgments = Judgment.all_objects.filter(context__term=meaning.term_id, meanings=[meaning.pk], meaning_name="")
    judgments.update(meaning_name=meaning.name)
    replace_meaning_in_labels(meaning.term_id, meaning.pk, into.pk)
    meaning.hits.update(meaning=into)
    Term.all_objects.filter(target=meaning).update(target=into)
    Meaning.all_objects.filter(merged_into=meaning).update(merged_into=into)


def rescore_and_retrain(term_ids: Sequence[int]) -> None:
    """Invalidate the scores of `term_ids`, whose sets of meanings have changed, and train those that have models."""
    invalidate_terms(term_ids, Change.TEST_LABELS)
    for id_batch in batched(term_ids, ROWS_PER_QUERY):
        trained_terms = Term.objects.filter(pk__in=id_batch, versions__isnull=False, meanings__retired=False)
        enqueue_jobs("train", trained_terms.distinct().values_list("pk", flat=True), {})

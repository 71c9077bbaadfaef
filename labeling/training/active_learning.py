"""Active learning for studies that improve models: queue uncertain contexts for editors, and decide when to retrain."""

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery

from labeling.corpus.models import Split
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Study
from labeling.judging.services.queue import REOPENED_SORT_KEY
from labeling.serving.model_cache import load_active_model
from labeling.serving.models import ModelVersion
from labeling.training.candidates import (
    get_unlabelled_contexts,
    load_candidates,
    save_in_training_split,
    select_uncertain_candidates,
)

MAX_QUEUED_CONTEXTS = 30
MIN_JUDGMENTS_TO_RETRAIN = 5


def _get_active_learning_terms() -> QuerySet[Term]:
    """Return the terms in studies whose work includes improving models."""
    return Term.objects.filter(assignment__study__work__in=[Study.Work.IMPROVE, Study.Work.BOTH])


def queue_uncertain_contexts(term: Term) -> None:
    """Move the unlabelled contexts that `term`'s active model is least sure of to the front of the judging queue.

    Does nothing unless the term is in a study that improves models. A selected context moves from the pool to the
    training split permanently, so that a late judgment of it is not lost. The previous selection is withdrawn, except
    for the contexts that are leased, skipped, partly judged or reopened.
    """
    if not _get_active_learning_terms().filter(pk=term.pk).exists():
        return
    model = load_active_model(term.name)
    if model is None:
        return

    unlabelled_contexts = get_unlabelled_contexts(term).filter(queue_sort_key__gt=REOPENED_SORT_KEY, leases=None)
    candidates = load_candidates(term, unlabelled_contexts)
    selection = select_uncertain_candidates(term, model, candidates, MAX_QUEUED_CONTEXTS)

    with transaction.atomic():
        lock_terms([term.pk])
        # A negative sort key marks a context of the previous selection, which this one replaces.
        previous_selection = unlabelled_contexts.filter(queue_sort_key__lt=0)
        previous_selection.filter(document__isnull=False).update(waiting=False)
        previous_selection.update(queue_sort_key=-F("queue_sort_key"))
        for rank, (context, _) in enumerate(selection):
            sort_key = _compute_priority_sort_key(rank, context.queue_sort_key)
            if save_in_training_split(context):
                unlabelled_contexts.filter(pk=context.pk).update(waiting=True, queue_sort_key=sort_key)


def _compute_priority_sort_key(rank: int, old_sort_key: int) -> int:
    """Return a negative sort key, which comes before all ordinary ones and is lowest for `rank` 0.

    It keeps the last two digits of `old_sort_key`, which decide whether several editors judge the context.
    """
    last_two_digits = abs(old_sort_key) % 100
    return -(100 * (MAX_QUEUED_CONTEXTS - rank) + last_two_digits)


def get_terms_due_for_training() -> list[Term]:
    """Return the active learning terms that changed since training and have enough new judgments or an empty queue."""
    newest_versions = ModelVersion.objects.filter(term=OuterRef("pk")).order_by("-trained_at")
    terms = _get_active_learning_terms().annotate(trained_at=Subquery(newest_versions.values("trained_at")[:1]))
    due_terms: list[Term] = []
    for term in terms.filter(changed_at__gt=F("trained_at")):
        waiting_contexts = term.contexts.filter(split=Split.TRAIN, waiting=True)
        is_queue_empty = not waiting_contexts.exclude(leases__skipped=True).exists()
        new_judgments = Judgment.objects.filter(
            context__term=term, context__split=Split.TRAIN, created_at__gt=term.trained_at
        )
        # The slice stops the count at the threshold.
        if is_queue_empty or new_judgments[:MIN_JUDGMENTS_TO_RETRAIN].count() == MIN_JUDGMENTS_TO_RETRAIN:
            due_terms.append(term)
    return due_terms

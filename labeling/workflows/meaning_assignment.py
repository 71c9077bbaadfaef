"""Gives contexts that editors or the model call "other" a new or an existing meaning."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db import transaction

from labeling.accounts.models import User
from labeling.corpus.models import Context, Verdict
from labeling.discovery.context_groups import MAX_GROUPED_CONTEXTS
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import load_current_meaning, save_meaning
from labeling.jobs.models import Job
from labeling.judging.models import Judgment, Study
from labeling.judging.services.judgments import save_rulings
from labeling.judging.services.queue import reopen_contexts
from labeling.training.candidates import build_contexts_of_documents, get_unlabelled_contexts, save_in_training_split
from labeling.workflows.jobs import start_jobs

MAX_SELECTED_CONTEXTS = 2 * MAX_GROUPED_CONTEXTS
"""Enough for all the groups of the editors and all those of the model."""


class ContextSelection(NamedTuple):
    """The contexts that an admin has chosen. One that is not stored yet is identified by its training document."""

    context_ids: Collection[int] = ()
    document_ids: Collection[int] = ()


class AssignmentResult(NamedTuple):
    """The meaning that `assign_meaning` saved or found, what happened to the contexts, and the job that it queued."""

    meaning: Meaning
    labelled_count: int
    reopened_count: int
    ignored_count: int
    """The selected contexts that have been deleted, or that now have a label other than "other" or "disputed"."""
    job: Job | None


@transaction.atomic
def assign_meaning(
    admin: User,
    meaning: Meaning,
    selection: ContextSelection,
    *,
    seed_phrases: Sequence[str] = (),
    reopen: bool = False,
    retrain: bool = False,
) -> AssignmentResult:
    """Label the contexts of `selection` with `meaning`, by rulings of `admin`. An unsaved `meaning` is added first.

    With `reopen`, the contexts that `_select_reopenable_contexts` accepts go back to the editors instead. `retrain`
    queues the training of the term, which first collects with a new meaning's `seed_phrases` if the term learns from
    collected documents. No context leaves the test split, so none of those ever trains.
    """
    term = load_locked_term(meaning.term_id)
    is_new = meaning.pk is None
    meaning = save_meaning(meaning, seed_phrases) if is_new else load_current_meaning(meaning)

    contexts = _load_judged_contexts(term, selection) + _store_unlabelled_contexts(term, selection)
    reopened_contexts = _select_reopenable_contexts(term, contexts) if reopen else []
    labelled_contexts = [context for context in contexts if context not in reopened_contexts]
    reopen_contexts(reopened_contexts)
    save_rulings(admin, labelled_contexts, meaning.pk)

    job = None
    if retrain:
        needs_documents = is_new and bool(seed_phrases) and term.hits.exists()
        [job] = start_jobs("learn" if needs_documents else "train", [term])
    selected_count = len(set(selection.context_ids)) + len(set(selection.document_ids))
    return AssignmentResult(
        meaning, len(labelled_contexts), len(reopened_contexts), selected_count - len(contexts), job
    )


def _load_judged_contexts(term: Term, selection: ContextSelection) -> list[Context]:
    """Return the contexts of `selection` that are still labelled "other" or disputed."""
    return list(term.contexts.filter(pk__in=selection.context_ids, verdict__in=[Verdict.OTHER, Verdict.DISPUTED]))


def _store_unlabelled_contexts(term: Term, selection: ContextSelection) -> list[Context]:
    """Store the unlabelled training-side contexts of `selection` in the training split, and return them."""
    candidates = list(get_unlabelled_contexts(term).filter(pk__in=selection.context_ids))
    candidates += build_contexts_of_documents(term, selection.document_ids)
    stored_contexts = []
    for context in candidates:
        if save_in_training_split(context):
            stored_contexts.append(context)
    return stored_contexts


def _select_reopenable_contexts(term: Term, contexts: Sequence[Context]) -> list[Context]:
    """Return those of `contexts` whose split the study of `term` offers, and on which no editors disagree.

    Reopening withdraws a context's judgments, which would erase a disagreement from the quality report.
    """
    answers_by_context_id = defaultdict(set)
    for judgment in Judgment.objects.filter(context__in=contexts, current=True):
        answers_by_context_id[judgment.context_id].add((judgment.verdict, *judgment.meanings))
    offered_splits = Study.get_for_term(term.pk).splits
    return [
        context
        for context in contexts
        if context.split in offered_splits and len(answers_by_context_id[context.pk]) <= 1
    ]

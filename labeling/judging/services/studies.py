"""Saves and deletes studies, and updates which contexts wait for judgments as a result."""

from collections.abc import Iterable, Sequence
from itertools import batched

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from labeling.accounts.models import User
from labeling.batches.services import ROWS_PER_QUERY, write_in_transactions
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Split, TestSet
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Term
from labeling.judging.labels import relabel_contexts
from labeling.judging.models import Assignment, Judgment, QueueCursor, Study
from labeling.judging.selection import build_vote_count_expression


def save_study(
    study: Study, terms: Iterable[Term], editors: Iterable[User], test_sets: Iterable[TestSet] | None = None
) -> Study:
    """Validate and save `study` with exactly these `terms`, `editors` and, unless it is None, `test_sets`.

    A term in another study moves to this one.
    """
    study.full_clean()
    term_names_by_id = {term.pk: term.name for term in terms}
    with transaction.atomic():
        lock_terms(_get_assigned_term_ids(study) | term_names_by_id.keys())
        _reject_deleted_rows(study, term_names_by_id)
        study.save()
        study.editors.set(editors)
        if test_sets is not None:
            study.test_sets.set(test_sets)
        previous_term_ids = _get_assigned_term_ids(study)
        added_term_ids = term_names_by_id.keys() - previous_term_ids
        Assignment.objects.filter(term__in=previous_term_ids ^ term_names_by_id.keys()).delete()
        Assignment.objects.bulk_create([Assignment(term_id=term_id, study=study) for term_id in added_term_ids])
        # Without their earlier positions, all editors start on the same term and contexts.
        QueueCursor.objects.filter(term__in=added_term_ids).delete()
    refresh_waiting_flags(previous_term_ids | term_names_by_id.keys())
    return study


def delete_study(study: Study) -> None:
    """Delete `study`. Its judgments are kept, and its terms become accessible to every editor."""
    with transaction.atomic():
        term_ids = _get_assigned_term_ids(study)
        lock_terms(term_ids)
        study.delete()
    refresh_waiting_flags(term_ids)


def _get_assigned_term_ids(study: Study) -> set[int]:
    return set(study.assignments.values_list("term", flat=True)) if study.pk else set()


def _reject_deleted_rows(study: Study, term_names_by_id: dict[int, str]) -> None:
    """Raise `UserError` if `study`, or one of the terms in `term_names_by_id`, has been deleted since it was loaded."""
    if study.pk and not Study.objects.filter(pk=study.pk).exists():
        raise UserError(f"The study “{study}” has been deleted.", "not_found")
    stored_term_ids = set(Term.all_objects.filter(pk__in=term_names_by_id).values_list("id", flat=True))
    for term_id, term_name in term_names_by_id.items():
        if term_id not in stored_term_ids:
            raise UserError(f"The term “{term_name}” has been deleted, so the study was not saved.", "conflict")


def refresh_waiting_flags(term_ids: Iterable[int]) -> None:
    """Set `waiting` on each judged context of `term_ids` to whether it has fewer votes than its study now requires."""
    for term_id_chunk in batched(term_ids, ROWS_PER_QUERY):
        studies = list(Study.objects.filter(assignments__term__in=term_id_chunk).distinct())
        studies.append(Study())  # Its `pk` is None, so it matches the terms that are in no study.
        for study in studies:
            _refresh_study_contexts(study, Term.objects.filter(pk__in=term_id_chunk, assignment__study=study.pk))


def _refresh_study_contexts(study: Study, terms: QuerySet[Term]) -> None:
    """Relabel the judged contexts of `terms` whose `waiting` does not match the overlap of `study`.

    It writes in short transactions, so that editors can save judgments in between.
    """
    # Naming the splits lets the database's index skip the pool, whose contexts have no judgments.
    contexts = Context.objects.filter(term__in=terms, split__in=[Split.TRAIN, Split.TEST], ruled=False)
    judged_contexts = contexts.exclude(verdict="").alias(vote_count=build_vote_count_expression())
    lacks_votes = Q(vote_count__lt=study.required_judgment_count_expression)
    has_surplus = Exists(Judgment.objects.filter(context=OuterRef("pk"), current=True, kind=Judgment.Kind.SURPLUS))
    outdated_contexts = judged_contexts.filter(
        (lacks_votes & (Q(waiting=False) | has_surplus)) | (~lacks_votes & Q(waiting=True))
    )
    # In the order of the terms, because one transaction can lock several.
    rows = list(outdated_contexts.order_by("term_id").values_list("term", "id"))
    write_in_transactions(batched(rows, ROWS_PER_QUERY), _relabel_rows)


def _relabel_rows(rows: Sequence[tuple[int, int]]) -> None:
    """Lock the terms of `rows`, which are pairs of a term id and a context id, and relabel their contexts."""
    lock_terms({term_id for term_id, _ in rows})
    relabel_contexts(context_id for _, context_id in rows)

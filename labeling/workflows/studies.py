"""Runs studies: saves them, leases their contexts, and counts their progress."""

from collections.abc import Iterable, Sequence

from django.db.models import Count, QuerySet, Sum

from labeling.accounts.models import User
from labeling.corpus.models import Context, Split, TestSet, Verdict
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Study
from labeling.judging.services.queue import is_prefetch_due, lease_contexts, prefetch_contexts
from labeling.judging.services.studies import save_study
from labeling.judging.study_scope import get_offered_contexts, get_verdict_assignments
from labeling.workflows.jobs import start_jobs
from labeling.workflows.verdict_studies import refresh_assignments, refresh_relabelled_terms, refresh_verdict_studies


def save_study_and_start_training(
    study: Study, terms: Sequence[Term], editors: Iterable[User], test_sets: Iterable[TestSet] | None = None
) -> Study:
    """Call `save_study`, and queue the jobs that `study` needs: more test contexts for a verdict, or training.

    Training selects the contexts that improve a model, so a term with no selected context waiting is trained first.
    """
    save_study(study, terms, editors, test_sets)
    if study.work == Study.Work.VERDICT:
        refresh_assignments(study.assignments.all())
    if Split.TRAIN in study.splits:
        # The contexts that active learning selected have negative sort keys.
        selected_contexts = Context.objects.filter(term__in=study.terms, waiting=True, queue_sort_key__lt=0)
        start_jobs("train", study.terms.exclude(pk__in=selected_contexts.values("term")))
    return study


def lease_study_contexts(editor: User, term_id: int | None = None, test_set_id: int | None = None) -> list[Context]:
    """Call `lease_contexts`, after stopping and resuming the terms of verdict studies."""
    refresh_verdict_studies(term_id)
    return lease_contexts(editor, term_id, test_set_id)


def prefetch_study_contexts(editor: User, term_id: int | None = None, test_set_id: int | None = None) -> list[Context]:
    """Call `prefetch_contexts`, after stopping the terms that new judgments have decided.

    This runs after every answer, so it computes verdicts only when a batch is due.
    """
    if not is_prefetch_due(editor):
        return []
    refresh_relabelled_terms()
    return prefetch_contexts(editor, term_id, test_set_id)


def get_study_progress() -> list[tuple[Study, dict[str, int]]]:
    """Return each study with its counts of terms, judgments, waiting contexts and disputed contexts.

    The waiting contexts of a verdict study are a forecast. The last study is an unsaved one, with the counts of the
    terms that are in no study.
    """
    refresh_relabelled_terms()
    term_counts = _count_by_study(Term.objects.order_by(), "assignment__study")
    judgment_counts = _count_by_study(Judgment.objects.filter(current=True), "context__term__assignment__study")
    judgeable_terms = Term.objects.filter(meanings__retired=False)
    waiting_contexts = get_offered_contexts(include_forecast=False).filter(term__in=judgeable_terms)
    waiting_counts = _count_by_study(waiting_contexts, "term__assignment__study")
    forecast_counts = dict(get_verdict_assignments().values_list("study").annotate(Sum("forecast_count")))
    disputed_counts = _count_by_study(Context.objects.filter(verdict=Verdict.DISPUTED), "term__assignment__study")
    progress = []
    for study in [*Study.objects.prefetch_related("editors"), Study(work=Study.Work.BOTH)]:
        counts = {
            "terms": term_counts.get(study.pk, 0),
            "judgments": judgment_counts.get(study.pk, 0),
            "waiting": waiting_counts.get(study.pk, 0) + forecast_counts.get(study.pk, 0),
            "disputed": disputed_counts.get(study.pk, 0),
        }
        progress.append((study, counts))
    return progress


def _count_by_study(rows: QuerySet, study_lookup: str) -> dict[int | None, int]:
    """Count `rows` by the study id that `study_lookup` leads to, which is None for a term in no study."""
    return dict(rows.values_list(study_lookup).annotate(Count("id")))

"""The contexts that editors judged "other", in groups that may be missing meanings."""

from django.db.models import Prefetch

from labeling.corpus.models import Context, Verdict
from labeling.discovery.context_groups import MAX_GROUPED_CONTEXTS, ContextGroup, group_contexts
from labeling.inventory.models import Term
from labeling.judging.models import Judgment


def group_other_contexts(term: Term) -> list[ContextGroup]:
    """Cluster the newest of `term`'s contexts that editors judged "other". A cluster may be a missing meaning."""
    return group_contexts(term, _get_other_contexts(term))


def _get_other_contexts(term: Term) -> list[Context]:
    """Return the newest contexts that are labelled "other", or are disputed and have a vote for "other".

    Their judgments are prefetched with their editors, for the votes and notes.
    """
    other_judgments = Judgment.objects.filter(context__term=term, current=True, verdict=Verdict.OTHER)
    labelled_contexts = term.contexts.filter(verdict=Verdict.OTHER)
    disputed_contexts = term.contexts.filter(verdict=Verdict.DISPUTED, pk__in=other_judgments.values("context"))
    newest_contexts = (labelled_contexts | disputed_contexts).order_by("-id")
    judgments = Prefetch("judgments", Judgment.objects.select_related("editor").order_by("id"))
    return list(newest_contexts.prefetch_related(judgments)[:MAX_GROUPED_CONTEXTS])

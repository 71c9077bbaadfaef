"""The contexts that a model answers "other", in groups that may be missing meanings."""

from collections.abc import Sequence

from labeling.corpus.models import Context
from labeling.discovery.context_groups import MAX_GROUPED_CONTEXTS, ContextGroup, group_contexts
from labeling.inventory.models import Term
from labeling.serving.model_cache import load_active_model
from labeling.training.candidates import PredictedContext, load_candidates_with_documents, predict_candidates
from providers.base import ProviderError
from providers.labels import OTHER_MEANING_ID

MIN_OTHER_ANSWERS = 3
"""Fewer "other" answers are not grouped. With this many, clustering yields a group of `MIN_GROUP_SIZE`."""
MIN_GROUP_SIZE = 2


def group_other_answers(term: Term) -> list[ContextGroup]:
    """Cluster the unlabelled training-side contexts that the active model of `term` answers "other".

    There are no groups if the term has no model that can be loaded. A context from a training document is unsaved.
    """
    try:
        model = load_active_model(term.name)
        predictions = predict_candidates(term, model, load_candidates_with_documents(term)) if model else []
    except ProviderError:
        return []
    listed_contexts = [context for context, meaning_id in predictions if meaning_id != OTHER_MEANING_ID]
    groups = group_contexts(term, select_groupable_contexts(term, predictions), listed_contexts)
    return [group for group in groups if len(group.contexts) >= MIN_GROUP_SIZE]


def select_groupable_contexts(term: Term, predictions: Sequence[PredictedContext]) -> list[Context]:
    """Return the contexts of `predictions` that are answered "other", or none if they are too few to group.

    A mention in an excluded phrase is omitted, because an admin has already decided that it needs no meaning.
    """
    contexts = [
        context
        for context, meaning_id in predictions
        if meaning_id == OTHER_MEANING_ID and term.mention_finder.find_fixed_meaning(context.marked_text) is None
    ]
    return contexts[:MAX_GROUPED_CONTEXTS] if len(contexts) >= MIN_OTHER_ANSWERS else []

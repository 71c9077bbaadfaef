"""Locks the term of a context, which is the first step of every write that starts from a context id."""

from django.db import connection
from django.db.models import QuerySet

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Split
from labeling.inventory.changes import lock_terms
from labeling.judging.compiled_queries import compile_query
from labeling.judging.labels import CONTEXT_LABEL_FIELDS


def load_locked_context(context_id: int) -> Context:
    """Lock the term of the context `context_id`, and return the context with its `CONTEXT_LABEL_FIELDS`.

    Raises `UserError` if the context has been deleted or is in the pool.
    """
    context = _load_context(context_id)
    if connection.features.has_select_for_update:  # On SQLite, the transaction already holds the only write lock.
        lock_terms([context.term_id])
        context = _load_context(context_id)  # The previous holder of the lock may have changed or deleted it.
    return context


def build_unknown_context_error(context_id: int) -> UserError:
    """Return the error for a `context_id` that does not exist, or that the caller may not judge."""
    return UserError(f"There is no context {context_id} to judge. It may have been deleted.", "not_found")


def _load_context(context_id: int) -> Context:
    contexts = _fetch_contexts(context_id)
    if not contexts or contexts[0].split == Split.POOL:
        raise build_unknown_context_error(context_id)
    return contexts[0]


@compile_query
def _fetch_contexts(context_id: int) -> QuerySet[Context]:
    return Context.objects.only(*CONTEXT_LABEL_FIELDS).filter(pk=context_id)

"""Helpers for tests that review contexts."""

from tests.support import factories
from tests.support.judging import judge_context


def create_dispute(term, text, editor, second_editor):
    """Return a test context on which `editor` says "other" and `second_editor` the target. It needs an overlap of 2."""
    context = factories.create_context(term, text, test_set="set")
    judge_context(editor, context, "other", note="a <bee>")
    judge_context(second_editor, context, term.target_id)
    return context


def load_review_batch(client, **query):
    return client.get("/api/v1/reviews", query).json()


def post_review(client, item, choice, key="a", undo=False, **fields):
    """Save, or `undo`, a review of `item`, which is one of the contexts of `load_review_batch`."""
    body = {"context": item["id"], "state": item["state"], "choice": choice, "key": key, **fields}
    return client.post("/api/v1/reviews/undo" if undo else "/api/v1/reviews", body)

"""Fixtures for the tests of the dashboard pages."""

import pytest

from labeling.judging.services.judgments import save_judgment
from tests.support import factories
from tests.support.jobs import run_job_inline


@pytest.fixture
def judged_queen(trained_queen, editor):
    """The term "queen" with the vote trained too, and 24 judged test contexts, of which the last four are hard."""
    for context in trained_queen.contexts.filter(waiting=True):
        save_judgment(editor, context.pk, context.assumed_id, key=str(context.pk))
    for text, label in [
        ("queen", "Chess"),
        ("queen tour rook", "Chess"),
        ("queen pawn album", "Band"),
        ("a queen bee", "other"),
    ]:
        factories.create_context(trained_queen, text, label, test_set="seed phrases")
    run_job_inline("train", trained_queen, provider="vote")
    return trained_queen

"""Which contexts of an Improve study stay in the editors' queue when the term is retrained."""

import pytest

from labeling.inventory.models import Meaning
from labeling.judging.models import Study
from labeling.judging.services.queue import get_waiting_contexts, lease_contexts, reserve_context, skip_context
from labeling.judging.services.studies import save_study
from labeling.training.active_learning import get_terms_due_for_training, queue_uncertain_contexts
from labeling.workflows.meaning_assignment import ContextSelection, assign_meaning
from tests.support.judging import judge_context


@pytest.fixture
def selected_contexts(trained_queen):
    """The contexts from documents that active learning has queued, in a study with an overlap of two."""
    save_study(Study(name="study", work="improve", overlap=2), [trained_queen], [])
    queue_uncertain_contexts(trained_queen)
    return list(get_waiting_contexts().filter(document__isnull=False).order_by("queue_sort_key"))


def test_a_new_selection_withdraws_only_the_contexts_that_no_editor_has_touched(
    trained_queen, selected_contexts, editor, monkeypatch
):
    leased_context, skipped_context, half_judged_context, _, *_ = selected_contexts
    reserve_context(editor, leased_context.pk)
    skip_context(editor, skipped_context.pk)
    judge_context(editor, half_judged_context, "other")
    monkeypatch.setattr("labeling.training.active_learning.select_uncertain_candidates", lambda *_: [])

    queue_uncertain_contexts(trained_queen)

    assert set(get_waiting_contexts()) == {leased_context, skipped_context, half_judged_context}


def test_a_reopened_context_stays_first_in_the_queue(trained_queen, selected_contexts, admin, editor, monkeypatch):
    context = selected_contexts[-1]
    judge_context(editor, context, "other")
    assign_meaning(admin, Meaning(term=trained_queen, name="Bee"), ContextSelection([context.pk]), reopen=True)

    queue_uncertain_contexts(trained_queen)
    assert lease_contexts(editor)[0] == context

    editor.leases.all().delete()
    monkeypatch.setattr("labeling.training.active_learning.select_uncertain_candidates", lambda *_: [])
    queue_uncertain_contexts(trained_queen)
    assert list(get_waiting_contexts()) == [context]


def test_a_term_is_due_for_training_when_only_skipped_contexts_are_left(trained_queen, selected_contexts, editor):
    judge_context(editor, selected_contexts[0], "other")
    assert get_terms_due_for_training() == []

    for context in selected_contexts:
        skip_context(editor, context.pk)

    assert get_terms_due_for_training() == [trained_queen]

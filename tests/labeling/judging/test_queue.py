"""Which contexts the queue leases to which editor."""

import pytest

from labeling.core.exceptions import UserError
from labeling.judging.models import Study
from labeling.judging.services.flags import end_unflagged_skips
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.queue import get_editor_progress, lease_contexts, skip_context
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import delete_term, retire_meaning
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context, judge_whole_queue


def test_a_study_with_editors_leases_only_to_them(queen, editor, second_editor):
    create_waiting_contexts(queen, 1)
    save_study(Study(name="study"), [queen], [editor])
    assert lease_contexts(second_editor) == []
    assert len(lease_contexts(editor)) == 1


def test_an_editor_gets_three_consecutive_batches_of_each_term(queen, editor):
    create_waiting_contexts(queen, 40)
    create_waiting_contexts(factories.create_term("mole", {"Spy": []}), 40)

    term_ids = [context.term_id for context in judge_whole_queue(editor, "other")]

    first_term_id = term_ids[0]
    second_term_id = term_ids[30]
    assert term_ids[:60] == [first_term_id] * 30 + [second_term_id] * 30
    assert first_term_id != second_term_id


def test_a_skipped_context_is_leased_to_other_editors_or_again_on_request(queen, editor, second_editor):
    [context] = create_waiting_contexts(queen, 1)
    skip_context(editor, context.pk)
    assert lease_contexts(editor) == []
    assert get_editor_progress(editor)["skipped"] == 1

    assert lease_contexts(second_editor) == [context]
    second_editor.leases.all().delete()
    end_unflagged_skips(editor, None, None)
    assert lease_contexts(editor) == [context]


def test_including_the_skipped_contexts_of_one_term_keeps_the_skips_of_other_terms(queen, editor):
    for term in (queen, factories.create_term("crane", {"Bird": []})):
        [context] = create_waiting_contexts(term, 1)
        skip_context(editor, context.pk)

    end_unflagged_skips(editor, queen.pk, None)
    leased_contexts = lease_contexts(editor, queen.pk)

    assert [context.term for context in leased_contexts] == [queen]
    assert get_editor_progress(editor)["skipped"] == 1


def test_an_editor_outside_a_study_can_judge_only_contexts_leased_earlier(queen, editor, second_editor):
    create_waiting_contexts(queen, 1)
    [leased_context] = lease_contexts(second_editor)
    [unleased_context] = create_waiting_contexts(queen, 1)
    save_study(Study(name="closed"), [queen], [editor])

    skip_context(second_editor, unleased_context.pk)  # A skip is stored as a lease, and must not grant access.
    with pytest.raises(UserError, match="no context"):
        judge_context(second_editor, unleased_context, "other")

    assert judge_context(second_editor, leased_context, "other").kind == "vote"
    assert judge_context(second_editor, leased_context, "cannot tell").kind == "vote"
    assert judge_context(editor, unleased_context, "other").kind == "vote"


def test_a_batch_gets_its_full_share_of_gold_contexts_wherever_the_sample_starts(queen, admin, editor):
    for context in create_waiting_contexts(queen, 20)[:10]:
        save_ruling(admin, context.pk, "other", gold=True)
    save_study(Study(name="study", gold_percent=50), [queen], [])

    gold_counts = [sum(context.gold for context in lease_contexts(editor)) for _ in range(10)]

    assert gold_counts == [10] * 10


def test_gold_contexts_of_a_retired_meaning_are_not_leased(queen, admin, editor):
    band, chess = queen.meanings.all()
    band_context, chess_context, *_ = create_waiting_contexts(queen, 12)
    save_ruling(admin, band_context.pk, band.pk, gold=True)
    save_ruling(admin, chess_context.pk, chess.pk, gold=True)
    save_study(Study(name="study", gold_percent=50), [queen], [])
    retire_meaning(chess)

    assert [context for context in lease_contexts(editor) if context.gold] == [band_context]


def test_leasing_continues_with_the_next_term_if_one_has_just_been_deleted(queen, editor, monkeypatch):
    [context] = create_waiting_contexts(queen, 1)
    deleted_term = factories.create_term("crane", {"Bird": []})
    delete_term(deleted_term)
    term_ids = [deleted_term.pk, queen.pk]
    monkeypatch.setattr("labeling.judging.services.queue._iterate_candidate_term_ids", lambda *_: term_ids)

    assert lease_contexts(editor) == [context]

"""How votes and rulings determine the label of a context."""

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Split
from labeling.evaluation.metrics import EvaluationMetrics, Scenario
from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.judging.models import Judgment, Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.queue import skip_context
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import delete_term, merge_meanings, retire_meaning
from tests.support.judging import create_waiting_contexts, judge_context


def count_evaluated_contexts(test_set):
    """Return the number of contexts in `test_set` that count in the accuracy on editorial labels."""
    return EvaluationMetrics(test_set).get_accuracy(Scenario("cascade", "m-way", "editorial")).n


def test_a_disputed_context_is_excluded_from_accuracy_until_a_ruling(trained_queen, admin, editor, second_editor):
    save_study(Study(name="study", overlap=2), [trained_queen], [])
    context = trained_queen.contexts.filter(split=Split.TEST).first()
    judge_context(editor, context, context.assumed_id)
    judge_context(second_editor, context, "other")
    assert count_evaluated_contexts(context.test_set) == 0

    save_ruling(admin, context.pk, context.assumed_id)
    judge_context(editor, context, "cannot tell")  # A later vote does not override the ruling.

    assert count_evaluated_contexts(context.test_set) == 1
    assert Context.objects.get(pk=context.pk).meanings == [context.assumed_id]


def test_a_surplus_answer_becomes_the_label_when_the_only_vote_is_undone(queen, editor, second_editor):
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    late_judgment = judge_context(second_editor, context, queen.target_id)
    assert late_judgment.kind == "surplus"

    judge_context(editor, context, "undo")

    assert Context.objects.values_list("verdict", "meanings", "waiting").get() == ("meaning", [queen.target_id], False)
    assert Judgment.objects.get(pk=late_judgment.pk).kind == "vote"


def test_an_undo_with_no_answer_to_retract_records_nothing_and_ends_a_skip(queen, editor):
    [context] = create_waiting_contexts(queen, 1)
    skip_context(editor, context.pk)

    judge_context(editor, context, "undo")

    assert not Judgment.objects.exists()
    assert editor.leases.get().skipped is False


def test_other_is_refused_if_a_meaning_was_added_after_the_choices_were_shown(queen, editor):
    [context] = create_waiting_contexts(queen, 1)
    shown_ids = list(queen.meanings.values_list("id", flat=True))
    save_meaning(Meaning(term=queen, name="Bee"))

    with pytest.raises(UserError, match="“Bee” has been added"):
        judge_context(editor, context, "other", offered_ids=shown_ids)

    assert not Judgment.objects.exists()
    assert judge_context(editor, context, queen.target_id, offered_ids=shown_ids).offered == shown_ids


def test_a_shown_meaning_stands_for_its_successor_and_is_refused_once_that_is_retired(queen, editor):
    [context] = create_waiting_contexts(queen, 1)
    band, chess = queen.meanings.all()
    shown_ids = [band.pk, chess.pk]
    merge_meanings(band, chess)
    assert judge_context(editor, context, band.pk, offered_ids=shown_ids).meanings == [chess.pk]

    retire_meaning(chess)

    for meaning in (band, chess):
        with pytest.raises(UserError, match="has been retired"):
            judge_context(editor, context, meaning.pk, offered_ids=shown_ids)


def test_writes_on_a_context_of_a_deleted_term_say_so(queen, admin, editor):
    [context] = create_waiting_contexts(queen, 1)
    delete_term(queen)

    with pytest.raises(UserError, match="may have been deleted"):
        judge_context(editor, context, "other")
    with pytest.raises(UserError, match="may have been deleted"):
        skip_context(editor, context.pk)
    with pytest.raises(UserError, match="may have been deleted"):
        save_ruling(admin, context.pk, "other")
    with pytest.raises(UserError, match="“queen” has been deleted"):
        save_study(Study(name="study"), [queen], [])
    assert not Study.objects.exists()

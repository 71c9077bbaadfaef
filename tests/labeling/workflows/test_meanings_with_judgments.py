"""Renaming, merging and splitting off meanings after editors have judged contexts."""

import pytest

from labeling.accounts.services import set_user_active
from labeling.corpus.models import Context, Split
from labeling.evaluation.metrics import EvaluationMetrics, Scenario
from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.judging.models import Judgment, Study
from labeling.judging.services.queue import lease_contexts
from labeling.judging.services.studies import save_study
from labeling.workflows.meaning_assignment import ContextSelection, assign_meaning
from labeling.workflows.meanings import merge_meanings
from labeling.workflows.other_labels import group_other_contexts
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context


def test_judgments_survive_a_rename_a_merge_and_the_deactivation_of_their_editor(trained_queen, admin, editor):
    band, chess = trained_queen.meanings.all()
    contexts = list(trained_queen.contexts.filter(split=Split.TEST)[:12])
    for context in contexts:
        judge_context(editor, context, band.pk)

    band.name = "Group"
    merge_meanings(save_meaning(band), chess)
    set_user_active(editor, False, acting_user=admin)

    answers = Judgment.objects.filter(current=True).values_list("meaning_name", "meanings")
    assert list(answers) == [("Band", [chess.pk])] * 12
    accuracy = EvaluationMetrics(contexts[-1].test_set).get_accuracy(Scenario("cascade", "m-way", "editorial"))
    assert (accuracy.n, accuracy.correct) == (12, 12)
    late_judgment = judge_context(admin, trained_queen.contexts.filter(waiting=True).first(), band.pk)
    assert late_judgment.meanings == [chess.pk]


def test_merging_two_meanings_resolves_the_disputes_between_them(queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    [context] = create_waiting_contexts(queen, 1)
    band, chess = queen.meanings.all()
    judge_context(editor, context, band.pk)
    judge_context(second_editor, context, chess.pk)

    merge_meanings(band, chess)

    assert Context.objects.values_list("verdict", "meanings").get() == ("meaning", [chess.pk])


@pytest.mark.slow
def test_splitting_off_a_group_of_other_contexts_requeues_only_that_group(queen, admin, editor):
    bee_phrases = ["lays eggs", "feeds larvae", "makes honey", "swarms"]
    bed_phrases = ["with pillows", "on sale", "for the bedroom", "and sheets"]
    bee_texts = [f"The queen bee {phrase} in the hive." for phrase in bee_phrases]
    bed_texts = [f"A queen size mattress {phrase}." for phrase in bed_phrases]
    for text in bee_texts + bed_texts:
        judge_context(editor, factories.create_context(queen, text, test_set="set"), "other")

    [bee_group] = [group for group in group_other_contexts(queen) if "hive" in group.words]
    selection = ContextSelection([context.pk for context in bee_group.contexts])
    assign_meaning(admin, Meaning(term=queen, name="Bee"), selection, reopen=True)

    assert {context.text for context in lease_contexts(editor)} == set(bee_texts)
    assert Judgment.objects.count() == 8

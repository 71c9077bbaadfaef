"""Giving "other" contexts a new or an existing meaning."""

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.inventory.models import Meaning
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.queue import lease_contexts, skip_context
from labeling.judging.services.studies import save_study
from labeling.training.candidates import load_candidates_with_documents
from labeling.training.datasets import build_training_set
from labeling.workflows.meaning_assignment import ContextSelection, assign_meaning
from labeling.workflows.meanings import delete_term, merge_meanings
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context


def get_counts(result):
    return result.labelled_count, result.reopened_count, result.ignored_count


def test_only_the_labelled_training_contexts_become_examples(queen, admin):
    training_context = factories.create_context(queen, "The queen left the hive.", "other")
    test_context = factories.create_context(queen, "A queen lays eggs all summer.", "other", test_set="set")
    selection = ContextSelection([training_context.pk, test_context.pk])

    result = assign_meaning(admin, Meaning(term=queen, name="Bee"), selection)

    assert get_counts(result) == (2, 0, 0)
    assert [context.meanings for context in Context.objects.all()] == [[result.meaning.pk]] * 2
    assert [example.context.text for example in build_training_set(queen).examples] == [training_context.text]


@pytest.mark.parametrize(("work", "offered_split"), [("measure", "test"), ("improve", "train")])
def test_a_context_is_reopened_only_if_the_study_offers_it(queen, admin, editor, work, offered_split):
    save_study(Study(name="study", work=work), [queen], [])
    contexts = [factories.create_context(queen, "queen bee", "other", test_set=name) for name in ("set", None)]
    for context in contexts:
        skip_context(editor, context.pk)
    selection = ContextSelection([context.pk for context in contexts])

    result = assign_meaning(admin, Meaning(term=queen, name="Bee"), selection, reopen=True)

    assert get_counts(result) == (1, 1, 0)
    assert [context.split for context in lease_contexts(editor)] == [offered_split]
    assert Context.objects.exclude(split=offered_split).get().meanings == [result.meaning.pk]


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize("reopen", [False, True])
def test_a_disagreement_stays_in_the_quality_report(queen, admin, editor, second_editor, reopen, is_settled):
    save_study(Study(name="study", overlap=2), [queen], [])
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    judge_context(second_editor, context, queen.target_id)
    if is_settled:
        save_ruling(admin, context.pk, "other")

    result = assign_meaning(admin, Meaning(term=queen, name="Bee"), ContextSelection([context.pk]), reopen=reopen)

    assert get_counts(result) == (1, 0, 0)
    [(_, agreement)] = compute_quality_report().terms
    assert (agreement.n, agreement.raw) == (1, 0)


def test_a_context_with_another_label_or_of_another_term_is_ignored(queen, admin):
    labelled_context = factories.create_context(queen, "queen", "Band")
    unjudged_test_context = factories.create_context(queen, "queen", test_set="set")
    foreign_context = factories.create_context(factories.create_term("crane", {"Bird": []}), "crane", "other")
    selection = ContextSelection([labelled_context.pk, unjudged_test_context.pk, foreign_context.pk])

    result = assign_meaning(admin, queen.meanings.get(name="Chess"), selection)

    assert get_counts(result) == (0, 0, 3)
    assert Context.objects.get(pk=labelled_context.pk).meanings == [queen.target_id]


def test_a_pool_context_and_an_unsaved_one_are_labelled_in_the_training_split(trained_queen, admin):
    pool_context = trained_queen.contexts.filter(split="pool").first()
    trained_queen.contexts.filter(split="pool").exclude(pk=pool_context.pk).delete()
    unsaved_context = next(context for context in load_candidates_with_documents(trained_queen) if context.pk is None)
    selection = ContextSelection([pool_context.pk], [unsaved_context.document_id])

    result = assign_meaning(admin, Meaning(term=trained_queen, name="Bee"), selection)

    labelled_contexts = trained_queen.contexts.filter(meanings=[result.meaning.pk], split="train")
    assert {context.text for context in labelled_contexts} == {pool_context.text, unsaved_context.text}
    assert get_counts(assign_meaning(admin, result.meaning, selection)) == (0, 0, 2)


def test_a_merged_meaning_and_a_deleted_term_are_refused(queen, admin):
    band, chess = queen.meanings.all()
    selection = ContextSelection([factories.create_context(queen, "queen", "other").pk])
    merge_meanings(band, chess)
    with pytest.raises(UserError, match="has been merged into Chess"):
        assign_meaning(admin, band, selection)

    delete_term(queen)
    with pytest.raises(UserError, match="has been deleted"):
        assign_meaning(admin, chess, selection)

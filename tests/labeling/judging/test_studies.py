"""How a study's overlap changes which contexts wait for judgments."""

from labeling.corpus.models import Context
from labeling.judging.models import Study
from labeling.judging.services.queue import get_waiting_contexts
from labeling.judging.services.studies import save_study
from tests.support.judging import create_waiting_contexts, judge_context, judge_whole_queue


def test_raising_the_overlap_requeues_contexts_only_for_other_editors(queen, editor, second_editor):
    create_waiting_contexts(queen, 5)
    assert len(judge_whole_queue(editor, "other")) == 5
    assert judge_whole_queue(second_editor, "other") == []

    save_study(Study(name="study", overlap=2), [queen], [])

    assert judge_whole_queue(editor, "other") == []
    assert len(judge_whole_queue(second_editor, "other")) == 5
    assert not get_waiting_contexts().exists()


def test_overlap_percent_limits_the_contexts_that_get_a_second_judgment(queen, editor, second_editor):
    for index, context in enumerate(create_waiting_contexts(queen, 20)):
        Context.objects.filter(pk=context.pk).update(queue_sort_key=index * 5)  # 0, 5, ..., 95; five are below 25.
    save_study(Study(name="study", overlap=2, overlap_percent=25), [queen], [])

    assert len(judge_whole_queue(editor, "other")) == 20
    assert len(judge_whole_queue(second_editor, "other")) == 5


def test_a_surplus_judgment_becomes_a_vote_when_the_overlap_is_raised(queen, editor, second_editor):
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    assert judge_context(second_editor, context, "cannot tell").kind == "surplus"

    save_study(Study(name="study", overlap=2), [queen], [])

    assert list(Context.objects.values_list("verdict", "waiting")) == [("disputed", False)]

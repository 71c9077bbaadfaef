"""The editors' pace, and the judgments and hours that follow from it."""

import pytest

from labeling.inventory.models import Term
from labeling.judging.effort import ASSUMED_PACE, Pace, estimate_effort, measure_effort, measure_pace
from labeling.judging.models import Study
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context


def test_the_pace_is_assumed_until_enough_judgments_are_timed(queen, editor):
    for context in create_waiting_contexts(queen, 19):
        judge_context(editor, context, "other", seconds=2)

    assert measure_pace() == ASSUMED_PACE


def test_the_pace_counts_people_and_limits_pauses(queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    program_context, *contexts = create_waiting_contexts(queen, 21)
    judge_context(editor, program_context, "cannot tell", seconds=0.01, by_program=True)
    for index, context in enumerate(contexts):
        judge_context(editor, context, "other", seconds=3000 if index == 0 else 4)
        judge_context(second_editor, context, "cannot tell" if index < 5 else "other", seconds=4)

    assert measure_pace() == (pytest.approx((120 + 39 * 4) / 40), 0.25, 0.125, True)


@pytest.mark.parametrize(
    ("settings", "expected_count", "expected_seconds"),
    [
        ({}, 100, 600),
        ({"overlap": 3}, 300, 1800 + 10 * 18),
        ({"overlap": 2, "overlap_percent": 20}, 120, 720 + 2 * 18),
        ({"gold_percent": 20}, 125, 750),
    ],
)
def test_an_estimate_includes_overlap_gold_disputes_and_unclear_contexts(settings, expected_count, expected_seconds):
    pace = Pace(seconds_per_judgment=6, dispute_share=0.1, cannot_tell_share=0.1, is_measured=True)

    effort = estimate_effort(90, Study(**settings), pace)

    assert effort == (expected_count, pytest.approx(expected_seconds / 3600))


def test_spent_effort_gives_an_untimed_judgment_the_mean_time(queen, editor):
    [other_context] = create_waiting_contexts(factories.create_term("crane", {"Bird": []}), 1)
    judge_context(editor, other_context, "other", seconds=100)
    for context, seconds in zip(create_waiting_contexts(queen, 3), [6, 18, None], strict=True):
        judge_context(editor, context, "other", seconds=seconds)

    assert measure_effort(Term.objects.filter(pk=queen.pk)) == (3, pytest.approx(0.01))

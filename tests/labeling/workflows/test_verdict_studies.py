"""A study whose goal is a verdict stops, resumes and extends its terms."""

from collections import deque
from itertools import cycle

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Context, Split, TestSet
from labeling.evaluation.verdicts import load_selected_verdicts
from labeling.inventory.services import update_term
from labeling.jobs.models import Job
from labeling.judging.models import Assignment, Study
from labeling.judging.selection import VERDICT_LEASE_SIZE
from labeling.judging.services.queue import get_editor_progress, get_waiting_contexts
from labeling.workflows.jobs import claim_and_run_job
from labeling.workflows.studies import (
    get_study_progress,
    lease_study_contexts,
    prefetch_study_contexts,
    save_study_and_start_training,
)
from labeling.workflows.study_plans import TermState, plan_study
from labeling.workflows.verdict_studies import refresh_verdict_studies
from providers.metrics.sequential import is_passing
from tests.support import factories
from tests.support.jobs import run_job_inline
from tests.support.judging import create_waiting_contexts, judge_context
from tests.support.studies import add_scored_contexts, train_album_model

PASSING_COUNT = next(n for n in range(1, 100) if is_passing(n, n, 0.9))


@pytest.fixture
def term(queen):
    return train_album_model(queen)


def start_study(terms, test_sets=(), **settings):
    return save_study_and_start_training(Study(name="study", work="verdict", **settings), terms, [], test_sets)


def judge_until_done(editor, choose_answer):
    """Lease and prefetch as the editors' page does, answer `choose_answer(context)`, and return the contexts."""
    judged_contexts = []
    while pending_contexts := deque(lease_study_contexts(editor)):
        while pending_contexts:
            context = pending_contexts.popleft()
            judge_context(editor, context, choose_answer(context))
            judged_contexts.append(context)
            pending_contexts += prefetch_study_contexts(editor)
    return judged_contexts


def choose_band(context):
    return context.term.target_id


def get_term_plan(study):
    [term_plan] = plan_study(study, study.terms, study.test_sets.all(), is_stored=True).terms
    return term_plan


def test_a_term_that_is_always_right_stops_within_three_judgments_of_passing(term, editor):
    add_scored_contexts(term, 80)
    study = start_study([term])

    judged_contexts = judge_until_done(editor, choose_band)

    assert PASSING_COUNT <= len(judged_contexts) <= PASSING_COUNT + 3
    assert (
        judged_contexts
        == list(term.contexts.filter(split=Split.TEST).order_by("queue_sort_key"))[: len(judged_contexts)]
    )
    assert get_term_plan(study).state == TermState.DECIDED
    assert get_editor_progress(editor)["waiting"] == 0
    assert not get_waiting_contexts().exists()


def test_a_term_that_is_always_wrong_stops_after_its_first_batch(term, editor):
    add_scored_contexts(term, 30)
    start_study([term])

    assert len(judge_until_done(editor, lambda _: "other")) == VERDICT_LEASE_SIZE
    assert load_selected_verdicts()[0].outcome == "fail"


def test_two_editors_together_keep_to_the_budget_and_a_higher_one_resumes_the_term(term, editor, second_editor):
    add_scored_contexts(term, 30)
    study = start_study([term], budget=12)
    reserved_contexts = lease_study_contexts(second_editor)

    assert len(judge_until_done(editor, choose_band)) == 7
    for context in reserved_contexts:
        judge_context(second_editor, context, term.target_id)
    assert lease_study_contexts(second_editor) == []
    assert get_term_plan(study).state == TermState.BUDGET_USED

    study.budget = 15
    save_study_and_start_training(study, [term], [])
    assert len(judge_until_done(editor, choose_band)) == 3


def test_a_new_target_resumes_a_decided_term(term, editor):
    add_scored_contexts(term, 40, label="Band")
    add_scored_contexts(term, 10)
    start_study([term])
    assert lease_study_contexts(editor) == []

    update_term(term.pk, {"target_accuracy": 0.97})

    assert len(lease_study_contexts(editor)) == VERDICT_LEASE_SIZE


def test_a_retrained_term_resumes_only_once_its_new_scores_are_undecided(term, editor):
    add_scored_contexts(term, 3, word="rook", label="Band")
    add_scored_contexts(term, 1, label="Band")
    add_scored_contexts(term, 10)
    start_study([term])
    factories.create_context(term, "queen unscored", test_set="set")
    assert lease_study_contexts(editor) == []

    for number in range(5):
        factories.create_context(term, f"queen rook {number}", "Band")
    run_job_inline("train", term)

    assert load_selected_verdicts()[0].correct == 4
    assert len(lease_study_contexts(editor)) == VERDICT_LEASE_SIZE


def test_a_decided_term_still_gets_the_second_opinions_of_its_judged_contexts(term, editor, second_editor):
    add_scored_contexts(term, 30)
    study = start_study([term], overlap=2)
    first_contexts = judge_until_done(editor, lambda _: "other")
    term_plan = get_term_plan(study)
    assert (term_plan.state, term_plan.missing_vote_count) == (TermState.SECOND_OPINIONS, len(first_contexts))
    assert get_editor_progress(second_editor)["waiting"] == len(first_contexts)

    assert judge_until_done(second_editor, lambda _: "other") == first_contexts


def test_only_the_deciding_or_the_named_set_is_offered(term, editor):
    add_scored_contexts(term, 4, test_set="seeds")
    add_scored_contexts(term, 2, test_set="imported")
    TestSet.objects.filter(name="seeds").update(kind=TestSet.Kind.SEEDS)
    study = start_study([term])
    assert [context.test_set.name for context in lease_study_contexts(editor)] == ["imported"] * 2
    assert get_waiting_contexts().count() == 2

    save_study_and_start_training(study, [term], [], TestSet.objects.filter(name="seeds"))

    assert [context.test_set.name for context in lease_study_contexts(editor)] == ["seeds"] * 4


def test_a_term_waits_until_it_is_trained(queen, editor):
    create_waiting_contexts(queen, 3)
    study = start_study([queen])
    assert lease_study_contexts(editor) == []
    assert get_term_plan(study).state == TermState.UNTRAINED

    train_album_model(queen)

    assert len(lease_study_contexts(editor)) == 3


def test_its_terms_come_before_the_terms_in_no_study(term, editor):
    add_scored_contexts(term, 60)
    [other_context] = create_waiting_contexts(factories.create_term("crane", {"Bird": []}), 1)
    start_study([term], budget=55)

    judged_contexts = judge_until_done(editor, lambda _: "cannot tell")

    assert judged_contexts.index(other_context) == 55


def test_the_waiting_count_is_the_forecast_and_not_the_whole_set(term, editor):
    add_scored_contexts(term, 30)
    start_study([term], budget=12)

    assert get_editor_progress(editor)["waiting"] == 12
    assert get_study_progress()[0][1]["waiting"] == 12


def test_an_answer_in_the_middle_of_a_batch_costs_one_more_query(term, editor):
    add_scored_contexts(term, 10)
    start_study([term])
    judge_context(editor, lease_study_contexts(editor)[0], term.target_id)

    with CaptureQueriesContext(connection) as queries:
        assert prefetch_study_contexts(editor) == []

    assert len(queries) == 1


def test_an_imported_set_that_runs_out_is_not_extended(term, editor):
    add_scored_contexts(term, 3)
    study = start_study([term])
    judge_until_done(editor, choose_band)

    term_plan = get_term_plan(study)

    assert (term_plan.state, term_plan.is_short) == (TermState.OUT_OF_CONTEXTS, True)
    assert not Job.objects.filter(kind="add test contexts").exists()


def test_a_short_natural_sample_is_extended_once_and_again_after_an_import(queen, editor):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[], natural_contexts=2)
    factories.create_queen_documents()
    run_job_inline("collect and train", queen)
    extension_jobs = Job.objects.filter(kind="add test contexts")
    study = start_study([queen])
    refresh_verdict_studies()
    assert not get_term_plan(study).is_short

    job = extension_jobs.get()
    assert job.arguments == {"count": 198, "test_set_id": Assignment.objects.get().test_set_id}
    claim_and_run_job(job.pk)
    natural_count = Context.objects.filter(test_set__kind=TestSet.Kind.NATURAL).count()
    assert 2 < len(judge_until_done(editor, lambda _: "cannot tell")) == natural_count
    save_study_and_start_training(study, [queen], [])
    assert extension_jobs.count() == 1
    assert get_term_plan(study).state == TermState.OUT_OF_CONTEXTS

    factories.create_documents(["One more queen."])
    refresh_verdict_studies()
    assert extension_jobs.count() == 2
    assert get_term_plan(study).state == TermState.EXTENDING


def test_a_study_that_stops_early_gives_up_on_a_term_at_its_target(term, editor):
    add_scored_contexts(term, 100)
    study = start_study([term], budget=100, stops_early=True)
    answers = cycle([term.target_id] * 9 + ["other"])

    judged_contexts = judge_until_done(editor, lambda _: next(answers))

    assert 20 <= len(judged_contexts) <= 70
    assert get_term_plan(study).state == TermState.BUDGET_USED


def test_the_overview_offers_to_raise_a_budget_that_is_used(term, editor, admin_client):
    add_scored_contexts(term, 30)
    study = start_study([term], budget=10)
    judge_until_done(editor, choose_band)

    assert "Raise the budget" in admin_client.get("/dashboard").text
    assert admin_client.get(f"/terms/{term.pk}/study").url == f"/studies/{study.pk}/edit"

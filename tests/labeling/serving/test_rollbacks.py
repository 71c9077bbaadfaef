"""Rolling back to an older version, the hold that follows, and releasing it."""

import pytest

from labeling.core.exceptions import UserError
from labeling.inventory.services import update_term
from labeling.jobs.models import Job
from labeling.serving.active import get_active_version
from labeling.serving.models import ModelVersion
from labeling.serving.policy import Policy, get_policy, set_policy, update_settings
from labeling.serving.rollbacks import release_hold, serve_version
from labeling.serving.services import MAX_UNSERVED_VERSIONS
from labeling.workflows.jobs import queue_repair_jobs
from tests.support import factories
from tests.support.jobs import run_queued_jobs
from tests.support.serving import get_answering_version_ids, predict_answer, retrain_with_new_word, train_term


@pytest.fixture
def old_ids(term):
    """The ids of the M-way and the binary version of `term` that a second training has replaced."""
    version_ids = get_answering_version_ids(term)
    retrain_with_new_word(term, "encore")
    assert set(version_ids).isdisjoint(get_answering_version_ids(term))
    return version_ids


def serve_version_id(version_id):
    return serve_version(ModelVersion.objects.get(pk=version_id))


def get_newest_version(term, mode="m-way"):
    return term.versions.filter(mode=mode, provider="naive-bayes").latest("trained_at")


@pytest.mark.parametrize("mode_index", [0, 1])
def test_a_rollback_of_either_mode_moves_both(term, old_ids, mode_index):
    assert serve_version_id(old_ids[mode_index])

    assert get_answering_version_ids(term) == old_ids


def test_a_rollback_finds_a_binary_version_that_a_later_run_reproduced(term):
    old_ids = get_answering_version_ids(term)
    context = factories.create_context(term, "The queen and the gambit.", "Bee")
    train_term(term)
    middle_ids = get_answering_version_ids(term)
    term.contexts.filter(pk=context.pk).update(meanings=[term.meanings.get(name="Chess").pk])
    train_term(term)
    assert get_answering_version_ids(term)[1] == middle_ids[1]

    serve_version_id(old_ids[0])
    serve_version_id(middle_ids[0])

    assert get_answering_version_ids(term) == middle_ids


def test_held_versions_outlast_training_and_pruning_until_they_are_released(term, old_ids):
    serve_version_id(old_ids[0])

    for index in range(MAX_UNSERVED_VERSIONS + 1):
        job = retrain_with_new_word(term, "drum" + "s" * index)
    assert "A rollback holds naive-bayes" in job.message
    assert get_answering_version_ids(term) == old_ids

    release_hold(get_active_version(term))
    newest_ids = [get_newest_version(term).pk, get_newest_version(term, "binary").pk]
    assert get_answering_version_ids(term) == newest_ids


def test_serving_the_newest_version_releases_the_hold(term, old_ids):
    new_ids = get_answering_version_ids(term)
    serve_version_id(old_ids[0])

    assert not serve_version_id(new_ids[0])

    assert get_answering_version_ids(term) == new_ids
    retrain_with_new_word(term, "drum")
    assert get_active_version(term) == get_newest_version(term)


def test_a_release_keeps_the_held_version_if_the_newest_failed_the_release_check(term, old_ids):
    serve_version_id(old_ids[0])
    term.versions.filter(pk=get_newest_version(term).pk).update(rejection_reason="It is worse.")

    release_hold(get_active_version(term))

    assert get_active_version(term).pk == old_ids[0]
    assert not get_active_version(term).is_held


def test_a_held_term_moves_to_a_new_policy_when_it_is_released(term, old_ids):
    serve_version_id(old_ids[0])
    set_policy(Policy("confident", "logistic", 9))
    run_queued_jobs()
    assert get_answering_version_ids(term) == old_ids
    assert get_policy().count_pending_terms().held_count == 1

    release_hold(get_active_version(term))

    answer = predict_answer(term, "zebra")
    assert answer["provider"] == "logistic"
    assert "abstained" in answer["flags"]


def test_a_rollback_of_another_provider_holds_only_that_provider(term):
    train_term(term, provider="logistic")
    logistic_ids = get_answering_version_ids(term, provider="logistic")
    retrain_with_new_word(term, "encore")

    serve_version_id(logistic_ids[0])
    retrain_with_new_word(term, "drum")

    assert get_answering_version_ids(term, provider="logistic") == logistic_ids
    assert get_active_version(term) == get_newest_version(term)


def test_a_damaged_held_version_gets_no_repair_job_that_could_not_replace_it(term, old_ids):
    serve_version_id(old_ids[0])
    term.versions.filter(pk=old_ids[0]).update(damaged=True)

    queue_repair_jobs()

    assert not Job.objects.filter(state="queued").exists()


def test_after_a_change_of_target_only_the_old_m_way_version_can_be_served(term):
    m_way_id, binary_id = get_answering_version_ids(term)
    update_term(term.pk, {"target": term.meanings.get(name="Chess")})
    retrain_with_new_word(term, "encore")

    with pytest.raises(UserError, match="trained for “Band”, which is no longer the target"):
        serve_version_id(binary_id)

    serve_version_id(m_way_id)
    answer = predict_answer(term, "rook bishop", mode="binary")
    assert (answer["model_version"], answer["is_target"]) == (m_way_id, True)
    assert answer["scores"].keys() == {"Chess", "other"}


def test_a_version_of_a_disabled_provider_cannot_be_served(term):
    train_term(term, provider="logistic")
    update_settings({"extra_providers": []})

    with pytest.raises(UserError, match="logistic is not enabled"):
        serve_version(term.versions.filter(provider="logistic").first())

"""Which provider and threshold answer for a term as the policy and the enabled providers change."""

import pytest
from django.core.management import call_command
from django.template.loader import render_to_string

from labeling.accounts.models import SiteSettings
from labeling.core.stale_writes import StaleWriteError
from labeling.jobs.models import Job
from labeling.serving.active import get_active_version
from labeling.serving.policy import Policy, get_policy, get_policy_values, set_policy, update_settings
from labeling.serving.predictor import predict_batch
from providers.bundle import Bundle
from tests.support.jobs import run_queued_jobs
from tests.support.serving import (
    create_labelled_term,
    get_answering_version_ids,
    predict_answer,
    retrain_with_new_word,
    train_term,
)

UNKNOWN_WORDS = "zebra"


def list_queued_jobs():
    return [(job.term.name, job.kind, job.arguments) for job in Job.objects.filter(state="queued")]


def test_a_term_keeps_its_provider_and_threshold_until_the_new_provider_is_trained(term):
    train_term(term, provider="duluth1")  # the newest model, which must not stand in
    set_policy(Policy("confident", "naive-bayes", 9))

    set_policy(Policy("always", "logistic", 1))

    answer = predict_answer(term, UNKNOWN_WORDS)
    assert answer["provider"] == "naive-bayes"
    assert "abstained" in answer["flags"]
    assert predict_answer(term, mode="binary")["provider"] == "naive-bayes"
    assert list_queued_jobs() == [("queen", "train", {"provider": "logistic"})]

    run_queued_jobs()

    answer = predict_answer(term, UNKNOWN_WORDS)
    assert answer["provider"] == "logistic"
    assert "abstained" not in answer["flags"]
    assert answer["model_version"] == get_active_version(term).pk
    assert predict_answer(term, mode="binary")["model_version"] == get_active_version(term, "binary").pk


def test_a_partly_trained_policy_applies_to_each_term_alike_in_the_api_and_an_export(term, tmp_path):
    other_term = create_labelled_term("king")
    train_term(other_term)
    train_term(other_term, provider="logistic")

    set_policy(Policy("confident", "logistic", 9))

    items = [{"term": name, "context": UNKNOWN_WORDS} for name in ("queen", "king")]
    answers = predict_batch(items)
    assert [(answer["provider"], "abstained" in answer["flags"]) for answer in answers] == [
        ("naive-bayes", False),
        ("logistic", True),
    ]
    assert list_queued_jobs() == [("queen", "train", {"provider": "logistic"})]
    assert "1 term is not on it yet" in render_to_string("serving/includes/policy.html", {"policy": get_policy()})
    call_command("export", "models", tmp_path / "models.zip")
    assert Bundle.load(tmp_path / "models.zip").predict_batch(items) == answers


def test_a_term_does_not_move_to_a_provider_that_lacks_its_binary_model(term):
    train_term(term, provider="logistic", mode="m-way")

    set_policy(Policy("always", "logistic", 1))

    assert predict_answer(term)["provider"] == "naive-bayes"
    run_queued_jobs()
    assert predict_answer(term, mode="binary")["provider"] == "logistic"


def test_the_first_trained_model_is_active_without_the_threshold_of_another_provider(db):
    set_policy(Policy("confident", "logistic", 9))
    term = create_labelled_term("queen")

    train_term(term, provider="naive-bayes")
    train_term(term, provider="duluth1")

    answer = predict_answer(term, UNKNOWN_WORDS)
    assert answer["provider"] == "naive-bayes"
    assert "abstained" not in answer["flags"]


def test_a_new_default_provider_does_not_inherit_the_threshold(term):
    train_term(term, provider="logistic")
    set_policy(Policy("confident", "naive-bayes", 9))

    update_settings({"chosen_provider": "naive-bayes", "pool_size": 5})
    assert get_policy().name == "confident"

    update_settings({"chosen_provider": "logistic"})
    assert get_policy().name == "always"
    assert "abstained" not in predict_answer(term, UNKNOWN_WORDS)["flags"]
    assert SiteSettings.load().enabled_providers == ["logistic", "naive-bayes"]


def test_a_policy_from_a_stale_page_is_refused(term):
    loaded_values = get_policy_values()
    set_policy(Policy("confident", "naive-bayes", 4))

    with pytest.raises(StaleWriteError, match=r"abstaining below 80\.0%"):
        set_policy(Policy("always", "logistic", 1), loaded_values)
    assert get_policy() == Policy("confident", "naive-bayes", 4)


def test_a_disabled_provider_is_not_served_until_it_is_enabled_again(term):
    train_term(term, provider="logistic")
    version_ids = get_answering_version_ids(term, provider="logistic")

    update_settings({"extra_providers": []})
    assert predict_answer(term, provider="logistic")["error"]["code"] == "not_trained"

    update_settings({"extra_providers": ["logistic"]})
    assert get_answering_version_ids(term, provider="logistic") == version_ids


def test_a_disabled_provider_is_served_and_retrained_while_it_is_the_active_model(term):
    update_settings({"chosen_provider": "logistic", "extra_providers": []})
    assert predict_answer(term)["provider"] == "naive-bayes"

    job = retrain_with_new_word(term, "encore")

    assert job.message.startswith("Trained logistic, naive-bayes.")
    assert predict_answer(term)["provider"] == "logistic"
    assert predict_answer(term, provider="naive-bayes")["error"]["code"] == "not_trained"


def test_a_fallback_answers_under_its_own_name_with_a_flag(db, monkeypatch):
    monkeypatch.setenv("CLEARSENSE_ENCODER", "none")
    term = create_labelled_term("queen")
    train_term(term)

    answer = predict_answer(term)

    assert (answer["provider"], answer["flags"]) == ("logistic", ["fallback"])
    version = get_active_version(term)
    assert (version.provider, version.fallback_provider) == ("cascade", "logistic")
    assert predict_answer(term, provider="naive-bayes")["flags"] == []

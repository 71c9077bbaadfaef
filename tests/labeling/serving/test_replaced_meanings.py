"""Answers of models that were trained before a meaning was retired or merged."""

import pytest
from django.core.management import call_command

from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning
from labeling.serving.active import get_active_version
from labeling.serving.model_cache import build_document_model, load_active_model
from labeling.serving.policy import Policy, set_policy
from labeling.serving.predictor import predict_batch
from labeling.serving.rollbacks import serve_version
from labeling.workflows.meanings import merge_meanings, restore_meaning, retire_meaning
from providers.bundle import Bundle
from tests.support import factories
from tests.support.jobs import run_queued_jobs
from tests.support.serving import predict_answer, train_term


def merge_by_name(term, name, into_name):
    merge_meanings(term.meanings.get(name=name), term.meanings.get(name=into_name))


def test_a_retired_meaning_is_answered_as_other_until_it_is_restored(term):
    original_answer = predict_answer(term, "rook bishop", explain=True)
    chess = term.meanings.get(name="Chess")

    retire_meaning(chess)

    answer = predict_answer(term, "rook bishop", explain=True)
    assert (answer["meaning"], answer["meaning_id"]) == ("other", None)
    assert answer["scores"].keys() == {"Band", "Bee", "other"}
    assert answer["confidence"] == original_answer["confidence"]
    assert answer["explanation"] == original_answer["explanation"]

    restore_meaning(chess)
    assert predict_answer(term, "rook bishop", explain=True) == original_answer


def test_merged_probabilities_are_summed_before_the_threshold(term):
    set_policy(Policy("confident", "naive-bayes", 2))
    original_answer = predict_answer(term, "rook hive")
    assert "abstained" in original_answer["flags"]

    merge_by_name(term, "Bee", "Chess")

    answer = predict_answer(term, "rook hive")
    assert answer["meaning"] == "Chess"
    expected_confidence = original_answer["scores"]["Bee"] + original_answer["scores"]["Chess"]
    assert answer["confidence"] == pytest.approx(expected_confidence, abs=1e-5)


def test_a_meaning_merged_into_one_that_the_model_never_knew_is_answered_as_that(term):
    save_meaning(Meaning(term=term, name="Insect"))

    merge_by_name(term, "Bee", "Insect")

    assert predict_answer(term, "hive honey")["meaning"] == "Insect"


def test_a_rollback_past_a_merge_answers_with_the_successor_as_evaluation_does(term):
    old_version = get_active_version(term)
    merge_by_name(term, "Bee", "Chess")
    run_queued_jobs()

    serve_version(old_version)

    answer = predict_answer(term, "hive honey")
    assert (answer["meaning"], answer["model_version"]) == ("Chess", old_version.pk)
    term = Term.objects.get(pk=term.pk)
    model = build_document_model(term, load_active_model(term.name))
    scores = model.predict([term.mention_finder.find_first("The queen and the hive honey.")])
    assert model.select_meaning_ids(scores) == [answer["meaning_id"]]


@pytest.mark.parametrize(("name", "into_name"), [("Band", "Bee"), ("Bee", "Band")])
def test_binary_calls_follow_a_merge_of_the_target_at_once_and_in_an_export(term, tmp_path, name, into_name):
    merge_by_name(term, name, into_name)

    texts = ["queen album guitar", "queen hive honey", "queen rook bishop"]
    items = [{"term": "queen", "context": text, "mode": mode} for mode in ("binary", "m-way") for text in texts]
    answers = predict_batch(items)
    assert [answer["meaning"] for answer in answers] == [into_name, into_name, "other", into_name, into_name, "Chess"]
    assert [answer["is_target"] for answer in answers[:3]] == [True, True, False]
    call_command("export", "models", tmp_path / "models.zip")
    assert Bundle.load(tmp_path / "models.zip").predict_batch(items) == answers

    run_queued_jobs()
    assert get_active_version(term, "binary").mode == "binary"


@pytest.mark.slow
def test_a_definition_of_a_replaced_meaning_gives_its_replacement(db):
    names = ["multiple sclerosis", "mitral stenosis", "mass spectrometry"]
    term = factories.create_term("MS", {name: [] for name in names})
    train_term(term)

    merge_by_name(term, "mitral stenosis", "multiple sclerosis")
    retire_meaning(term.meanings.get(name="mass spectrometry"))

    answers = predict_batch([{"term": "MS", "context": f"We discuss {name} (MS) here."} for name in names[1:]])
    assert [answer["meaning"] for answer in answers] == ["multiple sclerosis", "other"]
    assert all("decided_by_rule" in answer["flags"] for answer in answers)

"""Whether a term's active model is out of date, and which job brings it up to date."""

import pytest

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Document, Exclusion, Split
from labeling.corpus.services.exclusions import set_excluded
from labeling.inventory.services import update_meaning, update_term
from labeling.serving.predictor import predict_one
from labeling.term_status.stages import TermStage, get_term_statuses
from labeling.training.provenance import Difference
from labeling.workflows.meanings import merge_meanings, restore_meaning, retire_meaning
from tests.support import factories
from tests.support.jobs import run_job_inline
from tests.support.judging import judge_context


@pytest.fixture
def term(queen):
    """`queen`, collected and trained with a provider that needs no encoder."""
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_queen_documents()
    assert run_job_inline("collect and train", queen).state == "done"
    return queen


def get_status(term):
    [status] = get_term_statuses([term.pk])
    return status


def run_next_job(term):
    term.refresh_from_db()
    job = run_job_inline(get_status(term).training_job_kind, term)
    assert job.state == "done", job.message


def test_renaming_a_meaning_or_categorizing_the_term_leaves_the_model_up_to_date(term):
    update_meaning(term.target, {"name": "Group"})
    update_term(term.pk, {"category": "Music"})

    assert get_status(term).stage == TermStage.TRAINED


def test_undoing_an_edit_makes_the_model_up_to_date_again(term):
    update_meaning(term.target, {"description": "A rock band."})
    assert get_status(term).differences == [Difference.MEANINGS]

    update_meaning(term.target, {"description": ""})
    assert get_status(term).stage == TermStage.TRAINED


def test_retiring_and_restoring_a_meaning_leaves_no_difference(term):
    chess = term.meanings.get(name="Chess")
    retire_meaning(chess)
    assert Difference.MEANINGS in get_status(term).differences

    restore_meaning(chess)
    assert get_status(term).differences == []


def test_training_another_provider_leaves_the_active_model_out_of_date(term, editor):
    judge_context(editor, factories.create_context(term, "The queen sang."), term.target_id)

    assert run_job_inline("train", term, provider="logistic").state == "done"

    assert get_status(term).stage == TermStage.STALE
    assert get_status(term).differences == [Difference.EXAMPLES]


def test_new_seed_phrases_need_a_collection_and_not_only_training(term):
    update_meaning(term.target, {"seed_phrases": ["encore"]})
    assert run_job_inline("train", term).state == "done"
    assert get_status(term).differences == [Difference.QUERIES]

    run_next_job(term)
    assert get_status(term).stage == TermStage.TRAINED


def test_only_imported_documents_that_mention_the_term_outdate_it(term):
    factories.create_documents(["A text about cranes."])
    assert get_status(term).stage == TermStage.TRAINED

    factories.create_documents(["Queens play on a chess board."])
    assert get_status(term).differences == [Difference.DOCUMENTS]

    run_next_job(term)
    assert get_status(term).stage == TermStage.TRAINED


def test_documents_outdate_a_term_that_was_trained_from_examples_alone(queen):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_context(queen, "The queen sang.", "Band")
    run_next_job(queen)
    assert get_status(queen).stage == TermStage.TRAINED

    factories.create_queen_documents()
    assert get_status(queen).differences == [Difference.DOCUMENTS]
    assert get_status(queen).training_job_kind == "learn"


def test_a_collection_removes_the_training_data_of_a_disabled_source(term):
    web_document_ids = list(term.hits.filter(document__side=Split.TRAIN).values_list("document", flat=True)[:5])
    Document.objects.filter(pk__in=web_document_ids).update(source="searxng")
    term.hits.filter(document__in=web_document_ids).update(source="searxng")
    term.collection.sources = ["local", "searxng"]
    term.collection.save()
    assert get_status(term).differences == [Difference.SOURCES]

    run_next_job(term)

    assert set(term.hits.values_list("source", flat=True)) == {"local"}
    assert get_status(term).stage == TermStage.TRAINED


@pytest.mark.slow
def test_a_model_whose_documents_are_all_excluded_is_not_shown_as_trained(trained_queen):
    for seed_phrase in set(trained_queen.hits.values_list("found_by", flat=True)):
        set_excluded(trained_queen, Exclusion.Kind.SEED, seed_phrase, excluded=True)
    assert get_status(trained_queen).stage == TermStage.STALE

    assert run_job_inline("train", trained_queen).state == "done"

    assert get_status(trained_queen).stage == TermStage.NO_EXAMPLES


def test_renaming_a_long_form_outdates_a_glossary_term(db):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    term = factories.create_term("MS", {"multiple sclerosis": [], "mitral stenosis": []})
    factories.create_context(term, "MS of the valve.", "mitral stenosis")
    run_next_job(term)

    update_meaning(term.meanings.last(), {"name": "mass spectrometry"})

    assert get_status(term).differences == [Difference.MEANINGS]


@pytest.mark.slow
def test_a_merged_long_form_stands_for_its_successor_after_retraining(db):
    term = factories.create_term("PT", {"physical therapy": [], "physio therapy": [], "prothrombin time": []})
    merge_meanings(term.find_meaning("physio therapy"), term.find_meaning("physical therapy"))

    run_next_job(term)

    answer = predict_one({"term": "PT", "context": "She had physio therapy (PT) for her knee."})
    assert answer["meaning"] == "physical therapy"


@pytest.mark.slow
def test_a_default_provider_that_cannot_learn_the_term_does_not_keep_it_out_of_date(queen):
    update_site_settings(extra_providers=[])
    run_next_job(queen)
    update_site_settings(chosen_provider="naive-bayes")
    assert get_status(queen).differences == [Difference.PROVIDER]

    run_next_job(queen)

    assert get_status(queen).stage == TermStage.NO_EXAMPLES


def test_restoring_the_target_meaning_makes_it_the_target_again(term):
    retire_meaning(term.target)
    restore_meaning(term.target)

    assert get_status(term).term.target_id == term.target_id


def test_a_term_whose_meanings_are_all_retired_needs_meanings(term):
    for meaning in term.meanings.all():
        retire_meaning(meaning)
    term.jobs.all().delete()

    assert get_status(term).stage == TermStage.NEEDS_MEANINGS

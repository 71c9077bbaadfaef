"""Deleting terms, contexts and documents, and what that leaves of jobs and scores."""

import logging

import pytest

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Document, Split
from labeling.evaluation.models import Run
from labeling.inventory.models import Term
from labeling.term_status.stages import TermStage, get_term_statuses
from labeling.workflows.meanings import delete_contexts, delete_documents, delete_term
from providers.model import Model
from tests.support import factories
from tests.support.jobs import run_job_inline


@pytest.fixture
def term(queen):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_queen_documents()
    assert run_job_inline("collect and train", queen).state == "done"
    return queen


@pytest.mark.parametrize("split", [Split.TRAIN, Split.TEST])
def test_deleting_a_context_keeps_the_answers_of_imported_systems(term, split):
    factories.create_context(term, "The queen sang.", "Band")
    part = term.test_parts.order_by("-size").first()
    Run.objects.create(system="rival", part=part, size=0, answers=b"")
    contexts = part.get_contexts() if split == Split.TEST else term.contexts.filter(split=split)

    delete_contexts(term.contexts.filter(pk=contexts.first().pk))

    assert Run.objects.filter(system="rival").count() == 1


def test_deleting_a_training_document_outdates_the_model(term):
    hit = term.hits.filter(document__side=Split.TRAIN).first()

    delete_documents(Document.objects.filter(pk=hit.document_id))

    assert get_term_statuses([term.pk])[0].stage == TermStage.STALE


def test_deleting_a_term_during_its_training_ends_the_job_without_a_traceback(term, monkeypatch, caplog):
    train_model = Model.train

    def train_and_delete(*arguments):
        model = train_model(*arguments)
        delete_term(term)
        return model

    monkeypatch.setattr(Model, "train", train_and_delete)

    job = run_job_inline("train", term)

    assert (job.state, job.message) == ("failed", "The term has been deleted.")
    assert not Term.objects.exists()
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []

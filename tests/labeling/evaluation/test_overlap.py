"""Test contexts inside the training data: what training cuts, and what the figures report."""

import pytest
from django.urls import reverse

from labeling.corpus.models import Context, Document, Split
from labeling.corpus.overlap import drop_overlapping_contexts
from labeling.evaluation.metrics import EvaluationFilter
from labeling.formats.importers.options import ImportOptions
from labeling.formats.services import import_path
from labeling.inventory.models import Term
from labeling.training.datasets import build_training_set
from tests.support import factories
from tests.support.jobs import run_job_inline

TEST_SENTENCE = "The queen took the rook on the last move."
OTHER_SENTENCE = "A pawn became a queen."
DOCUMENT_TEXT = f"{TEST_SENTENCE} {OTHER_SENTENCE}"


@pytest.fixture
def collected_queen(queen):
    """The term "queen", trained on a document of each meaning. That of Chess is `DOCUMENT_TEXT`."""
    documents = factories.create_documents(["The queen went on tour.", DOCUMENT_TEXT])
    Document.objects.update(side=Split.TRAIN)
    for document, meaning in zip(documents, queen.meanings.all(), strict=True):
        queen.hits.create(document=document, meaning=meaning, score=1)
    run_job_inline("train", queen, provider="naive-bayes")
    return queen


def count_overlap():
    coverage = EvaluationFilter().coverage.to_dict()
    return coverage["overlap"], coverage["overlap_uncut"], coverage["overlap_cut"]


def test_a_test_sentence_is_cut_out_of_documents_and_the_pool(collected_queen):
    document = Document.objects.get(text=DOCUMENT_TEXT)
    for mention in collected_queen.mention_finder.find_all(DOCUMENT_TEXT):
        Context.from_document_mention(mention, document, collected_queen, Split.POOL).save()
    factories.create_context(collected_queen, TEST_SENTENCE.lower(), "Chess", test_set="first")

    training_set = build_training_set(collected_queen)

    texts = [example.context.text.strip() for example in training_set.examples]
    assert texts == ["The queen went on tour.", OTHER_SENTENCE]
    assert [(context.text.strip(), context.mention) for context in training_set.unlabelled] == [
        (OTHER_SENTENCE, "queen")
    ]
    assert drop_overlapping_contexts(collected_queen, list(collected_queen.contexts.filter(split=Split.POOL))) == []


def test_collected_overlap_is_reported_until_a_newer_model_has_cut_it(admin_client, collected_queen):
    factories.create_context(collected_queen, TEST_SENTENCE, "Chess", test_set="first")
    factories.create_context(collected_queen, "The queen", "Chess", test_set="first")
    run_job_inline("score", collected_queen)
    assert count_overlap() == (1, 1, 0)
    assert "Training again cuts 1 of them" in admin_client.get(reverse("papers")).text

    run_job_inline("train", collected_queen, provider="naive-bayes")

    assert count_overlap() == (0, 0, 1)
    assert "<dt>Cut from training</dt><dd>1</dd>" in admin_client.get(reverse("papers")).text


@pytest.mark.parametrize(
    ("training_text", "test_text"), [(DOCUMENT_TEXT, TEST_SENTENCE), (TEST_SENTENCE, DOCUMENT_TEXT)]
)
def test_imported_examples_stay_as_given_and_their_overlap_is_reported(queen, training_text, test_text):
    factories.create_context(queen, training_text, "Chess")
    factories.create_context(queen, test_text, "Chess", test_set="first")

    run_job_inline("train", queen, provider="naive-bayes")

    assert [example.context.text for example in build_training_set(queen).examples] == [training_text]
    assert count_overlap() == (1, 0, 0)


def test_importing_a_test_sentence_of_a_training_document_is_reported_and_outdates_the_model(collected_queen, tmp_path):
    training_text = collected_queen.hits.filter(document__side="train").first().document.text
    path = tmp_path / "new.csv"
    path.write_text(f'term,context,meaning\nqueen,"They wrote: {training_text}",Band')
    changed_at = Term.objects.get().changed_at

    summary = import_path("examples", path, options=ImportOptions(split="test"))

    assert "Test contexts that overlap a collected training document: 1." in str(summary)
    assert Term.objects.get().changed_at > changed_at

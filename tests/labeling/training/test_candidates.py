"""Selecting the unlabelled contexts on which a model is least certain."""

from types import SimpleNamespace

import numpy as np

from labeling.corpus.models import Split
from labeling.inventory.models import Term
from labeling.training.candidates import load_candidates_with_documents, select_uncertain_candidates
from providers.base import Scores
from tests.support import factories
from tests.support.questions import create_pool_context


def select_texts(term, first_meaning_probabilities, used_texts=()):
    """Return the selected texts, for a model that gives each text its value in `first_meaning_probabilities`."""

    def predict_scores(contexts):
        probabilities = np.array([first_meaning_probabilities[context.text] for context in contexts])
        return Scores(np.column_stack([probabilities, 1 - probabilities]), np.ones(len(contexts), bool))

    meaning_ids = [meaning.pk for meaning in term.get_current_meanings()]
    model = SimpleNamespace(meaning_ids=meaning_ids, glossary=None, predict=predict_scores)
    model.replace_meanings = lambda replacements: model
    selection = select_uncertain_candidates(term, model, load_candidates_with_documents(term), 3, used_texts)
    return [context.text for context, _ in selection]


def test_the_smallest_margins_come_first(queen):
    probabilities = {"a queen won": 0.99, "the queen lost": 0.4, "my queen sang": 0.52, "no queen moved": 0.8}
    for text in probabilities:
        create_pool_context(queen, text)
    assert select_texts(queen, probabilities) == ["my queen sang", "the queen lost", "no queen moved"]


def test_a_document_gives_one_context_and_near_duplicates_are_omitted(queen):
    [document] = factories.create_documents(["a queen won, the queen lost"])
    create_pool_context(queen, "a queen won", document=document)
    create_pool_context(queen, "the queen lost", document=document)
    for text in ("my queen sang", "My queen sang!", "no queen moved"):
        create_pool_context(queen, text)
    probabilities = {
        "a queen won": 0.5,
        "the queen lost": 0.55,
        "my queen sang": 0.6,
        "My queen sang!": 0.65,
        "no queen moved": 0.7,
    }
    assert select_texts(queen, probabilities, used_texts=["No queen moved."]) == ["a queen won", "my queen sang"]


def test_contexts_that_a_rule_decides_are_omitted(queen):
    probabilities = {"a queen size bed": 0.5, "the queen lost": 0.9}
    for text in probabilities:
        create_pool_context(queen, text)
    Term.objects.update(excluded_phrases=["queen size"])
    assert select_texts(Term.objects.get(), probabilities) == ["the queen lost"]


def test_a_copy_of_a_test_context_is_no_candidate(queen):
    factories.create_context(queen, "The queen lost.", test_set="set")
    create_pool_context(queen, "the queen lost")
    assert load_candidates_with_documents(queen) == []


def test_a_small_pool_is_filled_from_training_documents(trained_queen):
    trained_queen.contexts.filter(split=Split.POOL).delete()
    training_document_ids = trained_queen.hits.filter(document__side=Split.TRAIN).values_list("document", flat=True)
    candidates = load_candidates_with_documents(trained_queen)
    assert sorted(context.document_id for context in candidates) == sorted(training_document_ids)

"""Tests of the quality checks on collected documents, and of the exclusions that they suggest."""

import pytest

from labeling.corpus.models import Document, Split
from labeling.corpus.services.exclusions import set_excluded
from labeling.evaluation.data_quality import check_data_quality
from labeling.judging.services.judgments import save_judgment
from labeling.training.datasets import build_training_set
from tests.support import factories
from tests.support.jobs import run_job_inline


@pytest.fixture
def crawled_queen(trained_queen):
    """The term "queen", with every second document from the site shop.example and the others from distinct sites."""
    for document in Document.objects.all():
        document.url = "https://www.shop.example/x" if document.pk % 2 else f"https://site{document.pk}.example/"
        document.save()
    return trained_queen


def list_problem_messages(term):
    return [problem.message for problem in check_data_quality(term).problems]


def test_clean_data_has_no_problems(trained_queen):
    assert list_problem_messages(trained_queen) == []
    for origin in check_data_quality(trained_queen).seed_phrases:
        assert origin.predicted_count > 0
        assert origin.model_confirmed_count == origin.predicted_count


def test_seed_phrase_that_editors_do_not_confirm_is_reported(trained_queen, editor):
    contexts = trained_queen.contexts.filter(split=Split.TEST, document__hits__found_by="rook bishop")
    for context in contexts:
        save_judgment(editor, context.pk, "other", key=str(context.pk))
    [message] = list_problem_messages(trained_queen)
    assert f"Editors confirm none of {contexts.count()} documents from “rook bishop”" in message


def test_site_that_dominates_several_meanings_is_reported(crawled_queen):
    [message] = list_problem_messages(crawled_queen)
    assert message.startswith("shop.example gave much of the text")


def test_meaning_with_too_few_training_documents_is_reported(queen):
    factories.create_documents(factories.generate_sentences("Band", 40) + factories.generate_sentences("Chess", 3))
    run_job_inline("collect", queen)
    [message] = list_problem_messages(queen)
    assert message.startswith("Chess has too few")


@pytest.mark.parametrize("kind", ["site", "seed", "document"])
def test_exclusion_is_reversible_and_keeps_the_test_contexts(crawled_queen, kind):
    hit = crawled_queen.hits.filter(document__side=Split.TRAIN, document__url__contains="shop").first()
    values_by_kind = {"site": "shop.example", "seed": hit.found_by, "document": str(hit.document_id)}
    original_examples = build_training_set(crawled_queen).examples
    original_test_contexts = set(crawled_queen.contexts.filter(split=Split.TEST))

    set_excluded(crawled_queen, kind, values_by_kind[kind], excluded=True)
    assert len(build_training_set(crawled_queen).examples) < len(original_examples)
    run_job_inline("collect", crawled_queen)
    assert not crawled_queen.hits.filter(document=hit.document, found_by=hit.found_by).exists()

    set_excluded(crawled_queen, kind, values_by_kind[kind], excluded=False)
    run_job_inline("collect", crawled_queen)
    assert build_training_set(crawled_queen).examples == original_examples
    assert original_test_contexts <= set(crawled_queen.contexts.filter(split=Split.TEST))


def test_only_one_of_several_near_duplicates_is_collected(queen):
    article = " ".join(f"word{number}" for number in range(200))
    reprints = [f"The queen and the rook. {article} Reprinted by paper {number}." for number in range(20)]
    factories.create_documents(reprints)
    run_job_inline("collect", queen)
    assert queen.hits.filter(document__side=Split.TRAIN).count() + queen.contexts.count() == 1

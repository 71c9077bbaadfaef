"""Collecting training documents, test contexts and the unlabelled pool from imported documents."""

import pytest

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import Document, Split
from labeling.corpus.services.test_sets import create_test_set
from labeling.inventory.services import save_meaning, save_term
from labeling.judging.services.judgments import save_judgment
from labeling.training.datasets import build_training_set
from labeling.workflows.job_kinds import collect_term_documents
from tests.support import factories

pytestmark = pytest.mark.django_db


def collect_local_documents(term):
    return collect_term_documents(term, Progress(), "local")


def get_assumed_labels(term):
    """Return `(meaning name, seed phrase)` for each hit of `term`, by the text of its document."""
    return {hit.document.text: (hit.meaning.name, hit.found_by) for hit in term.hits.all()}


def test_each_meaning_gets_its_training_and_test_quotas(queen):
    factories.create_documents(factories.generate_sentences("Band", 150) + factories.generate_sentences("Chess", 150))
    collect_local_documents(queen)
    for meaning in queen.meanings.all():
        assert meaning.hits.filter(document__side=Split.TRAIN).count() == 24
        assert queen.contexts.filter(split=Split.TEST, assumed=meaning, document__side=Split.TEST).count() == 10
    pool_documents = Document.objects.filter(contexts__split=Split.POOL)
    documents_without_hits = Document.objects.filter(side=Split.TRAIN, hits=None)
    assert set(pool_documents) <= set(documents_without_hits)
    assert pool_documents.count() > 0.8 * documents_without_hits.count()  # some are near duplicates
    assert queen.contexts.filter(test_set__kind="natural", document__side=Split.TEST, assumed=None).count() == 20


def test_highest_scoring_results_are_selected(queen):
    SiteSettings.objects.create(pk=1, training_documents=1, test_contexts=0, natural_contexts=0)
    weak_matches = [f"queen pawn filler words number {index}" for index in range(20)]
    strong_matches = [f"queen pawn rook bishop number {index}" for index in range(5)]
    unrelated_texts = [f"nothing {index}" for index in range(60)]
    factories.create_documents(weak_matches + strong_matches + unrelated_texts)
    collect_local_documents(queen)
    assert queen.hits.get().document.text in strong_matches


def test_document_is_assigned_to_its_highest_scoring_meaning(queen):
    factories.create_documents(["Queen album guitars and a pawn", "Queens, rooks", "album tour", "queen alone"])
    collect_local_documents(queen)
    assert get_assumed_labels(queen) == {
        "Queen album guitars and a pawn": ("Band", "album guitar"),
        "Queens, rooks": ("Chess", "rook bishop"),
    }


@pytest.mark.parametrize(
    ("term_name", "matching_text", "similar_text"),
    [
        ("C++", "a C++ compiler", "a C compiler"),
        ("B-52", "the B-52s compiler", "52 B compiler"),
        ("AT&T", "AT&T's compiler", "at t compiler"),
        ("Café", "CAFÉ compiler", "cafeteria compiler"),
        ("The Who", "The Who: compiler", "who the compiler"),
        ("amazon", "amazon.com: compiler", "amazonia compiler"),
        ("Straße", "Die Straße compiler", "Gasse compiler"),
        ("Йод", "Йод и compiler", "Мёд и compiler"),
    ],
)
def test_terms_with_punctuation_accents_or_stop_words_match_exactly(term_name, matching_text, similar_text):
    term = factories.create_term(term_name, {"One": ["compiler"]})
    factories.create_documents([matching_text, similar_text])
    collect_local_documents(term)
    assert list(get_assumed_labels(term)) == [matching_text]


@pytest.mark.parametrize(
    "seed_phrase", ['rook" OR "queen', "NOT rook", "rook*", "rook:* & !x | 'y", "NEAR(rook, 2)", "\\rook"]
)
def test_seed_phrase_is_never_interpreted_as_query_syntax(seed_phrase):
    term = factories.create_term("queen", {"Chess": [seed_phrase]})
    factories.create_documents(["queen rook", "queen rookery"])
    collect_local_documents(term)
    assert list(get_assumed_labels(term)) == ["queen rook"]


def test_literal_words_of_a_query_template_are_required(queen):
    save_term(queen, ['"{term}" {seed} review site:example.org -shop'])
    factories.create_documents(["queen album review", "queen album"])
    collect_local_documents(queen)
    assert list(get_assumed_labels(queen)) == ["queen album review"]


def test_context_window_is_cut_at_word_boundaries(queen):
    paddings = [f"wonderfu{index} " * 100 for index in range(9)]
    factories.create_documents(f"{padding}queen tour {padding}" for padding in paddings)
    collect_local_documents(queen)
    context = queen.contexts.filter(split=Split.TEST).first()
    assert context.marked_text.mention == "queen"
    assert 380 <= len(context.text) <= 405
    words = context.text.split()
    assert len(words[0]) == len(words[-1]) == len("wonderfu1")


def test_duplicate_documents_share_a_side_and_are_used_once(queen):
    original, duplicate = factories.create_documents(["The queen's rook.", "the QUEEN s rook"])
    collect_local_documents(queen)
    assert original.side == duplicate.side
    assert queen.hits.count() == 1
    assert queen.contexts.filter(split=Split.POOL).count() == 0


def test_collecting_is_idempotent(trained_queen):
    original_labels = get_assumed_labels(trained_queen)
    original_context_ids = set(trained_queen.contexts.values_list("id"))
    collect_local_documents(trained_queen)
    assert get_assumed_labels(trained_queen) == original_labels
    assert set(trained_queen.contexts.values_list("id")) == original_context_ids


def test_new_seed_phrases_replace_training_documents_and_keep_judgments(trained_queen, editor):
    context = trained_queen.contexts.filter(split=Split.TEST).first()
    save_judgment(editor, context.pk, "other", "key")
    save_meaning(trained_queen.meanings.get(name="Band"), ["encore"])
    collect_local_documents(trained_queen)
    training_hits = trained_queen.hits.filter(meaning__name="Band", document__side=Split.TRAIN)
    assert {hit.found_by for hit in training_hits} == {"encore"}
    assert editor.judgments.get().context == context


def test_new_test_set_is_filled_from_unused_documents(queen):
    factories.create_documents(factories.generate_sentences("Band", 200))
    collect_local_documents(queen)
    new_test_set = create_test_set()
    collect_local_documents(queen)
    assert new_test_set.name == "seed phrases 2"
    assert new_test_set.contexts.count() == 10
    assert queen.contexts.filter(test_set__kind="seeds").values("document").distinct().count() == 20


def test_training_set_contains_no_text_of_a_test_context(trained_queen):
    leaked_text = trained_queen.hits.filter(document__side=Split.TRAIN).first().document.text
    factories.create_context(trained_queen, leaked_text, "Band", test_set="imported")
    training_set = build_training_set(trained_queen)
    training_texts = {example.context.text for example in training_set.examples}
    training_texts |= {context.text for context in training_set.unlabelled}
    assert training_texts
    assert training_texts.isdisjoint(trained_queen.contexts.filter(split=Split.TEST).values_list("text", flat=True))


def test_missing_results_are_reported_with_advice(queen):
    with pytest.raises(UserError, match="Import documents"):
        collect_local_documents(queen)
    factories.create_documents(factories.generate_sentences("Band", 20))
    assert "Nothing was found for Chess" in collect_local_documents(queen)

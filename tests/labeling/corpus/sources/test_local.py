"""The source `local`: how seed phrases match, and that it finds every document with a mention."""

import random

import pytest

from labeling.accounts.models import SiteSettings
from labeling.core.progress import Progress
from labeling.corpus.models import Document, Split
from labeling.corpus.sources.local import LocalSource
from labeling.inventory.models import Term
from tests.support import factories
from tests.support.jobs import run_job_inline

pytestmark = pytest.mark.django_db

WRITINGS_BY_TERM = {
    "US": ["US", "U.S.", "U.S"],
    "AT&T": ["AT&T", "AT&amp;T", "at&t"],
    "Coca-Cola": ["Coca Cola", "CocaCola", "coca‑colas"],
    "Bank of America": ["BankofAmerica", "Bank ofAmerica", "bank-of-america"],
    "jaguar": ["Jaguar", "jag\u00aduar", "jag&shy;uars", "ｊａｇｕａｒ", "ja\u200bguar"],
    "McDonald": ["McDonald", "MCDONALDS"],
    "Café": ["cafe", "cafe\u0301", "Caf&eacute;"],
    "Łódź": ["Lodz", "ŁÓDŹ"],
    "Straße": ["Straße", "STRAẞE"],
    "ёж": ["Ёж", "еж"],
    "C++": ["C++"],
    "B-52": ["B52", "B 52s"],
    "3.14": ["3.14"],
    "애플": ["애플"],
    "苹果": ["苹果"],
    "アップル": ["アップル"],
    "แมว": ["แมว"],
    "भारत": ["भारत"],
}
PREFIXES = [
    "",
    " ",
    "the ",
    "(",
    "“",
    "#",
    "#LoveMy",
    "@Go",
    "#2024",
    "🥰",
    "我买了",
    "_",
    "x/",
    "é ",
    "&quot;",
    "\u00a0",
]
SUFFIXES = ["", " ", ".", "'s", "’s", "🥰", "❤️", "™", "이", "에서는", "公司", "Fans", "24", "_x", "…", "\u200b", "²"]


def find_document_ids(term):
    return set(LocalSource("local").mentioning(term, Progress()))


def collect_labels(term, texts):
    """Collect from `texts`, all on the training side, and return the name of each hit's meaning by its text."""
    factories.create_documents(texts)
    Document.objects.update(side=Split.TRAIN)
    assert run_job_inline("collect", term).state == "done"
    return dict(term.hits.values_list("document__text", "meaning__name"))


@pytest.mark.parametrize("term_name", WRITINGS_BY_TERM)
def test_every_document_with_a_mention_is_found(term_name):
    rng = random.Random(term_name)
    writings = WRITINGS_BY_TERM[term_name]
    texts = [f"So {rng.choice(PREFIXES)}{rng.choice(writings)}{rng.choice(SUFFIXES)} now" for _ in range(400)]
    *documents, unrelated = factories.create_documents([*texts, "Nothing relevant"])
    term = Term.objects.create(name=term_name)
    found_ids = find_document_ids(term)
    mentioning_documents = [document for document in documents if any(term.mention_finder.find_all(document.text))]
    assert len(mentioning_documents) > 50
    assert [document.text for document in mentioning_documents if document.pk not in found_ids] == []
    assert unrelated.pk not in found_ids


@pytest.mark.parametrize(
    ("term_name", "text"),
    [
        ("The Who", "the cat " * 300 + "The Who played"),
        ("Red Bull", "word " * 17_000 + "Red Bull"),
        ("queen", "word " * 150_000 + "queen"),
        ("queen", "queen " + " ".join(f"w{index}x" for index in range(200_000))),
        ("queen", "love queen🥰"),
        ("애플", "애플이 새 아이폰을 공개했다."),
        ("苹果", "我买了苹果手机"),
    ],
    ids=["frequent word", "late phrase", "long text", "many distinct words", "emoji", "Korean", "Chinese"],
)
def test_mention_is_found(term_name, text):
    [document] = factories.create_documents([text])
    assert find_document_ids(Term.objects.create(name=term_name)) == {document.pk}


def test_word_in_the_wrong_case_is_never_collected():
    term = factories.create_term("WHO", {"Agency": ["health"]})
    texts = [f"Ask those who study health a{index} b{index}." for index in range(30)]
    assert collect_labels(term, [*texts, "The WHO studies health."]) == {"The WHO studies health.": "Agency"}
    assert not term.contexts.exists()


@pytest.mark.parametrize(
    ("term_name", "meaning_name"), [("RF", "Statistics"), ("model", "Regression function")], ids=["long form", "name"]
)
def test_seed_phrase_that_is_a_name_matches_only_as_a_phrase(term_name, meaning_name):
    term = factories.create_term(term_name, {meaning_name: ["regression function"]})
    phrase_text = f"The {term_name} is a regression function."
    other_text = f"A function of the random forest {term_name} for regression."
    assert collect_labels(term, [phrase_text, other_text]) == {phrase_text: meaning_name}


def test_partial_match_does_not_take_a_full_match_of_another_meaning():
    term = factories.create_term("apple", {"Company": ["iphone ipad mac"], "Fruit": ["pie"]})
    full_match = "apple iphone iphone ipad ipad pie"
    common_word_texts = [f"pie number{index}" for index in range(20)]
    labels = collect_labels(term, [full_match, "apple iphone", *common_word_texts])
    assert labels == {full_match: "Fruit", "apple iphone": "Company"}


def test_full_match_ranks_before_a_partial_match_with_a_higher_score():
    SiteSettings.objects.create(pk=1, training_documents=1)
    term = factories.create_term("apple", {"Company": ["iphone ipad"]})
    full_match = "apple iphone ipad " + "filler " * 300
    common_word_texts = [f"ipad number{index}" for index in range(20)]
    assert list(collect_labels(term, [full_match, "apple iphone iphone iphone", *common_word_texts])) == [full_match]

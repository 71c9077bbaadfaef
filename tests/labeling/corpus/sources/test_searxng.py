"""The source `searxng`, with a fake SearXNG and its result pages on loopback servers."""

import pytest

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import Document
from labeling.corpus.sources import searxng
from labeling.corpus.sources.registry import create_source
from labeling.crawling import json_client
from labeling.inventory.models import SeedPhrase
from tests.support.crawling import PLAIN_TEXT_HEADERS
from tests.support.http_server import run_http_server

ENGINES_DOWN_RESPONSE = {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}
PAGE_TEXT_BY_PATH = {"/1": "The queen took a pawn.", "/2": "A pawn becomes a queen.", "/off-topic": "A pawn shop."}


@pytest.fixture(autouse=True)
def _contact_and_no_delays(db, settings, monkeypatch):
    settings.CONTACT = "ops@example.org"
    monkeypatch.setattr(searxng, "REQUEST_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(json_client, "BASE_BACKOFF_SECONDS", 0)


@pytest.fixture
def searches(settings):
    """The query parameters of each request to a fake SearXNG.

    It has two pages of results for the seed phrase "pawn" and for the term alone, and none for other queries.
    """
    received_parameters = []

    def serve_result_page(request):
        if request.path not in PAGE_TEXT_BY_PATH:
            return 404, {}, ""
        return 200, PLAIN_TEXT_HEADERS, PAGE_TEXT_BY_PATH[request.path]

    def serve_search(request):
        received_parameters.append(request.query)
        if request.query["q"] not in ('"queen" pawn', '"queen"'):
            return ENGINES_DOWN_RESPONSE
        paths = ["/dead", "/2"] if request.query["pageno"] == "1" else ["/off-topic", "/1"]
        malformed_result = {"url": None}
        return {"results": [malformed_result] + [{"url": site_url + path} for path in paths]}

    with run_http_server(serve_result_page) as site_url, run_http_server(serve_search) as searxng_url:
        settings.SEARXNG_URL = searxng_url
        settings.FETCHABLE_PRIVATE_HOSTS = [site_url.removeprefix("http://")]
        yield received_parameters


def search_seed_phrases(term):
    return list(create_source("searxng").search(term, list(SeedPhrase.objects.all()), Progress()))


def test_result_pages_that_mention_the_term_become_ranked_documents(queen, searches):
    first_result, second_result = search_seed_phrases(queen)
    assert first_result.found_by == "pawn"
    assert first_result.meaning_id == queen.meanings.get(name="Chess").pk
    assert first_result.score > second_result.score
    document = Document.objects.get(pk=first_result.document_id)
    assert document.text == "A pawn becomes a queen."
    assert document.source == "searxng"
    assert document.url.endswith("/2")
    assert [search["pageno"] for search in searches if "pawn" in search["q"]] == ["1", "2", "3"]
    assert {search["language"] for search in searches} == {"en"}


def test_natural_sample_is_a_search_without_seed_phrases(queen, searches):
    assert len(create_source("searxng").mentioning(queen, Progress())) == 2
    assert {search["q"] for search in searches} == {'"queen"'}


def test_result_pages_need_the_allowlist_although_the_instance_does_not(queen, searches, settings):
    settings.FETCHABLE_PRIVATE_HOSTS = []
    with pytest.raises(UserError, match="CLEARSENSE_ALLOW_HOSTS"):
        search_seed_phrases(queen)


def test_search_without_results_fails_if_engines_are_down(queen, settings):
    with run_http_server(lambda request: ENGINES_DOWN_RESPONSE) as searxng_url:
        settings.SEARXNG_URL = searxng_url
        with pytest.raises(UserError, match="engines are down"):
            search_seed_phrases(queen)


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ((403, {}, "Forbidden"), "search.formats"),
        ((429, {}, ""), "limiter"),
        ((404, {}, ""), "base address"),
        ((200, {}, "<html>"), "did not answer with JSON"),
        ({"hello": 1}, "does not answer like SearXNG"),
        (ENGINES_DOWN_RESPONSE, "google: CAPTCHA"),
    ],
)
def test_check_reports_the_cause_of_a_failure(settings, response, expected_message):
    with run_http_server(lambda request: response) as searxng_url:
        settings.SEARXNG_URL = searxng_url
        with pytest.raises(UserError, match=expected_message):
            create_source("searxng").check()


def test_check_requires_a_url_and_reports_the_result_count(settings):
    with pytest.raises(UserError, match="CLEARSENSE_SEARXNG_URL"):
        create_source("searxng").check()
    with run_http_server(lambda request: {"results": [{"url": "https://example.org"}]}) as searxng_url:
        settings.SEARXNG_URL = searxng_url
        assert create_source("searxng").check().endswith(": 1.")

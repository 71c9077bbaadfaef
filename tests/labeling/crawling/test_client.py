"""Fetching one page: decoding, errors, robots.txt, retries and the host allowlist."""

import gzip
import time
from datetime import timedelta
from itertools import repeat

import pytest
from django.utils import timezone

from labeling.crawling import client, transport
from labeling.crawling.models import Page, Throttle
from tests.support.crawling import (
    ARTICLE_HTML,
    ARTICLE_RESPONSE,
    HTML_HEADERS,
    PLAIN_TEXT_HEADERS,
    SENTENCE,
    fetch_pages,
)

GZIP_HEADERS = {"Content-Encoding": "gzip"}


def stream_bytes_slowly():
    """Yield one byte every 20 ms for 10 seconds, so that no read timeout occurs."""
    for _ in range(500):
        time.sleep(0.02)
        yield b"a"


def stream_headers_slowly():
    """Yield a raw HTTP response whose last header arrives one byte at a time."""
    yield b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\nSlow: "
    yield from stream_bytes_slowly()


def test_main_text_title_and_licence_are_extracted_after_a_redirect(start_host):
    endless_body = repeat(b"endless" * 999)
    host = start_host({"/old": (301, {"Location": "/new#top"}, endless_body), "/new": ARTICLE_RESPONSE})
    [page] = fetch_pages(f"{host.url}/old")
    assert page.url == f"{host.url}/new"
    assert page.title == "Grúas"
    assert page.licence == "https://example.org/by/4.0"
    assert page.text == SENTENCE * 5


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/html; charset=windows-1252"}, ARTICLE_HTML.encode("cp1252")),
        ({"Content-Type": "text/html; charset=nonsense"}, ARTICLE_HTML.encode()),
        ({"Content-Type": "text/html; charset=latin-1"}, ARTICLE_HTML.encode("utf-16")),
        (HTML_HEADERS | GZIP_HEADERS, gzip.compress(ARTICLE_HTML.encode())),
        (PLAIN_TEXT_HEADERS, SENTENCE * 10_000),
    ],
    ids=["declared", "unknown charset", "wrong charset", "compressed", "long"],
)
def test_response_body_is_decoded(start_host, headers, body):
    host = start_host({"/": (200, headers, body)})
    [page] = fetch_pages(host.url)
    assert SENTENCE in page.text


@pytest.mark.parametrize(
    ("response", "expected_problem"),
    [
        (lambda: (200, PLAIN_TEXT_HEADERS, repeat(b"a" * 2**16)), "larger than"),
        (lambda: (200, PLAIN_TEXT_HEADERS | GZIP_HEADERS, gzip.compress(b"a" * 2**24)), "larger than"),
        ((200, PLAIN_TEXT_HEADERS | GZIP_HEADERS, b"not gzip"), "damaged"),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG"), "not a text page"),
        ((200, HTML_HEADERS, bytes(range(256))), "not a text page"),
        ((200, HTML_HEADERS, ""), "no text"),
        ((302, {"Location": "/bad"}, ""), "redirects too often"),
        ((302, {"Location": "file:///notes.txt"}, ""), "not a valid"),
        ((302, {"Location": "http://[bad"}, ""), "not a valid"),
        ((410, {}, ""), "HTTP 410"),
        ((None, {}, b"not HTTP"), "could not be reached"),
        (lambda: (200, PLAIN_TEXT_HEADERS, stream_bytes_slowly()), "too long"),
        (lambda: (None, {}, stream_headers_slowly()), "too long"),
    ],
)
def test_failed_page_records_its_problem_and_does_not_affect_the_next(
    start_host, monkeypatch, response, expected_problem
):
    if expected_problem == "too long":
        monkeypatch.setattr(transport, "RESPONSE_TIMEOUT_SECONDS", 0.5)
    host = start_host({"/bad": response, "/good": ARTICLE_RESPONSE})
    bad_page, good_page = fetch_pages(f"{host.url}/bad", f"{host.url}/good")
    assert expected_problem in bad_page.problem
    assert good_page.text


def test_robots_rules_are_fetched_once_and_apply_to_redirect_targets(start_host):
    rules = "\ufeffUser-agent: clearsense\nDisallow: /private\nAllow: /private/*.html$\n\nUser-agent: *\nDisallow: /"
    host = start_host(
        {
            "/robots.txt": (200, PLAIN_TEXT_HEADERS, rules),
            "/private/a.html": ARTICLE_RESPONSE,
            "/redirect": (302, {"Location": "/private/x"}, ""),
        }
    )
    [allowed_page] = fetch_pages(f"{host.url}/private/a.html")
    [redirected_page] = fetch_pages(f"{host.url}/redirect")
    assert allowed_page.text
    assert "robots.txt" in redirected_page.problem
    assert host.requested_paths == ["/robots.txt", "/private/a.html", "/redirect"]


@pytest.mark.parametrize(
    ("robots_status", "is_allowed"), [(403, True), (302, True), (429, False), (503, False), (None, False)]
)
def test_missing_robots_file_allows_everything_and_unreachable_one_nothing(start_host, robots_status, is_allowed):
    host = start_host({"/robots.txt": (robots_status, {"Location": "/robots.txt"}, ""), "/": ARTICLE_RESPONSE})
    [page] = fetch_pages(host.url)
    assert bool(page.text) == is_allowed
    assert ("/" in host.requested_paths) == is_allowed


def test_robots_file_that_redirects_to_an_invalid_url_is_requested_once(start_host):
    invalid_redirect = (302, {"Location": "file:///robots.txt"}, "")
    host = start_host({"/robots.txt": invalid_redirect, "/a": ARTICLE_RESPONSE, "/b": ARTICLE_RESPONSE})
    pages = fetch_pages(f"{host.url}/a", f"{host.url}/b")
    assert [page.text for page in pages] == ["", ""]
    assert host.requested_paths == ["/robots.txt"]


def test_crawl_delay_is_applied_up_to_the_maximum(start_host, monkeypatch):
    monkeypatch.setattr(client, "MAX_CRAWL_DELAY_SECONDS", 500)
    rules = "User-agent: *\nCrawl-delay: 9999"
    host = start_host({"/robots.txt": (200, PLAIN_TEXT_HEADERS, rules), "/": ARTICLE_RESPONSE})
    fetch_pages(host.url)
    remaining_pause = Throttle.objects.get().free_at - timezone.now()
    assert 400 < remaining_pause.total_seconds() <= 500


def test_short_retry_after_is_retried_and_long_one_blocks_later_crawls(start_host):
    responses = iter([(429, {"Retry-After": 0}, ""), ARTICLE_RESPONSE])
    host = start_host({"/a": lambda: next(responses), "/b": (429, {"Retry-After": 3600}, "")})
    pages = fetch_pages(f"{host.url}/a", f"{host.url}/b")
    assert [page.problem for page in pages] == ["", "answered with HTTP 429"]

    [later_page] = fetch_pages(f"{host.url}/c")
    assert "long pause" in later_page.problem
    assert host.requested_paths == ["/robots.txt", "/a", "/a", "/b"]


def test_failing_host_is_skipped_until_a_later_crawl(start_host):
    responses_by_path = {f"/{index}": (500, {}, "") for index in range(9)}
    host = start_host(responses_by_path)
    urls = [host.url + path for path in responses_by_path]
    fetch_pages(*urls)
    assert len(host.requested_paths) == 1 + client.MAX_CONSECUTIVE_FAILURES  # the first is robots.txt
    assert Page.objects.latest("expires_at").expires_at < timezone.now() + timedelta(hours=1)

    for path in responses_by_path:
        responses_by_path[path] = ARTICLE_RESPONSE
    Page.objects.update(expires_at=timezone.now())
    assert all(page.text for page in fetch_pages(*urls))


def test_allowlist_entry_with_a_port_allows_only_that_port(start_host, settings):
    target_host = start_host({"/": ARTICLE_RESPONSE})
    settings.FETCHABLE_PRIVATE_HOSTS.clear()
    redirecting_host = start_host({"/": (302, {"Location": target_host.url}, "")})
    [page] = fetch_pages(redirecting_host.url)
    assert "CLEARSENSE_ALLOW_HOSTS" in page.problem
    assert target_host.requested_paths == []

    settings.FETCHABLE_PRIVATE_HOSTS.append("127.0.0.1")
    [page] = fetch_pages(redirecting_host.url)
    assert page.text

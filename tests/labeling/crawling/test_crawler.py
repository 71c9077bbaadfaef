"""Crawling many pages: concurrency, cancellation, and the use of the database connection."""

import gc
import signal
import threading

import pytest
from django.db import connection

from labeling.core.progress import Progress
from labeling.crawling import crawler
from labeling.crawling.models import Page, Throttle
from tests.support.crawling import ARTICLE_RESPONSE, fetch_pages

TIMEOUT_SECONDS = 10


@pytest.fixture
def end_of_test():
    """An event that is set when the test ends. A handler waits for it to simulate a host that does not respond."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def interrupt_signal():
    """The number of a signal that raises `KeyboardInterrupt` in the main thread, as Ctrl-C does."""
    previous_handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    yield signal.SIGUSR1
    signal.signal(signal.SIGUSR1, previous_handler)


def get_commit_durability():
    """Return the connection's setting for flushing commits to disk."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous" if connection.vendor == "sqlite" else "SHOW synchronous_commit")
        return cursor.fetchone()


def test_hosts_are_fetched_concurrently(start_host):
    barrier = threading.Barrier(4, timeout=TIMEOUT_SECONDS)

    def respond_when_all_hosts_are_requested():
        barrier.wait()
        return ARTICLE_RESPONSE

    urls = [start_host({"/": respond_when_all_hosts_are_requested}).url for _ in range(4)]
    assert all(page.text for page in fetch_pages(*urls))


def test_queries_and_callbacks_run_on_the_calling_thread(start_host, django_assert_max_num_queries):
    host = start_host({"/": ARTICLE_RESPONSE})
    callback_threads = set()

    def record_thread(*arguments):
        callback_threads.add(threading.current_thread())

    with django_assert_max_num_queries(30) as captured:  # captures only this thread's connection
        crawler.crawl_urls([host.url], Progress(record_thread), on_page=record_thread)
    assert callback_threads == {threading.current_thread()}
    assert any('INTO "crawling_page"' in query["sql"] for query in captured)


def test_cancelled_crawl_resumes_without_repeating_requests(start_host, monkeypatch):
    def cancel_when_half_done(message, share):
        if share >= 0.5:
            raise InterruptedError

    monkeypatch.setattr(crawler, "REPORT_INTERVAL_SECONDS", 0)
    host = start_host({f"/{index}": ARTICLE_RESPONSE for index in range(4)})
    urls = [f"{host.url}/{index}" for index in range(4)]
    with pytest.raises(InterruptedError):
        fetch_pages(*urls, progress=Progress(cancel_when_half_done))
    assert Page.objects.count() == 2

    assert all(page.text for page in fetch_pages(*urls))
    assert host.requested_paths == ["/robots.txt", "/0", "/1", "/2", "/3"]


def test_cancellation_during_a_slow_request_stops_the_crawl_and_releases_the_lease(start_host, end_of_test):
    def respond_slowly():
        end_of_test.wait(TIMEOUT_SECONDS)
        return ARTICLE_RESPONSE

    def cancel_once_requested(message, share):
        if "/" in host.requested_paths:
            raise InterruptedError

    host = start_host({"/": respond_slowly})
    with pytest.raises(InterruptedError):
        fetch_pages(host.url, progress=Progress(cancel_once_requested))
    assert not Page.objects.exists()
    assert Throttle.objects.get().holder == ""


def test_keyboard_interrupt_stops_the_crawl_and_releases_the_lease(start_host, end_of_test, interrupt_signal):
    def interrupt_and_respond_slowly():
        signal.pthread_kill(threading.main_thread().ident, interrupt_signal)
        end_of_test.wait(TIMEOUT_SECONDS)
        return ARTICLE_RESPONSE

    host = start_host({"/": interrupt_and_respond_slowly})
    with pytest.raises(KeyboardInterrupt):
        fetch_pages(host.url)
    assert not Page.objects.exists()
    assert Throttle.objects.get().holder == ""


@pytest.mark.parametrize("interrupt_type", [KeyboardInterrupt, SystemExit])
def test_interrupt_during_a_callback_propagates_and_logs_no_error(start_host, caplog, interrupt_type):
    def raise_interrupt(url, page):
        raise interrupt_type

    host = start_host({"/": ARTICLE_RESPONSE})
    with pytest.raises(interrupt_type):
        crawler.crawl_urls([host.url], Progress(), on_page=raise_interrupt)
    gc.collect()  # asyncio logs a task's unretrieved exception when the task is collected
    assert [record for record in caplog.records if record.name == "asyncio"] == []


def test_commit_durability_is_restored_after_a_crawl(transactional_db, start_host):
    original_durability = get_commit_durability()
    host = start_host({"/": ARTICLE_RESPONSE})
    [page] = fetch_pages(host.url)
    assert page.text
    assert get_commit_durability() == original_durability

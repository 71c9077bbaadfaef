"""Fetching many pages: different hosts concurrently, and each host's pages in sequence."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from itertools import batched

from asgiref.sync import async_to_sync, sync_to_async
from django.db import connection
from django.utils import timezone

from labeling.core.progress import Progress
from labeling.crawling.client import PageFetcher
from labeling.crawling.exceptions import SkippedError
from labeling.crawling.models import Page, RobotsFile, Throttle
from labeling.crawling.url_validation import validate_url

MAX_CONCURRENT_HOSTS = 32
REPORT_INTERVAL_SECONDS = 0.5
_PAGES_PER_DELETE = 100

type PageCallback = Callable[[str, Page], object]


def crawl_urls(urls: Iterable[str], progress: Progress, on_page: PageCallback) -> None:
    """Fetch each distinct URL in `urls`, and call `on_page(url, page)` as each one finishes, even if it failed.

    `on_page`, `progress` and all queries run on the calling thread. An exception from them, such as the cancellation of
    a job, stops the crawl and propagates. Call this outside any transaction, so that other workers see the throttles.
    """
    distinct_urls = list(dict.fromkeys(urls))
    _delete_expired_rows()
    with _relax_commit_durability(), closing(PageFetcher(thread_count=MAX_CONCURRENT_HOSTS)) as fetcher:
        if distinct_urls:
            _Crawl(distinct_urls, fetcher, progress, on_page).run()


class _WrappedInterruptError(Exception):
    """Carries `interrupt`, a `KeyboardInterrupt` or `SystemExit`, through the event loop as an ordinary exception."""

    def __init__(self, interrupt: BaseException) -> None:
        super().__init__()
        self.interrupt = interrupt


@contextmanager
def _wrap_interrupts() -> Iterator[None]:
    """Wrap an interrupt that arrives during a `sync_to_async` call, since asyncio would abort its clean-up on one."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as interrupt:
        raise _WrappedInterruptError(interrupt) from None


def _retrieve_exception(task: asyncio.Task[None]) -> None:
    """Mark the exception of `task` as seen. If two tasks fail, only one propagates, and asyncio would log the other."""
    if not task.cancelled():
        task.exception()


class _Crawl:
    """One run of `crawl_urls`, with an asyncio task for each host in `urls`.

    The event loop runs on its own thread. The calling thread waits in `run`, and executes the `sync_to_async` calls.
    """

    def __init__(self, urls: list[str], fetcher: PageFetcher, progress: Progress, on_page: PageCallback) -> None:
        self._urls = urls
        self._fetcher = fetcher
        self._progress = progress
        self._on_page = on_page
        self._host_slots = asyncio.Semaphore(MAX_CONCURRENT_HOSTS)
        self._finished_count = 0
        self._next_report_time = 0.0

    def run(self) -> None:
        """Run the crawl, and block until it ends."""
        stop_signal: Future[None] = Future()
        try:
            async_to_sync(self._run_tasks, force_new_loop=True)(stop_signal)
        except _WrappedInterruptError as error:
            raise error.interrupt from None
        finally:
            # If Ctrl-C interrupts this thread between two calls, the event loop is still running and would block exit.
            stop_signal.set_result(None)

    async def _run_tasks(self, stop_signal: Future[None]) -> None:
        """Crawl and report until all hosts are done, a task raises, or `stop_signal` is set.

        The event loop ends when this returns, which cancels the remaining tasks.
        """
        tasks = [asyncio.create_task(self._crawl_all_hosts()), asyncio.create_task(self._report_periodically())]
        for task in tasks:
            task.add_done_callback(_retrieve_exception)
        futures = [*tasks, asyncio.wrap_future(stop_signal)]
        finished_futures, _ = await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        for future in finished_futures:
            future.result()  # re-raises its exception, if any

    async def _crawl_all_hosts(self) -> None:
        """Crawl the hosts concurrently. Unlike a `TaskGroup`, `gather` propagates an exception without wrapping it."""
        await asyncio.gather(*(self._crawl_host(host_urls) for host_urls in _group_urls_by_host(self._urls)))

    async def _crawl_host(self, host_urls: list[str]) -> None:
        """Fetch `host_urls` in sequence, once fewer than `MAX_CONCURRENT_HOSTS` other hosts are being crawled."""
        async with self._host_slots:
            for url in host_urls:
                with _wrap_interrupts():
                    page = await self._fetcher.fetch_page(url)
                    await sync_to_async(self._deliver_page)(url, page)

    async def _report_periodically(self) -> None:
        """Report progress until cancelled, so that a cancelled job stops even while every host is slow."""
        while True:
            with _wrap_interrupts():
                await sync_to_async(self._report_if_due)()
            await asyncio.sleep(max(self._next_report_time - time.monotonic(), 0))

    def _deliver_page(self, url: str, page: Page) -> None:
        """Pass the finished `page` to the callback, and count it in the progress."""
        self._on_page(url, page)
        self._finished_count += 1
        self._report_if_due()

    def _report_if_due(self) -> None:
        """Report the number of finished pages, at most once every `REPORT_INTERVAL_SECONDS`."""
        if time.monotonic() < self._next_report_time:
            return
        # Set before reporting, so that a cancelled job raises in one task and not in all that are waiting to report.
        self._next_report_time = time.monotonic() + REPORT_INTERVAL_SECONDS
        url_count = len(self._urls)
        message = f"Fetching pages: {self._finished_count:,} of {url_count:,}"
        self._progress.report(message, self._finished_count / url_count)


def _group_urls_by_host(urls: list[str]) -> list[list[str]]:
    """Group `urls` by host. The largest groups come first, because they determine when the crawl ends."""
    urls_by_host = defaultdict(list)
    for url in urls:
        try:
            host = validate_url(url).host
        except SkippedError:
            host = ""  # `fetch_page` will report the reason as the page's problem
        urls_by_host[host].append(url)
    return sorted(urls_by_host.values(), key=len, reverse=True)


def _delete_expired_rows() -> None:
    """Delete the expired pages, robots.txt files and throttles."""
    now = timezone.now()
    expired_pages = Page.objects.filter(expires_at__lt=now)
    # Pages are large, so they are deleted in batches to keep each write transaction short.
    for keys in batched(list(expired_pages.values_list("key", flat=True)), _PAGES_PER_DELETE):
        expired_pages.filter(key__in=keys).delete()
    RobotsFile.objects.filter(expires_at__lt=now).delete()
    Throttle.objects.filter(free_at__lt=now).delete()


@contextmanager
def _relax_commit_durability() -> Iterator[None]:
    """Let this connection's commits return before they are flushed to disk.

    Flushing every throttle update would take most of a crawl's time. A power failure loses only the last few pages,
    and a crash of the process loses nothing.
    """
    if connection.in_atomic_block:  # nothing commits inside a transaction, and SQLite would reject the change
        yield
        return
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous = NORMAL" if is_sqlite else "SET synchronous_commit = off")
        try:
            yield
        finally:
            cursor.execute("PRAGMA synchronous = FULL" if is_sqlite else "RESET synchronous_commit")

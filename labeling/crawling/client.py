"""Fetching one web page, subject to robots.txt, per-host throttling and the page cache.

The coroutines here run on the crawl's event loop. They send requests from a thread pool, and run database queries and
text extraction on the thread that started the crawl, through `sync_to_async`. So a crawl uses one database connection.
"""

import asyncio
import hashlib
import logging
import string
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from urllib.parse import quote, urljoin

from asgiref.sync import sync_to_async
from django.utils import timezone
from protego import Protego
from w3lib.encoding import html_to_unicode

from labeling.core.limits import MEGABYTE
from labeling.crawling.exceptions import FetchError, SkippedError
from labeling.crawling.extraction import PageContent, extract_content
from labeling.crawling.models import Page, RobotsFile
from labeling.crawling.throttling import ThrottleLease, try_acquire_lease
from labeling.crawling.transport import PRODUCT_TOKEN, FetchResponse, build_user_agent, send_get_request
from labeling.crawling.url_validation import MAX_URL_CHARS, ValidatedUrl, validate_url

PUBLIC_HOST_DELAY_SECONDS = 1.0
ALLOWLISTED_HOST_DELAY_SECONDS = 0.02
MAX_CRAWL_DELAY_SECONDS = 10.0
"""The longest `Crawl-delay` of a robots.txt that is applied in full."""
HOST_WAIT_TIMEOUT_SECONDS = 30.0
"""The maximum wait for a throttled host. During a longer pause, its URLs are skipped."""
MAX_CONSECUTIVE_FAILURES = 4
"""After this many transient failures in a row, the host's remaining URLs are skipped."""
MAX_REDIRECTS = 5
MAX_PAGE_BYTES = 8 * MEGABYTE
MAX_ROBOTS_BYTES = 512 * 1024
TEXT_MEDIA_TYPES = ("text/html", "application/xhtml+xml", "text/plain")
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
PAGE_TTL = timedelta(days=30)
ROBOTS_TTL = timedelta(hours=24)
TRANSIENT_ERROR_TTL = timedelta(minutes=10)

logger = logging.getLogger(__name__)


class PageFetcher:
    """Fetches the pages of one crawl, with up to `thread_count` requests in flight.

    Create and close it on the thread that starts the crawl. Raises `UserError` if the operator has set no contact.
    """

    def __init__(self, thread_count: int) -> None:
        self._user_agent = build_user_agent()
        self._executor = ThreadPoolExecutor(thread_count, thread_name_prefix="fetch")
        self._robots_rules_by_origin: dict[str, Protego] = {}
        self._skip_reason_by_origin: dict[str, str] = {}
        self._consecutive_failures_by_host: Counter[str] = Counter()
        self._held_leases: dict[ThrottleLease, float] = {}  # each with the pause, in seconds, to apply on release

    def close(self) -> None:
        """Abandon the requests in flight, and release the leases that cancelled coroutines still hold."""
        self._executor.shutdown(wait=False, cancel_futures=True)
        for lease in list(self._held_leases):
            self._release_lease(lease)

    async def fetch_page(self, url: str) -> Page:
        """Return the page at `url` from the cache, or else fetch and cache it. A failure sets `Page.problem`."""
        key = hashlib.sha256(url.encode(errors="replace")).hexdigest()
        if cached_page := await Page.objects.filter(key=key).afirst():
            return cached_page

        page = Page(key=key, url=url)
        ttl = PAGE_TTL
        try:
            await self._download_page(page)
        except SkippedError as error:
            page.problem = str(error)
            return page
        except FetchError as error:
            page.problem = str(error)
            ttl = TRANSIENT_ERROR_TTL if error.is_transient else PAGE_TTL
        except Exception:  # a page is untrusted input to several parsers, and must not end the crawl
            logger.exception("%r could not be read.", url)
            page.problem = "could not be read"
            ttl = TRANSIENT_ERROR_TTL
        page.expires_at = timezone.now() + ttl
        await Page.objects.abulk_create([page], ignore_conflicts=True)
        return page

    async def _download_page(self, page: Page) -> None:
        """Download `page.url`, and set the final URL, title, text and licence on `page`, or raise `FetchError`."""
        target = validate_url(page.url)
        page.url = target.url
        final_target, response = await self._follow_redirects(target)
        content = await sync_to_async(_parse_response)(response)
        page.url = final_target.url
        page.title = content.title
        page.text = content.text
        page.licence = _resolve_licence_url(final_target.url, content.licence)

    async def _follow_redirects(self, target: ValidatedUrl) -> tuple[ValidatedUrl, FetchResponse]:
        """Request `target` and follow its redirects. Return the final URL and its response."""
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._request_page(target)
            redirect_target = _get_redirect_target(target, response)
            if redirect_target is None:
                return target, response
            target = redirect_target
        raise FetchError("redirects too often")

    async def _request_page(self, target: ValidatedUrl) -> FetchResponse:
        """Request `target` if its robots.txt allows that, and retry once after a transient HTTP error."""
        rules = await self._get_robots_rules(target.origin)
        if not rules.can_fetch(target.url, PRODUCT_TOKEN):
            raise SkippedError("is forbidden by its site's robots.txt")
        crawl_delay_seconds = min(rules.crawl_delay(PRODUCT_TOKEN) or 0, MAX_CRAWL_DELAY_SECONDS)
        response = await self._send_request(target, MAX_PAGE_BYTES, TEXT_MEDIA_TYPES, crawl_delay_seconds)
        if response.is_transient_error and response.retry_after_seconds <= HOST_WAIT_TIMEOUT_SECONDS:
            response = await self._send_request(target, MAX_PAGE_BYTES, TEXT_MEDIA_TYPES, crawl_delay_seconds)
        return response

    async def _get_robots_rules(self, origin: str) -> Protego:
        """Return the robots.txt rules of `origin`, loading them once. Raises `SkippedError` if they are unavailable."""
        if origin in self._skip_reason_by_origin:
            raise SkippedError(self._skip_reason_by_origin[origin])
        if origin not in self._robots_rules_by_origin:
            try:
                self._robots_rules_by_origin[origin] = await self._load_robots_rules(origin)
            except SkippedError as error:
                self._skip_reason_by_origin[origin] = str(error)
                raise
        return self._robots_rules_by_origin[origin]

    async def _load_robots_rules(self, origin: str) -> Protego:
        """Parse the robots.txt of `origin`, from the cache or else from the site, or raise `SkippedError`."""
        robots_file = await RobotsFile.objects.filter(origin=origin).afirst()
        if robots_file is None:
            robots_file = await self._fetch_robots_file(origin)
        if robots_file.problem:
            raise SkippedError(f"is on a site whose robots.txt {robots_file.problem}")
        return Protego.parse(robots_file.text)

    async def _fetch_robots_file(self, origin: str) -> RobotsFile:
        """Fetch and cache the robots.txt of `origin`.

        As RFC 9309 specifies, a missing file (4xx, or too many redirects) allows everything. An unreachable file (5xx,
        or a network failure) allows nothing, and gets a `problem`.
        """
        robots_file = RobotsFile(origin=origin)
        target = validate_url(f"{origin}/robots.txt")
        try:
            for _ in range(MAX_REDIRECTS + 1):
                response = await self._send_request(target, MAX_ROBOTS_BYTES)
                redirect_target = _get_redirect_target(target, response)
                if redirect_target is None:
                    break
                target = redirect_target
        except SkippedError:
            raise
        except FetchError as error:
            robots_file.problem = str(error)
        else:
            robots_file.text = response.body.decode("utf-8-sig", "replace").replace("\0", "")
            if response.is_transient_error:
                robots_file.problem = f"answered with HTTP {response.status}"
        robots_file.expires_at = timezone.now() + (TRANSIENT_ERROR_TTL if robots_file.problem else ROBOTS_TTL)
        await RobotsFile.objects.abulk_create([robots_file], ignore_conflicts=True)
        return robots_file

    async def _send_request(
        self,
        target: ValidatedUrl,
        max_bytes: int,
        media_types: Collection[str] | None = None,
        crawl_delay_seconds: float = 0,
    ) -> FetchResponse:
        """Send one request for `target` while holding its host's lease, and read up to `max_bytes` of the response.

        The host is then paused for the longest of its default delay, `crawl_delay_seconds` and any `Retry-After`.
        """
        if self._consecutive_failures_by_host[target.host] >= MAX_CONSECUTIVE_FAILURES:
            raise SkippedError("is on a site that keeps failing")
        default_delay_seconds = ALLOWLISTED_HOST_DELAY_SECONDS if target.is_allowlisted else PUBLIC_HOST_DELAY_SECONDS
        lease = await self._wait_for_lease(target.host, pause_seconds=max(default_delay_seconds, crawl_delay_seconds))
        send = partial(
            send_get_request,
            target.url,
            self._user_agent,
            max_bytes,
            media_types=media_types,
            allow_private=target.is_allowlisted,
        )
        try:
            response = await asyncio.get_running_loop().run_in_executor(self._executor, send)
        except Exception as error:
            # Not `finally`: after an interrupt, no thread runs `sync_to_async` calls, so a cancelled coroutine would
            # wait forever. `close` releases its lease instead.
            self._record_outcome(target.host, failed=isinstance(error, FetchError) and error.is_transient)
            await sync_to_async(self._release_lease)(lease)
            raise
        self._record_outcome(target.host, failed=response.is_transient_error)
        retry_after_seconds = response.retry_after_seconds if response.is_transient_error else 0
        await sync_to_async(self._release_lease)(lease, min_pause_seconds=retry_after_seconds)
        return response

    def _record_outcome(self, host: str, *, failed: bool) -> None:
        """Increment the count of consecutive failures for `host` if the request `failed`, and otherwise reset it."""
        if failed:
            self._consecutive_failures_by_host[host] += 1
        else:
            self._consecutive_failures_by_host[host] = 0

    async def _wait_for_lease(self, host: str, pause_seconds: float) -> ThrottleLease:
        """Wait for a lease on `host`, whose release will pause the host for `pause_seconds`.

        Raises `SkippedError` if the host is paused for longer than `HOST_WAIT_TIMEOUT_SECONDS`.
        """
        while True:
            match await sync_to_async(self._try_acquire_lease)(host, pause_seconds):
                case ThrottleLease() as lease:
                    return lease
                case wait_seconds:
                    if wait_seconds > HOST_WAIT_TIMEOUT_SECONDS:
                        raise SkippedError("is on a site that asked for a long pause")
                    await asyncio.sleep(wait_seconds)

    def _try_acquire_lease(self, host: str, pause_seconds: float) -> ThrottleLease | float:
        """Return a lease on `host` or the seconds to wait, and register a lease in `_held_leases`.

        Registering it in the same call ensures that `close` sees it, even if the awaiting coroutine was cancelled.
        """
        result = try_acquire_lease(f"host {host}")
        if isinstance(result, ThrottleLease):
            self._held_leases[result] = pause_seconds
        return result

    def _release_lease(self, lease: ThrottleLease, min_pause_seconds: float = 0) -> None:
        """Release `lease`, and pause its host for the registered time or `min_pause_seconds`, whichever is longer."""
        lease.release(max(self._held_leases[lease], min_pause_seconds))
        del self._held_leases[lease]


def _get_redirect_target(target: ValidatedUrl, response: FetchResponse) -> ValidatedUrl | None:
    """Return the validated URL to which `response` redirects from `target`, or None if it is not a redirect."""
    if response.status not in REDIRECT_STATUSES or "Location" not in response.headers:
        return None
    # Headers are decoded as Latin-1, so encoding them as Latin-1 restores the bytes that the server sent.
    location = quote(response.headers["Location"], safe=string.punctuation, encoding="latin-1")
    return validate_url(location, base_url=target.url)


def _parse_response(response: FetchResponse) -> PageContent:
    """Decode `response` and extract its content. Raises `FetchError` unless it is a complete page with text."""
    if not response.is_success:
        raise FetchError(f"answered with HTTP {response.status}", is_transient=response.is_transient_error)
    if response.is_truncated:
        raise FetchError(f"is larger than {MAX_PAGE_BYTES // MEGABYTE} MB")
    _, text = html_to_unicode(response.headers.get("Content-Type"), response.body)
    if "\0" in text:
        raise FetchError("is not a text page")
    content = PageContent(text.strip()) if response.media_type == "text/plain" else extract_content(text)
    if not content.text:
        raise FetchError("has no text")
    return content


def _resolve_licence_url(page_url: str, licence_link: str) -> str:
    """Return `licence_link` as an absolute HTTP(S) URL, or "" if it is empty or not such a URL.

    Other schemes are dropped, because pages and exports may show the result as a link.
    """
    if not licence_link:
        return ""
    try:
        url = urljoin(page_url, licence_link)
    except ValueError:
        return ""
    is_web_url = url.startswith(("http://", "https://")) and len(url) <= MAX_URL_CHARS
    return url if is_web_url else ""

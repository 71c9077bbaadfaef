"""The source `searxng`: web search through the operator's own SearXNG instance."""

from itertools import chain, zip_longest
from typing import Any

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.sources.crawled import CrawledSource
from labeling.crawling.json_client import ServiceError, fetch_json
from labeling.inventory.models import Term

REQUEST_INTERVAL_SECONDS = 1.0
"""SearXNG forwards each search to external engines, which suspend an instance that sends too many."""
MAX_RESULT_PAGES = 10
_MAX_ENGINE_ERROR_CHARS = 300
_MESSAGE_BY_HTTP_STATUS: dict[int | None, str] = {
    403: "SearXNG refused to answer in JSON. Add json to search.formats in its settings.yml and restart it.",
    404: "There is no search at the SearXNG URL. Give the instance's base address, without /search.",
    429: "SearXNG's limiter is refusing requests. Turn off server.limiter or exempt this machine, and try again.",
}


class SearxngSource(CrawledSource):
    """Searches the web with SearXNG's JSON API, and fetches the result pages."""

    summary = "Searches the web through your own SearXNG, and fetches the pages."

    def __init__(self, name: str) -> None:
        super().__init__(name)
        # The engines that failed in the latest search, with their errors. Empty if that search had results.
        self._engine_errors = ""

    def check(self) -> str:
        """Run a trial search, and return its number of results."""
        urls = self._fetch_result_page("dictionary", language="en", page_number=1, progress=None)
        self.raise_for_outage()
        return f"SearXNG answers. Results for a trial search: {len(urls)}."

    def raise_for_outage(self) -> None:
        """Raise `UserError` if the latest search had no results and some engines did not respond."""
        if self._engine_errors:
            raise UserError(f"SearXNG found nothing, and engines are down: {self._engine_errors}. Try again later.")

    def search_urls(self, term: Term, seed_phrase: str | None, limit: int, progress: Progress) -> list[str]:
        """Run each of the term's queries for `seed_phrase`, and return up to `limit` URLs, interleaved by rank."""
        queries = term.build_queries(seed_phrase) if seed_phrase else [term.unseeded_query]
        rankings = [self._run_query(query, term.language, limit, progress) for query in dict.fromkeys(queries)]
        interleaved_urls = chain.from_iterable(zip_longest(*rankings))  # shorter rankings are padded with None
        distinct_urls = list(dict.fromkeys(url for url in interleaved_urls if url))
        return distinct_urls[:limit]

    def _run_query(self, query: str, language: str, min_count: int, progress: Progress) -> list[str]:
        """Page through the results of `query` until there are `min_count` distinct URLs or no more, and return them."""
        urls: list[str] = []
        for page_number in range(1, MAX_RESULT_PAGES + 1):
            if len(urls) >= min_count:
                break
            progress.report(f"Searching for {query}, page {page_number}")
            page_urls = self._fetch_result_page(query, language, page_number, progress)
            new_urls = [url for url in dict.fromkeys(page_urls) if url not in urls]
            if not new_urls:  # SearXNG does not mark the last page
                break
            urls += new_urls
        return urls

    def _fetch_result_page(self, query: str, language: str, page_number: int, progress: Progress | None) -> list[str]:
        """Return the URLs on page `page_number` of the results of `query`.

        Without `progress`, a user is waiting for the response, so a failed request is not retried.
        """
        base_url = SiteSettings.load().get_effective_value("searxng_url")
        if not base_url:
            raise UserError("No SearXNG URL is set. Give it on the settings page, or set CLEARSENSE_SEARXNG_URL.")
        self._engine_errors = ""
        try:
            payload = fetch_json(
                f"{base_url.rstrip('/')}/search",
                {"q": query, "format": "json", "language": language, "pageno": page_number},
                service_name="SearXNG",
                interval_seconds=REQUEST_INTERVAL_SECONDS,
                progress=progress,
                retry_if=self._record_engine_errors if page_number == 1 else None,
                max_attempts=3 if progress else 1,
            )
        except ServiceError as error:
            # One engine is often down for hours, and the others may really have no result for this query.
            if self._engine_errors and error.status == 200:
                return []
            raise ServiceError(_MESSAGE_BY_HTTP_STATUS.get(error.status, str(error)), error.status) from error
        return _extract_result_urls(payload)

    def _record_engine_errors(self, payload: Any) -> bool:
        """Save the engine errors of `payload` for `raise_for_outage`, and return whether to retry the search."""
        self._engine_errors = _describe_engine_errors(payload)
        return bool(self._engine_errors)


def _extract_result_urls(payload: Any) -> list[str]:
    """Return the result URLs in the search response `payload`. Raises `UserError` if it has no list of results."""
    match payload:
        case {"results": list(results)}:
            urls = [result.get("url") for result in results if isinstance(result, dict)]
            return [url for url in urls if isinstance(url, str)]
    raise UserError("The server at the SearXNG URL does not answer like SearXNG. Check the address.")


def _describe_engine_errors(payload: Any) -> str:
    """Return text such as "google: CAPTCHA; bing: timeout" if `payload` has no results, and otherwise ""."""
    match payload:
        case {"results": [], "unresponsive_engines": list(entries)}:
            descriptions = []
            for entry in entries:
                parts = entry if isinstance(entry, list) else [entry]  # normally [engine, error]
                descriptions.append(": ".join(str(part) for part in parts))
            return "; ".join(descriptions)[:_MAX_ENGINE_ERROR_CHARS]
    return ""

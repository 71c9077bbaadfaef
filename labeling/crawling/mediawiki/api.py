"""A client of the MediaWiki Action API."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import batched
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.crawling.json_client import ServiceError, fetch_json
from labeling.crawling.mediawiki.wikitext import normalize_title
from labeling.crawling.url_validation import get_site_name

WIKIPEDIA_URL_TEMPLATE = "https://{language}.wikipedia.org"
MAX_TITLES_PER_REQUEST = 50
MAX_QUERY_CHARS = 300
MAX_SEARCH_RESULTS = 500
MAX_LINK_TARGETS = 3
"""The number of an article's titles for which backlinks are searched. Each takes one request."""

_COMMON_PARAMETERS = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5}
_TRANSIENT_ERROR_CODES = ("maxlag", "ratelimited", "cirrussearch-too-busy-error", "cirrussearch-backend-error")
# The statuses of a `ServiceError` that suggest that the API is at another path. 200 means that the body was not JSON.
_WRONG_ENDPOINT_STATUSES = (200, 301, 302, 404)
_MAX_TITLE_RESOLUTION_STEPS = 3
# On a wiki without the Disambiguator extension, only this template marks a disambiguation page.
_DISAMBIGUATION_TEMPLATE_PATTERN = re.compile(r"\{\{\s*disambig(uation)?\s*[|}]", re.IGNORECASE)

logger = logging.getLogger(__name__)


class WikiPage(NamedTuple):
    """The current revision of a page in the article namespace."""

    id: int
    title: str
    wikitext: str
    is_disambiguation: bool
    size_bytes: int
    """The size of the whole page, even if `wikitext` is only its lead section."""
    is_section_redirect: bool
    """Whether the requested title redirects to one section of this page."""


class Backlinks(NamedTuple):
    """The titles of some of the pages that link to an article, and the number of all such pages."""

    titles: list[str]
    total_count: int


class _WikiRateLimit(NamedTuple):
    """The throttling arguments of `fetch_json` for one wiki."""

    service_name: str
    interval_seconds: float
    slow_pause_seconds: float = 0


class _SiteInfo(NamedTuple):
    """The URL of a wiki's api.php, and its response to a `siteinfo` query."""

    endpoint: str
    properties: dict[str, Any]


# Wikimedia allows 200 requests a minute over all its sites, and asks for a pause after a slow response.
_WIKIMEDIA_RATE_LIMIT = _WikiRateLimit("Wikipedia", interval_seconds=0.34, slow_pause_seconds=5)


class MediaWikiClient:
    """Queries the configured wiki, by default Wikipedia, in `language`. Waits are reported to `progress`."""

    def __init__(self, language: str, progress: Progress) -> None:
        url_template = SiteSettings.load().get_effective_value("wikipedia_url") or WIKIPEDIA_URL_TEMPLATE
        self._base_url = url_template.replace("{language}", language)
        self._progress = progress
        host_name = get_site_name(self._base_url)
        if host_name.endswith(".wikipedia.org"):
            self._rate_limit = _WIKIMEDIA_RATE_LIMIT
        else:
            self._rate_limit = _WikiRateLimit(f"The wiki {host_name}", interval_seconds=0.02)

    @property
    def site_name(self) -> str:
        return self._site_info.properties["general"]["sitename"]

    @property
    def licence(self) -> str:
        """The name and the URL of the wiki's content licence, as far as it declares them."""
        rights = self._site_info.properties.get("rightsinfo", {})
        return " ".join(rights[key] for key in ("text", "url") if rights.get(key))

    @cached_property
    def has_cirrus_search(self) -> bool:
        """Whether the wiki has CirrusSearch, Wikipedia's search engine, which supports `linksto:` and random order."""
        extensions = self._site_info.properties.get("extensions", [])
        return any(extension.get("name") == "CirrusSearch" for extension in extensions)

    def build_page_url(self, title: str) -> str:
        """Return the absolute URL at which readers see the page `title`."""
        general = self._site_info.properties["general"]
        path = general["articlepath"].replace("$1", quote(title.replace(" ", "_"), safe="/:(),!'"))
        return urljoin(self._site_info.endpoint, general["server"] + path)  # `server` may lack a scheme

    def fetch_pages(self, titles: Iterable[str], lead_only: bool = False) -> dict[str, WikiPage]:
        """Return the articles that `titles` lead to, by requested title. Titles without an article are omitted.

        Redirects are followed, but spelling is never corrected. With `lead_only`, only the first section is fetched.
        """
        # The API separates titles with "|".
        valid_titles = [title for title in dict.fromkeys(titles) if title and "|" not in title]
        pages: dict[str, WikiPage] = {}
        for title_batch in batched(valid_titles, MAX_TITLES_PER_REQUEST):
            pages |= self._fetch_page_batch(title_batch, lead_only)
        return pages

    def search_titles(self, query: str, limit: int, random_order: bool = False) -> list[str]:
        """Return the titles of up to `limit` articles that match `query`. `random_order` needs CirrusSearch."""
        search_result = self._run_search(query, limit, random_order=random_order and self.has_cirrus_search)
        return _extract_search_titles(search_result)

    def find_backlinks(self, target_titles: list[str], required_words: str, limit: int) -> Backlinks:
        """Find up to `limit` pages that link to an article and, if the wiki has CirrusSearch, match `required_words`.

        `target_titles` are the article's title followed by its redirects, the most used first.
        """
        if self.has_cirrus_search:
            return self._search_backlinks(target_titles, required_words, limit)
        return self._list_backlinks(target_titles[0], limit)

    def list_redirect_titles(self, title: str) -> list[str]:
        """Return the titles that redirect to the page `title`."""
        result = self._run_query({"titles": title, "prop": "redirects", "rdlimit": 500, "rdprop": "title"})
        redirect_titles = []
        for page in result.get("pages", []):
            redirect_titles += [redirect["title"] for redirect in page.get("redirects", [])]
        return redirect_titles

    def _fetch_page_batch(self, titles: Sequence[str], lead_only: bool) -> dict[str, WikiPage]:
        """Fetch up to `MAX_TITLES_PER_REQUEST` `titles` in one query, and return their articles by requested title."""
        parameters = {
            "titles": "|".join(titles),
            "prop": "revisions|pageprops|info",
            "ppprop": "disambiguation",
            "rvprop": "content",
            "rvslots": "main",
            "redirects": "1",
        }
        if lead_only:
            parameters["rvsection"] = "0"

        target_by_title: dict[str, str] = {}
        section_redirect_titles = set()
        record_by_title: dict[str, dict[str, Any]] = {}
        for result in self._run_paginated_query(parameters):
            redirects = result.get("redirects", [])
            for mapping in result.get("normalized", []) + redirects:
                target_by_title[mapping["from"]] = mapping["to"]
            section_redirect_titles |= {redirect["from"] for redirect in redirects if "tofragment" in redirect}
            for record in result.get("pages", []):  # a page's properties can be spread over several results
                record_by_title.setdefault(record.get("title"), {}).update(record)

        pages = {}
        for requested_title in titles:
            record = record_by_title.get(_resolve_title(requested_title, target_by_title), {})
            is_article = record.get("ns") == 0
            if is_article and record.get("revisions"):
                is_section_redirect = normalize_title(requested_title) in section_redirect_titles
                pages[requested_title] = _parse_page_record(record, is_section_redirect)
        return pages

    def _search_backlinks(self, target_titles: list[str], required_words: str, limit: int) -> Backlinks:
        """Find backlinks with one `linksto:` search for each of `target_titles`, since it ignores redirects."""
        titles = []
        total_count = 0
        for target_title in list(dict.fromkeys(target_titles))[:MAX_LINK_TARGETS]:
            escaped_title = target_title.replace('"', '\\"')
            search_result = self._run_search(f'linksto:"{escaped_title}" {required_words}', limit)
            titles += _extract_search_titles(search_result)
            total_count += search_result.get("searchinfo", {}).get("totalhits", 0)
        return Backlinks(titles[:limit], total_count)

    def _list_backlinks(self, target_title: str, limit: int) -> Backlinks:
        """Find the pages that link to `target_title`, directly or through a redirect, with `list=backlinks`."""
        result = self._run_query(
            {"list": "backlinks", "bltitle": target_title, "blnamespace": 0, "blredirect": 1, "bllimit": 250}
        )
        linking_pages = []
        for backlink in result.get("backlinks", []):
            linking_pages += backlink.get("redirlinks", [backlink])  # a redirect lists the pages that link to it
        titles = list(dict.fromkeys(page["title"] for page in linking_pages if not page.get("redirect")))
        return Backlinks(titles[:limit], total_count=len(titles))

    def _run_search(self, query: str, limit: int, random_order: bool = False) -> dict[str, Any]:
        """Run a full-text search of articles for `query`, and return the result with up to `limit` titles."""
        parameters = {
            "list": "search",
            "srsearch": query[:MAX_QUERY_CHARS],
            "srlimit": min(limit, MAX_SEARCH_RESULTS),
            "srwhat": "text",
            "srnamespace": 0,
            "srprop": "",
            "srinfo": "totalhits",
        }
        if random_order:
            parameters["srsort"] = "random"
        return self._run_query(parameters)

    def _run_query(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the `query` object of the first response to a query with `parameters`."""
        return self._send_request(self._site_info.endpoint, parameters).get("query", {})

    def _run_paginated_query(self, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield the `query` object of each response to a query with `parameters`, following `continue`."""
        continuation: dict[str, Any] = {}
        while True:
            payload = self._send_request(self._site_info.endpoint, parameters | continuation)
            yield payload.get("query", {})
            next_continuation = payload.get("continue")
            if next_continuation is None or next_continuation == continuation:  # a repeated one would loop forever
                return
            continuation = next_continuation

    @cached_property
    def _site_info(self) -> _SiteInfo:
        """The API endpoint and the site's properties. Wikimedia has the API under /w/, a default wiki at its root."""
        base_url = self._base_url.rstrip("/")
        if base_url.endswith("api.php"):
            return self._fetch_site_info(base_url)
        try:
            return self._fetch_site_info(f"{base_url}/w/api.php")
        except ServiceError as error:
            if error.status not in _WRONG_ENDPOINT_STATUSES:
                raise
        return self._fetch_site_info(f"{base_url}/api.php")

    def _fetch_site_info(self, endpoint: str) -> _SiteInfo:
        payload = self._send_request(endpoint, {"meta": "siteinfo", "siprop": "general|extensions|rightsinfo"})
        return _SiteInfo(endpoint, payload["query"])

    def _send_request(self, endpoint: str, parameters: dict[str, Any]) -> dict[str, Any]:
        """Send a query with `parameters` to `endpoint`, and return the JSON. Raises `UserError` for an API error."""
        service_name = self._rate_limit.service_name
        payload = fetch_json(
            endpoint,
            _COMMON_PARAMETERS | parameters,
            service_name=service_name,
            interval_seconds=self._rate_limit.interval_seconds,
            slow_pause_seconds=self._rate_limit.slow_pause_seconds,
            progress=self._progress,
            retry_if=_is_transient_api_error,
        )
        if not isinstance(payload, dict) or payload.keys().isdisjoint({"batchcomplete", "query", "error"}):
            raise UserError(f"{endpoint} does not answer like a MediaWiki. Check the Wikipedia URL.")
        if error := payload.get("error"):
            raise UserError(f"{service_name} refused a request: {error.get('info')} ({error.get('code')})")
        if warnings := payload.get("warnings"):
            logger.warning("%s warns: %s", endpoint, warnings)
        return payload


def _is_transient_api_error(payload: Any) -> bool:
    """Return whether `payload` reports a temporary failure. MediaWiki sends those with HTTP status 200."""
    return isinstance(payload, dict) and payload.get("error", {}).get("code") in _TRANSIENT_ERROR_CODES


def _extract_search_titles(search_result: dict[str, Any]) -> list[str]:
    return [match["title"] for match in search_result.get("search", [])]


def _resolve_title(title: str, target_by_title: dict[str, str]) -> str:
    """Follow the normalizations and redirects in `target_by_title` from `title`, and return the final title."""
    for _ in range(_MAX_TITLE_RESOLUTION_STEPS):
        title = target_by_title.get(title, title)
    return title


def _parse_page_record(record: dict[str, Any], is_section_redirect: bool) -> WikiPage:
    """Build a `WikiPage` from `record`, an element of the API's `pages` list that has a revision."""
    wikitext = record["revisions"][0]["slots"]["main"].get("content", "")
    has_disambiguation_property = "disambiguation" in record.get("pageprops", {})
    return WikiPage(
        id=record["pageid"],
        title=record["title"],
        wikitext=wikitext,
        is_disambiguation=has_disambiguation_property or bool(_DISAMBIGUATION_TEMPLATE_PATTERN.search(wikitext)),
        size_bytes=record.get("length", 0),
        is_section_redirect=is_section_redirect,
    )

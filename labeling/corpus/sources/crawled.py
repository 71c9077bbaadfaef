"""The base class of sources whose searches return URLs, which the crawler then fetches."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import MAX_DOCUMENT_CHARS, TEST_PERCENT
from labeling.corpus.sources.base import Found, Source
from labeling.crawling.crawler import crawl_urls
from labeling.crawling.models import Page
from labeling.inventory.models import SeedPhrase, Term
from providers.data import MAX_WINDOWS_PER_DOCUMENT

OVERSAMPLING_FACTOR = 1.5
"""Compensates for results that are unreachable, disallowed by robots.txt, duplicates or without the term."""
MIN_RESULTS_PER_SEED_PHRASE = 10
MAX_NATURAL_RESULTS = 200
RANK_FUSION_OFFSET = 10
"""The k of reciprocal rank fusion, score = 1 / (k + rank). Two seed phrases that find a page outweigh one top rank."""
_SEARCH_PROGRESS_SHARE = 0.2
"""The share of the progress range that searching takes. Fetching takes the rest."""


def _estimate_result_count(training_quota: float, test_quota: float) -> int:
    """Estimate how many search results fill both quotas, given that `TEST_PERCENT` of them fall on the test side."""
    results_per_percent = max(training_quota / (100 - TEST_PERCENT), test_quota / TEST_PERCENT)
    return math.ceil(OVERSAMPLING_FACTOR * 100 * results_per_percent)


def _list_document_ids(urls: list[str], document_id_by_url: dict[str, int]) -> list[int]:
    """Return the distinct ids of the documents that `urls` yielded, in the order of `urls`."""
    return list(dict.fromkeys(document_id_by_url[url] for url in urls if url in document_id_by_url))


class CrawledSource(Source):
    """A source that fetches the pages that a search returns. A subclass implements `check` and `search_urls`."""

    @abstractmethod
    def search_urls(self, term: Term, seed_phrase: str | None, limit: int, progress: Progress) -> list[str]:
        """Return up to `limit` URLs for `term` and `seed_phrase`, best first. With None, search for the term alone."""

    def raise_for_outage(self) -> None:
        """Raise `UserError` if an outage of the source explains why no seed phrase found anything."""

    def search(self, term: Term, seed_phrases: list[SeedPhrase], progress: Progress) -> Iterator[Found]:
        """Search for each of `seed_phrases`, fetch the pages, and yield those that mention `term`, scored by rank."""
        urls_by_phrase = self._search_seed_phrases(
            term, seed_phrases, progress.create_subrange(0, _SEARCH_PROGRESS_SHARE)
        )
        all_urls = list(chain.from_iterable(urls_by_phrase.values()))
        if not all_urls:
            self.raise_for_outage()
            return

        document_id_by_url, problem_counts = self._fetch_documents(
            term, all_urls, progress.create_subrange(_SEARCH_PROGRESS_SHARE, 1)
        )
        if problem_counts.total() == len(set(all_urls)):
            commonest_problem, _ = problem_counts.most_common()[0]
            raise UserError(
                f"No page that {self.name} found could be fetched. Most often, the page {commonest_problem}."
            )
        for seed_phrase, urls in urls_by_phrase.items():
            for rank, document_id in enumerate(_list_document_ids(urls, document_id_by_url), start=1):
                yield Found.by_seed(document_id, seed_phrase, score=1 / (RANK_FUSION_OFFSET + rank))

    def mentioning(self, term: Term, progress: Progress) -> Iterable[int]:
        """Search for `term` alone, fetch the pages, and return the ids of the documents that mention it."""
        site_settings = SiteSettings.load()
        result_count = _estimate_result_count(
            training_quota=site_settings.pool_size / MAX_WINDOWS_PER_DOCUMENT, test_quota=site_settings.natural_contexts
        )
        urls = self.search_urls(term, None, min(result_count, MAX_NATURAL_RESULTS), progress)
        document_id_by_url, _ = self._fetch_documents(term, urls, progress)
        return _list_document_ids(urls, document_id_by_url)

    def _search_seed_phrases(
        self, term: Term, seed_phrases: list[SeedPhrase], progress: Progress
    ) -> dict[SeedPhrase, list[str]]:
        """Return the ranked URLs for each of `seed_phrases`. The phrases of a meaning share its quota equally."""
        site_settings = SiteSettings.load()
        results_per_meaning = _estimate_result_count(site_settings.training_documents, site_settings.test_contexts)
        phrase_count_by_meaning = Counter(seed_phrase.meaning_id for seed_phrase in seed_phrases)
        urls_by_phrase = {}
        for seed_phrase in progress.iterate_items(seed_phrases, lambda phrase: f"Searching for “{phrase}”"):
            results_per_phrase = math.ceil(results_per_meaning / phrase_count_by_meaning[seed_phrase.meaning_id])
            limit = max(results_per_phrase, MIN_RESULTS_PER_SEED_PHRASE)
            urls_by_phrase[seed_phrase] = self.search_urls(term, seed_phrase.text, limit, progress)
        return urls_by_phrase

    def _fetch_documents(self, term: Term, urls: list[str], progress: Progress) -> tuple[dict[str, int], Counter[str]]:
        """Fetch `urls` and store the pages that mention `term` as documents.

        Returns the document ids by URL, and the number of failed pages for each `Page.problem`.
        """
        document_id_by_url: dict[str, int] = {}
        problem_counts: Counter[str] = Counter()

        def store_page(url: str, page: Page) -> None:
            if page.problem:
                problem_counts[page.problem] += 1
            elif any(term.mention_finder.find_all(page.text[:MAX_DOCUMENT_CHARS])):
                document_id_by_url[url] = self.store(page.text, page.url, page.title, page.licence)

        crawl_urls(urls, progress, on_page=store_page)
        return document_id_by_url, problem_counts

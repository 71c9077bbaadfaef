"""The source `wikipedia`. A document is a meaning's own article, or another page's paragraphs that mention the term."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from labeling.accounts.models import SiteSettings
from labeling.core.progress import Progress
from labeling.corpus.sources.base import Found, Source
from labeling.crawling.mediawiki.api import MediaWikiClient, WikiPage
from labeling.crawling.mediawiki.wikitext import (
    WikiLine,
    extract_matching_paragraphs,
    extract_paragraphs,
    normalize_title,
)
from labeling.inventory.models import Meaning, SeedPhrase, Term

# A link is a label that a person made, so it outranks any number of seed phrases, which score at most 1 each.
ARTICLE_SCORE = 1000
LINK_SCORE = 100
MAX_NATURAL_PAGES = 150

# The parts of a URL that do not identify the article: the scheme, and the "m." of the mobile site.
_URL_VARIANT_PATTERN = re.compile(r"^https?://|(?<=\.)m\.")

type _ScoredSeedPhrases = list[tuple[SeedPhrase, float]]


@dataclass
class _MeaningArticles:
    """The articles about a term's meanings, and the pages that link to them."""

    meaning_id_by_page_id: dict[int, int] = field(default_factory=dict)
    meaning_id_by_title: dict[str, int] = field(default_factory=dict)
    """Has the titles of the articles and of their redirects: every link target that identifies a meaning."""
    titles_to_fetch: list[str] = field(default_factory=list)
    """The titles of the articles and of the pages that link to them."""


class WikipediaSource(Source):
    """Labels wiki pages by their links to the meanings' articles, or else by the seed phrases that find them."""

    summary = "Reads Wikipedia in the term's language, or your own MediaWiki. It needs no key."

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._client_by_language: dict[str, MediaWikiClient] = {}
        self._page_cache: dict[str, WikiPage | None] = {}  # by title; None for a page that does not exist

    def check(self) -> str:
        """Connect to the English wiki, and return its name."""
        return f"Reached {MediaWikiClient('en', Progress()).site_name}."

    def search(self, term: Term, seed_phrases: list[SeedPhrase], progress: Progress) -> Iterator[Found]:
        """Yield each meaning's own article, the pages that link to it, and the pages that `seed_phrases` find."""
        wiki = self._get_client(term, progress)
        site_settings = SiteSettings.load()
        pages_per_meaning = 2 * (site_settings.training_documents + site_settings.test_contexts)
        pages_per_query = pages_per_meaning // 3 + 1
        articles = self._find_meaning_articles(wiki, term, pages_per_meaning, progress.create_subrange(0, 0.5))
        seed_phrases_by_title = _search_seed_phrases(
            wiki, term, seed_phrases, pages_per_query, progress.create_subrange(0.5, 0.8)
        )

        progress.report("Reading the articles", 0.8)
        for page in self._fetch_articles(wiki, [*articles.titles_to_fetch, *seed_phrases_by_title]):
            if page.id in articles.meaning_id_by_page_id:
                yield from self._label_own_article(wiki, page, articles.meaning_id_by_page_id[page.id])
            else:
                scored_phrases = seed_phrases_by_title.get(page.title, [])
                yield from self._label_mentions(wiki, term, page, articles.meaning_id_by_title, scored_phrases)

    def mentioning(self, term: Term, progress: Progress) -> Iterator[int]:
        """Search for `term` alone, store each page's paragraphs that mention it, and yield the document ids."""
        wiki = self._get_client(term, progress)
        titles = wiki.search_titles(term.unseeded_query, MAX_NATURAL_PAGES, random_order=True)
        for page in self._fetch_articles(wiki, titles):
            if paragraphs := _extract_paragraphs_with_term(term, page):
                yield self._store_paragraphs(wiki, page, paragraphs)

    def _get_client(self, term: Term, progress: Progress) -> MediaWikiClient:
        """Return the client for the language of `term`, creating it with `progress` on first use."""
        if term.language not in self._client_by_language:
            self._client_by_language[term.language] = MediaWikiClient(term.language, progress)
        return self._client_by_language[term.language]

    def _fetch_articles(self, wiki: MediaWikiClient, titles: list[str]) -> list[WikiPage]:
        """Return the distinct pages that `titles` lead to, except disambiguation pages. No title is fetched twice."""
        uncached_titles = [title for title in titles if title not in self._page_cache]
        fetched_pages = wiki.fetch_pages(uncached_titles)
        for title in uncached_titles:
            self._page_cache[title] = fetched_pages.get(title)

        pages_by_id = {}
        for title in titles:
            if page := self._page_cache[title]:
                pages_by_id[page.id] = page
        return [page for page in pages_by_id.values() if not page.is_disambiguation]

    def _find_meaning_articles(
        self, wiki: MediaWikiClient, term: Term, pages_per_meaning: int, progress: Progress
    ) -> _MeaningArticles:
        """Find the article of each meaning of `term`, and up to `pages_per_meaning` pages that link to it.

        The article of a merged meaning counts for the meaning that it was merged into.
        """
        articles = _MeaningArticles()
        meanings = term.list_represented_meanings()
        for meaning, meaning_id in progress.iterate_items(meanings, lambda pair: f"Finding links to {pair[0]}"):
            for article in self._fetch_articles(wiki, [_get_article_title(wiki, meaning)]):  # one or none
                redirect_titles = wiki.list_redirect_titles(article.title)
                articles.meaning_id_by_page_id[article.id] = meaning_id
                for title in [article.title, *redirect_titles]:
                    articles.meaning_id_by_title[title] = meaning_id

                link_targets = [article.title, *_rank_redirects(term, redirect_titles)]
                backlinks = wiki.find_backlinks(link_targets, term.unseeded_query, pages_per_meaning)
                articles.titles_to_fetch += [article.title, *backlinks.titles]
        return articles

    def _label_own_article(self, wiki: MediaWikiClient, page: WikiPage, meaning_id: int) -> Iterator[Found]:
        """Store all the prose of `page`, the article about `meaning_id`, and yield its result if it has any."""
        if paragraphs := extract_paragraphs(page.wikitext):
            document_id = self._store_paragraphs(wiki, page, paragraphs)
            yield Found(document_id, meaning_id, "its own article", ARTICLE_SCORE)

    def _label_mentions(
        self,
        wiki: MediaWikiClient,
        term: Term,
        page: WikiPage,
        meaning_id_by_title: dict[str, int],
        scored_phrases: _ScoredSeedPhrases,
    ) -> Iterator[Found]:
        """Store the paragraphs of `page` that mention `term`, and yield their labels.

        A paragraph is labelled with a meaning if all its links from the term lead to that meaning's article. If the
        page has no link from the term to any meaning, `scored_phrases`, the seed phrases that found it, label it.
        """
        paragraphs = _extract_paragraphs_with_term(term, page)
        paragraphs_by_meaning = defaultdict(list)
        links_to_a_meaning = False
        for paragraph in paragraphs:
            term_links = [link for link in paragraph.links if _mentions_term(term, link.anchor)]
            # None stands for any article that is not about one of the meanings.
            linked_meaning_ids = {meaning_id_by_title.get(link.target) for link in term_links}
            if linked_meaning_ids - {None}:
                links_to_a_meaning = True
            if len(linked_meaning_ids) == 1:
                [meaning_id] = linked_meaning_ids
                if meaning_id is not None:
                    paragraphs_by_meaning[meaning_id].append(paragraph)

        for meaning_id, linked_paragraphs in paragraphs_by_meaning.items():
            document_id = self._store_paragraphs(wiki, page, linked_paragraphs)
            yield Found(document_id, meaning_id, "a link to the article", LINK_SCORE)
        if paragraphs and scored_phrases and not links_to_a_meaning:
            document_id = self._store_paragraphs(wiki, page, paragraphs)
            for seed_phrase, score in scored_phrases:
                yield Found.by_seed(document_id, seed_phrase, score)

    def _store_paragraphs(self, wiki: MediaWikiClient, page: WikiPage, paragraphs: list[WikiLine]) -> int:
        """Store `paragraphs` of `page` as one document, and return its id. All parts of a page get the same side."""
        text = "\n\n".join(paragraph.text for paragraph in paragraphs)
        url = wiki.build_page_url(page.title)
        return self.store(text, url, page.title, wiki.licence, side_by=url)


def _search_seed_phrases(
    wiki: MediaWikiClient, term: Term, seed_phrases: list[SeedPhrase], pages_per_query: int, progress: Progress
) -> dict[str, _ScoredSeedPhrases]:
    """Search for each of `seed_phrases`. Return, by page title, the phrases that found it, scored by its rank."""
    seed_phrases_by_title: dict[str, _ScoredSeedPhrases] = defaultdict(list)
    for seed_phrase in progress.iterate_items(seed_phrases, lambda phrase: f"Searching for “{phrase}”"):
        for query in term.build_queries(seed_phrase.text):
            for rank, title in enumerate(wiki.search_titles(query, pages_per_query)):
                score = 1 / (1 + rank / 10)
                seed_phrases_by_title[title].append((seed_phrase, score))
    return seed_phrases_by_title


def _get_article_title(wiki: MediaWikiClient, meaning: Meaning) -> str:
    """Return the title of the article that `meaning.link` points to, or "" if the link is not to `wiki`."""
    article_prefix = _URL_VARIANT_PATTERN.sub("", wiki.build_page_url(""))
    link = _URL_VARIANT_PATTERN.sub("", meaning.link)
    if not link.startswith(article_prefix):
        return ""
    return normalize_title(unquote(link.removeprefix(article_prefix)))


def _rank_redirects(term: Term, redirect_titles: list[str]) -> list[str]:
    """Sort `redirect_titles` by how likely links are to use them: those that contain `term` first, then by length."""
    return sorted(redirect_titles, key=lambda title: (not _mentions_term(term, title), len(title)))


def _extract_paragraphs_with_term(term: Term, page: WikiPage) -> list[WikiLine]:
    return extract_matching_paragraphs(page.wikitext, lambda text: _mentions_term(term, text))


def _mentions_term(term: Term, text: str) -> bool:
    return any(term.mention_finder.find_all(text))

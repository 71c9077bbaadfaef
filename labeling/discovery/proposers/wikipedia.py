"""Proposing meanings from the articles that a term's disambiguation page lists."""

import re
from collections import defaultdict
from typing import NamedTuple

from labeling.core.progress import Progress
from labeling.crawling.mediawiki.api import MediaWikiClient, WikiPage
from labeling.crawling.mediawiki.wikitext import extract_disambiguation_entries, extract_paragraphs
from labeling.discovery.proposers.base import MeaningProposal
from labeling.inventory.models import Term

MAX_DISAMBIGUATION_ENTRIES = 300
MAX_PROPOSED_ARTICLES = 25
"""Counting an article's backlinks takes requests, so only the longest articles are proposed."""
EXACT_TITLE_WEIGHT = 5
"""The factor on the length of an article whose title is the term itself, when the longest are selected."""
DISAMBIGUATION_SUFFIX_BY_LANGUAGE = {
    "ca": "desambiguació",
    "de": "Begriffsklärung",
    "es": "desambiguación",
    "fr": "homonymie",
    "it": "disambigua",
    "nl": "doorverwijspagina",
    "pl": "ujednoznacznienie",
    "pt": "desambiguação",
    "ru": "значения",
}
_ENGLISH_DISAMBIGUATION_SUFFIX = "disambiguation"
_MIN_GLOSS_WORDS = 3
_MAX_DESCRIPTION_CHARS = 500
_MAX_RELATED_TEXT_CHARS = 1500
# The space after a full stop. Requiring two lower-case letters or parentheses before it skips initials.
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z)]{2}\.) ")


class _ListedArticle(NamedTuple):
    """An article that may describe a meaning of the term."""

    page: WikiPage
    gloss: str
    """The disambiguation page's short description of the article, such as "a tall wading bird". It may be empty."""
    listed_titles: list[str]
    """The titles by which it is listed, which may be redirects."""


def propose_from_wikipedia(term: Term, progress: Progress) -> list[MeaningProposal]:
    """Return a proposal for the primary article of `term`, and for the longest ones on its disambiguation pages."""
    wiki = MediaWikiClient(term.language, progress)
    articles = _fetch_listed_articles(wiki, _fetch_glosses(wiki, term))
    articles.sort(key=lambda article: -_estimate_importance(term, article.page))
    tracked_articles = progress.iterate_items(
        articles[:MAX_PROPOSED_ARTICLES], lambda article: f"Counting uses of {article.page.title}"
    )
    return [_build_proposal(wiki, term, article) for article in tracked_articles]


def _list_lookup_titles(term: Term) -> list[str]:
    """Return the titles under which a wiki may have an article or a disambiguation page for `term`."""
    names = [term.name, term.name.title(), term.name.upper(), *term.spellings]
    local_suffix = DISAMBIGUATION_SUFFIX_BY_LANGUAGE.get(term.language, _ENGLISH_DISAMBIGUATION_SUFFIX)
    titles = list(names)
    for name in names:
        titles += [f"{name} ({local_suffix})", f"{name} ({_ENGLISH_DISAMBIGUATION_SUFFIX})"]
    return titles


def _fetch_glosses(wiki: MediaWikiClient, term: Term) -> dict[str, str]:
    """Return the titles that the disambiguation pages of `term` list, each with its gloss, and the primary article."""
    pages_by_id = {page.id: page for page in wiki.fetch_pages(_list_lookup_titles(term)).values()}
    gloss_by_title: dict[str, str] = {}
    for page in pages_by_id.values():
        if not page.is_disambiguation:
            gloss_by_title.setdefault(page.title, "")  # the article about the term's primary meaning
            continue
        for entry in extract_disambiguation_entries(page.wikitext)[:MAX_DISAMBIGUATION_ENTRIES]:
            link = entry.links[0]
            starts_with_link = entry.text.lstrip('"“').startswith(link.anchor)
            if not starts_with_link and not term.mention_finder.find_first(link.anchor).mention:
                continue  # in "Crane, a song on [[Album]]", the linked article is not about the term
            if not gloss_by_title.get(link.target):
                _, _, text_after_link = entry.text.partition(link.anchor)
                gloss_by_title[link.target] = text_after_link.strip('",:–— ')
    return gloss_by_title


def _fetch_listed_articles(wiki: MediaWikiClient, gloss_by_title: dict[str, str]) -> list[_ListedArticle]:
    """Fetch the lead sections of the titles in `gloss_by_title`, and return each article once, with its first gloss.

    Further disambiguation pages and redirects to a section of an article are left out.
    """
    pages_by_id: dict[int, WikiPage] = {}
    titles_by_page_id: dict[int, list[str]] = defaultdict(list)
    for title, page in wiki.fetch_pages(gloss_by_title.keys(), lead_only=True).items():
        if not page.is_disambiguation and not page.is_section_redirect:
            pages_by_id[page.id] = page
            titles_by_page_id[page.id].append(title)

    articles = []
    for page_id, page in pages_by_id.items():
        titles = titles_by_page_id[page_id]
        first_gloss = next((gloss_by_title[title] for title in titles if gloss_by_title[title]), "")
        articles.append(_ListedArticle(page, first_gloss, titles))
    return articles


def _estimate_importance(term: Term, page: WikiPage) -> int:
    """Return the size of `page`, weighted up if its title is `term`: "Crane (bird)", but not "Crane County"."""
    unqualified_title = re.split(r" \(|, ", page.title)[0]
    is_exact_title = term.mention_finder.find_first(unqualified_title).mention == unqualified_title
    return page.size_bytes * EXACT_TITLE_WEIGHT if is_exact_title else page.size_bytes


def _build_proposal(wiki: MediaWikiClient, term: Term, article: _ListedArticle) -> MeaningProposal:
    """Build the proposal for `article`. Its description is its gloss or, if that is too short, its first sentence."""
    page = article.page
    lead_text = " ".join(paragraph.text for paragraph in extract_paragraphs(page.wikitext))
    description = article.gloss
    if len(description.split()) < _MIN_GLOSS_WORDS:
        first_sentence = _SENTENCE_BOUNDARY_PATTERN.split(lead_text)[0]
        description = first_sentence or article.gloss
    backlinks = wiki.find_backlinks([page.title, *article.listed_titles], term.unseeded_query, limit=1)
    return MeaningProposal(
        name=page.title,
        description=description[:_MAX_DESCRIPTION_CHARS],
        related_text=lead_text[:_MAX_RELATED_TEXT_CHARS],
        origins=["Wikipedia"],
        link=wiki.build_page_url(page.title),
        usage_count=backlinks.total_count,
    )

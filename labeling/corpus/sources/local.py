"""The source `local`: the documents that admins imported."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.long_forms import LongFormFinder
from labeling.corpus.models import LOCAL_SOURCE_NAME, Document, load_documents
from labeling.corpus.search import search_documents
from labeling.corpus.search_words import split_search_words
from labeling.corpus.sources.base import Found, MatchLevel, Source
from labeling.inventory.models import SeedPhrase, Term
from providers.text.abbreviations import is_long_form
from providers.text.mentions import MentionFinder
from providers.text.tokenization import get_stop_words, split_words

MAX_DOCUMENTS_PER_PHRASE = 1000
"""The search for an exact phrase reads documents until it has found this many."""

# A run of characters other than ASCII and Latin-1 punctuation, spaces, and typographic dashes and quotes.
_TOKEN_PATTERN = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u2000-\u2027]+")
_TEMPLATE_SYNTAX_PATTERN = re.compile(
    r"""
    \{\w+\}                    # a placeholder: {term}
    | \S+:\S+                  # a field operator: site:example.org
    | (?<!\S)-("[^"]*"|\S+)    # a negation: -shop, -"for sale"
    | \b(OR|AND)\b
    """,
    re.VERBOSE,
)


def _split_tokens(phrase: str) -> list[str]:
    """Split `phrase` at whitespace and punctuation. Letters stay as they are, because the search normalizes them."""
    return _TOKEN_PATTERN.findall(unicodedata.normalize("NFC", phrase))


def extract_seed_words(term: Term, seed_phrase: str) -> list[str]:
    """Return the distinct words of `seed_phrase`, without the words of `term` and without stop words.

    Every document that mentions the term would match those. Stop words are kept if nothing else remains.
    """
    term_words = set(split_words(" ".join(term.mention_finder.forms)))
    distinct_tokens = dict.fromkeys(_split_tokens(seed_phrase))
    seed_words = [token for token in distinct_tokens if not term_words.issuperset(split_words(token))]
    stop_words = get_stop_words(term.language)
    content_words = [token for token in seed_words if not stop_words.issuperset(split_words(token))]
    return content_words or seed_words


def _extract_required_words(query_template: str) -> list[str]:
    """Return the literal words of `query_template`, without placeholders and the operators of web search engines."""
    literal_text = _TEMPLATE_SYNTAX_PATTERN.sub(" ", query_template)
    return [token for token in _split_tokens(literal_text) if split_search_words(token)]


class LocalSource(Source):
    """Searches the imported documents with the database's full-text index."""

    summary = "Searches the documents that you imported."
    is_web = False

    def check(self) -> str:
        """Return the number of imported documents. Raises `UserError` if there is none."""
        document_count = Document.objects.filter(source=LOCAL_SOURCE_NAME).count()
        if not document_count:
            raise UserError("No documents have been imported.")
        return f"Documents to search: {document_count:,}."

    def search(self, term: Term, seed_phrases: list[SeedPhrase], progress: Progress) -> Iterator[Found]:
        """Yield the documents that match one of `seed_phrases`, or that contain a long form or an alias of `term`."""
        for seed_phrase in progress.iterate_items(seed_phrases, lambda phrase: f"Searching for “{phrase}”"):
            if _is_exact_phrase(term, seed_phrase.text):
                yield from _search_exact_seed_phrase(term, seed_phrase)
            else:
                yield from _search_seed_words(term, seed_phrase)
        yield from _search_long_forms(term)
        yield from _search_aliases(term)

    def mentioning(self, term: Term, progress: Progress) -> Iterable[int]:
        """Return the ids of the imported documents that have the words of any form of `term`.

        They include every document with a mention, and some without.
        """
        return search_documents(LOCAL_SOURCE_NAME, [_list_forms(term)]).keys()


def _list_forms(term: Term) -> list[str]:
    return sorted(term.mention_finder.folded_forms)


def _is_exact_phrase(term: Term, seed_phrase: str) -> bool:
    """Return whether `seed_phrase` is a name of several words: a long form of `term`, a meaning's name or an alias."""
    words = split_search_words(seed_phrase)
    if len(words) < 2:
        return False
    names = [*(meaning.name for meaning in term.get_current_meanings()), *term.mention_finder.aliases]
    return is_long_form(term.name, seed_phrase) or any(split_search_words(name) == words for name in names)


def _search_seed_words(term: Term, seed_phrase: SeedPhrase) -> Iterator[Found]:
    """Yield the documents that have `term` and any word of `seed_phrase`. Those with all words are full matches."""
    seed_words = extract_seed_words(term, seed_phrase.text)
    scores = _search_with_templates(term, [_list_forms(term), seed_words])
    full_matches = scores
    if scores and len(seed_words) > 1:
        full_matches = search_documents(LOCAL_SOURCE_NAME, [_list_forms(term), *([word] for word in seed_words)])
    for document_id, score in scores.items():
        level = MatchLevel.FULL if document_id in full_matches else MatchLevel.PARTIAL
        yield Found.by_seed(document_id, seed_phrase, score, level)


def _search_exact_seed_phrase(term: Term, seed_phrase: SeedPhrase) -> Iterator[Found]:
    """Yield the documents that have `term`, and `seed_phrase` as a phrase."""
    for document, score in _search_phrase(term, seed_phrase.text, required_groups=[_list_forms(term)]):
        yield Found.by_seed(document.pk, seed_phrase, score)


def _search_long_forms(term: Term) -> Iterator[Found]:
    """Yield the documents that contain a long form of `term`, unless it is part of another meaning's long form."""
    finder = LongFormFinder(term)
    for long_form, meaning_id in finder.meaning_ids.items():
        for document, score in _search_phrase(term, long_form, required_groups=[]):
            if any(found_id == meaning_id for _, found_id in finder.find_occurrences(document.text)):
                yield Found(document.pk, meaning_id, long_form, score, level=MatchLevel.LONG_FORM)


def _search_aliases(term: Term) -> Iterator[Found]:
    """Yield the documents that contain an alias of `term` that is not a long form."""
    for alias, meaning_id in term.mention_finder.aliases.items():
        if not is_long_form(term.name, alias):
            for document, score in _search_phrase(term, alias, required_groups=[]):
                yield Found(document.pk, meaning_id, alias, score, level=MatchLevel.ALIAS)


def _search_phrase(term: Term, phrase: str, required_groups: list[list[str]]) -> Iterator[tuple[Document, float]]:
    """Yield the best documents that contain `phrase` and match `required_groups`, each with its score."""
    finder = MentionFinder([phrase])
    scores = _search_with_templates(term, [*required_groups, sorted(finder.folded_forms)])
    ranked_ids = sorted(scores, key=lambda document_id: (-scores[document_id], document_id))
    candidates = load_documents(Document.objects.only("text"), ranked_ids)
    documents = (document for document in candidates if any(finder.find_all(document.text)))
    for document in islice(documents, MAX_DOCUMENTS_PER_PHRASE):
        yield document, scores[document.pk]


def _search_with_templates(term: Term, phrase_groups: list[list[str]]) -> dict[int, float]:
    """Search for `phrase_groups` once for each query template of `term`, and return the scores by document id.

    A document that matches several templates keeps its score from the first.
    """
    scores: dict[int, float] = {}
    for query_template in term.query_template_texts:
        required_groups = [[word] for word in _extract_required_words(query_template)]
        scores = search_documents(LOCAL_SOURCE_NAME, [*required_groups, *phrase_groups]) | scores
    return scores

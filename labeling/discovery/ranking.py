"""Turning proposed meanings into candidates: merging duplicates, ranking them, and choosing seed phrases."""

import re

from labeling.discovery.models import Candidate
from labeling.discovery.proposers.base import MeaningProposal
from labeling.inventory.models import CANNOT_TELL_NAME, MAX_NAME_LENGTH, OTHER_NAME, Term
from providers.clustering import embed_contexts, find_distinctive_words
from providers.text.mentions import MarkedContext
from providers.text.tokenization import get_stop_words, normalize_name, split_words

MIN_MERGE_SIMILARITY = 0.5
"""The cosine similarity from which a WordNet sense and an article can be the same meaning."""
MIN_RECOMMENDED_CANDIDATES = 2
MAX_RECOMMENDED_CANDIDATES = 6
MIN_RELATIVE_USAGE = 0.05
"""The fraction of the top candidate's usage count that a further candidate must exceed to be recommended."""
SEED_PHRASES_PER_CANDIDATE = 4
"""Each seed phrase is a single keyword, because a web search requires all the words of a phrase."""
_KEYWORDS_PER_CANDIDATE = 6
_KEYWORDS_PER_NAME = 3
_EMBEDDED_RELATED_TEXT_CHARS = 150
# Soft hyphens, zero-width characters, and the variation selectors and the keycap that follow emoji. The two joiners
# separate words in Persian and Indic scripts, and `split_words` turns them into spaces.
_INVISIBLE_CHARACTER = re.compile(r"[\u00ad\u034f\u200b\u2060\u20e3\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]")
# Words that are frequent in definitions and say nothing about the meaning.
_GENERIC_WORDS = frozenset(
    split_words("used known called commonly usually often type kind refers various term including new long large small")
)
# Reporting verbs, and the placeholder for a handle in anonymized posts. Any topic has them.
_REPORTING_WORDS = frozenset(
    split_words("say says said saying tell tells told according added asked announced reported stated wrote user")
)


def merge_proposals(
    articles: list[MeaningProposal], senses: list[MeaningProposal], language: str
) -> list[MeaningProposal]:
    """Merge each of WordNet's `senses` into the matching one of Wikipedia's `articles`, and return all that remain.

    A sense and an article match if their embeddings in `language` are mutual nearest neighbours, with at least
    `MIN_MERGE_SIMILARITY`. The matched articles are modified in place.
    """
    if not articles or not senses:
        return articles + senses
    contexts = [
        MarkedContext(f"{proposal.description}. {proposal.related_text[:_EMBEDDED_RELATED_TEXT_CHARS]}")
        for proposal in articles + senses
    ]
    vectors = embed_contexts(contexts, language)  # (articles + senses, dimensions), of unit length
    article_vectors = vectors[: len(articles)]
    sense_vectors = vectors[len(articles) :]
    similarities = sense_vectors @ article_vectors.T  # (senses, articles)

    unmatched_senses = []
    for sense_index, sense in enumerate(senses):
        article_index = similarities[sense_index].argmax()
        is_mutual = similarities[:, article_index].argmax() == sense_index
        if is_mutual and similarities[sense_index, article_index] >= MIN_MERGE_SIMILARITY:
            article = articles[article_index]
            article.origins += sense.origins
            article.related_text += f" {sense.description} {sense.related_text}"
        else:
            unmatched_senses.append(sense)
    return articles + unmatched_senses


def build_candidates(term: Term, proposals: list[MeaningProposal]) -> list[Candidate]:
    """Return an unsaved candidate of `term` for each of `proposals`, the most used first."""
    proposals = sorted(proposals, key=lambda proposal: -proposal.usage_count)
    keyword_lists = _extract_keywords(term, proposals)
    candidates = []
    for rank, proposal in enumerate(proposals):
        keywords = keyword_lists[rank]
        candidate = Candidate(
            term=term,
            name=_build_name(term, proposal, keywords, rank),
            description=proposal.description or ", ".join(keywords),
            link=proposal.link,
            seed_phrases=[keyword[:MAX_NAME_LENGTH] for keyword in keywords[:SEED_PHRASES_PER_CANDIDATE]],
            examples=proposal.examples,
            origins=proposal.origins,
            uses=proposal.usage_count,
            ticked=_is_recommended(rank, proposal.usage_count, top_usage_count=proposals[0].usage_count),
        )
        candidates.append(candidate)
    return candidates


def _extract_keywords(term: Term, proposals: list[MeaningProposal]) -> list[list[str]]:
    """Return, for each of `proposals`, the words that best distinguish it from the others, best first."""
    term_words = split_words(" ".join(term.mention_finder.forms))
    ignored_words = get_stop_words(term.language).union(_GENERIC_WORDS, _REPORTING_WORDS, term_words)
    # The name and the description are repeated to give their words double weight.
    texts = [f"{proposal.name} {proposal.description} " * 2 + proposal.related_text for proposal in proposals]
    visible_texts = [_INVISIBLE_CHARACTER.sub("", text) for text in texts]
    return find_distinctive_words(visible_texts, ignored_words, _KEYWORDS_PER_CANDIDATE)


def _build_name(term: Term, proposal: MeaningProposal, keywords: list[str], rank: int) -> str:
    """Return a valid meaning name for `proposal`. One without a name is named after its `keywords` or its `rank`."""
    name = proposal.name
    if not name:
        qualifier = ", ".join(keywords[:_KEYWORDS_PER_NAME]) or str(rank + 1)
        name = f"{term} ({qualifier})"
    if normalize_name(name) in (OTHER_NAME, CANNOT_TELL_NAME):  # reserved for the editors' fixed choices
        name = f"{name} (meaning)"
    return name[:MAX_NAME_LENGTH]


def _is_recommended(rank: int, usage_count: int, top_usage_count: int) -> bool:
    """Return whether to recommend the candidate at `rank`, counted from 0, given its usage and the top candidate's."""
    if rank < MIN_RECOMMENDED_CANDIDATES:
        return True
    if rank >= MAX_RECOMMENDED_CANDIDATES:
        return False
    if top_usage_count == 0:  # there are no counts, as when only WordNet has the term
        return True
    return usage_count > max(MIN_RELATIVE_USAGE * top_usage_count, 1)

"""Expand a search query: predict the meanings of its ambiguous terms, and append keywords for those meanings."""

import string
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from labeling.accounts.cache import cache_until_invalidated
from labeling.core.validation import check_text_length, convert_to_struct
from labeling.inventory.models import OTHER_NAME, Meaning
from labeling.serving.annotation import OptionalProviderName, get_trained_terms, separate_errors, validate_provider_name
from labeling.serving.model_cache import get_term_entry
from labeling.serving.predictor import predict_batch
from providers.answering import MAX_TEXT_LENGTH
from providers.text.lexicon import Lexicon, Mention
from providers.text.mentions import MarkedContext, extract_window
from providers.text.tokenization import split_words

MAX_QUERY_LENGTH = 1000
CONTEXT_RADIUS_CHARS = 200
"""How much of the context, on each side of the term, is predicted together with a query of several words."""
MAX_KEYWORDS_PER_MEANING = 4
"""Most search engines require every word of a query, so each added keyword loses results."""
UNCERTAINTY_FLAGS = frozenset(["abstained", "no_evidence", "unfamiliar"])
"""An answer with one of these flags adds no keywords."""
MAX_OTHER_PROBABILITY = 0.25
"""Nor does one that gives "other" more, because a wrong keyword loses more results than a right one gains."""
SEARCH_OPERATORS = frozenset(["and", "or", "not", "near"])

# These limits are only documented here. `rewrite_query` checks them, so that the error has the code "too_large".
QueryString = Annotated[str, Meta(extra_json_schema={"maxLength": MAX_QUERY_LENGTH})]
ContextString = Annotated[str, Meta(extra_json_schema={"maxLength": MAX_TEXT_LENGTH})]


class RewriteRequest(msgspec.Struct):
    """The input of `rewrite_query`. The descriptions appear in the OpenAPI document."""

    query: QueryString
    context: Annotated[ContextString | None, Meta(description="What the searcher was reading or writing.")] = None
    provider: OptionalProviderName = None


class MeaningExpansion(NamedTuple):
    """A meaning's link, and the keywords that narrow a search to that meaning."""

    link: str = ""
    keywords: tuple[str, ...] = ()


def rewrite_query(item: object) -> dict[str, Any]:
    """Append keywords to the query of `item`, a mapping with the fields of `RewriteRequest`.

    Returns the query, the rewritten query, an answer for each term and the errors. No word of the query is changed.
    """
    request = convert_to_struct(item, RewriteRequest)
    trained_terms = get_trained_terms()
    query = request.query
    context = request.context or ""
    check_text_length("query", query, MAX_QUERY_LENGTH)
    check_text_length("context", context)

    mentions = _find_first_mentions(query, trained_terms.lexicon)
    prediction_items = [_build_prediction_item(query, context, mention) for mention in mentions]
    validate_provider_name(request.provider)
    results = predict_batch([item | {"provider": request.provider} for item in prediction_items])
    answers, unresolved = separate_errors(mentions, results)

    query_words = set(_extract_keywords(query))
    all_added_words: list[str] = []
    meanings = []
    for answer in answers:
        expansion = _get_meaning_expansion(answer["meaning_id"])
        added_words = []
        may_be_other = answer["scores"].get(OTHER_NAME, 0) > MAX_OTHER_PROBABILITY
        if UNCERTAINTY_FLAGS.isdisjoint(answer["flags"]) and not may_be_other:
            added_words = [word for word in expansion.keywords if word not in query_words]
        query_words.update(added_words)
        all_added_words += added_words
        category = trained_terms.categories_by_name[answer["term"]]
        meanings.append(answer | {"category": category, "link": expansion.link, "added": added_words})

    rewritten_query = " ".join([query.rstrip(), *all_added_words]) if all_added_words else query
    return {"query": query, "rewritten": rewritten_query, "meanings": meanings, "unresolved": unresolved}


def _find_first_mentions(query: str, lexicon: Lexicon) -> list[Mention]:
    """Return the first mention of each term in `query`, in order.

    A query uses a term in only one meaning, and each further mention would cost another scan of the context.
    """
    mentions_by_term: dict[str, Mention] = {}
    for mention in lexicon.find_all(query):
        mentions_by_term.setdefault(mention.term, mention)
    return list(mentions_by_term.values())


def _build_prediction_item(query: str, context: str, mention: Mention) -> dict[str, Any]:
    """Return the prediction input for `mention`, a term in `query`.

    If the query is only the term, and not an alias, the input is `context`. Otherwise it is the query, followed by the
    part of `context` around the term.
    """
    finder = get_term_entry(mention.term).finder
    is_alias = finder.find_fixed_meaning(MarkedContext(query, mention.start, mention.end)) is not None
    rest_of_query = query[: mention.start] + query[mention.end :]
    if context.strip() and not split_words(rest_of_query) and not is_alias:
        return {"term": mention.term, "context": context}
    window = extract_window(finder.find_first(context), CONTEXT_RADIUS_CHARS)
    # Beside a text that has capitals, the lower case of a query would count as evidence against a name.
    window_text = window.text.lower() if query.islower() else window.text
    return mention.to_dict() | {"context": f"{query} {window_text}"}


@cache_until_invalidated
def _get_meaning_expansion(meaning_id: int | None) -> MeaningExpansion:
    """Return the link and the keywords of `meaning_id`, or an empty expansion if it is None ("other") or retired.

    The keywords come from the meaning's name. If that has only the term and numbers, as "line 2" does, they come from
    the first seed phrase that has more.
    """
    if meaning_id is None:
        return MeaningExpansion()
    meaning = Meaning.objects.filter(retired=False, pk=meaning_id).select_related("term").first()
    if meaning is None:
        return MeaningExpansion()
    term_words = set(_extract_keywords(" ".join(meaning.term.mention_finder.forms)))
    seed_phrases = [seed_phrase.text for seed_phrase in meaning.seed_phrases.all()]
    for phrase in [meaning.name, *seed_phrases]:
        distinct_words = dict.fromkeys(_extract_keywords(phrase))
        keywords = [word for word in distinct_words if word not in term_words]
        if any(_is_informative(keyword, term_words) for keyword in keywords):
            return MeaningExpansion(meaning.link, tuple(keywords[:MAX_KEYWORDS_PER_MEANING]))
    return MeaningExpansion(meaning.link)


def _is_informative(keyword: str, term_words: set[str]) -> bool:
    """Return whether `keyword` is more than a number, or one of `term_words` followed by a number."""
    stem = keyword.rstrip(string.digits)
    return bool(stem) and stem not in term_words


def _extract_keywords(text: str) -> list[str]:
    """Return the lowercase words of `text`, without punctuation and `SEARCH_OPERATORS`."""
    words = [word.decode() for word in split_words(text)]
    return [word for word in words if word not in SEARCH_OPERATORS]

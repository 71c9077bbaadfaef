"""What a term's models were built from, and how the term differs from that now."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from labeling.corpus.models import LOCAL_SOURCE_NAME, Collection, compute_digest, get_newest_local_document_id
from labeling.corpus.overlap import NEWEST_TEST_CONTEXT_KEY, get_newest_test_context_id
from labeling.corpus.search import has_newer_document
from labeling.corpus.services.collection import list_search_queries, resolve_search_queries
from labeling.inventory.models import Term
from labeling.serving.models import ModelVersion


class Difference(Enum):
    """Why a model is out of date. The values are the sentences that pages show."""

    TERM = "Its name, language, spellings or excluded phrases have changed."
    MEANINGS = "Its meanings have changed."
    SEED_PHRASES = "Its seed phrases have changed."
    EXAMPLES = "Its training documents, examples or labels have changed."
    QUERIES = "Its documents were collected with other seed phrases, aliases or links."
    SOURCES = "Its documents were collected from other sources than those enabled."
    DOCUMENTS = "Documents that mention it have been imported."
    PROVIDER = "It has no model of the default provider."


COLLECTION_DIFFERENCES = {Difference.QUERIES, Difference.SOURCES, Difference.DOCUMENTS}
"""Those that training alone does not remove."""

_PROVIDERS_KEY = "providers"
_NEWEST_DOCUMENT_KEY = "newest_document_id"
_DIFFERENCES_BY_KEY = {
    "term": Difference.TERM,
    "meanings": Difference.MEANINGS,
    "seed_phrases": Difference.SEED_PHRASES,
}


class SiteState(NamedTuple):
    """What the models of all terms depend on."""

    default_provider: str
    source_names: list[str]
    """Those of the enabled sources, in alphabetical order."""
    newest_document_id: int


def describe_training_inputs(term: Term, provider_names: Sequence[str] = ()) -> dict[str, Any]:
    """Return the value of `ModelVersion.built_from` for training `provider_names` now. Its keys are stored."""
    return _compute_definition_digests(term) | {
        _PROVIDERS_KEY: list(provider_names),
        _NEWEST_DOCUMENT_KEY: get_newest_local_document_id(),
        NEWEST_TEST_CONTEXT_KEY: get_newest_test_context_id(term),
    }


def _compute_definition_digests(term: Term) -> dict[str, str]:
    """Return a digest of each part of the definition of `term` that training reads.

    The names of meanings are left out, because a model answers with a new name at once. Long forms are not.
    """
    meanings = term.get_current_meanings()
    meaning_values = [(meaning.pk, meaning.description, sorted(meaning.aliases)) for meaning in meanings]
    long_forms = sorted(term.map_long_forms().items())
    seed_phrases = []
    for meaning in meanings:
        seed_phrases += [(meaning.pk, seed_phrase.text) for seed_phrase in meaning.seed_phrases.all()]
    return {
        "term": compute_digest(term.name, term.language, sorted(term.spellings), sorted(term.excluded_phrases)),
        "meanings": compute_digest(meaning_values, long_forms, term.meanings_complete, term.target_id),
        "seed_phrases": compute_digest(sorted(seed_phrases)),
    }


def list_differences(
    term: Term, version: ModelVersion, collection: Collection | None, site: SiteState
) -> list[Difference]:
    """Return why `version` of `term` is out of date, if it is. Prefetch `meanings__seed_phrases` for many terms."""
    differences = []
    if version.built_from:
        digests = _compute_definition_digests(term)
        differences += [_DIFFERENCES_BY_KEY[key] for key in digests if digests[key] != version.built_from[key]]
    elif term.edited_at > version.trained_at:  # versions of 0.1.0 record only the time
        differences.append(Difference.MEANINGS)
    if term.changed_at > version.trained_at:
        differences.append(Difference.EXAMPLES)
    # If the same run tried the default provider in vain, as without examples, training again would not help.
    if site.default_provider not in (version.provider, *version.built_from.get(_PROVIDERS_KEY, ())):
        differences.append(Difference.PROVIDER)

    if collection is None:
        searched_document_id = version.built_from.get(_NEWEST_DOCUMENT_KEY, site.newest_document_id)
    else:
        searched_document_id = collection.newest_document_id
        if resolve_search_queries(term, collection.queries) != list_search_queries(term):
            differences.append(Difference.QUERIES)
        if site.source_names and collection.sources != site.source_names:
            differences.append(Difference.SOURCES)
    has_unsearched_documents = LOCAL_SOURCE_NAME in site.source_names and site.newest_document_id > searched_document_id
    if has_unsearched_documents and has_newer_document(LOCAL_SOURCE_NAME, _list_phrases(term), searched_document_id):
        differences.append(Difference.DOCUMENTS)
    return differences


def _list_phrases(term: Term) -> list[str]:
    """Return the texts by which a collection finds documents for `term`: its forms, aliases and long forms."""
    phrases = [term.name, *term.spellings]
    for meaning in term.get_current_meanings():
        phrases += [*meaning.aliases, *meaning.long_forms]
    return phrases

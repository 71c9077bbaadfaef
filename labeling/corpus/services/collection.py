"""Collecting a term's training documents, test contexts and unlabelled pool from sources."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import LOCAL_SOURCE_NAME, Collection, Split, get_newest_local_document_id
from labeling.corpus.services.sampling import DocumentSampler
from labeling.corpus.sources.base import Source
from labeling.corpus.sources.registry import get_enabled_sources
from labeling.crawling.models import SourceReport
from labeling.inventory.changes import Change, invalidate_terms, load_locked_term
from labeling.inventory.models import SeedPhrase, Term, map_replaced_meanings
from providers.labels import OTHER_MEANING_ID

_NOTHING_FOUND_CODE = "nothing_found"
_SEED_SEARCH_SHARE = 0.7
"""The share of a source's progress range that the seed-phrase searches take. The natural sample takes the rest."""


def collect_documents(term: Term, sources: Sequence[Source], progress: Progress, is_exhaustive: bool = False) -> str:
    """Collect documents for `term` from each of `sources`, and return a summary for the user.

    Raises `UserError` only if every source fails. Otherwise the errors are appended to the summary. Finding nothing is
    a failure only for a term with seed phrases or links: any other, as in a glossary, trains on its meanings' names.

    With `is_exhaustive`, `sources` are all that the term is to learn from, and what others supplied earlier is removed.
    """
    seed_phrases = list(SeedPhrase.objects.filter(meaning__term=term, meaning__retired=False))
    meanings = term.get_current_meanings()
    if not meanings:
        raise UserError(f"“{term}” has no meanings. Add them first.")
    requires_documents = bool(seed_phrases) or any(meaning.link for meaning in meanings)

    collection = _describe_collection(term, sources)  # before searching, so that a concurrent change counts as newer
    summaries = []
    errors = []
    for index, source in enumerate(sources):
        source_progress = progress.create_subrange(index / len(sources), (index + 1) / len(sources))
        try:
            summaries.append(_collect_from_source(source, term, seed_phrases, requires_documents, source_progress))
        except UserError as error:
            errors.append(error)
            # A source that finds nothing still works, so the status page shows no problem for it.
            SourceReport.record_result(source.name, "" if error.code == _NOTHING_FOUND_CODE else str(error))
        else:
            SourceReport.record_result(source.name)

    error_messages = [str(error) for error in errors]
    if not summaries:
        if requires_documents or any(error.code != _NOTHING_FOUND_CODE for error in errors):
            raise UserError(" ".join(error_messages), errors[-1].code)
        _finish_collection(collection, is_exhaustive)
        return " ".join(error_messages)
    _finish_collection(collection, is_exhaustive)
    if meaning_names := _list_meanings_without_documents(term):
        advice = "try other seed phrases" if seed_phrases else "seed phrases can find more"
        summaries.append(f"Nothing was found for {', '.join(meaning_names)}: {advice}.")
    return " ".join(summaries + error_messages)


def list_search_queries(term: Term) -> set[tuple[int, str]]:
    """Return the seed phrases, aliases and links that a collection for `term` searches for, by meaning id."""
    queries: set[tuple[int, str]] = set()
    for meaning, current_id in term.list_represented_meanings():
        texts = [meaning.link] if meaning.link else []  # a merged meaning's article is still used
        if not meaning.retired:
            texts += [*meaning.aliases, *(seed_phrase.text for seed_phrase in meaning.seed_phrases.all())]
        queries.update((current_id, text) for text in texts)
    return queries


def resolve_search_queries(term: Term, queries: Iterable[tuple[int, str]]) -> set[tuple[int, str]]:
    """Return `queries` with those of merged meanings of `term` reassigned, and without those of retired meanings."""
    replacements = map_replaced_meanings(term.meanings.all())
    resolved_queries = {(replacements.get(meaning_id, meaning_id), text) for meaning_id, text in queries}
    return {(meaning_id, text) for meaning_id, text in resolved_queries if meaning_id != OTHER_MEANING_ID}


def _describe_collection(term: Term, sources: Sequence[Source]) -> Collection:
    """Return the unsaved record of a collection for `term` that searches `sources` now."""
    collection = Collection.objects.filter(term=term).first() or Collection(term=term)
    collection.queries = sorted(list_search_queries(term))
    collection.sources = sorted(source.name for source in get_enabled_sources())
    if any(source.name == LOCAL_SOURCE_NAME for source in sources):
        collection.newest_document_id = get_newest_local_document_id()
    return collection


@transaction.atomic
def _finish_collection(collection: Collection, is_exhaustive: bool) -> None:
    """Save `collection`. If it `is_exhaustive`, delete the term's training data from the sources that are disabled."""
    term = load_locked_term(collection.term_id)
    collection.save()
    if not is_exhaustive:
        return
    hits = term.hits.filter(document__side=Split.TRAIN).exclude(source__in=collection.sources)
    pool_contexts = term.contexts.filter(split=Split.POOL, verdict="", document__isnull=False)
    deleted_hit_count, _ = hits.delete()
    deleted_context_count, _ = pool_contexts.exclude(document__source__in=collection.sources).delete()
    if deleted_hit_count or deleted_context_count:
        invalidate_terms([term.pk], Change.TRAINING_DATA)


def _collect_from_source(
    source: Source, term: Term, seed_phrases: list[SeedPhrase], requires_documents: bool, progress: Progress
) -> str:
    """Search `source` for `term` and its `seed_phrases`, save a sample of the results, and return a summary.

    If the term `requires_documents`, a search with no result does not replace the documents of an earlier one.
    """
    site_settings = SiteSettings.load()
    search_results = list(source.search(term, seed_phrases, progress.create_subrange(0, _SEED_SEARCH_SHARE)))
    earlier_hits = term.hits.filter(source=source.name, document__side=Split.TRAIN)
    if requires_documents and not search_results and (kept_count := earlier_hits.count()):
        raise UserError(
            f"The seed phrases found nothing in the source {source.name}, so the training documents that it supplied "
            f"earlier ({kept_count:,}) were kept. Check the seed phrases and the source.",
            _NOTHING_FOUND_CODE,
        )
    progress.report("Taking the natural sample", _SEED_SEARCH_SHARE)
    natural_document_ids = source.mentioning(term, progress.create_subrange(_SEED_SEARCH_SHARE, 1))

    sampler = DocumentSampler(term, source.name, natural_document_ids)
    sampler.sample_natural_test_contexts(site_settings.natural_contexts)
    sampler.select_hits(search_results, site_settings.training_documents, site_settings.test_contexts)
    sampler.sample_pool_contexts(site_settings.pool_size)
    if sampler.is_empty:
        advice = "" if source.is_web else " Import documents that do."
        raise UserError(f"No document in the source {source.name} mentions “{term}”.{advice}", _NOTHING_FOUND_CODE)

    progress.report("Saving")
    sampler.save()
    return (
        f"From {source.name}: {sampler.training_document_count} to train on, "
        f"{sampler.test_context_count} new to test with, {len(sampler.pool_contexts):,} unlabelled."
    )


def _list_meanings_without_documents(term: Term) -> list[str]:
    """Return the names of the current meanings of `term` that have no training document."""
    covered_meaning_ids = set(term.hits.filter(document__side=Split.TRAIN).values_list("meaning", flat=True))
    return [meaning.name for meaning in term.get_current_meanings() if meaning.pk not in covered_meaning_ids]

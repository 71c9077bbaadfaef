"""Dividing a source's search results into training documents, test contexts and the unlabelled pool."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

from django.db import transaction
from django.db.models import Q

from labeling.corpus.long_forms import LongFormFinder
from labeling.corpus.models import (
    CONTEXT_WINDOW_CHARS,
    Context,
    Document,
    Hit,
    Split,
    TestSet,
    compute_digest,
    load_documents,
)
from labeling.corpus.services.exclusions import ExclusionFilter
from labeling.corpus.services.test_sets import create_test_set, get_current_test_set
from labeling.corpus.sources.base import Found, MatchLevel
from labeling.inventory.changes import Change, invalidate_terms, load_locked_term
from labeling.inventory.models import Term
from providers.data import MAX_WINDOWS_PER_DOCUMENT
from providers.text.duplicates import NearDuplicateIndex
from providers.text.mentions import MarkedContext, extract_window, select_mentions
from providers.text.tokenization import compute_fingerprint

MAX_LONG_FORM_DOCUMENTS = 200
"""The training documents that a meaning's long forms may supply. Their counts become the priors of the meanings."""


def _merge_document_results(document_results: list[Found]) -> Found:
    """Merge the search results for one document into a single result for its best-matching meaning.

    A meaning has the highest level and the sum of the scores of its results. The merged result names the seed phrase
    that matched best.
    """
    results_by_meaning: dict[int, list[Found]] = defaultdict(list)
    for result in document_results:
        results_by_meaning[result.meaning_id].append(result)
    meaning_results = []
    for results in results_by_meaning.values():
        best_result = max(results, key=_get_level_and_score)
        meaning_results.append(best_result._replace(score=sum(result.score for result in results)))
    return max(meaning_results, key=_get_level_and_score)


def _get_level_and_score(result: Found) -> tuple[MatchLevel, float]:
    return result.level, result.score


def _rank_results_by_meaning(search_results: Iterable[Found]) -> dict[int, dict[int, Found]]:
    """Assign each document in `search_results` to its best-matching meaning.

    Returns `{meaning_id: {document_id: result}}`, with each meaning's documents by descending level and score.
    """
    results_by_document: dict[int, list[Found]] = defaultdict(list)
    for result in search_results:
        results_by_document[result.document_id].append(result)
    merged_results = [_merge_document_results(results) for results in results_by_document.values()]
    merged_results.sort(key=lambda result: (-result.level, -result.score, result.document_id))

    rankings: dict[int, dict[int, Found]] = defaultdict(dict)
    for result in merged_results:
        rankings[result.meaning_id][result.document_id] = result
    return rankings


class DocumentSampler:
    """Selects the hits, test contexts and pool contexts that one source contributes to one term.

    `natural_document_ids` is the natural sample: the documents that a search for the term without seed phrases found.
    Call `sample_natural_test_contexts`, `select_hits` and `sample_pool_contexts` in this order, and then `save`.
    Each step skips the documents that an earlier step used, and their near duplicates.

    With `is_extension`, call only `generate_natural_test_contexts`. It then draws from the documents of the seed-phrase
    test sets too, because a sample without them would lack the easiest contexts.
    """

    def __init__(
        self, term: Term, source_name: str, natural_document_ids: Iterable[int], is_extension: bool = False
    ) -> None:
        self.hits: list[Hit] = []
        self.pool_contexts: list[Context] = []
        self.test_contexts_by_kind: dict[TestSet.Kind, list[Context]] = {
            TestSet.Kind.NATURAL: [],
            TestSet.Kind.SEEDS: [],
        }
        self._found_meaning_ids: set[int] = set()
        self._is_extension = is_extension
        self._term = term
        self._source_name = source_name
        self._exclusions = ExclusionFilter(term)
        self._long_forms = LongFormFinder(term)
        # An ordered set. Sorting by hash gives a pseudo-random order that is the same in every run.
        self._natural_document_ids = dict.fromkeys(sorted(natural_document_ids, key=compute_digest))
        self._used_texts = self._index_used_texts()
        imported_test_contexts = term.contexts.filter(split=Split.TEST, document=None)
        self._imported_fingerprints = set(imported_test_contexts.values_list("fingerprint", flat=True))

    @property
    def test_context_count(self) -> int:
        return sum(len(contexts) for contexts in self.test_contexts_by_kind.values())

    @property
    def training_document_count(self) -> int:
        """The number of hits on the training side. Each other hit has one seed-phrase test context."""
        return len(self.hits) - len(self.test_contexts_by_kind[TestSet.Kind.SEEDS])

    @property
    def is_empty(self) -> bool:
        return not (self.hits or self.test_context_count or self.pool_contexts)

    def sample_natural_test_contexts(self, quota: int) -> None:
        """Draw test contexts from the natural sample until the term has `quota` of them in the current test set.

        This must precede `select_hits`, which would bias the sample by taking the documents that match seed phrases.
        At most a tenth of the sample is drawn, so that a small one leaves test documents for the seed phrases.
        """
        target_count = min(quota, len(self._natural_document_ids) // 10)
        missing_count = max(target_count - self._count_existing_test_contexts(TestSet.Kind.NATURAL).total(), 0)
        self.test_contexts_by_kind[TestSet.Kind.NATURAL] += islice(self.generate_natural_test_contexts(), missing_count)

    def generate_natural_test_contexts(self) -> Iterator[Context]:
        """Yield an unsaved test context for each unused test document of the natural sample, in a random order."""
        for document in self._take_test_documents(self._natural_document_ids):
            yield self._build_test_context(document, assumed_meaning_id=None)

    def select_hits(self, search_results: Sequence[Found], training_quota: int, test_quota: int) -> None:
        """Select each meaning's best `search_results`: `training_quota` to train on and `test_quota` to test with.

        The contexts that the current test set already has count towards `test_quota`. A document that an alias
        or a long form found is never a test context, because it states its own label.
        """
        self._found_meaning_ids = {result.meaning_id for result in search_results}
        rankings = _rank_results_by_meaning(
            result
            for result in search_results
            if not self._exclusions.is_excluded(document_id=None, url=None, found_by=result.found_by)
        )
        existing_counts = self._count_existing_test_contexts(TestSet.Kind.SEEDS)
        for meaning_id, ranking in rankings.items():
            missing_count = max(test_quota - existing_counts[meaning_id], 0)
            seed_phrase_matches = [result.document_id for result in ranking.values() if result.level <= MatchLevel.FULL]
            for document in islice(self._take_test_documents(seed_phrase_matches), missing_count):
                self._add_hit(ranking[document.pk])
                self.test_contexts_by_kind[TestSet.Kind.SEEDS].append(self._build_test_context(document, meaning_id))
        for ranking in rankings.values():
            self._select_training_hits(ranking, training_quota)

    def _select_training_hits(self, ranking: dict[int, Found], quota: int) -> None:
        """Select the best training documents of one meaning's `ranking`. Those with a long form may exceed `quota`."""
        long_form_ids = [result.document_id for result in ranking.values() if result.level == MatchLevel.LONG_FORM]
        long_form_documents = self._take_documents(long_form_ids, Split.TRAIN, self._has_long_form)
        documents = list(islice(long_form_documents, max(quota, MAX_LONG_FORM_DOCUMENTS)))
        other_ids = [result.document_id for result in ranking.values() if result.level != MatchLevel.LONG_FORM]
        other_documents = self._take_documents(other_ids, Split.TRAIN, self._has_mention)
        documents += islice(other_documents, max(quota - len(documents), 0))
        for document in documents:
            self._add_hit(ranking[document.pk])

    def sample_pool_contexts(self, pool_size: int) -> None:
        """Take up to `pool_size` unlabelled contexts from the training side of the natural sample."""
        self.pool_contexts = list(islice(self._generate_pool_contexts(), pool_size))

    @transaction.atomic
    def save(self) -> None:
        """Replace this source's training hits and pool contexts, and add the new test contexts.

        Existing test contexts are never removed. If the training data changed, the term's models become out of date.
        """
        self._apply_concurrent_edits(load_locked_term(self._term.pk))
        hits_changed = self._replace_training_hits()
        pool_changed = self._replace_pool_contexts()
        if hits_changed or pool_changed:
            invalidate_terms([self._term.pk], Change.TRAINING_DATA)
        for kind, contexts in self.test_contexts_by_kind.items():
            if contexts:
                save_test_contexts(self._term, contexts, kind)

    def _apply_concurrent_edits(self, stored_term: Term) -> None:
        """Update the selection for the meanings that were merged, and the seed phrases deleted, during the search."""
        merged_meanings = stored_term.meanings.filter(merged_into__isnull=False)
        successor_ids = dict(merged_meanings.values_list("id", "merged_into"))
        seed_phrase_ids = set(stored_term.meanings.values_list("seed_phrases", flat=True))
        for hit in self.hits:
            hit.meaning_id = successor_ids.get(hit.meaning_id) or hit.meaning_id
            if hit.seed_phrase_id not in seed_phrase_ids:
                hit.seed_phrase_id = None
        for context in self.test_contexts_by_kind[TestSet.Kind.SEEDS]:
            if context.assumed_id in successor_ids:
                context.assumed_id = successor_ids[context.assumed_id]

    def _index_used_texts(self) -> NearDuplicateIndex:
        """Return an index of the texts that the term already uses: its test contexts, and other sources' hits."""
        used_texts = NearDuplicateIndex()
        test_contexts = self._term.contexts.filter(split=Split.TEST)
        other_hits = self._term.hits.exclude(source=self._source_name)
        if self._is_extension:
            test_contexts = test_contexts.exclude(test_set__kind=TestSet.Kind.SEEDS)
            other_hits = other_hits.filter(document__side=Split.TRAIN)
        for context_text, document_text in test_contexts.values_list("text", "document__text"):
            used_texts.add_if_new(document_text or context_text)
        for document_text in other_hits.values_list("document__text", flat=True):
            used_texts.add_if_new(document_text)
        return used_texts

    def _take_documents(
        self, document_ids: Iterable[int], side: Split, is_eligible: Callable[[str], bool]
    ) -> Iterator[Document]:
        """Yield the unused documents on `side` in the order of `document_ids`, marking each as used.

        Excluded documents are skipped. So are those whose text fails `is_eligible`, as searches return inexact matches.
        """
        documents = Document.objects.filter(side=side).only("text", "fingerprint", "url")
        for document in load_documents(documents, document_ids):
            if self._exclusions.is_excluded(document.pk, document.url):
                continue
            if is_eligible(document.text) and self._used_texts.add_if_new(document.text):
                yield document

    def _take_test_documents(self, document_ids: Iterable[int]) -> Iterator[Document]:
        """Yield the unused test documents that mention the term. One with a long form would reveal the answer."""
        documents = self._take_documents(
            document_ids, Split.TEST, lambda text: self._has_mention(text) and not self._has_long_form(text)
        )
        return (document for document in documents if not self._has_imported_test_context(document.text))

    def _has_imported_test_context(self, text: str) -> bool:
        """Return whether the window around a mention in `text` is a test context that has no link to its document.

        An export of collected test contexts, imported elsewhere, has only their windows.
        """
        if not self._imported_fingerprints:
            return False
        mentions = self._term.mention_finder.find_all(text)
        windows = (extract_window(mention, CONTEXT_WINDOW_CHARS) for mention in mentions)
        return any(compute_fingerprint(window.text) in self._imported_fingerprints for window in windows)

    def _has_mention(self, text: str) -> bool:
        return any(self._term.mention_finder.find_all(text))

    def _has_long_form(self, text: str) -> bool:
        return self._long_forms.find_first(text) is not None

    def _count_existing_test_contexts(self, kind: TestSet.Kind) -> Counter[int | None]:
        """Count the term's contexts in the current test set of `kind`, by the id of their assumed meaning."""
        contexts = self._term.contexts.filter(split=Split.TEST, test_set=get_current_test_set(kind))
        return Counter(contexts.values_list("assumed_id", flat=True))

    def _build_test_context(self, document: Document, assumed_meaning_id: int | None) -> Context:
        """Return an unsaved test context around a random selected mention of `document`, the same in every run."""
        mentions = self._select_mentions(document)
        mention = random.Random(document.fingerprint).choice(mentions)
        return Context.from_marked_text(
            extract_window(mention, CONTEXT_WINDOW_CHARS),
            term=self._term,
            split=Split.TEST,
            identity=compute_digest("extension" if self._is_extension else "document", document.fingerprint),
            document_id=document.pk,
            assumed_id=assumed_meaning_id,
            waiting=True,
        )

    def _select_mentions(self, document: Document) -> list[MarkedContext]:
        finder = self._term.mention_finder
        return select_mentions(finder, document.text, MAX_WINDOWS_PER_DOCUMENT, CONTEXT_WINDOW_CHARS)

    def _add_hit(self, result: Found) -> None:
        hit = Hit(
            term_id=self._term.pk,
            document_id=result.document_id,
            meaning_id=result.meaning_id,
            seed_phrase_id=result.seed_phrase_id,
            found_by=result.found_by,
            source=self._source_name,
            score=result.score,
            is_natural=result.document_id in self._natural_document_ids,
        )
        self.hits.append(hit)

    def _generate_pool_contexts(self) -> Iterator[Context]:
        """Yield unsaved pool contexts around the first mentions in each unused training document of the sample."""
        for document in self._take_documents(self._natural_document_ids, Split.TRAIN, self._has_mention):
            for mention in self._select_mentions(document):
                yield Context.from_document_mention(mention, document, self._term, Split.POOL)

    def _replace_training_hits(self) -> bool:
        """Delete this source's training hits and save `self.hits`. Return whether the training hits changed.

        If the search returned nothing for a meaning, the hits of its remaining seed phrases stay.
        """
        training_hits = self._term.hits.filter(source=self._source_name, document__side=Split.TRAIN)
        old_labels = set(training_hits.values_list("document", "meaning"))
        training_hits.filter(Q(meaning__in=self._found_meaning_ids) | Q(seed_phrase=None)).delete()
        Hit.objects.bulk_create(self.hits, ignore_conflicts=True)
        new_labels = set(training_hits.values_list("document", "meaning"))
        return new_labels != old_labels

    def _replace_pool_contexts(self) -> bool:
        """Replace this source's unjudged pool contexts with `self.pool_contexts`. Return whether the pool changed."""
        old_contexts = self._term.contexts.filter(split=Split.POOL, document__source=self._source_name, verdict="")
        old_identities = set(old_contexts.values_list("identity", flat=True))
        sampled_identities = {context.identity for context in self.pool_contexts}
        old_contexts.filter(identity__in=old_identities - sampled_identities).delete()

        # Active learning moves contexts from the pool to the training split. They must not return to the pool.
        moved_contexts = self._term.contexts.filter(split=Split.TRAIN, document__isnull=False)
        new_identities = sampled_identities - set(moved_contexts.values_list("identity", flat=True))
        added_identities = new_identities - old_identities
        added_contexts = [context for context in self.pool_contexts if context.identity in added_identities]
        Context.objects.bulk_create(added_contexts, ignore_conflicts=True)
        return new_identities != old_identities


def save_test_contexts(
    term: Term, contexts: list[Context], kind: TestSet.Kind, test_set: TestSet | None = None
) -> None:
    """Add `contexts` of the locked `term` to `test_set`. The default is the current set of `kind`, or a new one."""
    test_set = test_set or get_current_test_set(kind) or create_test_set(kind)
    for context in contexts:
        context.test_set = test_set
    # Insert in random order. Otherwise a context's id would reveal its assumed label to editors.
    Context.objects.bulk_create(sorted(contexts, key=attrgetter("queue_sort_key")), ignore_conflicts=True)
    invalidate_terms([term.pk], Change.TEST_CONTEXTS)

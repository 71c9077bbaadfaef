"""A term's unlabelled training-side contexts, and the selection of those on which its model is least certain."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from django.db.models import F, QuerySet

from labeling.corpus.models import Context, Hit, Split
from labeling.corpus.overlap import drop_overlapping_contexts
from labeling.corpus.services.exclusions import ExclusionFilter
from labeling.inventory.models import Term
from labeling.serving.model_cache import build_document_model
from providers.active_learning import rank_by_margin
from providers.base import Scores
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.model import Model
from providers.text.duplicates import NearDuplicateIndex
from providers.text.mentions import select_mentions

MAX_CANDIDATE_CONTEXTS = 2000
"""The maximum number of unlabelled contexts that the model predicts in order to choose among them."""
MIN_POOL_SIZE = 200
"""A smaller pool is filled up to this size with mentions from the collected training documents."""


class PredictedContext(NamedTuple):
    """An unlabelled context with a model's answer: a meaning id, `OTHER_MEANING_ID` or `ABSTAINED_ID`."""

    context: Context
    meaning_id: int


def get_unlabelled_contexts(term: Term) -> QuerySet[Context]:
    """Return the pool and training contexts of `term` that have no editorial label."""
    return term.contexts.filter(split__in=[Split.POOL, Split.TRAIN], verdict="")


def load_candidates(term: Term, unlabelled_contexts: QuerySet[Context]) -> list[Context]:
    """Return a random sample of at most `MAX_CANDIDATE_CONTEXTS` of `unlabelled_contexts` that `term` may learn from.

    It omits what the term excludes, what overlaps a test context, and pool contexts that the training split has too.
    """
    exclusions = ExclusionFilter(term)
    contexts = (
        unlabelled_contexts.exclude(
            split=Split.POOL, identity__in=term.contexts.filter(split=Split.TRAIN).values("identity")
        )
        .annotate(url=F("document__url"))
        .order_by("queue_sort_key")
    )
    sample = contexts[:MAX_CANDIDATE_CONTEXTS]
    allowed_contexts = [context for context in sample if not exclusions.is_excluded(context.document_id, context.url)]
    return drop_overlapping_contexts(term, allowed_contexts)


def load_candidates_with_documents(term: Term) -> list[Context]:
    """Return the unlabelled contexts of `term` and, up to `MIN_POOL_SIZE`, unsaved ones from its training documents."""
    candidates = load_candidates(term, get_unlabelled_contexts(term))
    if len(candidates) < MIN_POOL_SIZE:
        candidates += _build_document_contexts(term, term.hits.all(), MIN_POOL_SIZE - len(candidates))
    return candidates


def build_contexts_of_documents(term: Term, document_ids: Collection[int]) -> list[Context]:
    """Return the unsaved contexts that `load_candidates_with_documents` builds from the documents `document_ids`."""
    return _build_document_contexts(term, term.hits.filter(document__in=document_ids), len(document_ids))


def _build_document_contexts(term: Term, hits: QuerySet[Hit], max_count: int) -> list[Context]:
    """Return an unsaved context for each of up to `max_count` training documents of `hits` that have no context yet."""
    exclusions = ExclusionFilter(term)
    used_document_ids = term.contexts.filter(document__isnull=False).values("document")
    hits = hits.filter(document__side=Split.TRAIN).exclude(document__in=used_document_ids)
    contexts = []
    # The digest gives a repeatable random order, so that the sample covers all meanings.
    for hit in hits.select_related("document").order_by("document__digest")[:max_count]:
        document = hit.document
        if exclusions.is_excluded(document.pk, document.url, hit.found_by):
            continue
        for mention in select_mentions(term.mention_finder, document.text, max_count=1):
            # A pool context would have the same identity, so a later collection does not add the window to the pool.
            contexts.append(Context.from_document_mention(mention, document, term, Split.TRAIN))
    return drop_overlapping_contexts(term, contexts)


def save_in_training_split(context: Context) -> bool:
    """Store the candidate `context` in the training split, which collecting never replaces. Its term must be locked.

    Returns False if, since it was loaded, it has been labelled or deleted, or the training split has got a copy of it.
    """
    copies = Context.all_objects.filter(term=context.term_id, split=Split.TRAIN, identity=context.identity)
    if copies.exclude(pk=context.pk).exists():
        return False
    context.split = Split.TRAIN
    if context.pk is not None:
        return bool(Context.objects.filter(pk=context.pk, verdict="").update(split=Split.TRAIN))
    if not Hit.objects.filter(term=context.term_id, document=context.document_id).exists():
        return False
    context.save()
    return True


def predict_candidates(term: Term, model: Model, contexts: Sequence[Context]) -> list[PredictedContext]:
    """Return `contexts` with the answers that `model` and the rules of `term` give them."""
    if not contexts:
        return []
    predictions, _ = _score_contexts(term, model, contexts)
    return predictions


def select_uncertain_candidates(
    term: Term, model: Model, candidates: Sequence[Context], max_count: int, used_texts: Iterable[str] = ()
) -> list[PredictedContext]:
    """Return up to `max_count` of `candidates` by margin sampling, the one on which `model` is least certain first.

    The result has at most one context of each document, none that a rule decides, and no near duplicate of another
    one or of `used_texts`.
    """
    if not candidates:
        return []
    predictions, scores = _score_contexts(term, model, candidates)
    duplicate_index = NearDuplicateIndex()
    for text in used_texts:
        duplicate_index.add_if_new(text)

    selection: list[PredictedContext] = []
    selected_document_ids = set()
    for index in rank_by_margin(scores.probabilities):
        context = candidates[index]
        if scores.is_decided_by_rule(index) or context.document_id in selected_document_ids:
            continue
        if not duplicate_index.add_if_new(context.text):
            continue
        selection.append(predictions[index])
        if len(selection) == max_count:
            break
        if context.document_id is not None:
            selected_document_ids.add(context.document_id)
    return selection


def _score_contexts(term: Term, model: Model, contexts: Sequence[Context]) -> tuple[list[PredictedContext], Scores]:
    """Predict `contexts` as the API would without a confidence threshold, and return the answers and their scores."""
    document_model = build_document_model(term, model)
    with enable_embedding_cache():
        scores = document_model.predict([context.marked_text for context in contexts])
    meaning_ids = document_model.select_meaning_ids(scores)
    return list(map(PredictedContext, contexts, meaning_ids, strict=True)), scores

"""Writes of evaluation results: runs, overlap, hit confirmations, baselines and snapshots."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction

from labeling.core.progress import Progress
from labeling.corpus.models import Hit, Split, TestPart, TestSet, compute_digest
from labeling.corpus.overlap import find_overlapping_contexts
from labeling.evaluation.count_cache import STALE_REVISION, refresh_counts
from labeling.evaluation.metrics import EvaluationFilter
from labeling.evaluation.models import Baseline, CollectedOverlap, Run, Snapshot
from labeling.evaluation.policies import build_current_snapshot
from labeling.evaluation.scoring import (
    compute_rules_digest,
    filter_unscored_parts,
    measure_latency_microseconds,
    predict_contexts,
)
from labeling.inventory.changes import load_locked_term, lock_terms
from labeling.inventory.models import Term
from labeling.serving.model_cache import build_document_model, load_active_model, load_model
from labeling.serving.models import Mode, ModelVersion
from providers.base import UNFAMILIAR_NOVELTY_THRESHOLD
from providers.documents import DocumentModel
from providers.labels import OTHER_MEANING_ID
from providers.text.mentions import MarkedContext, select_mentions

MIN_BASELINE_SAMPLE_SIZE = 10
MAX_BASELINE_SAMPLE_SIZE = 300


def score_term(term: Term, progress: Progress) -> str:
    """Predict the test contexts of `term` with each served version that has no current run. Return a summary."""
    # One snapshot of the definition gives both the digest and the models, even if `term` is edited meanwhile.
    term = Term.objects.prefetch_related("meanings").filter(pk=term.pk).first() or term
    rules_digest = compute_rules_digest(term)
    _update_overlap(term)
    parts = list(filter_unscored_parts(term.test_parts.select_related("test_set")))
    for part in progress.iterate_items(parts, lambda part: f"Scoring on {part.test_set}"):
        current_runs = part.runs.filter(size=part.size, rules_digest=rules_digest, version__isnull=False)
        scored_version_ids = current_runs.values("version")
        for version in ModelVersion.objects.filter_served().filter(term=term).exclude(pk__in=scored_version_ids):
            _save_run(term, version, part, rules_digest)
    refresh_counts(term.test_parts.all())
    return f"Test sets scored: {len(parts)}."


def _update_overlap(term: Term) -> None:
    """Store, for each test part of `term`, which of its contexts overlap the training data."""
    overlap = find_overlapping_contexts(term)
    with transaction.atomic():
        lock_terms([term.pk])
        CollectedOverlap.objects.filter(part__term=term).delete()
        for part in term.test_parts.all():
            context_ids = set(part.get_contexts().values_list("id", flat=True))
            TestPart.objects.filter(pk=part.pk).update(overlap=len(context_ids & overlap.imported_ids))
            if collected_ids := context_ids & overlap.collected_ids:
                CollectedOverlap.objects.create(part=part, context_ids=sorted(collected_ids))


def _save_run(term: Term, version: ModelVersion, part: TestPart, rules_digest: str) -> None:
    """Store the predictions of `version` for `part`, replacing earlier ones. `refresh_counts` then scores them."""
    model = build_document_model(term, load_model(version.pk, version.digest))
    predictions = predict_contexts(model, part.get_contexts())
    field_values = {
        "answers": predictions.tobytes(),
        "size": len(predictions),
        "revision": STALE_REVISION,
        "microseconds": measure_latency_microseconds(model, part) if version.mode == Mode.M_WAY else None,
        "rules_digest": rules_digest,
        "can_answer_other": OTHER_MEANING_ID in model.meaning_ids,
    }
    with transaction.atomic():
        lock_terms([term.pk])
        # Either row can have been deleted during the prediction.
        if term.versions.filter(pk=version.pk).exists() and term.test_parts.filter(pk=part.pk).exists():
            Run.objects.update_or_create(version=version, part=part, defaults=field_values)


def analyze_collected_documents(term: Term) -> None:
    """Verify the training hits of `term` and estimate its baseline, with its active model if it has one.

    A hit whose document has no mention, such as one with only a long form, stays unverified.
    """
    active_model = load_active_model(term.name)
    if active_model is None:
        return
    model = build_document_model(term, active_model)
    hits = []
    hit_contexts = []
    for hit in term.hits.filter(document__side=Split.TRAIN).select_related("document"):
        for mention in select_mentions(term.mention_finder, hit.document.text, max_count=1):
            hits.append(hit)
            hit_contexts.append(mention)
    _verify_hits(model, hits, hit_contexts)
    _estimate_baseline(term, model, _select_natural_sample(term, hits, hit_contexts))


def _verify_hits(model: DocumentModel, hits: Sequence[Hit], hit_contexts: Sequence[MarkedContext]) -> None:
    """Set `Hit.confirmed`: whether `model` predicts the hit's assumed meaning, and its context is not unfamiliar."""
    scores = model.predict(hit_contexts)
    predicted_ids = model.select_meaning_ids(scores)
    confirmed_hit_ids = []
    unconfirmed_hit_ids = []
    for index, hit in enumerate(hits):
        is_unfamiliar = scores.novelty is not None and scores.novelty[index] > UNFAMILIAR_NOVELTY_THRESHOLD
        if predicted_ids[index] == hit.meaning_id and not is_unfamiliar:
            confirmed_hit_ids.append(hit.pk)
        else:
            unconfirmed_hit_ids.append(hit.pk)
    with transaction.atomic():
        lock_terms({hit.term_id for hit in hits})
        Hit.objects.filter(pk__in=confirmed_hit_ids).update(confirmed=True)
        Hit.objects.filter(pk__in=unconfirmed_hit_ids).update(confirmed=False)


def _select_natural_sample(
    term: Term, hits: Sequence[Hit], hit_contexts: Sequence[MarkedContext]
) -> list[MarkedContext]:
    """Return a reproducible sample of the contexts that a search for the bare `term` found, one for each document."""
    pool_contexts = term.contexts.filter(split=Split.POOL).order_by("-id")
    contexts_by_document = {context.document_id: context.marked_text for context in pool_contexts}
    # The pool omits the documents that a seed phrase also found, which would bias the sample.
    for hit, context in zip(hits, hit_contexts, strict=True):
        if hit.is_natural:
            contexts_by_document[hit.document_id] = context
    return sorted(contexts_by_document.values(), key=compute_digest)[:MAX_BASELINE_SAMPLE_SIZE]


def _estimate_baseline(term: Term, model: DocumentModel, sample: Sequence[MarkedContext]) -> None:
    """Store the answer that `model` gives most often in `sample`, which may be "other", as the baseline of `term`.

    A small sample gives no baseline, and nor does a tie.
    """
    scores_without_abstentions = model.predict(sample)._replace(abstained=None)
    meaning_counts = Counter(model.select_meaning_ids(scores_without_abstentions))
    max_count = max(meaning_counts.values(), default=0)
    commonest_ids = [meaning_id for meaning_id, count in meaning_counts.items() if count == max_count]
    if len(sample) < MIN_BASELINE_SAMPLE_SIZE or len(commonest_ids) > 1:
        Baseline.objects.filter(term=term).delete()
        return
    [meaning_id] = commonest_ids
    listed_meaning_id = None if meaning_id == OTHER_MEANING_ID else meaning_id
    with transaction.atomic():
        load_locked_term(term.pk)
        Baseline(term=term, meaning_id=listed_meaning_id, share=max_count / len(sample), n=len(sample)).save()


def save_snapshots() -> None:
    """Store the active models' accuracy on each fully scored test set as today's snapshot."""
    for test_set in TestSet.objects.all():
        snapshot = build_current_snapshot(EvaluationFilter(test_set.pk))
        if snapshot is not None:
            Snapshot.objects.update_or_create(
                test_set=test_set,
                day=snapshot.day,
                defaults={"provider": snapshot.provider, "n": snapshot.n, "correct": snapshot.correct},
            )

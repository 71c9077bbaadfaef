"""Prediction of test contexts, and scoring of those predictions against the contexts' labels."""

import contextvars
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import F, Q, QuerySet

from labeling.corpus.models import Context, TestPart, Verdict, compute_digest
from labeling.evaluation.models import Run
from labeling.inventory.models import Meaning, Term, map_replaced_meanings
from labeling.serving.models import ModelVersion
from providers.answering import SCORE_DECIMAL_DIGITS
from providers.base import Array
from providers.documents import DocumentModel
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.metrics.accuracy import OutcomeCounts
from providers.text.mentions import MarkedContext

ANSWER_DTYPE = np.dtype([("context", "<i8"), ("meaning", "<i8"), ("confidence", "<f8"), ("share", "<f8")])
"""One prediction in `Run.answers`.

A model has one record for each context, with a `share` of 1. An imported system can split its answer to one context
into several records, whose shares sum to 1.
"""
OUTCOME_DTYPE = np.dtype([("context", "<i8"), ("meaning", "<i8"), ("confidence", "<f8"), ("credit", "<f8")])
"""One scored context in `Run.outcomes`. `credit` is the share of the answer that is correct, from 0 to 1."""
UNKNOWN_MEANING_ID = -2
"""The meaning id of an imported answer that names a sense which the term does not have. It is always wrong."""

EDITORIAL = "editorial"
ASSUMED = "assumed"
LABEL_KINDS = (EDITORIAL, ASSUMED)
SCORED_VERDICTS = (Verdict.MEANING, Verdict.OTHER)
"""The verdicts that give a context an editorial label. "Cannot tell" and disputed contexts are not scored."""
LABEL_FIELDS = ("id", "verdict", "meanings", "assumed_id")
"""The fields of `Context` that make a `ContextLabels`, in order."""
LATENCY_SAMPLE_SIZE = 8


class ContextLabels(NamedTuple):
    """The editorial label and the assumed label of one context."""

    context_id: int
    verdict: str
    meaning_ids: list[int]
    assumed_meaning_id: int | None
    is_retired: bool = False
    """Whether `verdict` is "other" only because the meanings of the stored label are retired."""

    def replace_meanings(self, replacements: Mapping[int, int]) -> ContextLabels:
        """Return the labels as they count under `replacements`, which `map_replaced_meanings` gives.

        An assumed label of a retired meaning is dropped, as it is in training.
        """
        if self.assumed_meaning_id not in replacements and replacements.keys().isdisjoint(self.meaning_ids):
            return self
        assumed_id = self.assumed_meaning_id
        if assumed_id is not None:
            assumed_id = replacements.get(assumed_id, assumed_id)
        if assumed_id == OTHER_MEANING_ID:
            assumed_id = None
        meaning_ids = list(dict.fromkeys(replacements.get(meaning_id, meaning_id) for meaning_id in self.meaning_ids))
        if meaning_ids == [OTHER_MEANING_ID]:
            return ContextLabels(self.context_id, Verdict.OTHER, [], assumed_id, is_retired=True)
        return ContextLabels(self.context_id, self.verdict, meaning_ids, assumed_id)

    def iterate_labels(self) -> Iterator[tuple[str, list[int]]]:
        """Yield the label kind and the correct meaning ids of each label that the context has.

        The editorial label "other" has the one correct id `OTHER_MEANING_ID`.
        """
        if self.verdict in SCORED_VERDICTS:
            yield EDITORIAL, self.meaning_ids or [OTHER_MEANING_ID]
        if self.assumed_meaning_id is not None:
            yield ASSUMED, [self.assumed_meaning_id]


class ScoringResult(NamedTuple):
    """The result of `score_predictions`."""

    counts: dict[str, OutcomeCounts]
    """By label kind."""
    outcomes: Array
    """One `OUTCOME_DTYPE` record for each context that has an editorial label."""


def filter_unscored_parts(parts: QuerySet[TestPart], only_active: bool = False) -> QuerySet[TestPart]:
    """Return those of `parts` for which a served version or, with `only_active`, an active one has no current run.

    A run is current if it has predicted every context, and its `rules_digest` is the one that its term has now.
    """
    served_ids_by_term = defaultdict(list)
    versions = ModelVersion.objects.filter_active() if only_active else ModelVersion.objects.filter_served()
    served_versions = versions.filter(term__in=parts.values("term")).order_by()
    for term_id, version_id in served_versions.values_list("term", "id"):
        served_ids_by_term[term_id].append(version_id)
    digests_by_term = load_rules_digests(parts.values("term"))
    # Filtering by `served_versions` too would make SQLite look up every pair of a part and a version.
    complete_runs = Run.objects.filter(part__in=parts, version__live=True, size=F("part__size"))
    run_keys = set(complete_runs.values_list("part", "version", "rules_digest"))
    unscored_ids = {
        part_id
        for part_id, term_id in parts.values_list("id", "term")
        for version_id in served_ids_by_term[term_id]
        if (part_id, version_id, digests_by_term.get(term_id)) not in run_keys
    }
    return parts.filter(pk__in=unscored_ids)


def compute_rules_digest(term: Term) -> str:
    """Return a digest of all that `build_document_model` reads from `term`.

    Comparing digests, unlike a signal, also detects bulk updates and changes that were made during scoring.
    """
    return _digest_rules(term.name, term.spellings, term.excluded_phrases, term.meanings.all())


def load_rules_digests(term_ids: QuerySet[Any, Any]) -> dict[int, str]:
    """Return `compute_rules_digest` for each of `term_ids`, without the cost of building every term and meaning."""
    meanings_by_term = defaultdict(list)
    for meaning in Meaning.objects.filter(Q(retired=True) | ~Q(aliases=[]), term__in=term_ids):
        meanings_by_term[meaning.term_id].append(meaning)
    rows = Term.objects.filter(pk__in=term_ids).order_by().values_list("id", "name", "spellings", "excluded_phrases")
    return {
        term_id: _digest_rules(name, spellings, excluded_phrases, meanings_by_term[term_id])
        for term_id, name, spellings, excluded_phrases in rows
    }


def _digest_rules(name: str, spellings: list[str], excluded_phrases: list[str], meanings: Collection[Meaning]) -> str:
    """Return the digest of a term with these fields. Of `meanings`, only aliases and retired meanings affect it."""
    aliases = [(alias, meaning.pk) for meaning in meanings if not meaning.retired for alias in meaning.aliases]
    replacements = map_replaced_meanings(meanings).items()
    return compute_digest(name, sorted(spellings), sorted(excluded_phrases), sorted(aliases), sorted(replacements))


def load_labels(contexts: QuerySet[Context], replacements: Mapping[int, int]) -> list[ContextLabels]:
    """Return the labels of `contexts` with `replacements` applied, without reading their texts."""
    return [ContextLabels(*row).replace_meanings(replacements) for row in contexts.values_list(*LABEL_FIELDS)]


def load_replacements(term_ids: Sequence[int]) -> dict[int, int]:
    """Return `map_replaced_meanings` for the meanings of the terms `term_ids`."""
    return map_replaced_meanings(Meaning.objects.filter(term__in=term_ids, retired=True))


def predict_contexts(model: DocumentModel, contexts: QuerySet[Context]) -> Array:
    """Return the predictions of `model` for `contexts` as `ANSWER_DTYPE` records, ordered by context id.

    Confidence is rounded as in the API, so that a confidence threshold selects the same contexts in both.
    """
    context_ids = []
    marked_contexts = []
    for context_id, text, start, end in contexts.order_by("id").values_list("id", "text", "start", "end"):
        context_ids.append(context_id)
        marked_contexts.append(MarkedContext(text, start, end))
    scores = model.predict(marked_contexts)

    predictions = np.empty(len(context_ids), ANSWER_DTYPE)
    predictions["context"] = context_ids
    predictions["meaning"] = model.select_meaning_ids(scores)
    predictions["confidence"] = scores.probabilities.max(axis=1).round(SCORE_DECIMAL_DIGITS)
    predictions["share"] = 1
    return predictions


def measure_latency_microseconds(model: DocumentModel, part: TestPart) -> float:
    """Return the mean CPU time that `model` takes to predict one context, on a random sample of `part`."""
    sample = part.get_contexts().order_by("queue_sort_key")[:LATENCY_SAMPLE_SIZE]
    marked_contexts = [context.marked_text for context in sample]

    def predict_one_by_one() -> None:
        for marked_context in marked_contexts:
            model.predict([marked_context])

    start_seconds = time.thread_time()
    # The embedding cache is enabled through a context variable, so an empty `contextvars.Context` disables it.
    contextvars.Context().run(predict_one_by_one)
    elapsed_seconds = time.thread_time() - start_seconds
    return elapsed_seconds / max(len(marked_contexts), 1) * 1e6


def apply_min_confidence(records: Array, min_confidence: float) -> Array:
    """Return a copy of the `ANSWER_DTYPE` or `OUTCOME_DTYPE` `records` that abstains below `min_confidence`."""
    records = records.copy()
    is_withheld = records["confidence"] < min_confidence
    records["meaning"][is_withheld] = ABSTAINED_ID
    if records.dtype == OUTCOME_DTYPE:
        records["credit"][is_withheld] = 0
    return records


def score_predictions(
    predictions: Array, labels: Sequence[ContextLabels], target_id: int | None, replacements: Mapping[int, int]
) -> ScoringResult:
    """Score `predictions` (`ANSWER_DTYPE` records) against `labels`. Contexts without a prediction are skipped.

    `target_id` is the target meaning of a binary model, or None for an M-way model. A predicted meaning that is a key
    of `replacements` counts as its replacement, which matters for an imported system and for a run that is not current.
    """
    answers_by_context = _group_by_context(predictions, replacements)
    context_counts = dict.fromkeys(LABEL_KINDS, 0)
    credit_totals: dict[str, float] = dict.fromkeys(LABEL_KINDS, 0)
    abstained_counts = dict.fromkeys(LABEL_KINDS, 0)
    outcomes = []
    for context in labels:
        answers = answers_by_context.get(context.context_id)
        if not answers:
            continue
        first_meaning_id, first_confidence, _ = answers[0]
        for label_kind, correct_ids in context.iterate_labels():
            if target_id is not None:
                correct_ids = [target_id if target_id in correct_ids else OTHER_MEANING_ID]
            credit = sum(share for meaning_id, _, share in answers if meaning_id in correct_ids)
            context_counts[label_kind] += 1
            credit_totals[label_kind] += credit
            if first_meaning_id == ABSTAINED_ID:
                abstained_counts[label_kind] += 1
            if label_kind == EDITORIAL:
                outcomes.append((context.context_id, first_meaning_id, first_confidence, credit))

    counts = {
        kind: OutcomeCounts(context_counts[kind], credit_totals[kind], abstained_counts[kind]) for kind in LABEL_KINDS
    }
    return ScoringResult(counts, np.array(outcomes, OUTCOME_DTYPE))


def _group_by_context(predictions: Array, replacements: Mapping[int, int]) -> dict[int, list[tuple[int, float, float]]]:
    """Map each context id in `predictions` to its (meaning id, confidence, share) tuples, applying `replacements`."""
    answers_by_context = defaultdict(list)
    for context_id, meaning_id, confidence, share in predictions.tolist():
        if share == 1:
            share = 1  # an int, so that a sum of whole credits is an integer in JSON and CSV
        answers_by_context[context_id].append((replacements.get(meaning_id, meaning_id), confidence, share))
    return answers_by_context

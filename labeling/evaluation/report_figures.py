"""The figures of a report: verdicts, editors' agreement and effort, and examples of errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Max, Min, Q, QuerySet, TextField
from django.db.models.functions import Cast

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, TestPart, TestSet
from labeling.evaluation.coverage import Coverage, compute_coverage, load_term_summaries
from labeling.evaluation.metrics import EvaluationFilter, Scenario
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import (
    OUTCOME_DTYPE,
    SCORED_VERDICTS,
    apply_min_confidence,
    filter_unscored_parts,
    load_labels,
    load_replacements,
)
from labeling.evaluation.verdicts import TermVerdict, estimate_remaining_effort, load_verdicts
from labeling.inventory.models import OTHER_NAME, Meaning, Term
from labeling.judging.effort import Effort, Pace, measure_effort, measure_pace
from labeling.judging.models import Judgment
from labeling.serving.models import Mode, ModelVersion
from providers.labels import ABSTAINED_ID
from providers.metrics.accuracy import Accuracy
from providers.metrics.sequential import Outcome
from providers.text.mentions import MarkedContext

MAX_ERROR_EXAMPLES = 8
MAX_ERROR_EXAMPLES_PER_TERM = 3
CLOSE_CALL_JUDGMENTS = 500
"""A term that needs more judgments than this is so near its target that a decision may not be worth the time."""
OUTCOME_ORDER = (Outcome.FAIL, Outcome.UNDECIDED, Outcome.PASS)


class ReportSelection(NamedTuple):
    """What a report covers. By default it is every term, each on the test set that decides its verdict."""

    test_set: TestSet | None = None
    category: str = ""
    language: str = ""
    provider: str = ""
    """A provider or an imported system whose accuracy is stated too. Verdicts always describe the active models."""

    def filter_terms(self) -> QuerySet[Term]:
        """Return the selected terms."""
        terms = Term.objects.all()
        if self.test_set:
            terms = terms.filter(test_parts__test_set=self.test_set)
        if self.category:
            terms = terms.filter(category=self.category)
        if self.language:
            terms = terms.filter(language=self.language)
        return terms

    @property
    def is_filtered(self) -> bool:
        """Whether it may leave out some terms."""
        return bool(self.test_set or self.category or self.language)


class ErrorExample(NamedTuple):
    """A judged test context that the active model answers wrongly."""

    term_name: str
    context: MarkedContext
    label: str
    answer: str


class AgreementCounts(NamedTuple):
    """The contexts that several people judged, and those of them on which all gave the same answer."""

    shared_count: int
    unanimous_count: int

    @property
    def share(self) -> float | None:
        return self.unanimous_count / self.shared_count if self.shared_count else None


class ProviderAccuracy(NamedTuple):
    """The accuracy of `ReportSelection.provider` against editorial labels."""

    test_set: TestSet
    accuracy: Accuracy


@dataclass(frozen=True)
class ReportFigures:
    """All that a report states about a `ReportSelection`."""

    verdicts: list[TermVerdict]
    """In `OUTCOME_ORDER`, and within an outcome the furthest below its target first."""
    coverage: Coverage
    agreement: AgreementCounts
    pace: Pace
    spent_effort: Effort
    remaining_effort: Effort
    """To decide the undecided terms that have a model."""
    close_call_count: int
    close_call_effort: Effort
    """The part of `remaining_effort` for terms that need more than `CLOSE_CALL_JUDGMENTS`."""
    fallback_term_count: int
    """The terms whose active model is a simpler one, because no encoder was available."""
    error_examples: list[ErrorExample]
    provider_accuracy: ProviderAccuracy | None


def load_report_figures(selection: ReportSelection) -> ReportFigures:
    """Return the figures of `selection`. Raises `UserError` if nothing in it is scored, or scoring is incomplete."""
    terms = selection.filter_terms()
    verdicts = load_verdicts(terms, [selection.test_set.pk] if selection.test_set else [])
    verdicts.sort(key=_get_verdict_sort_key)
    parts = TestPart.objects.filter(pk__in=[verdict.part_id for verdict in verdicts if verdict.part_id])
    _require_complete_scoring(verdicts, parts)

    judged_terms = terms if selection.is_filtered else None  # without the join, the queries are much faster
    pace = measure_pace()
    open_verdicts = [verdict for verdict in verdicts if verdict.is_trained and verdict.outcome == Outcome.UNDECIDED]
    close_calls = [verdict for verdict in open_verdicts if verdict.judgments_needed > CLOSE_CALL_JUDGMENTS]
    active_versions = ModelVersion.objects.filter_active().filter(mode=Mode.M_WAY, term__in=terms)
    return ReportFigures(
        verdicts=verdicts,
        coverage=compute_coverage(parts, load_term_summaries(parts), 0),
        agreement=_count_agreement(judged_terms),
        pace=pace,
        spent_effort=measure_effort(judged_terms),
        remaining_effort=estimate_remaining_effort(open_verdicts, pace),
        close_call_count=len(close_calls),
        close_call_effort=estimate_remaining_effort(close_calls, pace),
        fallback_term_count=active_versions.filter(facts__has_key="fallback_provider").count(),
        error_examples=_load_error_examples(verdicts),
        provider_accuracy=_measure_provider(selection) if selection.provider else None,
    )


def _get_verdict_sort_key(verdict: TermVerdict) -> tuple[int, float]:
    margin = float("inf") if verdict.accuracy is None else verdict.accuracy - verdict.target_accuracy
    return OUTCOME_ORDER.index(verdict.outcome), margin


def _require_complete_scoring(verdicts: Sequence[TermVerdict], parts: QuerySet[TestPart]) -> None:
    """Raise `UserError` unless some of `parts` is scored, and every served model has been scored on them."""
    unscored_count = sum(not verdict.is_scored for verdict in verdicts)
    if not unscored_count and any(_lacks_predictions(verdict) for verdict in verdicts):
        unscored_count = filter_unscored_parts(parts).count()  # a model was published while `verdicts` were read
    if unscored_count:
        raise UserError(
            f"Scoring is incomplete. Terms left: {unscored_count:,}. Save the report when their jobs have finished.",
            "conflict",
        )
    if not Run.objects.filter(part__in=parts).exists():
        raise UserError("There is nothing to report: no selected term has both a model and test contexts.", "not_found")


def _lacks_predictions(verdict: TermVerdict) -> bool:
    judged_count = sum(verdict.label_counts.get(label, 0) for label in SCORED_VERDICTS)
    return verdict.is_trained and verdict.n < judged_count


def _count_agreement(terms: QuerySet[Term] | None) -> AgreementCounts:
    """Count people's agreement on `terms`, or on all terms. As on the quality page, gold contexts are left out."""
    judgments = Judgment.objects.filter(current=True, by_program=False).exclude(kind=Judgment.Kind.GOLD)
    judgments = judgments.exclude(context__in=Context.objects.filter(gold=True))
    if terms is not None:
        judgments = judgments.filter(context__term__in=terms)
    meanings_json = Cast("meanings", TextField())
    answer_ranges = judgments.values("context").annotate(
        judgment_count=Count("*"),
        min_verdict=Min("verdict"),
        max_verdict=Max("verdict"),
        min_meanings=Min(meanings_json),
        max_meanings=Max(meanings_json),
    )
    is_unanimous = Q(min_verdict=F("max_verdict"), min_meanings=F("max_meanings"))
    counts = answer_ranges.filter(judgment_count__gt=1).aggregate(
        shared_count=Count("judgment_count"), unanimous_count=Count("judgment_count", filter=is_unanimous)
    )
    return AgreementCounts(**counts)


def _load_error_examples(verdicts: Sequence[TermVerdict]) -> list[ErrorExample]:
    """Return the most confident wrong answers of the first of `verdicts` that have any."""
    erring_verdicts = [verdict for verdict in verdicts if verdict.correct + verdict.abstained < verdict.n]
    erring_verdicts = erring_verdicts[:MAX_ERROR_EXAMPLES]
    if not erring_verdicts:
        return []
    count_per_term = min(MAX_ERROR_EXAMPLES // len(erring_verdicts), MAX_ERROR_EXAMPLES_PER_TERM)
    answer_ids_by_context = _select_wrong_answers(erring_verdicts, count_per_term)

    term_ids = [verdict.term_id for verdict in erring_verdicts]
    meaning_names = dict(Meaning.objects.filter(term__in=term_ids).values_list("id", "name"))
    contexts = Context.objects.filter(pk__in=answer_ids_by_context)
    labels_by_context = {labels.context_id: labels for labels in load_labels(contexts, load_replacements(term_ids))}
    examples = []
    for context in sorted(contexts.select_related("term"), key=lambda context: term_ids.index(context.term_id)):
        label_names = [
            meaning_names.get(meaning_id, OTHER_NAME) for meaning_id in labels_by_context[context.pk].meaning_ids
        ]
        example = ErrorExample(
            term_name=context.term.name,
            context=context.marked_text,
            label=" or ".join(label_names) or OTHER_NAME,
            answer=meaning_names.get(answer_ids_by_context[context.pk], OTHER_NAME),
        )
        examples.append(example)
    return examples


def _select_wrong_answers(verdicts: Sequence[TermVerdict], count_per_term: int) -> dict[int, int]:
    """Return the answered meaning id by context id, for each term's `count_per_term` most confident wrong answers."""
    term_ids = [verdict.term_id for verdict in verdicts]
    versions = ModelVersion.objects.filter_active().filter(mode=Mode.M_WAY, term__in=term_ids)
    runs = Run.objects.filter(version__in=versions, part__in=[verdict.part_id for verdict in verdicts])
    answer_ids_by_context = {}
    for packed_outcomes, min_confidence in runs.values_list("outcomes", "min_confidence"):
        outcomes = apply_min_confidence(np.frombuffer(packed_outcomes, OUTCOME_DTYPE), min_confidence)
        errors = outcomes[(outcomes["credit"] == 0) & (outcomes["meaning"] != ABSTAINED_ID)]
        for error in np.sort(errors, order=["confidence", "context"])[-count_per_term:]:
            answer_ids_by_context[int(error["context"])] = int(error["meaning"])
    return answer_ids_by_context


def _measure_provider(selection: ReportSelection) -> ProviderAccuracy:
    """Return the accuracy of `selection.provider` on the selected test set, or else on the default one."""
    test_set_id = selection.test_set.pk if selection.test_set else None
    evaluation_filter = EvaluationFilter(test_set_id, selection.category, selection.language, selection.provider)
    evaluation_filter.require_results()
    metrics = evaluation_filter.metrics
    return ProviderAccuracy(metrics.test_set, metrics.get_accuracy(Scenario(selection.provider)))

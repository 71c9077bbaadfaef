"""The ranking of terms by their number of errors, with the likely cause and the next action for each."""

from typing import Any, NamedTuple

from labeling.evaluation.count_cache import UNJUDGED_KEY
from labeling.evaluation.coverage import TermSummary
from labeling.evaluation.error_analysis.diagnosis import (
    Diagnosis,
    NextAction,
    OtherAnswers,
    count_errors,
    count_other_answers,
    diagnose_errors,
)
from labeling.evaluation.metrics import EvaluationFilter, TableRows, filter_versions
from labeling.evaluation.scoring import EDITORIAL
from labeling.inventory.models import SeedPhrase
from labeling.serving.models import Mode
from providers.metrics.comparison import compute_share

MIN_JUDGMENTS_TO_DIAGNOSE = 10
WORST_TERMS_ERROR_SHARE = 0.4
"""The summary's "worst terms" are the fewest terms that together cause this share of the errors."""


class ErrorRanking(NamedTuple):
    """The result of `rank_terms_by_errors`."""

    summary: dict[str, Any]
    """The totals, and the worst terms' share of them, under their keys in the API."""
    rows: TableRows
    """One row for each term that has errors, highest error count first."""


def rank_terms_by_errors(evaluation_filter: EvaluationFilter) -> ErrorRanking:
    """Rank the selected terms by the selected provider's M-way errors, in a fixed number of queries."""
    metrics = evaluation_filter.metrics
    label_kind = evaluation_filter.scenario.label_kind
    term_counts = metrics.get_term_counts(evaluation_filter.scenario)
    scored_terms = [term for term in metrics.terms if term.term_id in term_counts and term_counts[term.term_id].n]
    total_contexts = sum(term_counts[term.term_id].n for term in scored_terms)
    total_errors = sum(count_errors(term_counts[term.term_id]) for term in scored_terms)
    example_counts = _load_example_counts(evaluation_filter.provider)
    seeded_term_ids = _load_seeded_term_ids()
    other_answers_by_term = _load_other_answers(evaluation_filter)

    rows: TableRows = []
    for term in sorted(scored_terms, key=lambda term: -count_errors(term_counts[term.term_id])):
        counts = term_counts[term.term_id]
        error_count = count_errors(counts)
        if error_count <= 0:
            continue
        example_count = example_counts.get(term.term_id)
        collection_target = evaluation_filter.site_settings.training_documents * term.meaning_count
        can_collect_more = term.term_id in seeded_term_ids and (example_count or 0) < collection_target
        other_answers = other_answers_by_term.get(term.term_id, OtherAnswers())
        min_confidence = metrics.get_min_confidence(evaluation_filter.provider, term.term_id)
        diagnosis = _check_judgment_count(term, counts.n if label_kind == EDITORIAL else 0) or diagnose_errors(
            term, counts, label_kind, other_answers, example_count, can_collect_more, min_confidence
        )
        rows.append(
            {
                "term_id": term.term_id,
                "term": term.name,
                "labels": label_kind,
                "n": counts.n,
                "errors": error_count,
                "share_of_errors": error_count / total_errors,
                **compute_share(error_count, counts.n, "error_rate"),
                "cause": diagnosis.cause,
                "action": diagnosis.action.value,
            }
        )

    worst_rows = _select_worst_rows(rows, total_errors)
    summary = {
        "labels": label_kind,
        "terms": len(scored_terms),
        "n": total_contexts,
        "errors": total_errors,
        "worst_terms": len(worst_rows),
        "worst_share_of_errors": sum(row["share_of_errors"] for row in worst_rows) if worst_rows else None,
        "worst_share_of_contexts": sum(row["n"] for row in worst_rows) / total_contexts if worst_rows else None,
    }
    return ErrorRanking(summary, rows)


def _check_judgment_count(term: TermSummary, judged_count: int) -> Diagnosis | None:
    """Return the advice to judge more, if `judged_count` is too low to diagnose and `term` has unjudged contexts."""
    unjudged_count = term.label_counts.get(UNJUDGED_KEY, 0)
    if judged_count >= MIN_JUDGMENTS_TO_DIAGNOSE or not unjudged_count:
        return None
    cause = f"Too few judgments to tell: {judged_count} so far, and {unjudged_count:,} still to make."
    return Diagnosis(cause, NextAction.JUDGE_MORE)


def _load_example_counts(provider: str) -> dict[int, int]:
    """Map term ids to the number of labelled examples that the served M-way model of `provider` was trained on."""
    versions = filter_versions(provider).filter(mode=Mode.M_WAY)
    return {
        term_id: trained_on.get("editorial", 0) + trained_on.get("assumed", 0)
        for term_id, trained_on in versions.values_list("term", "trained_on")
    }


def _load_other_answers(evaluation_filter: EvaluationFilter) -> dict[int, OtherAnswers]:
    """Map the ids of the terms for which the selected provider can answer "other" to the counts of that answer."""
    metrics = evaluation_filter.metrics
    capable_runs = metrics.get_m_way_runs(evaluation_filter.provider).filter(can_answer_other=True)
    capable_term_ids = set(capable_runs.values_list("part__term", flat=True))
    outcomes_by_term = metrics.load_term_outcomes(evaluation_filter.provider)
    return {
        term_id: count_other_answers(outcomes_by_term[term_id]) for term_id in capable_term_ids & set(outcomes_by_term)
    }


def _load_seeded_term_ids() -> set[int]:
    """Return the ids of the terms that have a seed phrase for a current meaning."""
    seed_phrases = SeedPhrase.objects.filter(meaning__retired=False)
    return set(seed_phrases.order_by().values_list("meaning__term", flat=True).distinct())


def _select_worst_rows(rows: TableRows, total_errors: float) -> TableRows:
    """Return the shortest prefix of `rows` that has `WORST_TERMS_ERROR_SHARE` of `total_errors`."""
    cumulative_errors = 0
    for row_count, row in enumerate(rows, start=1):
        cumulative_errors += row["errors"]
        if cumulative_errors >= WORST_TERMS_ERROR_SHARE * total_errors:
            return rows[:row_count]
    return []

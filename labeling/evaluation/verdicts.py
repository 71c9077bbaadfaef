"""Each term's verdict: whether its active model reaches the target accuracy, and how many judgments that takes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, TextField
from django.db.models.functions import Cast

from labeling.accounts.models import SiteSettings
from labeling.corpus.models import TestPart, TestSet, Verdict
from labeling.evaluation.count_cache import UNJUDGED_KEY, refresh_counts
from labeling.evaluation.metrics import find_test_sets
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import (
    EDITORIAL,
    OUTCOME_DTYPE,
    apply_min_confidence,
    filter_unscored_parts,
)
from labeling.inventory.changes import Change, invalidate_terms, lock_terms
from labeling.inventory.models import Term
from labeling.judging.effort import Effort, Pace, estimate_effort
from labeling.judging.models import Assignment, Study
from labeling.judging.selection import rank_test_part
from labeling.serving.models import Mode, ModelVersion
from providers.metrics.accuracy import OutcomeCounts
from providers.metrics.sequential import Outcome, compute_confidence_sequence, decide_outcome


class _Part(NamedTuple):
    """A term's part of a test set."""

    id: int
    test_set: TestSet
    size: int
    label_counts: dict[str, int]

    @property
    def rank(self) -> tuple[int, ...]:
        return rank_test_part(self.test_set.pk, self.test_set.kind, self.size, self.label_counts)


@dataclass(frozen=True, slots=True)
class TermVerdict:
    """How the active model of one term, with the policy, compares with the target on one test set."""

    term_id: int
    term_name: str
    target_accuracy: float
    is_withheld: bool
    is_trained: bool
    is_scored: bool
    """False while the active model has not predicted all contexts. The verdict is then undecided."""
    test_set: TestSet | None
    """None if the term has no test context."""
    part_id: int | None
    label_counts: dict[str, int]
    """`TestPart.label_counts`. The keys are described in `count_cache`."""
    n: int
    correct: int
    abstained: int
    low: float
    high: float
    """`low` and `high` are the bounds of `compute_confidence_sequence`."""
    outcome: Outcome
    judgments_needed: int

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.n if self.n else None

    @property
    def counts(self) -> OutcomeCounts:
        return OutcomeCounts(self.n, self.correct, self.abstained)

    @property
    def is_seeded(self) -> bool:
        """Whether seed phrases chose the contexts, which makes them easier than real text."""
        return self.test_set is not None and self.test_set.kind == TestSet.Kind.SEEDS

    @property
    def disputed_count(self) -> int:
        return self.label_counts.get(Verdict.DISPUTED, 0)

    @property
    def cannot_tell_count(self) -> int:
        return self.label_counts.get(Verdict.CANNOT_TELL, 0)

    @property
    def unjudged_count(self) -> int:
        return self.label_counts.get(UNJUDGED_KEY, 0)

    @property
    def missing_context_count(self) -> int:
        """How many contexts the test set lacks for `judgments_needed`."""
        return max(self.judgments_needed - self.unjudged_count, 0)

    def to_dict(self) -> dict[str, Any]:
        """Return the row that `evaluate --by-term` and the API give."""
        return {
            "term": self.term_name,
            "test_set": self.test_set.name if self.test_set else None,
            "n": self.n,
            "correct": self.correct,
            "low": self.low,
            "high": self.high,
            "verdict": self.outcome.value,
            "judgments_needed": self.judgments_needed,
            "term_id": self.term_id,
            "target_accuracy": self.target_accuracy,
            "accuracy": self.accuracy,
            "abstained": self.abstained,
            "unjudged": self.unjudged_count,
            "is_trained": self.is_trained,
            "is_scored": self.is_scored,
            "held_back": self.is_withheld,
        }


def load_verdicts(
    terms: QuerySet[Term], test_set_ids: Collection[int] = (), target_accuracy: float | None = None
) -> list[TermVerdict]:
    """Return the verdict of each of `terms`, ordered by name, in a constant number of queries.

    Each term is measured on one test set, among `test_set_ids` if any are given: preferably one whose contexts no seed
    phrase chose, and then the one with most judged contexts. `target_accuracy` replaces the terms' own targets.
    """
    parts = TestPart.objects.filter(term__in=terms)
    if test_set_ids:
        parts = parts.filter(test_set__in=test_set_ids)
    # Read before the counts, so that a scoring job which ends in between cannot make old counts look complete.
    unscored_part_ids = set(filter_unscored_parts(parts, only_active=True).values_list("id", flat=True))
    refresh_counts(parts)
    parts_by_term = _select_deciding_parts(parts)
    counts_by_part = _load_active_counts(parts)

    site_target = SiteSettings.load().target_accuracy
    is_trained = Exists(ModelVersion.objects.filter_active().filter(term=OuterRef("pk"), mode=Mode.M_WAY))
    term_rows = list(terms.order_by("key").values_list("id", "name", "target_accuracy", "is_withheld", is_trained))
    term_parts = [parts_by_term.get(term_id) for term_id, *_ in term_rows]
    term_counts = [counts_by_part.get(part.id if part else 0, OutcomeCounts()) for part in term_parts]
    correct_counts = np.array([counts.correct for counts in term_counts])
    lows, highs = compute_confidence_sequence(correct_counts, np.array([counts.n for counts in term_counts]))

    verdicts = []
    for row, part, counts, low, high in zip(term_rows, term_parts, term_counts, lows, highs, strict=True):
        term_id, name, term_target, is_withheld, is_term_trained = row
        target = target_accuracy or term_target or site_target
        is_scored = part is None or part.id not in unscored_part_ids
        decision = decide_outcome(counts.correct, counts.n, target)
        verdict = TermVerdict(
            term_id=term_id,
            term_name=name,
            target_accuracy=target,
            is_withheld=is_withheld,
            is_trained=is_term_trained,
            is_scored=is_scored,
            test_set=part.test_set if part else None,
            part_id=part.id if part else None,
            label_counts=part.label_counts if part else {},
            n=counts.n,
            correct=int(counts.correct),
            abstained=counts.abstained,
            low=float(low),
            high=float(high),
            outcome=decision.outcome if is_scored else Outcome.UNDECIDED,
            judgments_needed=decision.judgments_needed,
        )
        verdicts.append(verdict)
    return verdicts


def load_selected_verdicts(
    test_set_name: str | None = None, category: str = "", language: str = "", target_accuracy: float | None = None
) -> list[TermVerdict]:
    """Call `load_verdicts` for the terms of `category` and `language` that the set `test_set_name` has, where given."""
    terms = Term.objects.all()
    test_set_ids = []
    if test_set_name:
        test_set_ids = [test_set.pk for test_set in find_test_sets(test_set_name)]
        terms = terms.filter(test_parts__test_set__in=test_set_ids)
    if category:
        terms = terms.filter(category=category)
    if language:
        terms = terms.filter(language=language)
    return load_verdicts(terms, test_set_ids, target_accuracy)


def _select_deciding_parts(parts: QuerySet[TestPart]) -> dict[int, _Part]:
    """Return the one of `parts` that decides each term's verdict, by term id."""
    test_sets = TestSet.all_objects.in_bulk()
    parts_by_term = defaultdict(list)
    rows = parts.values_list("term", "id", "test_set", "size", Cast("label_counts", TextField()))
    for term_id, part_id, test_set_id, size, counts_json in rows:
        parts_by_term[term_id].append(_Part(part_id, test_sets[test_set_id], size, msgspec.json.decode(counts_json)))
    return {term_id: max(candidates, key=lambda part: part.rank) for term_id, candidates in parts_by_term.items()}


def get_active_runs() -> QuerySet[Run]:
    """Return the runs of the terms' active M-way models."""
    is_active = Exists(ModelVersion.objects.filter_active().filter(pk=OuterRef("version"), mode=Mode.M_WAY))
    return Run.objects.filter(is_active)


def _load_active_counts(parts: QuerySet[TestPart]) -> dict[int, OutcomeCounts]:
    """Return the active M-way model's counts against editorial labels, with the policy, by id of `parts`."""
    rows = get_active_runs().filter(part__in=parts).values_list("part", Cast("policy_counts", TextField()))
    return {part_id: OutcomeCounts(*msgspec.json.decode(counts).get(EDITORIAL, ())) for part_id, counts in rows}


class TargetScores(NamedTuple):
    """How well a term's active model finds its target meaning."""

    meaning_name: str
    found_count: int
    """The contexts that have the target meaning and get it."""
    answered_count: int
    """The contexts that get it."""
    actual_count: int
    """The contexts that have it."""

    @property
    def precision(self) -> float | None:
        return self.found_count / self.answered_count if self.answered_count else None

    @property
    def recall(self) -> float | None:
        return self.found_count / self.actual_count if self.actual_count else None


def load_target_scores(verdicts: Sequence[TermVerdict]) -> dict[int, TargetScores]:
    """Return the scores of the target meaning by term id, for those of `verdicts` with one and a judged context."""
    verdicts_by_part = {verdict.part_id: verdict for verdict in verdicts if verdict.n}
    if not verdicts_by_part:
        return {}
    runs = get_active_runs().filter(part__in=verdicts_by_part, part__term__target__isnull=False)
    rows = runs.values_list("part", "part__term__target", "part__term__target__name", "min_confidence", "outcomes")
    scores = {}
    for part_id, target_id, target_name, min_confidence, packed_outcomes in rows:
        verdict = verdicts_by_part[part_id]
        outcomes = apply_min_confidence(np.frombuffer(packed_outcomes, OUTCOME_DTYPE), min_confidence)
        credits = outcomes["credit"][outcomes["meaning"] == target_id]
        actual_count = verdict.label_counts.get(str(target_id), 0)
        scores[verdict.term_id] = TargetScores(target_name, int(credits.sum()), len(credits), actual_count)
    return scores


def estimate_remaining_effort(verdicts: Sequence[TermVerdict], pace: Pace) -> Effort:
    """Return the work that probably decides `verdicts`, with the overlap and gold share of each term's study."""
    study_ids_by_term = dict(Assignment.objects.values_list("term", "study"))
    context_counts: Counter[int] = Counter()
    for verdict in verdicts:
        context_counts[study_ids_by_term.get(verdict.term_id, 0)] += verdict.judgments_needed
    studies = Study.objects.in_bulk(list(context_counts))
    efforts = [
        estimate_effort(context_count, studies.get(study_id, Study()), pace)
        for study_id, context_count in context_counts.items()
    ]
    return Effort(sum(effort.judgment_count for effort in efforts), sum(effort.hours for effort in efforts))


def release_passed_terms() -> None:
    """Serve the terms that were held back from callers and now pass. They stay served, whatever follows."""
    withheld_terms = Term.objects.filter(is_withheld=True)
    if not withheld_terms.exists():
        return
    term_ids = [verdict.term_id for verdict in load_verdicts(withheld_terms) if verdict.outcome == Outcome.PASS]
    if term_ids:
        with transaction.atomic():
            lock_terms(term_ids)
            Term.objects.filter(pk__in=term_ids).update(is_withheld=False)
            invalidate_terms(term_ids, Change.DEFINITION)

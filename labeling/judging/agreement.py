"""Computes inter-annotator agreement, and each annotator's speed and accuracy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, groupby
from operator import itemgetter
from statistics import fmean, median
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet, TextField
from django.db.models.functions import Cast

from labeling.accounts.models import User
from labeling.inventory.models import Meaning, Term
from labeling.judging.effort import get_term_judgments
from labeling.judging.models import Judgment
from providers.metrics.agreement import Agreement

MAX_TIMED_JUDGMENTS = 20_000
"""Median times are computed from this many of the newest judgments."""


class Annotator(NamedTuple):
    """An editor, or a program that uses that editor's token. The two are reported separately; people sort first."""

    by_program: bool
    name: str

    def __str__(self) -> str:
        return f"{self.name} (program)" if self.by_program else self.name

    def to_dict(self) -> dict[str, Any]:
        return {"by_program": self.by_program, "name": self.name}


type AnnotatorLookup = dict[tuple[int, bool], Annotator]
"""Keyed by a judgment's (`editor_id`, `by_program`)."""
type AnswerPairsByTerm = dict[int, list[tuple[str, str]]]
"""Two annotators' answers on each context that both judged, keyed by term id."""


@dataclass
class AnnotatorStatistics:
    """One annotator's number of judgments, speed, accuracy on gold contexts, and agreement with people."""

    judgment_count: int = 0
    durations_seconds: list[float] = field(default_factory=list)
    gold_matches: list[bool] = field(default_factory=list)
    """For each answer on a gold context, whether it matched the known label."""
    peer_matches: list[bool] = field(default_factory=list)
    """For each answer that a person gave on one of this annotator's contexts, whether the two answers matched."""

    @property
    def median_seconds(self) -> float | None:
        return median(self.durations_seconds) if self.durations_seconds else None

    @property
    def gold_accuracy(self) -> float | None:
        return sum(self.gold_matches) / len(self.gold_matches) if self.gold_matches else None

    @property
    def peer_agreement(self) -> float | None:
        return sum(self.peer_matches) / len(self.peer_matches) if self.peer_matches else None

    def to_dict(self) -> dict[str, float | None]:
        return {
            "judgments": self.judgment_count,
            "median_seconds": self.median_seconds,
            "gold_n": len(self.gold_matches),
            "gold_accuracy": self.gold_accuracy,
            "agreement_n": len(self.peer_matches),
            "agreement": self.peer_agreement,
        }


class QualityReport(NamedTuple):
    """The agreement on each term and of each pair of annotators, and each annotator's statistics."""

    terms: list[tuple[str, Agreement]]
    """Term names with the agreement among people, lowest first."""
    pairs: list[tuple[Annotator, Annotator, Agreement]]
    editors: list[tuple[Annotator, AnnotatorStatistics]]
    omitted_gold_count: int
    """The contexts that several editors judged before they became gold, and that the agreement therefore omits."""

    @property
    def shared_context_count(self) -> int:
        """The number of contexts on which the agreement among people is measured."""
        return sum(agreement.n for _, agreement in self.terms)

    @property
    def raw_agreement(self) -> float | None:
        """The raw agreement among people on all terms together, or None if they share no context."""
        if not self.terms:
            return None
        agreements = [agreement for _, agreement in self.terms]
        return fmean([agreement.raw or 0 for agreement in agreements], [agreement.n for agreement in agreements])

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON body of `GET studies/quality`."""
        return {
            "terms": [{"term": term_name, **agreement.to_dict()} for term_name, agreement in self.terms],
            "pairs": [
                {"editors": [first.to_dict(), second.to_dict()], **agreement.to_dict()}
                for first, second, agreement in self.pairs
            ],
            "editors": [annotator.to_dict() | statistics.to_dict() for annotator, statistics in self.editors],
            "omitted_gold_contexts": self.omitted_gold_count,
        }


def compute_quality_report(terms: QuerySet[Term] | None = None) -> QualityReport:
    """Return the quality report for the current judgments on `terms`, or on all terms by default."""
    return compute_judgment_quality(get_term_judgments(terms))


def compute_judgment_quality(judgments: QuerySet[Judgment]) -> QualityReport:
    """Return the quality report for the current ones of `judgments`."""
    judgments = judgments.filter(current=True)
    regular_judgments = judgments.exclude(kind=Judgment.Kind.GOLD)
    annotators = _load_annotators()

    human_answers_by_term: dict[int, list[tuple[str, ...]]] = defaultdict(list)
    answers_by_pair: dict[tuple[Annotator, Annotator], AnswerPairsByTerm] = defaultdict(lambda: defaultdict(list))
    for term_id, answers in _iterate_shared_contexts(regular_judgments, annotators):
        human_answers = [answer for annotator, answer in answers if not annotator.by_program]
        # Unlike a list, a tuple of strings is not scanned repeatedly by the garbage collector.
        human_answers_by_term[term_id].append(tuple(human_answers))
        for (first, first_answer), (second, second_answer) in combinations(answers, 2):
            answers_by_pair[first, second][term_id].append((first_answer, second_answer))

    statistics = _compute_annotator_statistics(judgments, annotators)
    pair_agreements = []
    for (first, second), answer_pairs_by_term in answers_by_pair.items():
        matches = _compare_answer_pairs(answer_pairs_by_term)
        if not second.by_program:
            statistics[first].peer_matches += matches
        if not first.by_program:
            statistics[second].peer_matches += matches
        pair_agreements.append((first, second, Agreement.from_units(*answer_pairs_by_term.values(), paired=True)))

    return QualityReport(
        terms=_compute_term_agreements(human_answers_by_term),
        pairs=sorted(pair_agreements),
        editors=sorted(statistics.items()),
        omitted_gold_count=_get_shared_context_ids(regular_judgments.filter(context__gold=True)).count(),
    )


def _load_annotators() -> AnnotatorLookup:
    """Return two annotators for every user: the person and the program."""
    annotators = {}
    for user_id, username in User.objects.values_list("id", "username"):
        for by_program in (False, True):
            annotators[user_id, by_program] = Annotator(by_program, username)
    return annotators


def _get_shared_context_ids(judgments: QuerySet[Judgment]) -> QuerySet[Judgment, Any]:
    """Return a subquery of the ids of the contexts that have several of `judgments`."""
    return judgments.values("context").annotate(count=Count("id")).filter(count__gt=1).values("context")


def _iterate_shared_contexts(
    judgments: QuerySet[Judgment], annotators: AnnotatorLookup
) -> Iterator[tuple[int, list[tuple[Annotator, str]]]]:
    """Yield (term id, answers sorted by annotator) for each context that is not gold and has several `judgments`.

    An answer is a string that is only compared for equality, so the meaning ids are read as text, which avoids decoding
    JSON for every row.
    """
    rows = (
        judgments.filter(context__in=_get_shared_context_ids(judgments), context__gold=False)
        .order_by("context_id")
        .values_list("context", "context__term", "editor", "by_program", "verdict", Cast("meanings", TextField()))
    )
    get_context_and_term_ids = itemgetter(0, 1)
    for (_, term_id), context_rows in groupby(rows, get_context_and_term_ids):
        answers = [
            (annotators[editor_id, by_program], verdict + meanings_json)
            for _, _, editor_id, by_program, verdict, meanings_json in context_rows
        ]
        yield term_id, sorted(answers)


def _compute_annotator_statistics(
    judgments: QuerySet[Judgment], annotators: AnnotatorLookup
) -> dict[Annotator, AnnotatorStatistics]:
    """Return the statistics of each annotator of `judgments`, with `peer_matches` still empty."""
    statistics: dict[Annotator, AnnotatorStatistics] = defaultdict(AnnotatorStatistics)
    for by_program, editor_id, judgment_count in judgments.values_list("by_program", "editor").annotate(Count("id")):
        statistics[annotators[editor_id, by_program]].judgment_count = judgment_count

    timed_judgments = judgments.filter(seconds__isnull=False).order_by("-id")[:MAX_TIMED_JUDGMENTS]
    for editor_id, by_program, seconds in timed_judgments.values_list("editor", "by_program", "seconds"):
        statistics[annotators[editor_id, by_program]].durations_seconds.append(seconds or 0)

    for editor_id, by_program, is_correct in _iterate_gold_results(judgments):
        statistics[annotators[editor_id, by_program]].gold_matches.append(is_correct)
    return statistics


def _iterate_gold_results(judgments: QuerySet[Judgment]) -> Iterator[tuple[int, bool, bool]]:
    """Yield (editor id, `by_program`, whether it is correct) for each answer to a gold check among `judgments`.

    A check counts only while its context is gold, and only if the meanings of its label are current and were offered.
    """
    retired_ids = set(Meaning.objects.filter(retired=True).values_list("id", flat=True))
    rows = judgments.filter(kind=Judgment.Kind.GOLD, context__gold=True).values_list(
        "editor", "by_program", "verdict", "meanings", "offered", "context__verdict", "context__meanings"
    )
    for editor_id, by_program, verdict, meaning_ids, offered_ids, gold_verdict, gold_meaning_ids in rows:
        gold_ids = set(gold_meaning_ids)
        was_offered = not offered_ids or gold_ids.issubset(offered_ids)  # An imported judgment has no `offered`.
        if was_offered and gold_ids.isdisjoint(retired_ids):
            yield editor_id, by_program, verdict == gold_verdict and gold_ids.issuperset(meaning_ids)


def _compare_answer_pairs(answer_pairs_by_term: AnswerPairsByTerm) -> list[bool]:
    """Return, for each pair of answers on any term, whether the two are equal."""
    matches = []
    for answer_pairs in answer_pairs_by_term.values():
        matches += [first_answer == second_answer for first_answer, second_answer in answer_pairs]
    return matches


def _compute_term_agreements(answers_by_term: dict[int, list[tuple[str, ...]]]) -> list[tuple[str, Agreement]]:
    """Return (term name, agreement) for each term that has a context with several answers, lowest agreement first."""
    term_names = dict(Term.objects.values_list("id", "name"))
    agreements_by_name = {}
    for term_id, answers_by_context in answers_by_term.items():
        agreement = Agreement.from_units(answers_by_context)
        if agreement.n:
            agreements_by_name[term_names[term_id]] = agreement
    sorted_names = sorted(agreements_by_name, key=lambda name: (agreements_by_name[name].raw, name))
    return [(name, agreements_by_name[name]) for name in sorted_names]

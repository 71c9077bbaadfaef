"""Measures how fast editors judge, and converts numbers of contexts into judgments and hours."""

from collections.abc import Collection
from math import ceil
from statistics import fmean
from typing import NamedTuple

from django.db.models import Case, Count, F, QuerySet, Sum, When

from labeling.accounts.models import User
from labeling.corpus.models import Split, Verdict
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Study

SECONDS_PER_HOUR = 3600
MAX_SECONDS_PER_JUDGMENT = 120.0
"""A longer time counts as this, because the editor was probably away."""
PACE_SAMPLE_SIZE = 2000
"""The pace is measured on this many of the newest judgments."""
MIN_SAMPLE_SIZE = 20
"""With fewer observations, a value of `ASSUMED_PACE` is used."""
MAX_CANNOT_TELL_SHARE = 0.9
RULING_TIME_FACTOR = 3
"""Settling a dispute is assumed to take as long as this many judgments."""


class Pace(NamedTuple):
    """How long a judgment takes, and how often it gives no label."""

    seconds_per_judgment: float
    dispute_share: float
    """Of the contexts that several editors judge."""
    cannot_tell_share: float
    is_measured: bool
    """False if `seconds_per_judgment` is assumed, because too few judgments were timed."""


ASSUMED_PACE = Pace(seconds_per_judgment=10.0, dispute_share=0.1, cannot_tell_share=0.03, is_measured=False)


class Effort(NamedTuple):
    """An amount of editors' work."""

    judgment_count: int
    hours: float


def measure_pace(terms: QuerySet[Term] | None = None) -> Pace:
    """Return the pace of people's newest judgments on `terms`, or on all terms by default."""
    votes = get_term_judgments(terms).filter(by_program=False, kind=Judgment.Kind.VOTE, current=True)
    newest_votes = votes.order_by("-id")
    rows = list(newest_votes.values_list("seconds", "verdict", "context", "meanings")[:PACE_SAMPLE_SIZE])
    durations = [min(seconds, MAX_SECONDS_PER_JUDGMENT) for seconds, *_ in rows if seconds]
    is_cannot_tell = [verdict == Verdict.CANNOT_TELL for _, verdict, *_ in rows]
    answers_by_context: dict[int, list[tuple[str, list[int]]]] = {}
    for _, verdict, context_id, meaning_ids in rows:
        answers_by_context.setdefault(context_id, []).append((verdict, meaning_ids))
    is_disputed = [
        any(answer != answers[0] for answer in answers) for answers in answers_by_context.values() if len(answers) > 1
    ]
    return Pace(
        seconds_per_judgment=_compute_mean(durations, ASSUMED_PACE.seconds_per_judgment),
        dispute_share=_compute_mean(is_disputed, ASSUMED_PACE.dispute_share),
        cannot_tell_share=min(_compute_mean(is_cannot_tell, ASSUMED_PACE.cannot_tell_share), MAX_CANNOT_TELL_SHARE),
        is_measured=len(durations) >= MIN_SAMPLE_SIZE,
    )


def _compute_mean(observations: list[float] | list[bool], default: float) -> float:
    return fmean(observations) if len(observations) >= MIN_SAMPLE_SIZE else default


def estimate_effort(context_count: int, study: Study, pace: Pace) -> Effort:
    """Return the work that gives `context_count` more contexts a label that counts, under the settings of `study`.

    It includes overlap, gold contexts, and the contexts that replace those judged "cannot tell". Settling disputes adds
    to the hours only.
    """
    offered_count = context_count / (1 - pace.cannot_tell_share)
    shared_count = offered_count * study.overlap_percent / 100 if study.overlap > 1 else 0
    vote_count = offered_count + shared_count * (study.overlap - 1)
    judgment_count = vote_count / (1 - study.gold_percent / 100)
    ruling_count = shared_count * pace.dispute_share
    seconds = (judgment_count + ruling_count * RULING_TIME_FACTOR) * pace.seconds_per_judgment
    return Effort(ceil(round(judgment_count, 6)), seconds / SECONDS_PER_HOUR)


def measure_effort(terms: QuerySet[Term] | None = None) -> Effort:
    """Return the work that people have done on `terms`, or on all terms by default."""
    return sum_efforts(measure_editor_efforts(terms).values())


def measure_editor_efforts(terms: QuerySet[Term] | None = None) -> dict[str, Effort]:
    """Return the work that each person has done on `terms`, or on all terms by default, by username.

    A judgment without a time, such as an imported one, is assumed to have taken the mean time of the others.
    """
    capped_seconds = Case(
        When(seconds__gt=MAX_SECONDS_PER_JUDGMENT, then=MAX_SECONDS_PER_JUDGMENT), default=F("seconds")
    )
    judgments = get_term_judgments(terms).filter(by_program=False, current=True)
    rows = judgments.values_list("editor").annotate(Count("id"), Count("seconds"), total=Sum(capped_seconds, default=0))
    timed_count = sum(editor_timed_count for _, _, editor_timed_count, _ in rows)
    timed_seconds = sum(seconds for *_, seconds in rows)
    mean_seconds = timed_seconds / timed_count if timed_count else ASSUMED_PACE.seconds_per_judgment
    usernames = dict(User.objects.values_list("id", "username"))
    efforts = {}
    for editor_id, judgment_count, editor_timed_count, seconds in rows:
        untimed_seconds = (judgment_count - editor_timed_count) * mean_seconds
        efforts[usernames[editor_id]] = Effort(judgment_count, (seconds + untimed_seconds) / SECONDS_PER_HOUR)
    return efforts


def sum_efforts(efforts: Collection[Effort]) -> Effort:
    """Return the total of `efforts`."""
    return Effort(sum(effort.judgment_count for effort in efforts), sum(effort.hours for effort in efforts))


def get_term_judgments(terms: QuerySet[Term] | None) -> QuerySet[Judgment]:
    """Return the judgments on `terms`, or all judgments if it is None."""
    if terms is None:
        return Judgment.objects.all()
    # Naming the splits lets the database's index skip the pool, whose contexts have no judgments.
    return Judgment.objects.filter(context__term__in=terms, context__split__in=[Split.TRAIN, Split.TEST])

"""The progress of an experiment, and its measurements pooled over terms."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Count, Q

from labeling.evaluation.metrics import EvaluationFilter, TableRow, TableRows
from labeling.evaluation.scoring import ASSUMED, EDITORIAL
from labeling.experiments.models import Experiment, ExperimentKind
from labeling.experiments.trials import BINARY_COUNTS_KEY, CROSS_VALIDATION_DATA, TEST_DATA, TRAINING_DATA
from labeling.jobs.models import ACTIVE_STATES
from labeling.serving.models import Mode
from providers.metrics.comparison import compute_share

MAX_CACHED_EXPERIMENTS = 32


class _Measure(NamedTuple):
    """One accuracy that a point can have. Its counts are at `point[point_key][count_key]`."""

    mode: str
    data: str
    point_key: str
    count_key: str


_MEASURES = (
    _Measure(Mode.M_WAY, TEST_DATA, "counts", EDITORIAL),
    _Measure(Mode.M_WAY, TEST_DATA, "counts", ASSUMED),
    _Measure(Mode.BINARY, TEST_DATA, BINARY_COUNTS_KEY, EDITORIAL),
    _Measure(Mode.BINARY, TEST_DATA, BINARY_COUNTS_KEY, ASSUMED),
    _Measure(Mode.M_WAY, TRAINING_DATA, "counts", TRAINING_DATA),
    _Measure(Mode.M_WAY, CROSS_VALIDATION_DATA, "counts", CROSS_VALIDATION_DATA),
)


@dataclass(frozen=True)
class ExperimentResults:
    """The results of an experiment so far. The defaults describe an experiment that has never been started.

    Each term's counts are against the labels as they were when its job ran.
    """

    kind: str
    rows: TableRows = field(default_factory=list)
    """The M-way results, against one kind of label."""
    all_rows: TableRows = field(default_factory=list)
    """The results in every mode and against every kind of label."""
    started_at: datetime | None = None
    term_count: int = 0
    finished_count: int = 0
    skipped_count: int = 0
    """The finished terms that had no training examples."""
    is_running: bool = False
    progress: float = 0
    """From 0 to 1."""
    best_topic_count: int | None = None
    """The number of LDA topics with the best cross-validation accuracy. None until every term has finished."""

    def to_dict(self) -> dict[str, Any]:
        """Return the results under their keys in the API."""
        return {
            "kind": self.kind,
            "rows": self.rows,
            "all_rows": self.all_rows,
            "started_at": self.started_at,
            "terms": self.term_count,
            "finished": self.finished_count,
            "left_out": self.skipped_count,
            "is_running": self.is_running,
            "progress": self.progress,
            "best_topics": self.best_topic_count,
        }


def build_experiment_lookup(evaluation_filter: EvaluationFilter, kind: str) -> dict[str, Any]:
    """Return the field values that identify the one `Experiment` of `kind` for the selected test set and terms."""
    return {
        "kind": kind,
        "test_set": evaluation_filter.metrics.test_set,
        "category": evaluation_filter.category,
        "language": evaluation_filter.language,
    }


def load_experiment_results(evaluation_filter: EvaluationFilter, kind: str) -> ExperimentResults:
    """Return the results so far of the experiment of `kind` for the selected test set and terms."""
    experiment = Experiment.objects.filter(**build_experiment_lookup(evaluation_filter, kind)).first()
    if experiment is None:
        return ExperimentResults(kind)

    # Jobs are read before trials. In the other order, a job that ends between the two queries would be neither
    # active nor finished, so the page would report it as failed and stop polling.
    active_job_progress = dict(experiment.get_jobs().filter(state__in=ACTIVE_STATES).values_list("term", "progress"))
    counts = experiment.trials.aggregate(
        terms=Count("id"), finished=Count("points"), skipped=Count("id", filter=Q(points=[]))
    )
    unfinished_term_ids = experiment.trials.filter(points__isnull=True).values_list("term", flat=True)
    partial_progress = sum(active_job_progress.get(term_id, 0) for term_id in unfinished_term_ids)
    rows = _load_pooled_rows(experiment, experiment.created_at, counts["finished"])
    return ExperimentResults(
        kind=kind,
        rows=_select_main_rows(rows),
        all_rows=rows,
        started_at=experiment.created_at,
        term_count=counts["terms"],
        finished_count=counts["finished"],
        skipped_count=counts["skipped"],
        is_running=bool(active_job_progress),
        progress=(counts["finished"] + partial_progress) / max(counts["terms"], 1),
        best_topic_count=_find_best_topic_count(rows) if counts["finished"] == counts["terms"] else None,
    )


@lru_cache(maxsize=MAX_CACHED_EXPERIMENTS)
def _load_pooled_rows(experiment: Experiment, created_at: datetime, finished_count: int) -> TableRows:
    """Return the pooled points of `experiment`. Callers must not change the rows, which are cached.

    `created_at` and `finished_count` are only part of the cache key: a finished trial never changes, but an id can be
    used again.
    """
    points: list[dict[str, Any]] = []
    for trial_points in experiment.trials.order_by("id").values_list("points", flat=True):
        points += trial_points or []
    rows = _pool_points(points)
    return _drop_repeated_sizes(rows) if experiment.kind == ExperimentKind.SIZE else rows


def _pool_points(points: list[dict[str, Any]]) -> TableRows:
    """Sum the `Trial.points` of all terms into one row for each variant, mode and kind of data or label.

    A variant that could not be trained for any term has no row.
    """
    points_by_variant = defaultdict(list)
    fallbacks_by_provider = defaultdict(set)
    for point in points:
        points_by_variant[point["provider"], point["value"]].append(point)
        if point.get("fallback"):
            fallbacks_by_provider[point["provider"]].add(point["fallback"])

    rows = []
    for (provider, value), variant_points in points_by_variant.items():
        fallback = ", ".join(sorted(fallbacks_by_provider[provider])) or None
        for measure in _MEASURES:
            if totals := _sum_points(variant_points, measure):
                rows.append({"provider": provider, "value": value, **totals, "fallback": fallback})
    return rows


def _sum_points(points: list[dict[str, Any]], measure: _Measure) -> TableRow | None:
    """Return the totals of `measure` over one variant's `points`, or None if no trained model was measured by it."""
    measured_points = []
    context_count = 0
    correct_count = 0
    for point in points:
        counts = point.get(measure.point_key, {}).get(measure.count_key)
        if counts and counts[0]:
            measured_points.append(point)
            context_count += counts[0]
            correct_count += counts[1]
    if not any(point.get("is_trained", True) for point in measured_points):
        return None
    example_count = sum(point["examples"] for point in measured_points)
    meaning_count = sum(point["meanings"] for point in measured_points)
    return {
        "data": measure.data,
        "labels": measure.count_key if measure.data == TEST_DATA else TRAINING_DATA,
        "terms": len(measured_points),
        "examples_a_meaning": example_count / meaning_count,
        "n": context_count,
        "correct": correct_count,
        **compute_share(correct_count, context_count, "accuracy"),
        "mode": measure.mode,
    }


def _select_main_rows(rows: TableRows) -> TableRows:
    """Return the M-way `rows`. Test data is counted against editorial labels, or else against assumed ones."""
    has_editorial_labels = any(row["labels"] == EDITORIAL for row in rows)
    return [
        row for row in rows if row["mode"] == Mode.M_WAY and not (has_editorial_labels and row["labels"] == ASSUMED)
    ]


def _drop_repeated_sizes(rows: TableRows) -> TableRows:
    """Return the `rows` of a size experiment with one row for each sample that was trained.

    Sizes beyond the available examples repeat the last sample. It keeps its size if it reached that, or else is "all".
    """
    rows_by_sample: dict[tuple[str, str, float], TableRow] = {}
    for row in rows:
        sample_key = (row["provider"], row["labels"], row["examples_a_meaning"])
        earlier_row = rows_by_sample.get(sample_key)
        if earlier_row is None or earlier_row["examples_a_meaning"] < int(earlier_row["value"]):
            rows_by_sample[sample_key] = row
    return list(rows_by_sample.values())


def _find_best_topic_count(rows: TableRows) -> int | None:
    """Return the topic count with the best cross-validation accuracy in `rows`, or None if they have no such row."""
    cross_validation_rows = [row for row in rows if row["data"] == CROSS_VALIDATION_DATA]
    if not cross_validation_rows:
        return None
    # The rows are in ascending order of topic count, so the smallest count wins a tie.
    best_row = max(cross_validation_rows, key=lambda row: row["accuracy"])
    return int(best_row["value"])

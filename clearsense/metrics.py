"""Prometheus metrics: counters of this web server's requests, and gauges of the whole installation's state."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import prometheus_client
from django.utils import timezone
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from labeling.core.exceptions import DATABASE_ERRORS
from labeling.jobs.broker import is_broker_reachable
from labeling.monitoring import get_queue_statuses, get_source_statuses
from labeling.serving.services import get_damaged_versions
from providers.answering import Answer

SLOW_REQUEST_SECONDS = 5
MULTIPROCESS_DIRECTORY = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
"""Where the web processes share their counters. `clearsense start` sets it."""

logger = logging.getLogger(__name__)

if MULTIPROCESS_DIRECTORY:
    Path(MULTIPROCESS_DIRECTORY).mkdir(0o700, exist_ok=True)  # a temporary-file cleaner may have removed it

_process_registry = CollectorRegistry()
_request_duration = prometheus_client.Histogram(
    "clearsense_request_seconds",
    "Time to answer a request.",
    ["route", "status"],
    buckets=[0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10],
    registry=_process_registry,
)
_answer_count = prometheus_client.Counter(
    "clearsense_answers", "Items of predict calls, by outcome.", ["outcome"], registry=_process_registry
)
# `labels` validates its arguments and takes a lock, which every request would pay for.
_get_duration_histogram = cache(_request_duration.labels)
_get_answer_counter = cache(_answer_count.labels)


def record_request(route: str, status_code: int, duration_seconds: float) -> None:
    """Count and log one request. `route` is the URL name, because the path may contain a secret key."""
    _get_duration_histogram(route, status_code).observe(duration_seconds)
    level = logging.WARNING if duration_seconds > SLOW_REQUEST_SECONDS else logging.DEBUG
    logger.log(level, "route=%s status=%s seconds=%.3f", route, status_code, duration_seconds)


def record_answers(answers: Iterable[Answer]) -> None:
    """Count the `answers` of a predict call by outcome."""
    outcome_counts = Counter(_get_outcome(answer) for answer in answers)
    for outcome, count in outcome_counts.items():
        _get_answer_counter(outcome).inc(count)


def _get_outcome(answer: Answer) -> str:
    """Return "answered", "abstained" or the error code of `answer`."""
    if "error" in answer:
        return answer["error"]["code"]
    return "answered" if answer["meaning"] else "abstained"


def render_metrics() -> bytes:
    """Return all metrics in Prometheus's text exposition format."""
    request_collector = MultiProcessCollector(None) if MULTIPROCESS_DIRECTORY else _process_registry
    return generate_latest(request_collector) + generate_latest(InstallationCollector())


class InstallationCollector(Collector):
    """Collects the gauges for queues, sources and models. In a database outage it yields only `clearsense_up`."""

    def collect(self) -> Iterator[Metric]:
        try:
            database_gauges = [*_build_queue_gauges(), _build_source_gauge(), _build_damaged_model_gauge()]
        except DATABASE_ERRORS:
            database_gauges = []
        is_up_by_service = {"database": bool(database_gauges), "broker": is_broker_reachable()}
        yield _build_gauge("up", "Whether it answers.", "service", is_up_by_service)
        yield from database_gauges


def _build_gauge(name: str, description: str, label_name: str, values_by_label: Mapping[str, float]) -> Metric:
    """Return the gauge `clearsense_<name>`, with a sample for each item of `values_by_label`."""
    gauge = GaugeMetricFamily(f"clearsense_{name}", description, labels=[label_name])
    for label_value, value in values_by_label.items():
        gauge.add_metric([label_value], value)
    return gauge


def _build_queue_gauges() -> list[Metric]:
    """Return the gauges that have a sample for each queue."""
    now = timezone.now()
    statuses = {status.queue.value: status for status in get_queue_statuses()}
    waiting_counts = {name: status.waiting_count for name, status in statuses.items()}
    running_counts = {name: status.running_count for name, status in statuses.items()}
    failed_counts = {name: status.failed_count for name, status in statuses.items()}
    slot_counts = {name: status.slot_count for name, status in statuses.items()}
    oldest_ages = {name: (now - (status.waiting_since or now)).total_seconds() for name, status in statuses.items()}
    return [
        _build_gauge("queue_waiting", "Jobs, or parts of taggings, that wait for a worker.", "queue", waiting_counts),
        _build_gauge("queue_running", "Jobs, or parts of taggings, that are running.", "queue", running_counts),
        _build_gauge("queue_failed", "Jobs or taggings that failed in the last day.", "queue", failed_counts),
        _build_gauge("queue_slots", "How much its live workers run at once.", "queue", slot_counts),
        _build_gauge("queue_oldest_seconds", "The age of the oldest work that waits.", "queue", oldest_ages),
    ]


def _build_source_gauge() -> Metric:
    """Return a gauge with a sample for each enabled source that has been used."""
    is_up_by_source = {
        status.name: not status.report.problem
        for status in get_source_statuses()
        if status.is_enabled and status.report
    }
    return _build_gauge("source_up", "Whether it worked when it was last used.", "source", is_up_by_source)


def _build_damaged_model_gauge() -> Metric:
    damaged_count = get_damaged_versions().count()
    return GaugeMetricFamily("clearsense_damaged_models", "Served models that are damaged.", damaged_count)

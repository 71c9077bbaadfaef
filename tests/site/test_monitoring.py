"""The Prometheus metrics and the status page."""

from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.test import APIClient

from labeling.accounts.services import issue_token
from labeling.crawling.models import SourceReport
from labeling.jobs.models import Job, Worker
from labeling.monitoring import get_queue_error
from labeling.workflows.jobs import start_jobs
from tests.support.jobs import run_job_inline


def parse_samples(response):
    """Return the value of each sample in `response`, keyed by a tuple of its name and its label values."""
    values = {}
    for family in text_string_to_metric_families(response.text):
        for sample in family.samples:
            values[sample.name, *sample.labels.values()] = sample.value
    return values


def create_worker(name, queues, heartbeat_age_seconds=0):
    alive_at = timezone.now() - timedelta(seconds=heartbeat_age_seconds)
    return Worker.objects.create(name=name, queues=queues, slots=2, alive_at=alive_at)


def test_metrics_count_answers_and_describe_the_queues(create_api_client, admin, trained_queen):
    client = create_api_client(admin)
    samples_before = parse_samples(client.get("/metrics"))
    items = [{"term": name, "context": "a rook"} for name in ("queen", "x", "y")]
    client.post("/api/v1/predict/batch", {"items": items})
    create_worker("alive", ["train", "tag"])
    create_worker("silent", ["crawl"], heartbeat_age_seconds=60)
    start_jobs("collect", [trained_queen])
    training_job = start_jobs("train", [trained_queen])[0]
    Job.objects.claim_item(training_job.pk, "alive")

    samples = parse_samples(client.get("/metrics", headers={"Accept": "application/openmetrics-text"}))

    for outcome, expected_increase in (("answered", 1), ("unknown_term", 2)):
        key = ("clearsense_answers_total", outcome)
        assert samples[key] - samples_before.get(key, 0) == expected_increase
    gauge_names = ["clearsense_queue_waiting", "clearsense_queue_running", "clearsense_queue_slots"]
    assert [samples[name, "crawl"] for name in gauge_names] == [1, 0, 0]
    assert [samples[name, "train"] for name in gauge_names] == [0, 1, 2]
    assert samples["clearsense_queue_oldest_seconds", "crawl"] > 0
    assert samples["clearsense_queue_oldest_seconds", "train"] == 0
    assert samples["clearsense_source_up", "local"] == 1
    assert samples["clearsense_up", "database"] == 1


@pytest.mark.parametrize(("scope", "expected_statuses"), [("monitor", [200, 403]), ("read", [403, 200])])
def test_the_monitor_scope_allows_the_metrics_and_nothing_else(db, scope, expected_statuses):
    secret = issue_token("prometheus", "admin", scopes=[scope])
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    assert [client.get(url).status_code for url in ("/metrics", "/api/v1/jobs")] == expected_statuses


def test_the_status_page_reports_missing_workers_and_failing_sources(admin_client, queen):
    assert "No worker is running" in admin_client.get("/status").text

    create_worker("train-1@here", ["train", "tag"])
    create_worker("crawl-1@there", ["crawl"], heartbeat_age_seconds=60)
    SourceReport.record_result("local", "<b>Out of order.</b>")
    status_html = admin_client.get("/status").text
    for expected_text in ("train-1@here", "Silent", "Failing", "&lt;b&gt;Out of order."):
        assert expected_text in status_html
    assert get_queue_error() == ""

    start_jobs("collect", [queen])
    assert "No worker does the collecting." in admin_client.get("/jobs").text


def test_a_source_that_finds_nothing_is_not_reported_as_failing(queen, settings):
    settings.CONTACT = "ops@example.org"
    for source_name in ("local", "searxng"):
        assert run_job_inline("collect", queen, source=source_name).state == "failed"
    problems_by_source = dict(SourceReport.objects.values_list("name", "problem"))
    assert problems_by_source["local"] == ""
    assert problems_by_source["searxng"].startswith("No SearXNG URL")

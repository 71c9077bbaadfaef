"""Fetching JSON from a configured service: identification, retries, error messages and throttling."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.crawling import json_client
from labeling.crawling.json_client import ServiceError, fetch_json
from labeling.crawling.models import Throttle
from tests.support.http_server import run_http_server


@pytest.fixture(autouse=True)
def _contact_and_short_backoff(db, settings, monkeypatch):
    settings.CONTACT = "ops@example.org"
    monkeypatch.setattr(json_client, "BASE_BACKOFF_SECONDS", 0.001)


class CountingHandler:
    """A handler function that always returns `response`, and counts the requests."""

    def __init__(self, response):
        self.response = response
        self.request_count = 0

    def __call__(self, request):
        self.request_count += 1
        return self.response


def query_service(url, **options):
    """Call `fetch_json` for `url` with a fixed query, the service name "Wiki" and any further `options`."""
    return fetch_json(url, {"q": "a & b"}, service_name="Wiki", interval_seconds=0, **options)


def test_request_has_the_query_and_a_user_agent_with_the_contact():
    with run_http_server(lambda request: {"user_agent": request.headers["User-Agent"], **request.query}) as url:
        payload = query_service(url)
    assert payload["q"] == "a & b"
    assert payload["user_agent"].startswith("ClearSense/")
    assert " (ops@example.org) requests/" in payload["user_agent"]


def test_request_without_a_contact_is_refused(settings):
    settings.CONTACT = ""
    with run_http_server(lambda request: {}) as url, pytest.raises(UserError, match="CLEARSENSE_CONTACT"):
        query_service(url)


def test_transient_failures_are_retried():
    responses = iter([(None, {}, b""), (429, {"Retry-After": "soon"}, "slow down"), {"error": "lag"}, {"ok": 1}])
    with run_http_server(lambda request: next(responses)) as url:
        assert query_service(url, retry_if=lambda payload: "error" in payload) == {"ok": 1}


@pytest.mark.parametrize(
    ("response", "expected_message", "expected_request_count"),
    [
        ((403, {}, "no"), "refused", 1),
        ((200, {}, "<html>"), "JSON", 1),
        ((302, {"Location": "/elsewhere"}, ""), "redirect", 1),
        ((500, {}, ""), "failing", 4),
        ((None, {}, b""), "could not be reached", 4),
    ],
)
def test_failure_raises_a_service_error_with_its_cause_and_status(response, expected_message, expected_request_count):
    handler = CountingHandler(response)
    with run_http_server(handler) as url, pytest.raises(ServiceError, match=expected_message) as error_info:
        query_service(url)
    expected_status, _, _ = response
    assert error_info.value.status == expected_status
    assert handler.request_count == expected_request_count


def test_retry_after_blocks_every_caller_and_the_wait_can_be_cancelled():
    def cancel_job(message, share):
        raise InterruptedError(message)

    handler = CountingHandler((429, {"Retry-After": 200}, ""))
    with run_http_server(handler) as url:
        with pytest.raises(ServiceError, match="asked for a pause"):
            query_service(url)
        with pytest.raises(InterruptedError, match="Waiting for Wiki"):
            query_service(url, progress=Progress(cancel_job))
    assert handler.request_count == 1


def test_slow_response_pauses_the_service(monkeypatch):
    monkeypatch.setattr(json_client, "SLOW_RESPONSE_SECONDS", 0)
    with run_http_server(lambda request: {}) as url:
        query_service(url, slow_pause_seconds=500)
    remaining_pause = Throttle.objects.get().free_at - timezone.now()
    assert remaining_pause.total_seconds() > 400


def test_requests_of_concurrent_workers_never_overlap(transactional_db):
    request_lock = threading.Lock()

    def handle_request(request):
        is_only_request = request_lock.acquire(blocking=False)
        if is_only_request:
            time.sleep(0.02)
            request_lock.release()
        return {"is_only_request": is_only_request}

    def send_three_requests(url):
        try:
            return [query_service(url)["is_only_request"] for _ in range(3)]
        finally:
            connection.close()

    with run_http_server(handle_request) as url, ThreadPoolExecutor() as executor:
        results_by_worker = list(executor.map(send_three_requests, [url] * 4))
    assert results_by_worker == [[True] * 3] * 4

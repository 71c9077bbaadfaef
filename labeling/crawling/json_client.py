"""Fetching JSON from the services that the operator configured, such as MediaWiki and SearXNG.

These services may have private addresses, so the address guard is off. Never pass a crawled URL to this module.
"""

import json
import math
import random
import time
from collections.abc import Callable
from typing import Any

from labeling.core.exceptions import UserError
from labeling.core.limits import MEGABYTE
from labeling.core.progress import Progress
from labeling.crawling.exceptions import FetchError
from labeling.crawling.throttling import ThrottleLease, try_acquire_lease
from labeling.crawling.transport import FetchResponse, build_user_agent, send_get_request

MAX_RESPONSE_BYTES = 64 * MEGABYTE
SLOW_RESPONSE_SECONDS = 1.0
BASE_BACKOFF_SECONDS = 0.5
JOB_WAIT_TIMEOUT_SECONDS = 300
"""The maximum wait for a throttled service in a job, which reports its progress meanwhile."""
INTERACTIVE_WAIT_TIMEOUT_SECONDS = 10
"""The maximum wait for a throttled service without progress reports, as while a user waits for a page."""
_REPORT_INTERVAL_SECONDS = 1


class ServiceError(UserError):
    """A request to a service failed. `status` is the HTTP status of the last response, or None if there was none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message, "service_failed")
        self.status = status


def fetch_json(
    url: str,
    params: dict[str, Any],
    *,
    service_name: str,
    interval_seconds: float,
    slow_pause_seconds: float = 0,
    progress: Progress | None = None,
    retry_if: Callable[[Any], bool] | None = None,
    max_attempts: int = 4,
) -> Any:
    """Send a GET request for `url` with the query `params`, and return the decoded JSON, or raise `ServiceError`.

    All workers that use the same `service_name`, which error messages show, send one request at a time. After each
    request the service is paused for `interval_seconds`, or for `slow_pause_seconds` if the response was slow.

    Transient failures are tried up to `max_attempts` times, after `Retry-After` or an exponential backoff.
    `retry_if(payload)` can identify a transient failure that is reported inside a 2xx response.
    """
    user_agent = build_user_agent()
    status = None
    problem = ""
    for attempt_index in range(max_attempts):
        lease = _wait_for_lease(service_name, progress, last_status=status)
        retry_delay_seconds = 0.0
        start_time = time.monotonic()
        try:
            response = send_get_request(url, user_agent, MAX_RESPONSE_BYTES, params=params, allow_private=True)
            status = response.status
            if response.is_transient_error:
                problem = f"is busy or failing (HTTP {status}). Try again later"
            else:
                payload = _parse_json_response(response, service_name)
                if retry_if is None or not retry_if(payload):
                    return payload
                problem = "cannot answer just now. Try again later"
            retry_delay_seconds = response.retry_after_seconds or _compute_backoff_seconds(attempt_index)
        except FetchError as error:
            status = None
            problem = f"{error}. Check its address and the network"
            if not error.is_transient:
                break
            retry_delay_seconds = _compute_backoff_seconds(attempt_index)
        finally:
            was_slow = time.monotonic() - start_time > SLOW_RESPONSE_SECONDS
            lease.release(max(interval_seconds, retry_delay_seconds, slow_pause_seconds if was_slow else 0))
    raise ServiceError(f"{service_name} {problem}.", status)


def _wait_for_lease(service_name: str, progress: Progress | None, last_status: int | None) -> ThrottleLease:
    """Wait for a lease on `service_name`, reporting to `progress` meanwhile so that a job can be cancelled.

    Raises `ServiceError` with `last_status` if the service is paused for longer than the timeout.
    """
    timeout_seconds = JOB_WAIT_TIMEOUT_SECONDS if progress else INTERACTIVE_WAIT_TIMEOUT_SECONDS
    next_report_time = time.monotonic() + _REPORT_INTERVAL_SECONDS
    while True:
        match try_acquire_lease(service_name):
            case ThrottleLease() as lease:
                return lease
            case wait_seconds:
                if wait_seconds > timeout_seconds:
                    message = f"{service_name} asked for a pause. Try again in {math.ceil(wait_seconds)} seconds."
                    raise ServiceError(message, last_status)
                if progress and time.monotonic() + wait_seconds >= next_report_time:
                    progress.report(f"Waiting for {service_name}")
                    next_report_time = time.monotonic() + _REPORT_INTERVAL_SECONDS
                time.sleep(min(wait_seconds, _REPORT_INTERVAL_SECONDS))


def _parse_json_response(response: FetchResponse, service_name: str) -> Any:
    """Return the decoded body of `response`. Raises `ServiceError` unless it is a complete 2xx response with JSON."""
    if 300 <= response.status < 400:
        problem = "answered with a redirect. Give the address that it redirects to"
    elif not response.is_success:
        problem = f"refused the request (HTTP {response.status}). Check its address and that it allows access"
    elif response.is_truncated:
        problem = f"sent more than {MAX_RESPONSE_BYTES // MEGABYTE} MB. Check its address"
    else:
        try:
            return json.loads(response.body)
        except ValueError, RecursionError:
            problem = "did not answer with JSON. Check its address"
    raise ServiceError(f"{service_name} {problem}.", response.status)


def _compute_backoff_seconds(attempt_index: int) -> float:
    """Return the delay after the failed attempt `attempt_index`, counted from 0: exponential, with random jitter."""
    return BASE_BACKOFF_SECONDS * 2**attempt_index * random.uniform(1, 2)

"""Django's WSGI handler, extended with request metrics and a fast path that skips the middleware."""

import threading
import time
from collections.abc import Callable
from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import ResolverMatch, resolve, reverse

from clearsense.metrics import record_request
from labeling.accounts.cache import REVISION_CHECK_SECONDS

PROBE_URL_NAMES = ["healthz", "readyz"]
TOKEN_URL_NAMES = ["api-predict", "api-predict-batch", "api-annotate", "api-rewrite", "metrics"]
"""These take the fast path only with an Authorization header, because a session needs the middleware."""
SMALL_BODY_BYTES = 20_000
LOCK_TIMEOUT_SECONDS = 0.003
CONNECTION_CHECK_SECONDS = REVISION_CHECK_SECONDS / 2


class FastPathHandler(WSGIHandler):
    """Sends health probes, and prediction calls that have a token, directly to their views.

    The middleware is for cookies and pages, and with Django's request signals it takes longer than a `fast` prediction.
    It would also reject probes, which use an IP address as their host, and no HTTPS.
    """

    def __init__(self) -> None:
        super().__init__()
        fast_paths = [reverse(url_name) for url_name in PROBE_URL_NAMES + TOKEN_URL_NAMES]
        self._matches_by_path = {path: resolve(path) for path in fast_paths}
        self._thread_state = threading.local()
        self._request_lock = threading.Lock()

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Any:
        match = self._matches_by_path.get(environ["PATH_INFO"])
        if match and ("HTTP_AUTHORIZATION" in environ or match.url_name in PROBE_URL_NAMES):
            return self._handle_fast_path(match, environ, start_response)
        return super().__call__(environ, start_response)

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        """Handle `request` through the middleware, and record its duration."""
        start_time = time.monotonic()
        response = super().get_response(request)
        route = request.resolver_match.view_name if request.resolver_match else "other"
        record_request(route, response.status_code, time.monotonic() - start_time)
        return response

    def _handle_fast_path(
        self, match: ResolverMatch, environ: dict[str, Any], start_response: Callable[..., Any]
    ) -> list[bytes]:
        """Answer a WSGI call with the view of `match`, without middleware or signals, and record its duration."""
        start_time = time.monotonic()
        if start_time > getattr(self._thread_state, "next_connection_check_time", 0):
            # The `request_started` signal normally does this. It replaces a connection that the database has dropped.
            close_old_connections()
            self._thread_state.next_connection_check_time = start_time + CONNECTION_CHECK_SECONDS
        response = self._call_view(match.func, WSGIRequest(environ))
        response["Content-Length"] = len(response.content)
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        record_request(match.view_name, response.status_code, time.monotonic() - start_time)
        return [response.content]

    def _call_view(self, view: Callable[..., Any], request: WSGIRequest) -> Any:
        """Call `view` and render its response, holding `_request_lock` if the body is under `SMALL_BODY_BYTES`.

        Running small requests one at a time avoids contention for the GIL, which halves throughput. After
        `LOCK_TIMEOUT_SECONDS` a request continues without the lock, so that a slow one does not delay the others.
        """
        content_length = request.META.get("CONTENT_LENGTH") or ""
        is_small = content_length.isdecimal() and int(content_length) < SMALL_BODY_BYTES
        holds_lock = False
        if is_small and request.body:  # reads the body from the network before the lock is taken
            holds_lock = self._request_lock.acquire(timeout=LOCK_TIMEOUT_SECONDS)
        try:
            response = view(request)
            return response.render() if isinstance(response, SimpleTemplateResponse) else response
        finally:
            if holds_lock:
                self._request_lock.release()

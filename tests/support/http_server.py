"""An HTTP server on the loopback interface, whose responses a test defines with one function."""

import json
import threading
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

SHUTDOWN_POLL_SECONDS = 0.02


class ReceivedRequest(NamedTuple):
    """A GET request, as the handler function receives it."""

    path: str
    query: dict[str, str]
    headers: Message


@contextmanager
def run_http_server(handler):
    """Run a server that responds to each `ReceivedRequest` with `handler(request)`, and yield its base URL.

    `handler` returns either a dict, which is sent as JSON with status 200, or `(status, headers, body)`. The body is a
    dict, a string, bytes, or an iterable of bytes to stream. If `status` is None, only the raw body is sent.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler) as server:
        server.handler = handler
        threading.Thread(target=server.serve_forever, args=[SHUTDOWN_POLL_SECONDS], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _RequestHandler(BaseHTTPRequestHandler):
    """Passes each GET request to the server's handler function, and sends what that returns."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        response = self.server.handler(ReceivedRequest(url.path, query, self.headers))
        status, headers, chunks = _encode_response(response)
        with suppress(ConnectionError):  # clients disconnect from responses that are too slow or too large
            if status:
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *arguments):
        """Suppress the access log."""


def _encode_response(response):
    """Convert `response`, the return value of a handler function, to a status, headers and an iterable of bytes."""
    if isinstance(response, dict):
        response = (200, {}, response)
    status, headers, body = response
    if isinstance(body, dict):
        headers = {"Content-Type": "application/json"} | headers
        body = json.dumps(body)
    if isinstance(body, str):
        body = body.encode()
    if isinstance(body, bytes):
        return status, {"Content-Length": len(body)} | headers, [body]
    return status, headers, body

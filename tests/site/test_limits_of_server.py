"""The web server rejects requests that are too large, too deep or too highly compressed, in bounded memory."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from labeling.core.limits import MEGABYTE as MB
from tests.support.oversized_files import build_deep_json, build_highly_compressed_workbook, build_wide_json

MAX_REQUEST_MEMORY_BYTES = 256 * MB
SUBMIT_100_MB_FILE_SCRIPT = """() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(100 * 2 ** 20)], "large.csv"));
    const input = Object.assign(document.createElement("input"), { type: "file", name: "file" });
    input.files = transfer.files;
    const form = document.querySelector("form");
    form.enctype = "multipart/form-data";
    form.append(input);
    form.submit();
}"""


def limit_server_memory(installation):
    """Allow each process of the running `installation` to allocate only `MAX_REQUEST_MEMORY_BYTES` more.

    Call it before each request. `RLIMIT_DATA` counts address space, which stays mapped after earlier requests even
    when their memory has been freed, so one limit for all requests would be reached at an unpredictable point.
    """
    for process in psutil.Process(installation.process.pid).children(recursive=True):
        limit_bytes = process.memory_info().data + MAX_REQUEST_MEMORY_BYTES
        _, hard_limit = process.rlimit(psutil.RLIMIT_DATA)
        process.rlimit(psutil.RLIMIT_DATA, (limit_bytes, hard_limit))


def send_upload_headers(installation, path):
    """Send only the headers of a 10 GB upload to `path`, and return the response's protocol and status code.

    The server gets no body, so a response proves that it did not try to store the upload first.
    """
    server_url = urlsplit(installation.url)
    request_head = (
        f"POST {path} HTTP/1.1\r\n"
        f"Host: {server_url.netloc}\r\n"
        "Content-Type: multipart/form-data; boundary=a\r\n"
        f"Content-Length: {10**10}\r\n"
        f"Cookie: csrftoken={'a' * 32}\r\n"
        "\r\n"
    )
    with socket.create_connection((server_url.hostname, server_url.port), timeout=60) as connection:
        connection.sendall(request_head.encode())
        return connection.recv(len(b"HTTP/1.1 200"))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux to limit another process's memory")
def test_the_server_rejects_oversized_requests_within_a_memory_limit(installation):
    token = installation.run("token", "lead", "--role", "admin").stdout.strip()
    installation.start("--jobs", 0, "--crawls", 0)

    def post_and_get_error_message(path, data, files=None):
        """Post to the API `path`: `data` as a JSON body or, with `files`, as form fields."""
        headers = {"Authorization": f"Bearer {token}"}
        if files is None:
            headers["Content-Type"] = "application/json"
        limit_server_memory(installation)
        response = requests.post(f"{installation.url}/api/v1/{path}", headers=headers, data=data, files=files)
        return response.json()["error"]["message"]

    for path in ("/import", "/tag", "/login", "/api/v1/imports", "/api/v1/taggings"):
        limit_server_memory(installation)
        assert send_upload_headers(installation, path) == b"HTTP/1.1 413"

    for path in ("predict", "predict/batch", "annotate", "terms"):
        assert "100 levels" in post_and_get_error_message(path, build_deep_json(100_000))
        assert "1,000,000 values" in post_and_get_error_message(path, build_wide_json())
        assert "16 MB" in post_and_get_error_message(path, b" " * (16 * MB + 1))

    files_by_expected_message = {
        "50 MB": b"a" * 60 * MB,
        "300 times": build_highly_compressed_workbook(),
        "16,384 columns": b"term,context" + b"," * 5 * MB,
        "2,000,000 rows": b'{"term": "a", "context": "a"}' + b"\n" * 40 * MB,
    }
    for expected_message, content in files_by_expected_message.items():
        for path in ("imports", "taggings"):
            message = post_and_get_error_message(path, {"kind": "examples"}, files={"file": ("a.csv", content)})
            assert expected_message in message


def test_a_browser_shows_the_error_for_an_oversized_upload(installation, page):
    installation.start("--jobs", 0, "--crawls", 0)
    page.goto(f"{installation.url}/login")
    page.evaluate(SUBMIT_100_MB_FILE_SCRIPT)
    page.get_by_text("larger than the limit of 50 MB").wait_for()

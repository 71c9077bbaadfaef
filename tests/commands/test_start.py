"""`clearsense start`, with a real web server and real workers."""

import json
import socket
import stat
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest

from tests.support.polling import wait_until
from tests.support.services import RedisServer

REQUESTS_TO_REACH_BOTH_PROCESSES = 10


@pytest.fixture(params=["embedded", "redis"])
def broker(request, installation):
    """Runs a test once with the SQLite broker and once with a Redis server."""
    if request.param == "embedded":
        yield
        return
    with RedisServer() as redis:
        installation.env["REDIS_URL"] = redis.url
        yield
        installation.stop()


def call_api(installation, token, path, body=None):
    """GET `path`, or POST `body` to it, and return the decoded response. An error status raises `HTTPError`."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(f"{installation.url}/api/v1/{path}", data, headers)) as response:
        return json.load(response)


def create_admin_token(installation):
    return installation.run("token", "lead", "--role", "admin").stdout.strip()


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_the_demo_trains_on_a_real_worker_and_ctrl_c_stops_everything(installation, broker):
    installation.start("--demo")
    token = create_admin_token(installation)

    def get_job_states():
        return {job["state"] for job in call_api(installation, token, "jobs")["results"]}

    wait_until(lambda: get_job_states().isdisjoint({"queued", "running"}))
    assert get_job_states() == {"done"}

    request = {"term": "queen", "context": "White gave up the queen for a rook and a pawn."}
    answer = call_api(installation, token, "predict", request)
    assert answer["meaning"] == "Chess piece"
    assert json.loads(installation.run("predict", stdin=json.dumps(request)).stdout) == answer
    evaluation_rows = json.loads(installation.run("evaluate", "--json").stdout)
    assert {row["labels"] for row in evaluation_rows} == {"assumed"}

    assert installation.setup_url
    secret_key_path = installation.directory / "home" / "secret-key"
    assert stat.S_IMODE(secret_key_path.stat().st_mode) == 0o600

    descendants = psutil.Process(installation.process.pid).children(recursive=True)
    installation.stop()
    assert installation.process.returncode == 0
    wait_until(lambda: not any(is_alive(process) for process in descendants), timeout_seconds=10)
    assert "Traceback" not in installation.log_path.read_text()


def test_a_port_in_use_is_reported(installation):
    with socket.create_server(("127.0.0.1", 0)) as listening_socket:
        _, port = listening_socket.getsockname()
        result = installation.run("start", "--port", port, check=False)
    assert result.returncode == 1
    assert "Try another --port" in result.stderr


def test_the_api_documentation_loads_nothing_from_other_hosts(installation, page):
    installation.start()
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(f"{installation.url}/api/v1/docs")
    page.get_by_text("/api/v1/predict/batch").click()
    page.get_by_text("An invalid item gets its own error").wait_for()
    assert all(url.startswith((installation.url, "data:")) for url in requested_urls)


def test_two_web_processes_both_see_a_new_model_a_rate_limit_and_a_revocation(installation):
    installation.start("--demo", "--web", 2)
    admin_token = create_admin_token(installation)
    request = {"term": "queen", "context": "White gave up the queen for a rook.", "provider": "naive-bayes"}

    def get_predict_status(token, body=request):
        try:
            call_api(installation, token, "predict", body)
        except HTTPError as error:
            error.close()
            return error.code
        return 200

    def do_both_processes_return(status, token):
        return all(get_predict_status(token) == status for _ in range(REQUESTS_TO_REACH_BOTH_PROCESSES))

    wait_until(lambda: do_both_processes_return(200, admin_token))
    assert get_predict_status("unknown") == 401
    assert get_predict_status(admin_token, request | {"term": "unheard-of"}) == 404

    limited = call_api(installation, admin_token, "tokens", {"username": "search", "rate_limit": 3})
    token_path = f"tokens/{limited['id']}"
    wait_until(lambda: get_predict_status(limited["token"]) == 429)
    wait_until(lambda: call_api(installation, admin_token, token_path)["last_used_at"])

    headers = {"Authorization": f"Bearer {admin_token}"}
    urlopen(Request(f"{installation.url}/api/v1/{token_path}", headers=headers, method="DELETE")).close()
    wait_until(lambda: do_both_processes_return(401, limited["token"]))


def test_repeated_stop_signals_leave_no_child_running(installation):
    installation.start()
    descendants = psutil.Process(installation.process.pid).children(recursive=True)
    for _ in range(20):
        installation.process.terminate()
        time.sleep(0.01)
    assert installation.process.wait(30) == 0
    _, surviving_processes = psutil.wait_procs(descendants, timeout=10)
    assert surviving_processes == []

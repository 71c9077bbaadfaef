"""The readiness probe, Django's deployment checks, and running behind an HTTPS proxy."""

import re

import psutil
import pytest
import requests
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder

from tests.support.factories import PASSWORD
from tests.support.installation import Installation

PROXY_ENVIRONMENT = {"CLEARSENSE_HTTPS": "1", "CLEARSENSE_SERVER_NAMES": "sense.example"}
PUBLIC_ORIGIN = "https://sense.example"


def list_child_modules(installation):
    """Return the module that each child process of `clearsense start` runs, as `python -P -m MODULE`."""
    return [child.cmdline()[3] for child in psutil.Process(installation.process.pid).children()]


def submit_form_through_proxy(installation, path, fields, origin=PUBLIC_ORIGIN):
    """Load the form at `path` and post `fields` with its CSRF token, using the headers that the proxy would send."""
    url = installation.url + path
    headers = {"Host": "sense.example", "X-Forwarded-Proto": "https", "Origin": origin}
    form_page = requests.get(url, headers=headers)
    headers["Cookie"] = f"csrftoken={form_page.cookies['csrftoken']}"
    csrf_token = re.search(r'csrfmiddlewaretoken" value="(\w+)', form_page.text)[1]
    return requests.post(url, fields | {"csrfmiddlewaretoken": csrf_token}, headers=headers, allow_redirects=False)


def test_readiness_requires_a_reachable_and_migrated_database(client, db):
    def fail_query(*query_arguments):
        raise OperationalError("no route to the database's host")

    assert client.get("/readyz").status_code == 200
    with connection.execute_wrapper(fail_query):
        unreachable_response = client.get("/readyz")
    MigrationRecorder.Migration.objects.filter(app="sessions").delete()
    unmigrated_response = client.get("/readyz")

    for response in (unreachable_response, unmigrated_response):
        assert response.status_code == 503
        assert response.json() == {"status": "unavailable"}


def test_the_deployment_checks_pass(tmp_path):
    with Installation(tmp_path) as installation:
        installation.env |= PROXY_ENVIRONMENT
        assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.mark.slow
def test_the_web_server_runs_behind_a_proxy_and_the_workers_run_separately(tmp_path):
    with Installation(tmp_path) as installation:
        installation.env |= PROXY_ENVIRONMENT
        installation.start("--jobs", 0)
        assert list_child_modules(installation) == ["granian"]
        assert requests.get(f"{installation.url}/readyz", allow_redirects=False).status_code == 200
        plain_http_response = requests.get(f"{installation.url}/login", allow_redirects=False)
        assert plain_http_response.headers["Location"].startswith("https://")

        assert installation.setup_url.startswith(f"{PUBLIC_ORIGIN}/setup/")
        setup_path = installation.setup_url.removeprefix(PUBLIC_ORIGIN)
        credentials = {"username": "lead", "password": PASSWORD, "password1": PASSWORD, "password2": PASSWORD}
        assert submit_form_through_proxy(installation, setup_path, credentials).status_code == 302

        login_response = submit_form_through_proxy(installation, "/login", credentials)
        cookies_by_name = {cookie.name: cookie for cookie in login_response.cookies}
        assert cookies_by_name["sessionid"].secure
        cross_origin_response = submit_form_through_proxy(installation, "/login", credentials, "https://other.example")
        assert cross_origin_response.status_code == 403

        installation.stop()
        installation.start("--web", 0)
        assert list_child_modules(installation) == ["celery", "celery"]

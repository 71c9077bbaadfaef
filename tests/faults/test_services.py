"""Several web servers, and the loss of a web server, of the broker's messages or of the database."""

import re
import sqlite3
import time
from contextlib import closing

import psutil
import requests

from tests.faults.editors import simulate_editors
from tests.support.cluster import kill_processes
from tests.support.factories import PASSWORD
from tests.support.polling import wait_until


def assert_keeps_serving(deployment, term, version_id):
    """Assert that `version_id` answers for three seconds, which is longer than a web server trusts its cache."""
    for _ in range(30):
        assert deployment.get_served_version_id(term) == version_id
        time.sleep(0.1)


def test_a_login_on_one_web_server_is_valid_on_the_other(deployment):
    session = requests.Session()
    first_machine = deployment.web_machines[0]
    setup_page = session.get(first_machine.setup_url).text
    csrf_token = re.search(r'csrfmiddlewaretoken" value="(\w+)', setup_page)[1]
    form = {"username": "boss", "password1": PASSWORD, "password2": PASSWORD, "csrfmiddlewaretoken": csrf_token}
    assert session.post(first_machine.setup_url, form).url == f"{first_machine.url}/terms"

    status_url = f"{deployment.web_machines[-1].url}/status"
    assert session.get(status_url).url == status_url  # not redirected to the login page

    def count_listed_workers():
        return len(set(re.findall(r"(?:train|crawl)-\d+@", session.get(status_url).text)))

    expected_worker_count = 3 if deployment.postgres else 2
    wait_until(lambda: count_listed_workers() >= expected_worker_count)


def test_jobs_survive_the_loss_of_the_brokers_messages(deployment):
    term = "brokered"
    version_id = deployment.create_trained_term(term)
    with deployment.pause_workers():
        job_ids = [deployment.enqueue_job(kind, term) for kind in ("train", "score")]
        if deployment.redis:
            deployment.redis.stop()
        else:
            with closing(sqlite3.connect(deployment.data_directory / "broker.sqlite3")) as broker_database:
                assert broker_database.execute("DELETE FROM kombu_message WHERE visible").rowcount == 2
                broker_database.commit()
    if deployment.redis:
        assert_keeps_serving(deployment, term, version_id)
        job_ids.append(deployment.enqueue_job("train", term, provider="naive-bayes"))
        assert deployment.send_request("/readyz").status_code == 200
        assert deployment.get_metric('up{service="broker"}') == 0
        deployment.redis.start()
    assert {deployment.wait_for_job(job_id)["state"] for job_id in job_ids} == {"done"}
    assert deployment.get_metric('up{service="broker"}') == 1


def test_no_judgment_is_lost_when_the_web_server_is_killed(deployment):
    term = "served"
    with simulate_editors(deployment, term) as editors:
        for _ in range(2):
            kill_processes(deployment.find_processes("granian"))
            editors.wait_for_more_judgments()
    assert editors.failed_request_count > 0
    assert wait_until(lambda: deployment.get_served_version_id(term))


def assert_database_outage_is_reported(deployment):
    """Assert that the probe, the metrics, the API and the pages all say that the database is unavailable."""
    assert deployment.send_request("/readyz").status_code == 503
    assert deployment.get_metric('up{service="database"}') == 0
    assert deployment.send_request("jobs").json()["error"]["code"] == "database_unavailable"
    response = requests.get(f"{deployment.web_machines[0].url}/terms", cookies={"sessionid": "x" * 32})
    assert response.status_code == 503
    assert "database is not available" in response.text


def test_nothing_is_lost_when_the_database_crashes(deployment):
    version_id = deployment.create_trained_term("warm")
    deployment.import_examples("interrupted", count_per_meaning=400)
    with simulate_editors(deployment, "stored") as editors:
        assert deployment.get_served_version_id("warm") == version_id
        job_id = deployment.enqueue_job("train", "interrupted")
        wait_until(lambda: deployment.get_job(job_id)["message"].startswith("Reading contexts"))
        if deployment.postgres:
            deployment.postgres.stop()
            assert_keeps_serving(deployment, "warm", version_id)
            assert_database_outage_is_reported(deployment)
            deployment.postgres.start()
        else:  # SQLite has no process of its own, so kill every process and start again
            supervisor = psutil.Process(deployment.machines[0].process.pid)
            kill_processes([supervisor, *deployment.find_processes()])
            deployment.start()
    assert editors.failed_request_count > 0
    assert deployment.wait_for_job(job_id)["state"] == "done"
    assert wait_until(lambda: deployment.get_served_version_id("interrupted"))

"""An installation, a backup and exported models of release 0.1.0 open whole and answer as they did."""

import csv
import io
import json
import lzma
import shutil
from contextlib import closing
from zipfile import ZipFile

import psycopg2
import pytest
import requests

from providers.bundle import Bundle
from tests.releases.recordings import RECORDED, RELEASE_DIRECTORY, find_changed_answers, find_differences
from tests.support.polling import wait_until

COMPUTED_ROUTES = ("dashboard/", "experiments/", "terms/1/health")
"""Their figures are pinned, but their explanatory sentences may be reworded."""
DJANGO_TABLES = {"auth_permission", "django_content_type"}
"""They grow with each new model."""
RELEASED_TABLE_NAMES = {"crawling_throttle": "crawling_turn", "judging_queuecursor": "judging_place"}


def parse_exports(recorded_text, current_text):
    """Return both CSV exports as rows, without the columns that were appended and the meanings that have a `status`."""
    recorded_rows = list(csv.reader(io.StringIO(recorded_text, newline="")))
    current_rows = list(csv.reader(io.StringIO(current_text, newline="")))
    header = current_rows[0]
    if "status" in header:
        current_rows = [header, *(row for row in current_rows if not row[header.index("status")])]
    return recorded_rows, [row[: len(recorded_rows[0])] for row in current_rows]


def load_database(installation):
    """Put the release's database in place, as it is before an upgrade."""
    shutil.unpack_archive(RELEASE_DIRECTORY / "data-directory.tar.xz", installation.env["CLEARSENSE_HOME"])
    if installation.database:
        dump = lzma.decompress((RELEASE_DIRECTORY / "postgresql.sql.xz").read_bytes()).decode()
        with closing(psycopg2.connect(installation.env["DATABASE_URL"])) as connection, connection:
            connection.cursor().execute(dump)


def call_api(installation, path, body=None):
    method = "GET" if body is None else "POST"
    headers = {"Authorization": f"Bearer {RECORDED['token']}", "Host": "localhost"}
    response = requests.request(method, f"{installation.url}/api/v1/{path}", json=body, headers=headers, timeout=120)
    assert response.ok, response.text
    if response.headers["Content-Type"] == "application/json":
        return response.json()
    return response.content.decode("utf-8-sig")


def count_rows(installation):
    """Return the row count of each table by its released name, from a new backup's manifest."""
    path = installation.directory / "upgraded.zip"
    installation.run("backup", path)
    with ZipFile(path) as archive:
        tables = json.loads(archive.read("manifest.json"))["tables"]
    return {RELEASED_TABLE_NAMES.get(name, name): table["rows"] for name, table in tables.items()}


@pytest.mark.parametrize("origin", ["database", "backup"])
def test_all_rows_are_kept_and_the_api_answers_as_recorded(installation, origin):
    if origin == "database":
        load_database(installation)
    else:
        installation.run("restore", RELEASE_DIRECTORY / "backup.zip")
    row_counts = {name: count for name, count in RECORDED["row_counts"].items() if name not in DJANGO_TABLES}
    differences = list(find_differences(row_counts, count_rows(installation), "row counts"))

    installation.start("--jobs", 0)
    for path, recorded in RECORDED["responses"].items():
        current = call_api(installation, path)
        if path.startswith("dashboard/serving"):  # its history gains a row each day
            current["history"] = current["history"][: len(recorded["history"])]
        if path.startswith("dashboard/accuracy"):  # the release sent these two numbers as strings
            for key in ("low_across_terms", "high_across_terms"):
                recorded["summary"][key] = float(recorded["summary"][key])
        if path.startswith("export?") and path.endswith("csv"):
            recorded, current = parse_exports(recorded, current)
        if path == "studies/quality":  # the release counted a context that had become gold
            recorded["pairs"][0] |= {"n": 14, "raw": 12 / 14, "alpha": 0.699411, "ac1": 0.826506, "kappa": 0.680851}
        differences += find_differences(recorded, current, path, allow_rewording=path.startswith(COMPUTED_ROUTES))
    active_versions = call_api(installation, "versions?active=true")["results"]
    fallbacks_by_id = {version["id"]: version["facts"].get("fallback_provider") for version in active_versions}
    assert fallbacks_by_id == {1: None, 2: None, 18: None, 19: None, 20: "logistic"}
    answers = call_api(installation, "predict/batch", {"items": RECORDED["questions"]})["results"]
    assert "\n".join(differences + find_changed_answers(answers)) == ""
    assert "Before the launch" in call_api(installation, "reports/1")


def test_a_session_and_queued_work_continue_after_the_upgrade(installation):
    load_database(installation)
    installation.start("--jobs", 0)
    cookies = {"sessionid": RECORDED["session"]}
    assert (
        requests.get(f"{installation.url}/terms", cookies=cookies, allow_redirects=False, timeout=60).status_code == 200
    )
    call_api(installation, f"imports/{RECORDED['upload_id']}/confirm", {})
    assert call_api(installation, "test-sets?name=later")["count"] == 1
    installation.stop()

    queued_ids = [job["id"] for job in RECORDED["responses"]["jobs"]["results"] if job["state"] == "queued"]
    paths = [f"jobs/{job_id}" for job_id in queued_ids] + ["taggings/2", "taggings/3"]
    installation.start()
    wait_until(
        lambda: all(call_api(installation, path)["state"] not in ("queued", "running") for path in paths),
        timeout_seconds=240,
    )
    assert [work for path in paths if (work := call_api(installation, path))["state"] != "done"] == []
    for tagging_id, expected_meaning in [(2, "Chess piece"), (3, "other")]:
        first_line = call_api(installation, f"taggings/{tagging_id}/download").splitlines()[0]
        assert json.loads(first_line)["meaning"] == expected_meaning


@pytest.mark.slow
def test_exported_models_answer_as_recorded():
    answers = Bundle.load(RELEASE_DIRECTORY / "models.zip").predict_batch(RECORDED["questions"])
    assert find_changed_answers(answers) == []

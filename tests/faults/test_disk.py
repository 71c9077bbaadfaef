"""A disk that fills up during an import."""

import json
import random
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.polling import wait_until
from tests.support.services import require_dependency

REMAINING_FREE_BYTES = 6 * 2**20
DOCUMENT_COUNT = 1500
"""Together they need more than `REMAINING_FREE_BYTES`."""


@contextmanager
def mount_small_disk():
    """Mount a file system of 100 MB on a temporary directory, and yield its path."""
    with tempfile.TemporaryDirectory() as directory:
        result = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", directory], capture_output=True)
        require_dependency(result.returncode == 0, "only root can mount a small disk")
        try:
            yield Path(directory)
        finally:
            subprocess.run(["umount", "--lazy", directory], check=True)


def move_database_to_disk(deployment, disk_path):
    """Make `deployment`, which must not have created its tables yet, store them under `disk_path`."""
    if deployment.postgres:
        deployment.postgres.grant_ownership(disk_path)
        deployment.execute_sql(f"CREATE TABLESPACE small LOCATION '{disk_path}'")
        deployment.execute_sql("ALTER DATABASE postgres SET default_tablespace = small")
    else:
        deployment.machines[0].env |= {"CLEARSENSE_HOME": str(disk_path), "TMPDIR": str(disk_path)}


def write_random_documents(path):
    """Write `DOCUMENT_COUNT` documents of random words, which compress poorly, to the JSON Lines file `path`."""
    rng = random.Random(0)
    lines = [json.dumps({"text": rng.randbytes(3000).hex(" ", 4)}) for _ in range(DOCUMENT_COUNT)]
    path.write_text("\n".join(lines))


def test_an_import_that_fills_the_disk_changes_nothing(create_deployment):
    with ExitStack() as stack:
        disk_path = stack.enter_context(mount_small_disk())
        deployment = stack.enter_context(create_deployment())
        move_database_to_disk(deployment, disk_path)
        stack.enter_context(deployment)
        deployment.start()
        version_id = deployment.create_trained_term("queen")
        context_count = deployment.send_request("contexts").json()["count"]
        documents_path = deployment.directory / "documents.jsonl"
        write_random_documents(documents_path)
        filler_path = disk_path / "filler"
        filler_path.write_bytes(bytes(shutil.disk_usage(disk_path).free - REMAINING_FREE_BYTES))

        result = deployment.run_command("import", "documents", documents_path, check=False)
        assert result.returncode == 1
        assert "disk is full" in result.stderr
        assert "Traceback" not in result.stderr

        files = {"file": (documents_path.name, documents_path.read_text())}
        response = deployment.send_request("imports", data={"kind": "documents"}, files=files)
        assert response.status_code == 503
        assert response.json()["error"]["code"] == "disk_full"

        assert "No documents" in deployment.send_request("sources/local/check", {}).text
        assert deployment.send_request("contexts").json()["count"] == context_count
        assert deployment.get_served_version_id("queen") == version_id

        # With space again, the workers delete the rows of the failed imports, and the same import succeeds.
        filler_path.unlink()
        wait_until(lambda: deployment.execute_sql("SELECT count(*) FROM corpus_document") == [(0,)])
        deployment.run_command("import", "documents", documents_path)
        assert f"{DOCUMENT_COUNT:,}" in deployment.send_request("sources/local/check", {}).text
        job_id = deployment.enqueue_job("train", "queen")
        assert deployment.wait_for_job(job_id)["state"] == "done"

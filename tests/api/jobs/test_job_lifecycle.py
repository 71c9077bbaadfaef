"""Starting, cancelling and retrying a job through the endpoint `jobs`."""

from labeling.workflows.jobs import claim_and_run_job
from tests.support import factories


def test_job_is_started_cancelled_and_retried(create_api_client, admin, queen):
    api_client = create_api_client(admin)
    factories.create_queen_documents()

    [job] = api_client.post("/api/v1/jobs", {"kind": "collect", "terms": ["Queen"]}).json()["results"]
    assert api_client.post(f"/api/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"

    retried_job = api_client.post(f"/api/v1/jobs/{job['id']}/retry").json()
    claim_and_run_job(retried_job["id"])
    assert api_client.get(f"/api/v1/jobs/{retried_job['id']}").json()["state"] == "done"


def test_job_with_an_unknown_provider_or_an_unsupported_argument_is_rejected(create_api_client, admin, queen):
    api_client = create_api_client(admin)
    assert api_client.post("/api/v1/jobs", {"kind": "train", "provider": "magic"}).status_code == 400
    assert api_client.post("/api/v1/jobs", {"kind": "collect", "mode": "binary"}).status_code == 400

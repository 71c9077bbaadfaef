"""Starting to learn terms through the API: explicitly, and when a prediction names an unknown term."""

import pytest

from labeling.accounts.models import SiteSettings
from labeling.inventory.models import Term
from labeling.jobs.models import Job


def test_learn_queues_one_job_per_distinct_term_and_rejects_an_invalid_list_whole(create_api_client, admin, queen):
    api_client = create_api_client(admin)
    response = api_client.post("/api/v1/learn", {"terms": ["grúa", "QUEEN", "Grúa"], "language": "es"})
    jobs = response.json()["results"]
    assert sorted((job["term"], job["kind"]) for job in jobs) == [("grúa", "learn"), ("queen", "learn")]
    assert dict(Term.objects.values_list("name", "language")) == {"grúa": "es", "queen": "en"}

    assert api_client.post("/api/v1/learn", {"terms": ["fine", "?"]}).status_code == 400
    assert Term.objects.count() == 2


@pytest.mark.parametrize(("hourly_limit", "expected_job_count"), [(0, 0), (2, 2)])
def test_predictions_start_learning_unknown_terms_up_to_the_hourly_limit(
    create_api_client, client_user, hourly_limit, expected_job_count
):
    SiteSettings.objects.create(pk=1, learn_per_hour=hourly_limit)
    items = [{"term": name, "context": "private words"} for name in ("?", "x" * 99, "crane", "mole", "seal")]
    response = create_api_client(client_user).post("/api/v1/predict/batch", {"items": items})
    error_codes = [result["error"]["code"] for result in response.json()["results"]]
    assert error_codes.count("not_trained") == expected_job_count
    assert Job.objects.count() == expected_job_count

"""The history of meanings through the API."""

import pytest

from tests.support import factories


@pytest.fixture
def api(create_api_client, admin):
    return create_api_client(admin)


def test_a_change_to_a_merged_meaning_is_refused(api, queen):
    band, chess = queen.meanings.all()
    assert api.post(f"/api/v1/meanings/{chess.pk}/merge", {"into": band.pk}).status_code == 200

    responses = [
        api.patch(f"/api/v1/meanings/{chess.pk}", {"description": "A piece."}),
        api.post(f"/api/v1/meanings/{chess.pk}/merge", {"into": band.pk}),
        api.post(f"/api/v1/meanings/{band.pk}/merge", {"into": chess.pk}),
        api.post(f"/api/v1/meanings/{chess.pk}/restore"),
    ]

    for response in responses:
        assert response.status_code == 409
        assert "merged into Band" in response.json()["error"]["message"]


def test_a_retired_meaning_is_listed_on_request_and_can_be_restored(api, queen):
    url = f"/api/v1/meanings/{queen.target_id}"
    assert api.patch(url, {"name": "Group"}).json()["former_names"] == ["Band"]
    assert api.delete(url).status_code == 204

    [retired_meaning] = api.get("/api/v1/meanings?retired=true").json()["results"]
    assert (retired_meaning["name"], retired_meaning["status"]) == ("Group", "retired")
    assert [meaning["name"] for meaning in api.get("/api/v1/meanings").json()["results"]] == ["Chess"]

    assert api.post(f"{url}/restore").json()["status"] == ""
    assert api.get(url).status_code == 200


def test_a_duplicate_name_is_refused_in_plain_words(api, queen):
    response = api.post("/api/v1/meanings", {"term": queen.pk, "name": "band"})

    assert response.status_code == 400
    assert "There is already a meaning “Band”." in response.json()["error"]["message"]
    assert "onstraint" not in response.text


def test_a_ruling_for_a_retired_meaning_is_refused(api, queen):
    context = factories.create_context(queen, "The queen sang.")
    api.delete(f"/api/v1/meanings/{queen.target_id}")

    assert api.post(f"/api/v1/contexts/{context.pk}/rule", {"meaning": queen.target_id}).status_code == 409

"""Malformed ids and unknown fields, across the admin API."""

import pytest

URLS_ENDING_IN_AN_ID = [
    "/api/v1/jobs?term=",
    "/api/v1/history?context=",
    "/api/v1/contexts?study=",
    "/api/v1/contexts/",
    "/api/v1/studies/quality?study=",
    "/api/v1/terms/",
]


@pytest.mark.parametrize("invalid_id", ["%00", "9" * 30, "-1", "1e400", "%C2%B2"])
def test_an_invalid_id_is_rejected(create_api_client, admin, queen, invalid_id):
    client = create_api_client(admin)
    for url in URLS_ENDING_IN_AN_ID:
        assert client.get(url + invalid_id).status_code in (400, 404)


@pytest.mark.parametrize(
    ("method", "path_template", "body"),
    [
        ("post", "jobs", {"kind": "train", "term": "queen"}),
        ("patch", "settings", {"training_document": 5}),
        ("post", "terms", {"name": "crane", "meanings": [{"name": "Bird", "seeds": ["wetland"]}]}),
        ("post", "exclusions", {"kind": "site", "values": ["example.org"]}),
        ("post", "terms/{term_id}/adopt", {"candidates": [{"id": 1, "seeds": ["wetland"]}]}),
    ],
)
def test_an_unknown_field_is_rejected(admin_api, queen, method, path_template, body):
    send_request = getattr(admin_api, method)
    response_body = send_request(path_template.format(term_id=queen.pk), body, expected_status=400)
    assert "There is no field" in response_body["error"]["message"]


@pytest.mark.parametrize("terms", [[], [10**6], [2**70], ["queen"], [None], [[1]], "1"])
def test_a_study_accepts_only_ids_of_existing_terms(admin_api, terms):
    admin_api.post("studies", {"name": "New", "terms": terms}, expected_status=400)

"""The endpoints `terms` and `meanings`."""

import pytest

from tests.support import factories


@pytest.fixture
def api_client(create_api_client, admin):
    """An admin's API client."""
    return create_api_client(admin)


@pytest.mark.parametrize("name", ["B-52", "C++", "AT&T", "Café", "red hot chili peppers"])
def test_term_is_created_with_its_meanings_and_found_by_search(api_client, queen, name):
    body = {"name": name, "query_templates": ["{term} {seed} news"], "meanings": [{"name": "A", "seed_phrases": ["x"]}]}

    created_term = api_client.post("/api/v1/terms", body).json()

    assert created_term["query_templates"] == ["{term} {seed} news"]
    assert created_term["meanings"][0]["seed_phrases"] == ["x"]
    assert api_client.get("/api/v1/terms", {"search": name.lower()}).json()["results"] == [created_term]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"name": " QUEEN "}, "already a term"),
        ({"name": "?!"}, "letter or digit"),
        ({"name": "x", "language": "English"}, "language"),
        ({"name": "x", "query_templates": ["{term.__class__} {seed}"]}, "template needs"),
        ({"name": "x", "meanings": [{"name": "Other"}]}, "editors always have"),
        ({"name": "x", "meanings": [{"name": "a"}, {"name": "A"}]}, "already a meaning"),
        ({"name": "x", "meanings": [{"name": "a", "link": "javascript:alert(1)"}]}, "valid URL"),
    ],
)
def test_invalid_term_is_rejected_and_not_saved(api_client, queen, body, expected_message):
    response = api_client.post("/api/v1/terms", body)

    assert response.status_code == 400
    assert expected_message in response.json()["error"]["message"]
    assert api_client.get("/api/v1/terms").json()["count"] == 1


def test_target_must_be_a_meaning_of_the_same_term(api_client, queen):
    term_url = f"/api/v1/terms/{queen.pk}"
    spy = factories.create_term("mole", {"Spy": []}).meanings.get()
    chess = queen.meanings.get(name="Chess")

    assert api_client.patch(term_url, {"target": spy.pk}).status_code == 400
    assert api_client.patch(term_url, {"target": chess.pk}).json()["target"] == chess.pk


def test_meaning_is_created_updated_and_retired(api_client, queen):
    created_meaning = api_client.post("/api/v1/meanings", {"term": queen.pk, "name": "Bee"}).json()
    meaning_url = f"/api/v1/meanings/{created_meaning['id']}"

    updated_meaning = api_client.patch(meaning_url, {"seed_phrases": ["hive", " hive", "honey"]}).json()
    assert updated_meaning["seed_phrases"] == ["hive", "honey"]

    assert api_client.delete(meaning_url).status_code == 204
    listed_meanings = api_client.get(f"/api/v1/terms/{queen.pk}").json()["meanings"]
    assert [meaning["name"] for meaning in listed_meanings] == ["Band", "Chess"]
    assert queen.meanings.count() == 3


def test_client_lists_terms_with_their_providers_in_a_constant_number_of_queries(
    create_api_client, client_user, trained_queen, django_assert_max_num_queries
):
    for index in range(20):
        factories.create_term(f"term {index}", {"A": ["x"], "B": ["y"]})
    api_client = create_api_client(client_user)

    with django_assert_max_num_queries(8):
        terms = api_client.get("/api/v1/terms").json()["results"]

    assert "naive-bayes" in terms[0]["providers"]
    assert terms[1]["providers"] == []


def test_mention_rules_are_written_and_read(api_client):
    body = {
        "name": "jaguar",
        "excluded_phrases": ["Fender  Jaguar"],
        "meanings_complete": True,
        "meanings": [{"name": "Car maker", "aliases": ["JLR"]}],
    }

    term = api_client.post("/api/v1/terms", body).json()
    [meaning] = term["meanings"]
    assert term["excluded_phrases"] == ["Fender Jaguar"]
    assert term["meanings_complete"] is True
    assert term["target"] is None
    assert meaning["aliases"] == ["JLR"]

    api_client.patch(f"/api/v1/meanings/{meaning['id']}", {"aliases": ["Jag"]})
    api_client.patch(f"/api/v1/terms/{term['id']}", {"meanings_complete": False})
    [term] = api_client.get("/api/v1/terms", {"search": "jag"}).json()["results"]
    assert term["excluded_phrases"] == ["Fender Jaguar"]
    assert term["meanings_complete"] is False
    assert term["meanings"][0]["aliases"] == ["Jag"]


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"excluded_phrases": ["big cat"]}, "excluded_phrases: The excluded phrase “big cat” must contain"),
        ({"excluded_phrases": "Fender Jaguar"}, "excluded_phrases: Expected a list"),
        ({"meanings": [{"name": "A", "aliases": ["JLR"]}, {"name": "B", "aliases": ["JLR"]}]}, "aliases: The alias"),
    ],
)
def test_invalid_mention_rule_is_rejected_with_the_name_of_its_field(api_client, fields, expected_message):
    response = api_client.post("/api/v1/terms", {"name": "jaguar"} | fields)

    assert response.status_code == 400
    assert expected_message in response.json()["error"]["message"]
    assert api_client.get("/api/v1/terms").json()["count"] == 0

"""Reading and excluding collected documents, and collecting a new test set, through the API."""

from tests.support import factories


def list_excluded_seed_phrases(admin_api, term):
    seed_phrases = admin_api.get(f"terms/{term.pk}/health")["seeds"]
    return [seed_phrase["value"] for seed_phrase in seed_phrases if seed_phrase["excluded"]]


def test_documents_are_read_and_excluded(admin_api, trained_queen):
    term = trained_queen
    hits = admin_api.get(f"hits?term={term.pk}&meaning={term.target_id}")["results"]
    assert {hit["found_by"] for hit in hits} == {"album guitar", "tour"}
    document_id = hits[0]["document"]["id"]
    assert "queen" in admin_api.get(f"documents/{document_id}")["text"]

    exclusion = admin_api.post("exclusions", {"term": term.pk, "kind": "seed", "value": "tour"}, expected_status=201)
    assert list_excluded_seed_phrases(admin_api, term) == ["tour"]
    assert admin_api.list_values(f"exclusions?term={term.pk}", "value") == ["tour"]

    admin_api.delete(f"exclusions/{exclusion['id']}")
    assert list_excluded_seed_phrases(admin_api, term) == []


def test_creating_a_test_set_queues_its_collection(admin_api):
    admin_api.post("test-sets", expected_status=400)  # there are no terms to collect for
    factories.create_queen()
    test_set = admin_api.post("test-sets", expected_status=202)
    assert admin_api.list_values("test-sets?kind=seeds") == [test_set["id"]]
    assert admin_api.list_values("jobs?state=queued", "kind") == ["collect"]

"""Adding meanings through the API: from proposed candidates, and from contexts that were judged "other"."""

import pytest

from labeling.discovery.models import Candidate
from tests.support import factories


def test_a_candidate_is_adopted_under_a_new_name(admin_api):
    term = factories.create_term("crane", {})
    bird_candidate = Candidate.objects.create(term=term, name="Gruidae", seed_phrases=["marsh"])
    Candidate.objects.create(term=term, name="Fly", seed_phrases=["marsh"])
    assert admin_api.list_values(f"candidates?term={term.pk}", "name") == ["Gruidae", "Fly"]

    adopt_path = f"terms/{term.pk}/adopt"
    admin_api.post(adopt_path, {"candidates": [{"id": 0}]}, expected_status=400)
    [meaning] = admin_api.post(adopt_path, {"candidates": [{"id": bird_candidate.pk, "name": "Bird"}]})["meanings"]
    assert meaning["name"] == "Bird"
    assert meaning["seed_phrases"] == ["marsh"]
    assert admin_api.list_values("candidates") == []
    assert admin_api.list_values("jobs", "kind") == ["learn"]


@pytest.mark.slow
def test_a_meaning_is_split_off_from_other(admin_api, queen):
    context = factories.create_context(queen, "The queen left the hive.", "other")
    others_path = f"terms/{queen.pk}/others"
    [group] = admin_api.get(others_path)["groups"]
    assert [grouped_context["id"] for grouped_context in group["contexts"]] == [context.pk]

    result = admin_api.post(others_path, {"name": "Bee", "contexts": [context.pk]}, expected_status=201)
    assert result["reopened"] == 1
    assert admin_api.list_values("contexts?waiting=true") == [context.pk]


def test_contexts_get_an_existing_meaning(admin_api, queen):
    context = factories.create_context(queen, "The queen took the rook.", "other")
    others_path = f"terms/{queen.pk}/others"
    body = {"name": "chess", "existing": True, "contexts": [context.pk]}
    assert "no meaning “Bee”" in admin_api.post(others_path, body | {"name": "Bee"}, 400)["error"]["message"]
    admin_api.post(others_path, body | {"description": "A piece"}, 400)

    result = admin_api.post(others_path, body, 201)

    assert (result["labelled"], result["reopened"], result["ignored"]) == (1, 0, 0)
    assert admin_api.get(f"contexts/{context.pk}")["meanings"] == [queen.meanings.get(name="Chess").pk]

"""The endpoints `predict` and `predict/batch`."""

import pytest

from clearsense.api.serializers.serving import MAX_BATCH_SIZE
from labeling.inventory.services import save_meaning, save_term
from labeling.serving.model_cache import load_model
from labeling.serving.models import ModelFile
from labeling.serving.policy import update_settings
from providers.registry import DEFAULT_PROVIDER
from tests.support import factories
from tests.support.jobs import run_job_inline

PREDICT_URL = "/api/v1/predict"
BATCH_URL = "/api/v1/predict/batch"
CHESS_REQUEST = {"term": "Queen", "context": "🚀 The queen's rook took a pawn and a bishop."}


@pytest.fixture
def api_client(create_api_client, client_user, trained_queen):
    """The API client of a user with the client role, on a site where "queen" is trained."""
    return create_api_client(client_user)


def fetch_answer(api_client, body):
    """Post `body` to `predict`, and return the decoded response."""
    return api_client.post(PREDICT_URL, body).json()


def test_answer_has_the_documented_fields(api_client, trained_queen):
    answer = fetch_answer(api_client, CHESS_REQUEST)

    assert sum(answer["scores"].values()) == pytest.approx(1)
    assert answer == {
        "term": "queen",
        "meaning": "Chess",
        "meaning_id": trained_queen.meanings.get(name="Chess").pk,
        "confidence": answer["scores"]["Chess"],
        "scores": answer["scores"],
        "start": 6,
        "end": 11,
        "provider": DEFAULT_PROVIDER,
        "model_version": trained_queen.versions.get(provider=DEFAULT_PROVIDER, mode="m-way").pk,
        "flags": [],
        "novelty": answer["novelty"],
    }


def test_provider_comes_from_the_request_or_the_site_settings(api_client):
    assert fetch_answer(api_client, CHESS_REQUEST | {"provider": "naive-bayes"})["provider"] == "naive-bayes"
    update_settings({"chosen_provider": "naive-bayes"})
    assert fetch_answer(api_client, CHESS_REQUEST)["provider"] == "naive-bayes"


@pytest.mark.parametrize("provider", [DEFAULT_PROVIDER, "naive-bayes"])
def test_explanation_starts_with_a_relevant_word_and_its_offsets(api_client, provider):
    answer = fetch_answer(api_client, CHESS_REQUEST | {"explain": True, "provider": provider})

    top_word = answer["explanation"][0]
    assert top_word["text"] == CHESS_REQUEST["context"][top_word["start"] : top_word["end"]]
    assert top_word["text"] in ("rook", "pawn", "bishop")


def test_unlisted_meaning_is_flagged_as_unfamiliar(api_client):
    body = {"term": "queen", "context": "The queen lays eggs while worker bees bring pollen to the hive."}
    assert fetch_answer(api_client, body)["flags"] == ["unfamiliar"]


def test_binary_mode_scores_the_target_against_other(api_client):
    chess_answer = fetch_answer(api_client, CHESS_REQUEST | {"mode": "binary"})
    assert chess_answer["is_target"] is False
    assert chess_answer["meaning"] == "other"
    assert set(chess_answer["scores"]) == {"Band", "other"}

    band_answer = fetch_answer(api_client, {"term": "queen", "context": "queen album tour", "mode": "binary"})
    assert band_answer["is_target"] is True


def test_context_without_the_term_is_answered_and_flagged(api_client):
    answer = fetch_answer(api_client, {"term": "queen", "context": "a new album and a tour"})
    assert (answer["meaning"], answer["start"], answer["flags"]) == ("Band", None, ["term_absent"])


def test_context_of_unknown_words_is_flagged_as_no_evidence(api_client):
    answer = fetch_answer(api_client, {"term": "queen", "context": "queen qwxz vbnm"})
    assert "no_evidence" in answer["flags"]


def test_offsets_select_the_mention(api_client):
    text = "queen rook pawn bishop" + " and" * 300 + " queen" + " album guitar tour" * 2000
    body = {"term": "queen", "context": text}
    second_start = text.rindex("queen")
    second_offsets = {"start": second_start, "end": second_start + len("queen")}

    assert fetch_answer(api_client, body)["meaning"] == "Chess"
    assert fetch_answer(api_client, body | second_offsets)["meaning"] == "Band"


@pytest.mark.parametrize(
    ("invalid_fields", "expected_status", "expected_code"),
    [
        ({"term": "zzyzx"}, 404, "unknown_term"),
        ({"term": "nul\0"}, 404, "unknown_term"),
        ({"provider": "magic"}, 400, "unknown_provider"),
        ({"context": 5}, 400, "invalid"),
        ({"start": 3}, 400, "invalid"),
        ({"start": True, "end": 4}, 400, "invalid"),
        ({"start": 0, "end": 999}, 400, "invalid"),
        ({"mode": "ternary"}, 400, "invalid"),
    ],
)
def test_every_error_has_a_code_and_a_message(api_client, invalid_fields, expected_status, expected_code):
    response = api_client.post(PREDICT_URL, CHESS_REQUEST | invalid_fields)

    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (expected_status, expected_code)
    assert error["message"]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b"{", id="truncated"),
        pytest.param(b"[]", id="not an object"),
        pytest.param(b'{"term": "\xff"}', id="invalid UTF-8"),
        pytest.param(b'{"a":' * 100_000, id="deeply nested"),
        pytest.param(b'{"term": "\\ud800"}', id="lone surrogate"),
    ],
)
def test_malformed_body_gets_a_parse_error(create_api_client, client_user, body):
    response = create_api_client(client_user).post(PREDICT_URL, body, content_type="application/json")
    assert (response.status_code, response.json()["error"]["code"]) == (400, "parse_error")


def test_batch_answers_in_order_with_an_error_for_each_invalid_item(api_client):
    factories.create_term("apollo", {"God": []})
    items = [
        CHESS_REQUEST,
        CHESS_REQUEST | {"term": "zzyzx"},
        CHESS_REQUEST | {"term": "apollo"},
        7,
        CHESS_REQUEST | {"context": "album tour"},
    ]

    results = api_client.post(BATCH_URL, {"items": items}).json()["results"]

    outcomes = [result.get("meaning") or result["error"]["code"] for result in results]
    assert outcomes == ["Chess", "unknown_term", "not_trained", "invalid", "Band"]
    assert results[0] == fetch_answer(api_client, CHESS_REQUEST)


def test_oversized_batch_or_body_gets_status_413(api_client):
    assert api_client.post(BATCH_URL, {"items": [0] * (MAX_BATCH_SIZE + 1)}).status_code == 413
    assert api_client.post(PREDICT_URL, CHESS_REQUEST | {"context": "x" * 17 * 2**20}).status_code == 413


def test_prediction_with_a_warm_cache_makes_no_database_query(api_client, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr("labeling.accounts.cache.REVISION_CHECK_SECONDS", 1000)
    api_client.post(PREDICT_URL, CHESS_REQUEST)
    with django_assert_num_queries(0):
        assert api_client.post(PREDICT_URL, CHESS_REQUEST).status_code == 200


def test_renamed_meaning_and_new_spelling_apply_without_retraining(api_client, trained_queen):
    api_client.post(PREDICT_URL, CHESS_REQUEST)  # fills the cache
    meaning = trained_queen.meanings.get(name="Chess")
    meaning.name = "Piece"
    save_meaning(meaning)
    trained_queen.spellings = ["Dame"]
    save_term(trained_queen)

    answer = fetch_answer(api_client, {"term": "dame", "context": "Dame takes rook and pawn"})

    assert (answer["term"], answer["meaning"], answer["start"]) == ("queen", "Piece", 0)


def test_damaged_model_is_unavailable_until_it_is_retrained(api_client, trained_queen):
    ModelFile.objects.update(content=b"junk")
    load_model.cache_clear()
    assert fetch_answer(api_client, CHESS_REQUEST)["error"]["code"] == "model_unavailable"

    run_job_inline("train", trained_queen)
    assert fetch_answer(api_client, CHESS_REQUEST)["meaning"] == "Chess"

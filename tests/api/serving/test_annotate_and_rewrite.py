"""The endpoints `annotate` and `rewrite`."""

import logging

import pytest

from labeling.accounts.cache import invalidate_cache
from labeling.inventory.services import save_meaning, save_term
from labeling.serving.annotation import MAX_EXPLANATIONS, MAX_MENTIONS, annotate_text
from labeling.serving.models import ActiveModel
from labeling.serving.predictor import predict_one
from labeling.serving.query_expansion import MAX_QUERY_LENGTH, rewrite_query
from providers.answering import MAX_TEXT_LENGTH
from tests.support import factories

CHESS_TEXT = "🚀 The QUEEN's rook took a pawn and a bishop."
BAND_TEXT = "Queen played the album on tour, with a guitar."
CHESS_AND_BAND_TEXT = CHESS_TEXT + " zzz" * 500 + " " + BAND_TEXT


@pytest.fixture
def api_client(create_api_client, client_user, trained_queen):
    """The API client of a user with the client role, on a site where "queen" is trained."""
    return create_api_client(client_user)


def post_json(api_client, endpoint, **body):
    return api_client.post(f"/api/v1/{endpoint}", body)


def fetch_mention_meanings(api_client, **body):
    """Post `body` to `annotate`, and return the name of each mention's meaning."""
    annotation = post_json(api_client, "annotate", **body).json()
    return [mention["meaning"] for mention in annotation["mentions"]]


def fetch_rewritten_query(api_client, **body):
    return post_json(api_client, "rewrite", **body).json()["rewritten"]


def test_each_mention_of_a_trained_term_is_predicted_from_its_own_window(api_client):
    factories.create_term("rook", {"Bird": ["nest"], "Piece": ["board"]})

    annotation = post_json(api_client, "annotate", text=CHESS_AND_BAND_TEXT).json()

    assert annotation["unresolved"] == []
    mentions = annotation["mentions"]
    assert [CHESS_AND_BAND_TEXT[mention["start"] : mention["end"]] for mention in mentions] == ["QUEEN", "Queen"]
    assert [mention["meaning"] for mention in mentions] == ["Chess", "Band"]
    prediction = post_json(api_client, "predict", term="queen", context=CHESS_AND_BAND_TEXT).json()
    assert mentions[0] == prediction | {"category": ""}


def test_annotate_filters_by_target_and_category_and_finds_new_spellings(api_client, trained_queen):
    assert fetch_mention_meanings(api_client, text=CHESS_AND_BAND_TEXT, targets_only=True) == ["Band"]
    assert fetch_mention_meanings(api_client, text=CHESS_AND_BAND_TEXT, categories=["music"]) == []

    trained_queen.category = "Music"
    trained_queen.spellings = ["reine mère"]
    save_term(trained_queen)

    assert fetch_mention_meanings(api_client, text=CHESS_AND_BAND_TEXT, categories=["music"]) == ["Chess", "Band"]
    assert fetch_mention_meanings(api_client, text="rook, pawn, Reine  me\u0300re") == ["Chess"]


def test_mention_without_a_model_is_listed_as_unresolved(api_client):
    annotation = post_json(api_client, "annotate", text=CHESS_TEXT, provider="duluth1").json()

    assert annotation["mentions"] == []
    [mention] = annotation["unresolved"]
    assert (mention["term"], mention["start"], mention["error"]["code"]) == ("queen", 6, "not_trained")


def test_invalid_and_oversized_requests_get_their_error_codes(api_client):
    for expected_code, endpoint, body in [
        ("too_large", "annotate", {"text": "queen " * (MAX_MENTIONS + 1)}),
        ("too_large", "annotate", {"text": "queen " * (MAX_EXPLANATIONS + 1), "explain": True}),
        ("too_large", "annotate", {"text": "x" * (MAX_TEXT_LENGTH + 1)}),
        ("too_large", "rewrite", {"query": "x" * (MAX_QUERY_LENGTH + 1)}),
        ("unknown_provider", "annotate", {"text": "", "provider": "oracle"}),
        ("invalid", "annotate", {"text": 7}),
        ("invalid", "rewrite", {}),
    ]:
        assert post_json(api_client, endpoint, **body).json()["error"]["code"] == expected_code


def test_rewrite_appends_the_keywords_of_the_predicted_meaning(api_client, trained_queen):
    chess = trained_queen.meanings.get(name="Chess")
    chess.link = "https://example.org/chess"
    save_meaning(chess, ["pawn"])

    result = post_json(api_client, "rewrite", query="Queen", context="a rook, a pawn and a bishop").json()

    assert result["rewritten"] == "Queen chess"
    [answer] = result["meanings"]
    assert (answer["meaning"], answer["link"], answer["start"], answer["end"]) == ("Chess", chess.link, 0, 5)
    assert fetch_rewritten_query(api_client, query="queen album tour guitar") == "queen album tour guitar band"
    assert fetch_rewritten_query(api_client, query="best queen", context=BAND_TEXT) == "best queen band"
    assert fetch_rewritten_query(api_client, query="queen band", context=BAND_TEXT) == "queen band"


def test_keywords_omit_search_operators_and_fall_back_to_a_seed_phrase(api_client, trained_queen):
    chess = trained_queen.meanings.get(name="Chess")
    for meaning_name, expected_keywords in [
        ('Queen ("piece" OR -site:x*)', "piece site x"),
        ("queen_2", "rook bishop"),
    ]:
        chess.name = meaning_name
        save_meaning(chess, ["rook bishop", "pawn"])
        assert fetch_rewritten_query(api_client, query="queen", context=CHESS_TEXT) == f"queen {expected_keywords}"


def test_query_is_unchanged_without_evidence_or_confidence(api_client):
    for query in ("queen ", "nothing  ambiguous", ""):
        assert fetch_rewritten_query(api_client, query=query) == query

    ActiveModel.objects.update(min_confidence=1.1)
    invalidate_cache()
    result = post_json(api_client, "rewrite", query="queen", context=CHESS_TEXT).json()

    assert result["rewritten"] == "queen"
    assert result["meanings"][0]["flags"] == ["abstained"]


def test_calls_with_a_warm_cache_make_no_database_query(trained_queen, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr("labeling.accounts.cache.REVISION_CHECK_SECONDS", 3600)

    def call_prediction_services(text):
        predict_one({"term": "queen", "context": text})
        annotate_text({"text": text, "explain": True})
        rewrite_query({"query": "queen", "context": text})

    call_prediction_services(CHESS_TEXT)
    with django_assert_num_queries(0):
        call_prediction_services(CHESS_TEXT + " Checkmate.")


def test_request_text_reaches_neither_the_database_nor_the_log(api_client, django_assert_max_num_queries, caplog):
    text = CHESS_TEXT + " zebrafish"
    with caplog.at_level(logging.DEBUG), django_assert_max_num_queries(100) as queries:
        assert post_json(api_client, "predict", term="queen", context=text).status_code == 200
        assert post_json(api_client, "annotate", text=text).status_code == 200
        assert post_json(api_client, "rewrite", query="queen zebrafish", context=text).status_code == 200
    assert "zebrafish" not in str(queries.captured_queries) + caplog.text

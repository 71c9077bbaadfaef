"""The feedback endpoint, through which clients send contexts to the editors."""

import pytest

from labeling.accounts.models import Role, User
from labeling.corpus.models import CONTEXT_WINDOW_CHARS, Context, Split, TestPart
from labeling.judging.models import Feedback, Judgment, Study
from labeling.judging.services.studies import save_study
from labeling.training.datasets import build_training_set
from tests.support import factories

TEXT = "The queen took a pawn, and the other queen fled."


@pytest.fixture
def post_feedback(create_api_client, client_user, queen):
    """A function that posts `TEXT` as feedback on "queen", with any fields overridden, and returns the JSON body."""
    client = create_api_client(client_user)

    def post_fields(**fields):
        return client.post("/api/v1/feedback", {"term": "Queen", "context": TEXT} | fields).json()

    return post_fields


def test_feedback_is_used_for_training_only_after_an_editor_judges_it(
    post_feedback, create_api_client, queen, editor, client_user
):
    assert post_feedback(meaning="band") == {"term": "queen", "new": True, "waiting": True}
    assert build_training_set(queen).examples == []
    assert not Judgment.objects.exists()

    editor_client = create_api_client(editor)
    chess_id = queen.meanings.get(name="Chess").pk
    [context] = editor_client.post("/api/v1/queue").json()["contexts"]
    assert context["before"] + context["mention"] + context["after"] == TEXT
    response = editor_client.post("/api/v1/judgments", {"context": context["id"], "choice": chess_id, "key": "1"})
    assert response.status_code < 300
    assert len(build_training_set(queen).examples) == 1
    assert not TestPart.objects.exists()

    [feedback] = create_api_client(client_user).get("/api/v1/feedback?term=queen").json()["results"]
    assert feedback["suggestion"] == "Band"
    assert feedback["meanings"] == [chess_id]
    assert post_feedback() == {"term": "queen", "new": False, "waiting": False}


def test_a_duplicate_adds_no_context_but_another_mention_in_the_same_text_does(post_feedback):
    assert post_feedback()["new"]
    assert not post_feedback(meaning="Other")["new"]
    assert not post_feedback(context=TEXT.upper())["new"]
    assert [feedback.suggestion for feedback in Feedback.objects.all()] == ["other"]

    assert post_feedback(start=37, end=42)["new"]
    assert Context.objects.count() == 2


def test_test_contexts_and_test_documents_are_not_stored_for_training(post_feedback, queen):
    factories.create_context(queen, TEXT, "Chess", test_set="held out")
    test_document = next(document for document in factories.create_queen_documents() if document.side == Split.TEST)

    assert not post_feedback(meaning="Band")["new"]
    assert not post_feedback(context=test_document.text)["new"]
    assert list(Context.objects.values_list("split", flat=True)) == [Split.TEST]


@pytest.mark.parametrize("text", [f"It was late. {TEXT} Black resigned.", "The queen took a pawn"])
def test_a_text_that_contains_a_test_context_or_is_part_of_one_is_not_stored(post_feedback, queen, text):
    factories.create_context(queen, TEXT, "Chess", test_set="held out")
    assert post_feedback(context=text) == {"term": "queen", "new": False, "waiting": False}
    assert post_feedback(context="The queen took")["new"]


def test_only_the_window_is_stored_and_other_clients_cannot_list_it(post_feedback, create_api_client, admin):
    post_feedback(context="far " * 1000 + TEXT + " away" * 1000)
    assert len(Context.objects.get().text) <= 2 * CONTEXT_WINDOW_CHARS + len("queen")

    other_client_user = User.objects.create_user("other-client", role=Role.CLIENT)
    assert create_api_client(admin).get("/api/v1/feedback").json()["count"] == 1
    assert create_api_client(other_client_user).get("/api/v1/feedback").json()["count"] == 0


def test_feedback_does_not_wait_in_a_study_that_only_measures(post_feedback, queen):
    save_study(Study(name="Accuracy", work=Study.Work.MEASURE), [queen], [])
    assert post_feedback() == {"term": "queen", "new": True, "waiting": False}


def test_an_invalid_request_stores_nothing(post_feedback):
    assert post_feedback(term="king")["error"]["code"] == "unknown_term"
    assert "Band, Chess, other" in post_feedback(meaning="Bee")["error"]["message"]
    for fields in ({"context": " "}, {"context": "queen\0"}, {"start": 3}, {"start": 3, "end": 999}, {"meaning": []}):
        assert post_feedback(**fields)["error"]["code"] == "invalid"
    assert not Context.objects.exists()


def test_feedback_beyond_the_limit_of_waiting_contexts_is_rejected(post_feedback, monkeypatch):
    monkeypatch.setattr("labeling.judging.services.feedback.MAX_WAITING_FEEDBACK_PER_TERM", 1)
    post_feedback()
    assert post_feedback(context="Another queen.")["error"]["code"] == "conflict"

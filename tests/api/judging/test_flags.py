"""Flagging a context through the API, and withdrawing the leased contexts of a decided term."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from labeling.judging.models import Flag, Judgment, Lease, Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.studies import save_study_and_start_training
from tests.support.evaluation import CHESS_WORDS, ContextSpec, create_scored_term
from tests.support.judging import create_waiting_contexts, judge_context
from tests.support.reviews import load_review_batch, post_review


@pytest.fixture
def context(queen):
    return create_waiting_contexts(queen, 1)[0]


@pytest.fixture
def editor_client(create_api_client, editor):
    return create_api_client(editor)


def post_flag(client, context, question="Is it a bee?"):
    return client.post("/api/v1/judgments", {"context": context.pk, "choice": "flag", "key": "a", "note": question})


def lease_ids(client, **options):
    return [context["id"] for context in client.post("/api/v1/queue", options).json()["contexts"]]


def test_a_flagged_context_is_offered_only_to_other_editors(create_api_client, editor_client, second_editor, context):
    assert lease_ids(editor_client) == [context.pk]
    for _ in range(2):
        assert post_flag(editor_client, context).json()["next"] == []

    assert Flag.objects.get().question == "Is it a bee?"
    assert not Judgment.objects.exists()
    queue = editor_client.post("/api/v1/queue", {"skipped": True}).json()
    assert queue == {"contexts": [], "judged": 0, "waiting": 0, "skipped": 0}
    with patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(days=30)):
        assert lease_ids(editor_client) == []
    assert lease_ids(create_api_client(second_editor)) == [context.pk]


def test_a_flag_needs_a_question_and_access_to_the_context(editor_client, second_editor, queen, context):
    assert post_flag(editor_client, context, " ").status_code == 400
    save_study(Study(name="closed"), [queen], [second_editor])
    assert post_flag(editor_client, context).status_code == 404
    assert not Flag.objects.exists()


def test_unflag_deletes_the_question_and_returns_the_context(editor_client, context):
    post_flag(editor_client, context)
    editor_client.post("/api/v1/judgments", {"context": context.pk, "choice": "unflag", "key": "b"})
    assert not Flag.objects.exists()
    assert lease_ids(editor_client) == [context.pk]


def test_a_reply_returns_the_context_and_only_its_editor_reads_it(
    create_api_client, admin, editor_client, second_editor, context
):
    post_flag(editor_client, context)
    admin_api = create_api_client(admin)
    [item] = load_review_batch(admin_api, kind="flags")["contexts"]
    assert item["flags"] == [{"editor": "editor", "question": "Is it a bee?"}]
    assert post_review(admin_api, item, "reply").status_code == 400

    for _ in range(2):
        assert post_review(admin_api, item, "reply", reason="Bees are other.").status_code == 200
    assert post_review(admin_api, item, "reply", reason="From another tab").status_code == 409

    [flag] = editor_client.get("/api/v1/flags").json()["results"]
    assert (flag["reply"], flag["ruling"]) == ("Bees are other.", None)
    assert create_api_client(second_editor).get("/api/v1/flags").json()["results"] == []
    assert admin_api.get("/api/v1/flags", {"open": "true"}).json()["count"] == 0
    assert lease_ids(editor_client) == [context.pk]

    post_review(admin_api, item, "reply", reason="Bees are other.", undo=True)
    assert admin_api.get("/api/v1/flags", {"open": "true"}).json()["count"] == 1
    assert lease_ids(editor_client) == []


def test_a_ruling_resolves_only_the_flags_that_the_admin_saw(
    create_api_client, admin, editor_client, second_editor, queen, context
):
    post_flag(editor_client, context)
    admin_api = create_api_client(admin)
    [item] = load_review_batch(admin_api, kind="flags")["contexts"]
    post_flag(create_api_client(second_editor), context, "A later question")

    post_review(admin_api, item, queen.target_id, reason="They toured.")

    [flag] = editor_client.get("/api/v1/flags").json()["results"]
    assert (flag["reply"], flag["ruling"]) == ("They toured.", "Band")
    assert Flag.objects.get(resolved_at=None).question == "A later question"


def test_a_gold_context_does_not_test_an_editor_who_flagged_it(admin, editor, second_editor, editor_client, context):
    save_ruling(admin, context.pk, "other", gold=True)
    post_flag(editor_client, context)
    assert judge_context(editor, context, "other").kind == "surplus"
    assert judge_context(second_editor, context, "other").kind == "gold"


def test_the_leased_contexts_of_a_decided_term_are_withdrawn(editor_client):
    term = create_scored_term([ContextSpec(f"{CHESS_WORDS} {number}") for number in range(40)])
    save_study_and_start_training(Study(name="study", work="verdict"), [term], [])
    band_id = term.meanings.get(name="Band").pk  # The model answers Chess, so the term soon fails.

    pending_ids = lease_ids(editor_client)
    withdrawn_ids = []
    while pending_ids and not withdrawn_ids:
        context_id = pending_ids.pop(0)
        body = {"context": context_id, "choice": band_id, "key": str(context_id), "pending": pending_ids}
        response = editor_client.post("/api/v1/judgments", body).json()
        withdrawn_ids = response["withdrawn"]
        pending_ids += [context["id"] for context in response["next"]]

    assert withdrawn_ids == sorted(pending_ids) != []
    assert not Lease.objects.exists()

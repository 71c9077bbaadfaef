"""The endpoints that lease contexts, save judgments and list their history."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.db.models import Count
from django.utils import timezone

from labeling.accounts.models import User
from labeling.corpus.models import Context
from labeling.judging.models import Judgment, Lease, Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import retire_meaning
from tests.support import factories


def request_lease(client):
    """Lease a batch with `client`, and return its contexts."""
    return client.post("/api/v1/queue").json()["contexts"]


def post_judgment(client, context_id, choice, key):
    return client.post("/api/v1/judgments", {"context": context_id, "choice": choice, "key": key})


@pytest.fixture
def context(queen):
    """An unjudged test context whose assumed label is "Band"."""
    return factories.create_context(queen, "🚀 The Queen played", assumed="Band", test_set="set")


@pytest.fixture
def editor_client(create_api_client, editor):
    return create_api_client(editor)


def test_a_leased_context_has_only_the_text_and_the_choices(editor_client, queen, context):
    expected_choices = [
        {"id": meaning.pk, "name": meaning.name, "description": "", "examples": []} for meaning in queen.meanings.all()
    ]
    assert request_lease(editor_client) == [
        {
            "id": context.pk,
            "term": "queen",
            "before": "🚀 The ",
            "mention": "Queen",
            "after": " played",
            "choices": expected_choices,
            "language": "en",
            "guidelines": "",
            "guidelines_html": "",
            "term_guidelines": "",
            "term_guidelines_html": "",
        }
    ]


def test_a_leased_context_reveals_no_assumed_label_or_other_judgment(
    create_api_client, editor_client, second_editor, queen, context
):
    save_study(Study(name="study", overlap=2), [queen], [])
    initial_contexts = request_lease(editor_client)
    assert initial_contexts != []

    Context.objects.update(assumed=queen.meanings.get(name="Chess"))
    post_judgment(create_api_client(second_editor), context.pk, "other", key="a")

    assert request_lease(editor_client) == initial_contexts


def test_a_repeated_key_saves_once_and_a_changed_answer_keeps_the_previous_one(editor_client, queen, context):
    first_response = post_judgment(editor_client, context.pk, "other", key="a")
    repeated_response = post_judgment(editor_client, context.pk, "other", key="a")
    assert repeated_response.json() == first_response.json()
    other_context = factories.create_context(queen, "queen")
    assert post_judgment(editor_client, other_context.pk, "other", key="a").status_code == 409

    post_judgment(editor_client, context.pk, queen.target_id, key="b")

    history = Judgment.objects.order_by("id").values_list("verdict", "current")
    assert list(history) == [("other", False), ("meaning", True)]
    assert Context.objects.get(pk=context.pk).meanings == [queen.target_id]


@pytest.mark.parametrize("choice", ["Band", 999_999, True, None, "disputed", [1]])
def test_a_choice_that_was_not_offered_is_rejected(editor_client, context, choice):
    assert post_judgment(editor_client, context.pk, choice, key="a").status_code == 400
    assert not Judgment.objects.exists()


def test_a_judgment_does_not_overwrite_an_imported_label(editor_client, queen):
    labelled_context = factories.create_context(queen, "queen", "Band")
    post_judgment(editor_client, labelled_context.pk, "other", key="a")
    assert Context.objects.get().meanings == [queen.target_id]


def test_only_its_editor_can_read_or_retract_a_judgment(create_api_client, editor_client, second_editor, context):
    judgment_id = post_judgment(editor_client, context.pk, "other", key="a").json()["id"]
    url = f"/api/v1/judgments/{judgment_id}"

    second_editor_client = create_api_client(second_editor)
    assert second_editor_client.get(url).status_code == 404
    assert second_editor_client.delete(url).status_code == 404
    assert second_editor_client.get("/api/v1/judgments").json()["count"] == 0

    assert editor_client.get(url).json()["shown"]["mention"] == "Queen"
    assert editor_client.delete(url).status_code == 204
    assert Context.objects.get().waiting is True
    assert Judgment.objects.count() == 2


def test_by_program_is_set_for_a_token_but_not_for_a_session(editor_client, client, editor, context):
    post_judgment(editor_client, context.pk, "other", key="a")
    client.force_login(editor)
    client.post("/api/v1/judgments", {"context": context.pk, "choice": "other", "key": "b"}, "application/json")
    assert list(Judgment.objects.order_by("id").values_list("by_program", flat=True)) == [True, False]


def test_the_history_has_the_meanings_that_each_judgment_was_offered(
    create_api_client, admin, editor_client, queen, context
):
    band, chess = queen.meanings.all()
    post_judgment(editor_client, context.pk, chess.pk, key="a")
    retire_meaning(chess)
    post_judgment(editor_client, context.pk, band.pk, key="b")

    newer, older = create_api_client(admin).get("/api/v1/history").json()["results"]

    assert (older["said"], older["offered"]) == ("Chess", [band.pk, chess.pk])
    assert (newer["said"], newer["offered"]) == ("Band", [band.pk])


@pytest.mark.django_db(transaction=True)
def test_concurrent_editors_give_each_context_exactly_two_votes_despite_an_abandoned_lease(create_api_client):
    term = factories.create_queen()
    for text in factories.generate_sentences("Band", 30):
        factories.create_context(term, text, test_set="set")
    save_study(Study(name="study", overlap=2), [term], [])
    editors = [User.objects.create(username=f"editor{number}") for number in range(5)]
    inactive_client, *active_clients = [create_api_client(editor) for editor in editors]
    abandoned_contexts = request_lease(inactive_client)

    def judge_until_queue_is_empty(client):
        while leased_contexts := request_lease(client):
            while leased_contexts:
                context_id = leased_contexts.pop(0)["id"]
                response = post_judgment(client, context_id, "other", key=f"key {context_id}")
                leased_contexts += response.json()["next"]
        connection.close()

    for _ in range(2):  # The second round judges the abandoned contexts, after their lease has expired.
        with ThreadPoolExecutor(4) as executor:
            list(executor.map(judge_until_queue_is_empty, active_clients))
        Lease.objects.update(expires_at=timezone.now())

    assert Judgment.objects.filter(kind="vote").count() == Judgment.objects.count() == 60
    contexts = Context.objects.annotate(editor_count=Count("judgments__editor", distinct=True))
    assert set(contexts.values_list("editor_count", "waiting")) == {(2, False)}

    abandoned_context_id = abandoned_contexts[0]["id"]
    post_judgment(inactive_client, abandoned_context_id, "cannot tell", key="late")
    assert Judgment.objects.get(key="late").kind == "surplus"
    assert Context.objects.get(pk=abandoned_context_id).verdict == "other"


def test_a_test_set_restricts_the_queue_the_counts_and_the_next_contexts(editor_client, admin, queen):
    chosen_ids = {factories.create_context(queen, f"queen {number}", test_set="chosen").pk for number in range(12)}
    for test_set in ("another", None):
        for number in range(12):
            factories.create_context(queen, f"queen {test_set} {number}", test_set=test_set)
    save_ruling(admin, factories.create_context(queen, "queen of gold", test_set="another").pk, "other", gold=True)
    save_study(Study(name="study", work="both", gold_percent=50), [queen], [])
    post_judgment(editor_client, Context.objects.filter(split="train").first().pk, "other", key="elsewhere")
    filters = {"test_set": Context.objects.get(pk=min(chosen_ids)).test_set_id}

    queue = editor_client.post("/api/v1/queue", filters).json()
    assert (queue["judged"], queue["waiting"]) == (0, 12)
    judged_ids = set()
    pending_contexts = queue["contexts"]
    while pending_contexts:
        context_id = pending_contexts.pop(0)["id"]
        body = {"context": context_id, "choice": "other", "key": str(context_id), **filters}
        pending_contexts += editor_client.post("/api/v1/judgments", body).json()["next"]
        judged_ids.add(context_id)

    assert judged_ids == chosen_ids
    assert editor_client.get("/api/v1/judgments", filters).json()["count"] == 12


def test_unskip_ends_a_skip_and_never_retracts_an_answer(editor_client, editor, context):
    post_judgment(editor_client, context.pk, "skip", key="a")
    assert post_judgment(editor_client, context.pk, "unskip", key="b").json()["id"] is None
    assert editor.leases.get().skipped is False

    post_judgment(editor_client, context.pk, "other", key="c")
    post_judgment(editor_client, context.pk, "unskip", key="b")  # A second tab repeats it.

    assert Judgment.objects.values_list("verdict", "current").get() == ("other", True)


def test_the_current_choices_come_on_request_and_with_an_answer_that_names_the_offered_ones(
    editor_client, second_editor, queen, context
):
    band, chess = queen.meanings.all()
    retire_meaning(chess)
    expected_choices = [{"id": band.pk, "name": "Band", "description": "", "examples": []}]
    assert editor_client.get("/api/v1/queue", {"context": context.pk}).json()["choices"] == expected_choices

    body = {"context": context.pk, "key": "a", "offered": [band.pk, chess.pk]}
    assert editor_client.post("/api/v1/judgments", body | {"choice": chess.pk}).status_code == 409
    assert editor_client.post("/api/v1/judgments", body | {"choice": band.pk}).json()["choices"] == expected_choices

    unleased_context = factories.create_context(queen, "queen", test_set="set")
    save_study(Study(name="closed"), [queen], [second_editor])
    assert editor_client.get("/api/v1/queue", {"context": unleased_context.pk}).status_code == 404

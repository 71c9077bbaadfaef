"""Judging through the API in a large study and on a busy database. benchmarks/judging.py measures the timings."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.accounts.models import Role, User
from labeling.corpus.models import Context, Document
from labeling.formats.importers.examples.importer import ExampleImporter
from labeling.formats.readers.rows import Row
from labeling.judging.models import Judgment, Lease, QueueCursor
from labeling.judging.selection import LEASE_SIZE
from tests.support import factories
from tests.support.bulk_factories import insert_judgments, insert_waiting_contexts
from tests.support.jobs import run_job_inline

IMPORT_TIMEOUT_SECONDS = 120


def judge_contexts(client, count):
    """Lease contexts with `client` as the judging page does, and answer `count` of them with the first meaning."""
    leased_contexts = deque(client.post("/api/v1/queue", {}).json()["contexts"])
    for _ in range(count):
        context = leased_contexts.popleft()
        answer = {"context": context["id"], "choice": context["choices"][0]["id"], "key": str(context["id"])}
        response = client.post("/api/v1/judgments", answer)
        assert response.status_code == 201, response.text
        leased_contexts.extend(response.json()["next"])


def capture_judging_queries(client):
    """Return the SQL of the queries that leasing and ten judgments make, starting from an unused queue."""
    Lease.objects.all().delete()
    QueueCursor.objects.all().delete()
    with CaptureQueriesContext(connection) as queries:
        judge_contexts(client, 10)
    # The number of queries on accounts depends on timing, because tokens are cached for a fixed time.
    return [query["sql"] for query in queries if 'FROM "accounts_' not in query["sql"]]


def test_the_query_count_is_independent_of_study_size_and_reads_no_document(queen, editor, create_api_client):
    client = create_api_client(editor)
    insert_waiting_contexts(queen, 100)
    small_study_queries = capture_judging_queries(client)

    insert_waiting_contexts(queen, 19_900)
    insert_judgments(queen, editor, unjudged_count=200)
    [large_document] = factories.create_documents(["The queen sang. " * 43_000])
    Context.objects.filter(waiting=True).update(document=large_document)
    assert Judgment.objects.count() == 19_800
    assert len(large_document.text) == 688_000
    large_study_queries = capture_judging_queries(client)

    assert len(large_study_queries) == len(small_study_queries)
    assert not any(Document._meta.db_table in sql for sql in large_study_queries)


@pytest.mark.django_db(transaction=True)
def test_eight_editors_lose_no_judgment_during_an_import_and_a_training_job(queen, create_api_client):
    for meaning_name in factories.TOPIC_WORDS:
        for text in factories.generate_sentences(meaning_name, 10):
            factories.create_context(queen, text, meaning_name)
    insert_waiting_contexts(queen, 400 + 8 * 2 * LEASE_SIZE)  # Each editor may end with two unjudged batches.
    editors = [User.objects.create_user(f"editor-{number}", role=Role.EDITOR) for number in range(8)]
    clients = [create_api_client(editor) for editor in editors]
    import_is_writing = Event()

    def generate_rows():
        for number, text in enumerate(factories.generate_sentences("Band", 20_000)):
            yield Row(number, {"term": "queen", "context": f"{text} {number}", "meaning": "Band"})
        import_is_writing.set()  # The importer starts to write when it has read the last row.

    def run_import():
        try:
            return ExampleImporter("rows").import_rows(generate_rows())
        finally:
            connection.close()

    def run_during_import(function, *args, **kwargs):
        try:
            assert import_is_writing.wait(IMPORT_TIMEOUT_SECONDS)
            return function(*args, **kwargs)
        finally:
            connection.close()

    with ThreadPoolExecutor(10) as executor:
        import_future = executor.submit(run_import)
        training_future = executor.submit(run_during_import, run_job_inline, "train", queen, provider="naive-bayes")
        judging_futures = [executor.submit(run_during_import, judge_contexts, client, 50) for client in clients]
    for future in judging_futures:
        future.result()  # Re-raises a failed assertion.

    assert import_future.result().counts["New training contexts"] == 20_000
    assert training_future.result().state == "done"
    judgments = list(Judgment.objects.all())
    assert len(judgments) == 400
    assert len({judgment.context_id for judgment in judgments}) == 400
    assert {judgment.kind for judgment in judgments} == {"vote"}
    assert Context.objects.filter(split="test", waiting=False, verdict="meaning").count() == 400


def test_saving_a_judgment_makes_a_fixed_number_of_queries(queen, editor, create_api_client):
    client = create_api_client(editor)
    insert_waiting_contexts(queen, 20)
    context = client.post("/api/v1/queue", {}).json()["contexts"][0]
    offered_ids = [choice["id"] for choice in context["choices"]]
    answer = {"context": context["id"], "choice": offered_ids[0], "key": "key", "offered": offered_ids}

    with CaptureQueriesContext(connection) as queries:
        assert client.post("/api/v1/judgments", answer).status_code == 201

    ignored_fragments = ('FROM "accounts_', "SAVEPOINT")
    statements = [query["sql"] for query in queries if not any(map(query["sql"].count, ignored_fragments))]
    # PostgreSQL also locks the term, and then reads the context again.
    assert len(statements) == (10 if connection.vendor == "sqlite" else 12)

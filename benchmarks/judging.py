"""The latency of judging, against a real `clearsense start` on SQLite: python -m benchmarks.judging"""

import json
import os
import time
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median
from typing import NamedTuple

from benchmarks.harness import SCRATCH_DIRECTORY, JsonRow, Measurement, print_table, reset_database, write_json_lines

# isort: split
from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from labeling.accounts.models import Role, User
from labeling.corpus.models import Context
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Lease, QueueCursor, Study
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.bulk_factories import insert_judgments, insert_waiting_contexts
from tests.support.installation import Installation

CONTEXT_COUNTS = (3_000, 100_000, 1_000_000)
OVERLAP_CONTEXT_COUNT = 100_000
"""The one of `CONTEXT_COUNTS` at which a study with two judgments per context is measured too."""
EDITOR_COUNT = 8
SAVES_PER_SESSION = 100
QUEUE_OPENINGS_PER_SESSION = 3
IMPORTED_ROW_COUNT = 100_000
CSRF_TOKEN = "c" * 32


class SessionTimes(NamedTuple):
    """The latencies in one editor's session."""

    open_milliseconds: float
    """The median for opening the queue."""
    save_milliseconds: list[float]
    """For each save of a judgment, whose response also holds the next contexts."""


def build_judgment_body(context: JsonRow) -> JsonRow:
    """Return the request body that judges `context`, as the API sent it, with its first choice."""
    return {"context": context["id"], "choice": context["choices"][0]["id"], "key": uuid.uuid4().hex, "seconds": 1.5}


class SimulatedEditor:
    """Sends the judging page's requests to the server at `url`, with the session cookie of `user`."""

    def __init__(self, user: User, url: str) -> None:
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(user)
        session_key = self.client.cookies[settings.SESSION_COOKIE_NAME].value
        cookie = f"{settings.SESSION_COOKIE_NAME}={session_key}; {settings.CSRF_COOKIE_NAME}={CSRF_TOKEN}"
        self.headers = {"Cookie": cookie, "X-CSRFToken": CSRF_TOKEN, "Content-Type": "application/json"}
        self.address = url.removeprefix("http://")

    def _post_json(self, http_connection: HTTPConnection, path: str, body: JsonRow) -> tuple[JsonRow, float]:
        """Post `body` to the API's `path`, and return the response body and the latency in milliseconds."""
        start_time = time.perf_counter()
        http_connection.request("POST", f"/api/v1/{path}", json.dumps(body).encode(), self.headers)
        response = http_connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"POST {path} gave {response.status}: {content!r}")
        return json.loads(content), (time.perf_counter() - start_time) * 1000

    def open_queue(self) -> None:
        """Open the queue once, which warms the server up."""
        with closing(HTTPConnection(self.address)) as http_connection:
            self._post_json(http_connection, "queue", {})

    def run_session(self, save_count: int = SAVES_PER_SESSION) -> SessionTimes:
        """Open the queue and judge up to `save_count` contexts, over one connection."""
        with closing(HTTPConnection(self.address)) as http_connection:
            open_times = []
            for _ in range(QUEUE_OPENINGS_PER_SESSION):
                queue, milliseconds = self._post_json(http_connection, "queue", {})
                open_times.append(milliseconds)

            leased_contexts = deque(queue["contexts"])
            save_times: list[float] = []
            while leased_contexts and len(save_times) < save_count:
                body = build_judgment_body(leased_contexts.popleft())
                result, milliseconds = self._post_json(http_connection, "judgments", body)
                leased_contexts.extend(result["next"])
                save_times.append(milliseconds)
        return SessionTimes(median(open_times), save_times)

    def count_queries(self) -> int:
        """Return the SQL query count for opening the queue and five saves, the last of which leases more contexts."""
        with CaptureQueriesContext(connection) as queries:
            queue = self.client.post("/api/v1/queue", {}, "application/json").json()
            for context in queue["contexts"][:5]:
                self.client.post("/api/v1/judgments", build_judgment_body(context), "application/json")
        return len(queries)


def measure_throughput(editors: list[SimulatedEditor]) -> float:
    """Return the saves per second while all `editors` judge concurrently."""
    start_time = time.perf_counter()
    with ThreadPoolExecutor(len(editors)) as pool:
        sessions = list(pool.map(lambda editor: editor.run_session(SAVES_PER_SESSION // 2), editors))
    save_count = sum(len(session.save_milliseconds) for session in sessions)
    return save_count / (time.perf_counter() - start_time)


def measure_scenario(name: str, editors: list[SimulatedEditor], with_throughput: bool = False) -> list[object]:
    """Return the table row `name`: the first editor's latencies and query count, on the database as it is."""
    Lease.objects.all().delete()
    QueueCursor.objects.all().delete()
    editor = editors[0]
    editor.open_queue()
    query_count = editor.count_queries()
    session = editor.run_session()

    save_times = sorted(session.save_milliseconds)
    p95 = save_times[len(save_times) * 95 // 100]
    throughput = f"{measure_throughput(editors):.0f}" if with_throughput else ""
    return [
        name,
        f"{median(save_times):.1f}",
        f"{p95:.1f}",
        f"{session.open_milliseconds:.1f}",
        query_count,
        throughput,
    ]


def measure_overlap_scenario(term: Term, first_user: User, editors: list[SimulatedEditor]) -> list[object]:
    """Return the table row for a study with overlap 2 in which `first_user` has already judged half of the contexts."""
    half_count = OVERLAP_CONTEXT_COUNT // 2
    study = save_study(Study(name="Overlap", overlap=2), [term], [])
    insert_judgments(term, first_user, unjudged_count=half_count, keep_waiting=True)
    row = measure_scenario(f"{OVERLAP_CONTEXT_COUNT:,}, overlap 2, one editor {half_count:,} ahead", editors)
    study.delete()
    Context.objects.filter(pk__in=Judgment.objects.values("context")).update(waiting=False)
    return row


def measure_all_scenarios(url: str) -> list[list[object]]:
    """Grow one term to each of `CONTEXT_COUNTS`, and return the table rows measured on the server at `url`."""
    users = [User.objects.create_user(f"editor-{number}", role=Role.EDITOR) for number in range(EDITOR_COUNT)]
    editors = [SimulatedEditor(user, url) for user in users]
    term = factories.create_queen()
    editors[0].open_queue()

    rows = []
    for context_count in CONTEXT_COUNTS:
        insert_waiting_contexts(term, context_count - Context.objects.count())
        rows.append(measure_scenario(f"{context_count:,} waiting", editors, with_throughput=True))
        if context_count == OVERLAP_CONTEXT_COUNT:
            rows.append(measure_overlap_scenario(term, users[0], editors))
        insert_judgments(term, users[0], unjudged_count=context_count // 100)
        rows.append(measure_scenario(f"{context_count:,}, 99% judged", editors))
    return rows


def _get_child_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure_import() -> Measurement:
    """Measure `clearsense import examples` for `IMPORTED_ROW_COUNT` rows, including the start of its process."""
    sentences = factories.generate_sentences("Band", IMPORTED_ROW_COUNT)
    rows = ({"term": "queen", "context": f"{sentence} {number}"} for number, sentence in enumerate(sentences))
    path = write_json_lines("rows.jsonl", rows)
    installation = Installation(SCRATCH_DIRECTORY / "import")
    installation.run("token", "admin")  # creates the database

    wall_start = time.perf_counter()
    cpu_start = _get_child_cpu_seconds()
    installation.run("import", "examples", path, "--split", "test")
    return Measurement(time.perf_counter() - wall_start, _get_child_cpu_seconds() - cpu_start)


def main() -> None:
    import_times = measure_import()
    print(
        f"Importing {IMPORTED_ROW_COUNT:,} rows: {import_times.wall_seconds:.1f} s, "
        f"of which {import_times.cpu_seconds:.1f} s on a processor",
        flush=True,
    )

    reset_database()
    # This speeds up only the bulk inserts, because the server has its own connections.
    connection.cursor().execute("PRAGMA cache_size = -600000")
    with Installation(SCRATCH_DIRECTORY) as installation:
        installation.env["CLEARSENSE_HOME"] = str(SCRATCH_DIRECTORY)
        installation.start()
        rows = measure_all_scenarios(installation.url)
    print_table(
        f"One save with the next contexts. {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}",
        [
            "Contexts",
            "p50, ms",
            "p95, ms",
            "Opening the queue, ms",
            "Queries",
            f"{EDITOR_COUNT} editors, saves a second",
        ],
        rows,
    )


if __name__ == "__main__":
    main()

"""Simulated editors who keep judging during a fault. Like the judging page, they retry a request until it succeeds."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import requests

from tests.support.polling import wait_until

EDITOR_COUNT = 4
JUDGMENT_INTERVAL_SECONDS = 0.05
STORED_JUDGMENTS_SQL = """
    SELECT judgment.key, context.id, CAST(context.meanings AS TEXT)
    FROM judging_judgment judgment
    JOIN corpus_context context ON context.id = judgment.context_id
    JOIN accounts_user editor ON editor.id = judgment.editor_id
    WHERE editor.username LIKE %s
"""


class SimulatedEditors:
    """The state that the editors' threads share."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.confirmed_judgments = {}  # idempotency key -> (context id, meaning id)
        self.failed_request_count = 0
        self.stop_requested = threading.Event()

    def judge_until_stopped(self, token):
        """Lease and judge one context after another as the editor with `token`, until `stop_requested` is set."""
        while not self.stop_requested.is_set():
            context = self._post_until_successful("queue", {}, token)["contexts"][0]
            meaning_id = context["choices"][context["id"] % 2]["id"]
            key = uuid.uuid4().hex
            self._post_until_successful(
                "judgments", {"context": context["id"], "choice": meaning_id, "key": key}, token
            )
            self.confirmed_judgments[key] = (context["id"], meaning_id)
            time.sleep(JUDGMENT_INTERVAL_SECONDS)

    def wait_for_more_judgments(self, count=20):
        """Wait until the server has confirmed `count` more judgments."""
        expected_count = len(self.confirmed_judgments) + count
        wait_until(lambda: len(self.confirmed_judgments) >= expected_count)

    def _post_until_successful(self, path, body, token):
        """Post `body` to the API `path` until the response is a success, and return its JSON."""

        def try_post():
            try:
                response = self.deployment.send_request(path, body, token)
                response.raise_for_status()
                return response.json()
            except requests.RequestException:
                self.failed_request_count += 1
                return None

        return wait_until(try_post)


def _create_editor_token(deployment, username):
    return deployment.send_request("tokens", {"username": username, "role": "editor"}).json()["token"]


@contextmanager
def simulate_editors(deployment, term):
    """Create `term`, and have editors judge it before, during and after the block. Yield their `SimulatedEditors`.

    Afterwards, assert that the stored judgments are exactly the confirmed ones, and that each is its context's label.
    """
    deployment.create_trained_term(term)
    deployment.import_examples(term, count_per_meaning=1500, seed=1, labelled=False)
    tokens = [_create_editor_token(deployment, f"{term}-{index}") for index in range(EDITOR_COUNT)]
    editors = SimulatedEditors(deployment)
    with ThreadPoolExecutor(EDITOR_COUNT) as executor:
        futures = [executor.submit(editors.judge_until_stopped, token) for token in tokens]
        try:
            editors.wait_for_more_judgments()
            yield editors
            editors.wait_for_more_judgments()
        finally:
            editors.stop_requested.set()
    for future in futures:
        future.result()  # raises the thread's exception, if it had one

    stored_rows = deployment.execute_sql(STORED_JUDGMENTS_SQL, f"{term}-%")
    expected_rows = [
        (key, context_id, f"[{meaning_id}]") for key, (context_id, meaning_id) in editors.confirmed_judgments.items()
    ]
    assert sorted(stored_rows) == sorted(expected_rows)

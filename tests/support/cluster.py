"""A running deployment of ClearSense, with the operations that fault tests and benchmarks perform on it."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path

import psutil
import requests

from providers.encoders.preparation import prepare_encoder
from providers.encoders.selection import select_encoder
from providers.encoders.static_embeddings import load_static_embeddings
from tests.support import factories
from tests.support.installation import Installation
from tests.support.polling import wait_until

CHESS_CONTEXT_TEMPLATE = "White gave up the {term} for a rook and a pawn."
REQUEST_TIMEOUT_SECONDS = 60
SQLITE_TIMEOUT_SECONDS = 30
JOB_TIMEOUT_SECONDS = 180

# The options of `clearsense start` for each machine. The web machines come first.
EMBEDDED_START_OPTIONS = [["--jobs", 1]]
CLUSTER_START_OPTIONS = [
    ["--jobs", 0],
    ["--jobs", 0],
    ["--web", 0, "--jobs", 1],
    ["--web", 0, "--jobs", 1, "--crawls", 0],
]
MAX_WEB_MACHINES = 2


class Deployment:
    """One or more simulated machines that share a database. Each is an `Installation` with its own data directory.

    Without `postgres` and `redis`, it is embedded: one machine on SQLite. With them, it is a cluster: two web machines
    and two worker machines. Entering it creates an admin's token, and leaving it stops the machines.
    """

    def __init__(self, directory, environment, postgres=None, redis=None):
        self.directory = directory
        self.postgres = postgres
        self.redis = redis
        self.environment = dict(environment)
        self._start_options = EMBEDDED_START_OPTIONS
        if postgres:
            self.environment |= {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
            self._start_options = CLUSTER_START_OPTIONS
        self.machines = [self.create_machine(f"machine-{index}") for index in range(len(self._start_options))]
        self.web_machines = self.machines[:MAX_WEB_MACHINES]
        self._web_machine_cycle = cycle(self.web_machines)

    def __enter__(self):
        self.admin_token = self.run_command("token", "lead", "--role", "admin").stdout.strip()
        return self

    def __exit__(self, *exception):
        for machine in self.machines:
            machine.stop()

    @property
    def data_directory(self):
        """The first machine's data directory, which holds the SQLite files of an embedded deployment."""
        return Path(self.machines[0].env["CLEARSENSE_HOME"])

    def create_machine(self, name):
        """Return a new installation in the subdirectory `name`, with this deployment's environment."""
        machine_directory = self.directory / name
        machine_directory.mkdir()
        machine = Installation(machine_directory)
        machine.env.pop("DATABASE_URL", None)
        machine.env |= self.environment
        return machine

    def start(self):
        for machine, options in zip(self.machines, self._start_options, strict=True):
            machine.start(*options)

    def run_command(self, *arguments, check=True):
        """Run `clearsense` with `arguments` on the first machine, and return the completed process."""
        return self.machines[0].run(*arguments, check=check)

    def execute_sql(self, statement, *parameters):
        """Execute `statement`, in which `%s` stands for each of `parameters`. Return its rows, if it has a result."""
        if self.postgres:
            connection_manager = self.postgres.connect()
        else:
            database_path = self.data_directory / "clearsense.sqlite3"
            sqlite_connection = sqlite3.connect(database_path, timeout=SQLITE_TIMEOUT_SECONDS, isolation_level=None)
            connection_manager = closing(sqlite_connection)
            statement = statement.replace("%s", "?")
        with connection_manager as connection, closing(connection.cursor()) as cursor:
            cursor.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def send_request(self, path, body=None, token=None, method=None, data=None, files=None):
        """Send a request to the next web machine, round-robin as behind a load balancer, and return the response.

        A `path` with no leading slash is relative to `/api/v1/`. `body` is sent as JSON, and `data` and `files` as a
        form. `method` defaults to POST if there is any of them and to GET otherwise, and `token` to the admin's.
        """
        if not path.startswith("/"):
            path = f"/api/v1/{path}"
        if method is None:
            method = "GET" if body is None and data is None and files is None else "POST"
        url = next(self._web_machine_cycle).url + path
        headers = {"Authorization": f"Bearer {token or self.admin_token}"}
        return requests.request(
            method, url, json=body, data=data, files=files, headers=headers, timeout=REQUEST_TIMEOUT_SECONDS
        )

    def is_ready(self):
        """Return whether every web machine passes its readiness probe."""
        try:
            return all(self.send_request("/readyz").ok for _ in self.web_machines)
        except requests.ConnectionError:
            return False

    def get_metric(self, name):
        """Return the value of the Prometheus metric `name`, given with its labels but without `clearsense_`."""
        lines = self.send_request("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"clearsense_{name} "))

    def predict_on_each_machine(self, term, **options):
        """Return each web machine's answer for `term` in a context about chess. `options` are request fields."""
        body = {"term": term, "context": CHESS_CONTEXT_TEMPLATE.format(term=term), **options}
        return [self.send_request("predict", body).json() for _ in self.web_machines]

    def get_served_version_id(self, term):
        """Return the model version of `term` if all web machines give the same correct answer with it, or else None."""
        try:
            first_answer, *other_answers = self.predict_on_each_machine(term)
        except requests.ConnectionError:
            return None
        if first_answer.get("meaning") == "Chess" and all(answer == first_answer for answer in other_answers):
            return first_answer["model_version"]
        return None

    def import_examples(self, term, count_per_meaning=10, seed=0, labelled=True):
        """Import generated examples of `term` for the meanings Band and Chess. Duplicates are left out."""
        lines = []
        for meaning_name in factories.TOPIC_WORDS:
            sentences = factories.generate_sentences(meaning_name, count_per_meaning, seed)
            label = meaning_name if labelled else ""
            for sentence in dict.fromkeys(sentences):
                lines.append(json.dumps({"term": term, "context": sentence.replace("queen", term), "meaning": label}))
        path = self.directory / f"{term}-{seed}.jsonl"
        path.write_text("\n".join(lines))
        self.run_command("import", "examples", path)

    def create_trained_term(self, term):
        """Import examples of `term`, train it, and return the id of the model version once it is served."""
        self.import_examples(term)
        job_id = self.enqueue_job("train", term)
        assert self.wait_for_job(job_id)["state"] == "done"
        return wait_until(lambda: self.get_served_version_id(term))

    def enqueue_job(self, kind, term, **arguments):
        """Queue a job of `kind` on `term` through the API, and return its id."""
        response = self.send_request("jobs", {"kind": kind, "terms": [term], **arguments})
        assert response.status_code == 202, response.text
        return response.json()["results"][0]["id"]

    def get_job(self, job_id):
        return self.send_request(f"jobs/{job_id}").json()

    def wait_for_job(self, job_id):
        """Wait until the job `job_id` has finished, successfully or not, and return it."""

        def get_finished_job():
            job = self.get_job(job_id)
            return job if job.get("finished_at") else None

        return wait_until(get_finished_job, timeout_seconds=JOB_TIMEOUT_SECONDS)

    def find_processes(self, *substrings):
        """Return the machines' child processes whose command line has all `substrings`, each before its descendants."""
        processes = []
        for machine in self.machines:
            for child in psutil.Process(machine.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    command_line = " ".join(child.cmdline())
                    if all(substring in command_line for substring in substrings):
                        processes += [child, *child.children(recursive=True)]
        return processes

    def find_job_processes(self, job_id):
        """Return the processes of the worker that has claimed the job `job_id`: the main process, then its pool."""
        [(worker_name,)] = self.execute_sql("SELECT worker FROM jobs_job WHERE id = %s", job_id)
        node_name, _, _ = worker_name.partition("@")
        return self.find_processes("celery", f"{node_name}@")

    @contextmanager
    def pause_workers(self):
        """Suspend all worker processes until the block ends."""
        processes = self.find_processes("celery")
        sqlite_paths = [] if self.postgres else self.data_directory.glob("*.sqlite3")
        # A worker that was suspended in the middle of a write would keep SQLite locked, so hold the locks meanwhile.
        with ExitStack() as connections:
            for path in sqlite_paths:
                connection = connections.enter_context(closing(sqlite3.connect(path, timeout=SQLITE_TIMEOUT_SECONDS)))
                connection.execute("BEGIN EXCLUSIVE")
            for process in processes:
                process.suspend()
            # The signal is asynchronous, and a thread that has not stopped yet could still take a released lock.
            wait_until(lambda: all(map(_is_suspended, processes)))
        try:
            yield
        finally:
            for process in processes:
                process.resume()


def _is_suspended(process):
    """Return whether every thread of `process` has stopped or ended."""
    with suppress(psutil.NoSuchProcess):
        statuses = {psutil.Process(thread.id).status() for thread in process.threads()}
        return statuses <= {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE}
    return not process.is_running()


def kill_processes(processes):
    """Send SIGKILL to `processes`, of which there must be at least one."""
    assert processes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def copy_encoder_cache(directory):
    """Copy the prepared English encoder into `directory`, without its cached embeddings, and return `directory`.

    As `CLEARSENSE_CACHE`, it simulates a machine that has downloaded the encoder but has not yet encoded any context.
    """
    encoder_reference = select_encoder("en")
    load_static_embeddings(encoder_reference)  # creates their file, if it is missing
    encoder_directory = prepare_encoder(encoder_reference)
    shutil.copytree(encoder_directory, directory / encoder_directory.name, ignore=shutil.ignore_patterns("vectors.*"))
    return directory

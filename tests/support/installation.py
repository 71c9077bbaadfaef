"""A whole installation for a test: its own data directory and database, and real processes."""

import os
import re
import signal
import subprocess
import sys
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import psycopg2

from tests.support.polling import wait_until
from tests.support.ports import find_free_port

PYTHON = os.environ.get("CLEARSENSE_TEST_PYTHON", sys.executable)
"""The interpreter that runs `clearsense`. `.ci/wheel` sets that of an environment in which the wheel is installed."""
STOP_TIMEOUT_SECONDS = 30


def _execute_on_server(statement):
    """Execute the SQL `statement` on the PostgreSQL server in `DATABASE_URL`, outside a transaction."""
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)


def _build_command(arguments):
    # -P keeps the checkout off the import path.
    return [PYTHON, "-P", "-m", "clearsense", *map(str, arguments)]


class Installation:
    """Runs `clearsense` commands with their data in `directory`, and in a new database if `DATABASE_URL` is set."""

    def __init__(self, directory):
        self.directory = directory
        self.process = None
        self.database = None
        self.log_path = directory / "start.log"
        self.env = os.environ | {
            "CLEARSENSE_HOME": str(directory / "home"),
            "DJANGO_SETTINGS_MODULE": "clearsense.settings",
        }
        for name in ("REDIS_URL", "CLEARSENSE_CONTACT", "DJANGO_ALLOW_ASYNC_UNSAFE"):
            self.env.pop(name, None)

    def __enter__(self):
        if server_url := os.environ.get("DATABASE_URL"):
            self.database = f"installation_{uuid.uuid4().hex}"
            _execute_on_server(f"CREATE DATABASE {self.database}")
            self.env["DATABASE_URL"] = urlsplit(server_url)._replace(path=f"/{self.database}").geturl()
        return self

    def __exit__(self, *exception):
        self.stop()
        if self.database:
            _execute_on_server(f"DROP DATABASE {self.database} WITH (FORCE)")

    def run(self, *arguments, stdin=None, check=True):
        """Run `clearsense` with `arguments` and return the completed process. With `check`, it must succeed."""
        result = subprocess.run(_build_command(arguments), env=self.env, input=stdin, capture_output=True, text=True)
        if check:
            assert result.returncode == 0, result.stderr
        return result

    def start(self, *options):
        """Run `clearsense start` with `options` until it is ready. Set `url`, and `setup_url` if it prints one."""
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = _build_command(["start", "--port", port, *options])
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, start_new_session=True)
        wait_until(lambda: "Ctrl-C" in self.log_path.read_text() or self.process.poll() is not None)
        output = self.log_path.read_text()
        assert self.process.poll() is None, output
        link_match = re.search(r"http\S+/setup/\S+", output)
        self.setup_url = link_match[0] if link_match else None

    def stop(self):
        """Send SIGINT to the whole process group, as Ctrl-C in a terminal does, and wait for the exit."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(STOP_TIMEOUT_SECONDS)

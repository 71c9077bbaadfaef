"""PostgreSQL and Redis servers that belong to one test, which may stop them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psycopg2
import pytest
import redis

from tests.support.polling import wait_until
from tests.support.ports import find_free_port


def require_dependency(dependency, reason):
    """Skip the test with `reason` if `dependency` is false. With `CLEARSENSE_REQUIRE_SERVICES`, as in CI, fail it."""
    if dependency:
        return
    if os.environ.get("CLEARSENSE_REQUIRE_SERVICES"):
        pytest.fail(reason)
    pytest.skip(reason)


class RedisServer:
    """A Redis server without persistence, so a restart loses its contents."""

    def __init__(self):
        require_dependency(shutil.which("redis-server"), "Redis is not installed")
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def _is_reachable(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()
        return False

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self._is_reachable)

    def stop(self):
        self.process.kill()
        self.process.wait()


def _find_initdb():
    """Return the path of PostgreSQL's `initdb`, on PATH or in Debian's newest version directory, or None."""
    debian_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return shutil.which("initdb") or (debian_paths[-1] if debian_paths else None)


class PostgresServer:
    """A PostgreSQL cluster in a temporary directory."""

    def __init__(self):
        initdb_path = _find_initdb()
        require_dependency(initdb_path, "PostgreSQL is not installed")
        self.program_directory = Path(initdb_path).resolve().parent
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = find_free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.directory = self.grant_ownership(Path(tempfile.mkdtemp(prefix="clearsense-postgres-")))
        self._run_program("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.directory)

    def _run_program(self, program, *arguments):
        command = [self.program_directory / program, "-D", self.directory / "data", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def grant_ownership(self, directory):
        """Make the server's user the owner of `directory`, and return it."""
        if self.user:
            shutil.chown(directory, self.user)
        return directory

    def start(self):
        options = f"-p {self.port} -k {self.directory} -c listen_addresses=127.0.0.1"
        self._run_program("pg_ctl", "-l", self.directory / "log", "-o", options, "-w", "start")

    def stop(self):
        """Stop the server as a crash would. It recovers from its write-ahead log when it starts again."""
        self._run_program("pg_ctl", "-m", "immediate", "-w", "stop")

    def connect(self):
        """Return a context manager for a new connection in autocommit mode."""
        connection = psycopg2.connect(self.url)
        connection.autocommit = True
        return closing(connection)

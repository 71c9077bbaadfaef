"""Starting and stopping the web server and the Celery workers as child processes."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from subprocess import DEVNULL

import psutil
from django.conf import settings

STOP_TIMEOUT_SECONDS = 8
SHARED_MEMORY_DIRECTORY = "/dev/shm"


class ChildProcess:
    """A process that runs `python -m` with `arguments`. It starts on construction, and can be restarted.

    `name` identifies it in messages, `stop_signal` asks it to exit, and `environment` is added to this process's.
    """

    def __init__(
        self, name: str, arguments: list[str], stop_signal: int, environment: dict[str, str], stdout: int | None = None
    ) -> None:
        self.name = name
        # -P keeps the current directory, which may contain an unrelated `providers` package, off the import path.
        self._command = [sys.executable, "-P", "-m", *arguments]
        self._stop_signal = stop_signal
        self._environment = os.environ | environment
        self._stdout = stdout
        self.start()

    def start(self) -> None:
        """Start the process with SIGINT blocked, because a terminal's Ctrl-C would race with `stop_signal`."""
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # the child inherits the mask
        try:
            self._process = subprocess.Popen(self._command, env=self._environment, stdin=DEVNULL, stdout=self._stdout)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        self._process_tree: set[psutil.Process] = set()

    def is_running(self) -> bool:
        """Return whether the process is running, and record its descendants, which cannot be found after it exits."""
        if self._process.poll() is not None:
            return False
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self._process.pid)
            self._process_tree = {process, *process.children(recursive=True)}
        return True

    def send_stop_signal(self) -> None:
        if self.is_running():
            self._process.send_signal(self._stop_signal)

    def wait_or_kill(self) -> None:
        """Wait up to `STOP_TIMEOUT_SECONDS` for the process to exit, then kill it and any remaining descendants."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_TIMEOUT_SECONDS)
        for process in self._process_tree:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()


def start_web_server(address: str, port: int, process_count: int, server_names: list[str]) -> ChildProcess:
    """Start granian on `address` and `port` with `process_count` processes, accepting the hosts in `server_names`."""
    command_line = (
        f"granian --interface wsgi --no-ws --host {address} --port {port} --workers {process_count} "
        "--blocking-threads 4 --respawn-failed-workers --workers-kill-timeout 3 --log-level error "
        "clearsense.wsgi:application"
    )
    environment = {
        "CLEARSENSE_SERVER_NAMES": ",".join(server_names),
        "CLEARSENSE_SECRET_KEY": settings.SECRET_KEY,
        "PROMETHEUS_MULTIPROC_DIR": _create_metrics_directory(),
    }
    return ChildProcess("web server", command_line.split(), signal.SIGTERM, environment)


def _create_metrics_directory() -> str:
    """Create a temporary directory for the memory-mapped files in which the web processes keep their metrics.

    It is in shared memory if possible, because writing to a mapped file on a full disk kills the process.
    """
    parent_directory = SHARED_MEMORY_DIRECTORY if os.access(SHARED_MEMORY_DIRECTORY, os.W_OK) else None
    directory = tempfile.mkdtemp(prefix="clearsense-metrics-", dir=parent_directory)
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def start_worker(queues: list[str], process_count: int) -> ChildProcess:
    """Start a Celery worker that runs up to `process_count` tasks from `queues` at once."""
    command_line = (
        f"celery --quiet --app clearsense.celery worker --queues {','.join(queues)} --concurrency {process_count} "
        f"--hostname {queues[0]}-{os.getpid()}@%h --without-gossip --without-mingle --without-heartbeat"
    )
    return ChildProcess(
        f"{queues[0]} worker",
        command_line.split(),
        stop_signal=signal.SIGQUIT,  # a cold shutdown: running jobs are not awaited, and return to the queue
        environment={},
        stdout=DEVNULL,  # the log goes to standard error
    )


def resolve_free_address(host: str, port: int) -> str:
    """Return the IP address of `host`, preferring IPv4. Raises `OSError` if `port` cannot be bound there.

    granian does not detect that, because it silently shares a port that is in use.
    """
    family, _, _, _, socket_address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    socket.create_server(socket_address[:2], family=family).close()
    return str(socket_address[0])

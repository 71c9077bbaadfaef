"""`clearsense start`: run the web server and the workers as child processes, and restart any that exits."""

import http.client
import ipaddress
import os
import signal
import socket
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.urls import reverse

from clearsense.celery import declare_queues
from clearsense.management.base import ClearSenseCommand
from clearsense.management.supervisor import ChildProcess, resolve_free_address, start_web_server, start_worker
from labeling.accounts.services import create_setup_key, get_shared_secret_key, needs_first_admin
from labeling.demo.services import load_demo_if_empty
from labeling.jobs.models import Queue

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STARTUP_POLL_SECONDS = 0.1
RESTART_POLL_SECONDS = 2


class Command(ClearSenseCommand):
    help = "Run the web server and the workers until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="load a small sample into an empty database")
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument(
            "--web", type=int, default=1, metavar="N", help="web processes, or 0 (default: %(default)s)"
        )
        parser.add_argument(
            "--jobs",
            type=int,
            default=min(os.process_cpu_count() or 1, 4),
            metavar="N",
            help="training and tagging jobs at once, or 0 (default: %(default)s)",
        )
        parser.add_argument(
            "--crawls", type=int, metavar="N", help="collecting jobs at once, or 0 (default: as --jobs)"
        )

    def handle(self, demo: bool, host: str, port: int, web: int, jobs: int, crawls: int | None, **options: Any) -> None:
        if crawls is None:
            crawls = jobs
        _validate_options(port, process_counts=[web, jobs, crawls])
        address = _prepare_web_server(host, port) if web else ""
        if os.geteuid() == 0:
            self.write_status("ClearSense is running as root. An ordinary user is safer, and enough.")
        declare_queues(Queue.values)
        if demo and load_demo_if_empty():
            self.stdout.write("Loaded the sample. Its terms are collecting and training.")

        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, _interrupt_once)
        children = []
        if jobs:
            children.append(start_worker([Queue.TRAIN, Queue.TAG], jobs))
        if crawls:
            children.append(start_worker([Queue.CRAWL], crawls))
        try:
            if web:
                children.insert(0, start_web_server(address, port, web, _get_server_names(host, address)))
                _wait_for_web_server(address, port, children)
                self._print_site_details(_build_site_url(host, address, port))
            else:
                self.stdout.write("ClearSense is running workers and no web server.")
            self.stdout.write("Press Ctrl-C to stop.")
            self.stdout.flush()
            connection.ensure_connection()  # `restore` detects a running installation by its open connections
            self._supervise_children(children)
        except KeyboardInterrupt:
            self.stdout.write("\nStopping.")
        finally:
            _stop_children(children)

    def _print_site_details(self, site_url: str) -> None:
        """Print `site_url`, the data directory and, if there is no admin yet, the link that creates one."""
        lines = [f"ClearSense is running at {site_url}", f"Its data is in {settings.DATA_DIRECTORY}"]
        if needs_first_admin():
            setup_link = site_url + reverse("setup", kwargs={"key": create_setup_key()})
            lines.append(f"\nCreate the first admin at this link, which works once:\n\n    {setup_link}\n")
        self.stdout.write("\n".join(lines))

    def _supervise_children(self, children: list[ChildProcess]) -> None:
        """Restart any of `children` that exits, until a stop signal raises `KeyboardInterrupt`."""
        while True:
            time.sleep(RESTART_POLL_SECONDS)
            for child in children:
                if not child.is_running():
                    self.write_status(f"The {child.name} stopped. Starting it again.")
                    child.wait_or_kill()
                    child.start()


def _validate_options(port: int, process_counts: list[int]) -> None:
    """Raise `CommandError` if `port` is out of range, or if `process_counts` has a negative value or only zeros."""
    if not 1 <= port <= 65535:
        raise CommandError("--port must be from 1 to 65535.")
    if min(process_counts) < 0 or not any(process_counts):
        raise CommandError("--web, --jobs and --crawls cannot be negative, nor all 0.")


def _prepare_web_server(host: str, port: int) -> str:
    """Check that a web server can run on `host` and `port`, choose its secret key, and return its IP address."""
    if settings.HTTPS and not settings.SERVER_NAMES:
        raise CommandError("With CLEARSENSE_HTTPS, set CLEARSENSE_SERVER_NAMES to the name that browsers use.")
    try:
        address = resolve_free_address(host, port)
    except OSError as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    if connection.vendor != "sqlite" and not settings.ENVIRONMENT_SECRET_KEY:
        settings.SECRET_KEY = get_shared_secret_key(settings.SECRET_KEY)
    return address


def _get_url_host(host: str, address: str) -> str:
    """Return `host` as it appears in a URL, or this machine's name if its IP `address` means all interfaces."""
    if ipaddress.ip_address(address).is_unspecified:
        return socket.gethostname()
    is_ipv6 = ":" in host
    return f"[{host}]" if is_ipv6 else host


def _get_server_names(host: str, address: str) -> list[str]:
    """Return the host names that the web server accepts: any, if it listens on all interfaces and none is set."""
    if ipaddress.ip_address(address).is_unspecified and not settings.SERVER_NAMES:
        return ["*"]
    return [*settings.SERVER_NAMES, _get_url_host(host, address)]


def _build_site_url(host: str, address: str, port: int) -> str:
    """Return the URL at which browsers reach the site, which is the reverse proxy's if `settings.HTTPS` is set."""
    if settings.HTTPS:
        return f"https://{settings.SERVER_NAMES[0]}"
    return f"http://{_get_url_host(host, address)}:{port}"


def _wait_for_web_server(address: str, port: int, children: list[ChildProcess]) -> None:
    """Wait until the web server responds. Raises `CommandError` if one of `children` exits first."""
    while not _is_web_server_live(address, port):
        stopped_names = [child.name for child in children if not child.is_running()]
        if stopped_names:
            raise CommandError(f"The {stopped_names[0]} could not start. Its own message is above.")
        time.sleep(STARTUP_POLL_SECONDS)


def _is_web_server_live(address: str, port: int) -> bool:
    """Return whether the liveness probe at `address` and `port` responds with status 200."""
    with suppress(OSError), closing(http.client.HTTPConnection(address, port, timeout=30)) as http_connection:
        http_connection.request("GET", reverse("healthz"))
        return http_connection.getresponse().status == 200
    return False


def _stop_children(children: list[ChildProcess]) -> None:
    """Signal all `children` to stop, then wait for each of them."""
    _ignore_stop_signals()
    for child in children:
        child.send_stop_signal()
    for child in children:
        child.wait_or_kill()


def _interrupt_once(signal_number: int, frame: object) -> None:
    """Raise `KeyboardInterrupt` for the first stop signal. A second, as `make` forwards, would abort the clean-up."""
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)

"""The base class of ClearSense's management commands."""

import os
import signal
import threading
from argparse import ArgumentParser
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from typing import Any

import rich.progress
from django import db
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from rich.console import Console

from clearsense.management.process_pool import map_in_processes
from labeling.backups.pre_upgrade import copy_database_before_upgrade
from labeling.core.exceptions import UserError, convert_storage_error, summarize_error
from labeling.core.locks import acquire_lock
from labeling.core.progress import Progress
from labeling.inventory.models import Term
from labeling.jobs.models import Job, WorkState
from labeling.workflows.jobs import create_inline_job, run_job_until_finished
from providers.base import ProviderError

INTERRUPTED_EXIT_CODE = 130  # 128 + SIGINT, as shells report it
MIN_TERMS_FOR_PROCESS_POOL = 20
"""Fewer terms are finished in less time than new processes take to start."""


def apply_migrations() -> None:
    """Apply any pending migrations, first copying an existing SQLite database. Concurrent callers wait for a lock."""
    with acquire_lock("migrate"):
        executor = MigrationExecutor(connection)
        pending_migrations = executor.migration_plan(executor.loader.graph.leaf_nodes())
        if not pending_migrations:
            return
        applied_count = len(executor.loader.applied_migrations)
        if connection.vendor == "sqlite" and applied_count:
            copy_database_before_upgrade(applied_count)
        call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def _defer_interrupt() -> Iterator[None]:
    """Deliver a SIGINT that arrives during the block only after it.

    A transaction is no substitute: `KeyboardInterrupt` just after its BEGIN would leave it open.
    """
    if threading.current_thread() is not threading.main_thread():  # only the main thread runs signal handlers
        yield
        return
    was_interrupted = threading.Event()
    previous_handler = signal.signal(signal.SIGINT, lambda signal_number, frame: was_interrupted.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        if was_interrupted.is_set():
            signal.raise_signal(signal.SIGINT)


def _run_jobs_in_processes(
    kind: str, terms: Sequence[Term], arguments: dict[str, Any], process_count: int
) -> Generator[Job]:
    """Yield a finished job of `kind` for each of `terms`, in order. If the caller stops, the others are cancelled."""
    unfinished_jobs: dict[int, Job] = {}

    def create_jobs() -> Iterator[Job]:
        for term in terms:
            with _defer_interrupt():  # Ctrl-C must not leave a stored job that is missing from `unfinished_jobs`
                job = create_inline_job(kind, term, **arguments)
                unfinished_jobs[job.pk] = job
            yield job

    def cancel_unfinished_jobs() -> None:
        for job in unfinished_jobs.values():
            job.request_cancellation()

    finished_jobs = map_in_processes(run_job_until_finished, create_jobs(), process_count, cancel_unfinished_jobs)
    with closing(finished_jobs):
        for finished_job in finished_jobs:
            del unfinished_jobs[finished_job.pk]
            yield finished_job


class ClearSenseCommand(BaseCommand):
    """A command that migrates the database first, and reports expected errors as a message and an exit code."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        """Apply migrations and run the command. Expected errors become `CommandError`, which prints no traceback."""
        try:
            apply_migrations()
            return super().execute(*args, **options)
        except (UserError, ProviderError) as error:
            raise CommandError(error) from error
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        except db.Error as error:
            storage_error = convert_storage_error(error)
            if storage_error is None:
                raise
            raise CommandError(f"{storage_error} ({summarize_error(error)})") from error
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise CommandError(message) from error
        except BrokenProcessPool as error:
            raise CommandError("A process was killed, perhaps for lack of memory. Try --processes 1.") from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=INTERRUPTED_EXIT_CODE) from None

    def write_status(self, message: str) -> None:
        """Write `message` to standard error, without the error colour. Standard output is reserved for results."""
        self.stderr.write(message, style_func=str)

    @contextmanager
    def show_progress(self) -> Iterator[Progress]:
        """Yield a `Progress` whose reports appear as a progress bar on standard error, if that is a terminal."""
        console = Console(stderr=True)
        with rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        ) as progress_bar:
            task_id = progress_bar.add_task("", total=1)
            yield Progress(lambda message, share: progress_bar.update(task_id, description=message, completed=share))

    def run_jobs(self, kind: str, terms: Sequence[Term], process_count: int = 1, **arguments: Any) -> None:
        """Run a job of `kind`, with `arguments`, for each of `terms`, in up to `process_count` processes.

        A failed job does not stop the others. If any failed, `CommandError` is raised at the end.
        """
        if not terms:
            raise CommandError("There are no terms yet. Add some with: clearsense import terms FILE")
        failed_jobs = []
        with closing(_run_jobs_in_processes(kind, terms, arguments, process_count)) as jobs:
            for number, (term, job) in enumerate(zip(terms, jobs, strict=True), start=1):
                self.write_status(f"[{number}/{len(terms)}] {term}: {job.message}")
                if job.state != WorkState.DONE:
                    failed_jobs.append(job)
        if failed_jobs:
            first_job = failed_jobs[0]
            raise CommandError(f"{len(failed_jobs)} of {len(terms)} failed. {first_job.term}: {first_job.message}")


class ParallelJobCommand(ClearSenseCommand):
    """A command that runs a job for each term, and has the option `--processes`."""

    _core_count = 1

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("terms", nargs="*", metavar="TERM", help="default: all terms")
        parser.add_argument("--processes", type=int, metavar="N", help="default: one per core if there are many terms")

    def run_from_argv(self, argv: list[str]) -> None:
        """Allow one process per core. Under `call_command`, a new process might not get the caller's database."""
        self._core_count = os.process_cpu_count() or 1
        super().run_from_argv(argv)

    def select_process_count(self, requested_count: int | None, term_count: int) -> int:
        """Return `requested_count`, the value of `--processes`, or if that is None the default for `term_count`."""
        if requested_count is None:
            return self._core_count if term_count >= MIN_TERMS_FOR_PROCESS_POOL else 1
        if requested_count < 1:
            raise CommandError("--processes must be at least 1.")
        return requested_count

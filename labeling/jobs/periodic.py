"""Runs a function at a fixed interval on a background thread."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.db import connection

from labeling.core.exceptions import DATABASE_ERRORS, summarize_error

logger = logging.getLogger(__name__)

# Celery forks to replace a process that died, and a SQLite connection that is open during a fork can corrupt the
# database. So each thread holds its lock while it has a connection, and a fork first acquires all of these locks.
_connection_locks: set[threading.Lock] = set()
_locks_held_during_fork = ExitStack()


def _acquire_locks_before_fork() -> None:
    for lock in list(_connection_locks):
        _locks_held_during_fork.enter_context(lock)


os.register_at_fork(
    before=_acquire_locks_before_fork,
    after_in_parent=_locks_held_during_fork.close,
    after_in_child=_locks_held_during_fork.close,
)


def _run_action(action: Callable[[], object], log_database_errors: bool) -> bool:
    """Call `action`, close this thread's database connection, and return whether the call succeeded."""
    try:
        action()
    except DATABASE_ERRORS as error:
        if log_database_errors:
            logger.warning("A periodic task waits for the database: %s", summarize_error(error))
        return False
    except Exception:
        logger.exception("A periodic task failed and will be tried again.")
        return False
    finally:
        connection.close()
    return True


def start_periodic_thread(action: Callable[[], object], interval_seconds: float) -> threading.Event:
    """Start a daemon thread that calls `action` every `interval_seconds`, and return the event that stops it."""
    stop_event = threading.Event()
    connection_lock = threading.Lock()

    def run_until_stopped() -> None:
        last_call_succeeded = True
        while not stop_event.wait(interval_seconds):
            with connection_lock:
                # A database outage is logged when it begins, not at every interval.
                last_call_succeeded = _run_action(action, log_database_errors=last_call_succeeded)
        _connection_locks.remove(connection_lock)

    _connection_locks.add(connection_lock)
    threading.Thread(target=run_until_stopped, daemon=True).start()
    return stop_event


@contextmanager
def run_periodically(action: Callable[[], object], interval_seconds: float) -> Iterator[None]:
    """Call `action` every `interval_seconds` on a background thread, for the duration of the `with` block."""
    stop_event = start_periodic_thread(action, interval_seconds)
    try:
        yield
    finally:
        stop_event.set()

"""Named locks that all processes of an installation share: file locks with SQLite, advisory locks with PostgreSQL.

Both kinds are released when their process exits, so a crash leaves no stale lock.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from zlib import crc32

from django.db import connection
from filelock import FileLock, Timeout

from labeling.core.exceptions import DATABASE_ERRORS

RETRY_INTERVAL_SECONDS = 0.2


@contextmanager
def acquire_lock(name: str, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold the exclusive lock `name` during the block, waiting for it if necessary.

    `on_wait` is called after each failed attempt, and may raise to stop waiting.
    """
    try_lock = _try_file_lock if connection.vendor == "sqlite" else _try_advisory_lock
    with ExitStack() as exit_stack:
        while not try_lock(name, exit_stack):
            on_wait()
            time.sleep(RETRY_INTERVAL_SECONDS)
        yield


def _try_file_lock(name: str, exit_stack: ExitStack) -> bool:
    """Lock a file next to the SQLite database until `exit_stack` closes. Return False if it is already locked."""
    database_path = connection.settings_dict["NAME"]
    try:
        exit_stack.enter_context(FileLock(f"{database_path}-{name}.lock", blocking=False))
    except Timeout:
        return False
    return True


def _try_advisory_lock(name: str, exit_stack: ExitStack) -> bool:
    """Take a PostgreSQL advisory lock until `exit_stack` closes. Return False if another session holds it."""
    is_acquired = _call_advisory_lock_function("pg_try_advisory_lock", name)
    if is_acquired:
        exit_stack.callback(_release_advisory_lock, name)
    return is_acquired


def _release_advisory_lock(name: str) -> None:
    with suppress(*DATABASE_ERRORS):  # if the connection is lost, PostgreSQL has released the lock already
        _call_advisory_lock_function("pg_advisory_unlock", name)


def _call_advisory_lock_function(sql_function: str, name: str) -> bool:
    """Call `sql_function` with the integer key of the lock `name`, and return its result."""
    lock_key = crc32(f"clearsense {name}".encode())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {sql_function}(%s)", [lock_key])
        return cursor.fetchone()[0]

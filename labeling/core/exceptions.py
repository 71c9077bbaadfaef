"""The exception that reports a problem to the user, and the conversion of storage errors to it."""

import errno

from django.db import InterfaceError, OperationalError

DATABASE_ERRORS = (OperationalError, InterfaceError)
"""Raised when the database is unreachable, locked or full. The same operation may succeed later."""

POSTGRESQL_DISK_FULL = "53100"
DISK_FULL_CODES = {errno.ENOSPC, "SQLITE_FULL", POSTGRESQL_DISK_FULL}
CORRUPT_DATABASE_CODES = {"SQLITE_NOTADB", "SQLITE_CORRUPT"}


class UserError(Exception):
    """An error whose `message` is written for the user.

    Pages, the API and commands all show the message. The API also returns `code` and derives the HTTP status from it.
    """

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


def summarize_error(error: BaseException) -> str:
    """Return the first line of `error`'s message."""
    first_line, _, _ = str(error).strip().partition("\n")
    return first_line


def convert_storage_error(error: BaseException) -> UserError | None:
    """Return a `UserError` if `error` means a full disk or an unusable database, and None otherwise.

    The message names no host or path, because anonymous users may see it.
    """
    driver_error = error.__cause__ or error  # Django wraps the database driver's exception
    error_codes = {getattr(driver_error, attribute, None) for attribute in ("errno", "sqlite_errorname", "pgcode")}
    if error_codes & DISK_FULL_CODES:
        return UserError("The disk is full, so this was not saved. Free some space, then try again.", "disk_full")
    if error_codes & CORRUPT_DATABASE_CODES:
        return UserError(
            "The database is damaged. Stop ClearSense, move the files clearsense.sqlite3* out of its data directory, "
            "and restore a backup.",
            "database_unavailable",
        )
    if isinstance(error, DATABASE_ERRORS):
        return UserError("The database is not available just now. Try again in a moment.", "database_unavailable")
    return None

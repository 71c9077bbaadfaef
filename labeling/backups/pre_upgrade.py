"""Copying the SQLite database before migrations are applied to it."""

import os
import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import connection

from labeling.core.files import write_file_atomically

MAX_COPIES = 3


def copy_database_before_upgrade(migration_count: int) -> None:
    """Copy the SQLite database into the data directory, and delete all but the newest `MAX_COPIES` copies.

    The copy is named by `migration_count`, the number of applied migrations. An upgrade that fails repeatedly
    therefore neither fills the disk nor overwrites the copy with a partly migrated database.
    """
    connection.ensure_connection()
    copy_path = settings.DATA_DIRECTORY / f"before-upgrade-{migration_count}.sqlite3"
    with (
        write_file_atomically(copy_path, private=True) as temporary_path,
        closing(sqlite3.connect(temporary_path)) as copy_connection,
    ):
        connection.connection.backup(copy_connection)

    earlier_paths = set(settings.DATA_DIRECTORY.glob("before-upgrade-*.sqlite3")) - {copy_path}
    newest_first = sorted(earlier_paths, key=os.path.getmtime, reverse=True)
    for expired_path in newest_first[MAX_COPIES - 1 :]:
        expired_path.unlink()

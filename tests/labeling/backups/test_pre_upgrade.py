"""The copies of the SQLite database that are made before it is migrated."""

import os
import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from clearsense.management.base import apply_migrations
from labeling.backups.pre_upgrade import copy_database_before_upgrade

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="only an SQLite database is copied"),
]


def test_only_the_newest_copies_are_kept(settings, tmp_path):
    settings.DATA_DIRECTORY = tmp_path
    for migration_count, modified_at in {100: 999, 99: 998, 10: 997, 9: 996}.items():
        old_path = tmp_path / f"before-upgrade-{migration_count}.sqlite3"
        old_path.touch()
        os.utime(old_path, (modified_at, modified_at))

    copy_database_before_upgrade(101)
    assert {path.stem.removeprefix("before-upgrade-") for path in tmp_path.iterdir()} == {"99", "100", "101"}


def test_the_database_is_copied_only_when_a_migration_is_pending(queen, settings, tmp_path):
    settings.DATA_DIRECTORY = tmp_path
    apply_migrations()
    assert not list(tmp_path.glob("*.sqlite3"))

    connection.cursor().execute("DROP TABLE django_session")
    MigrationRecorder(connection).record_unapplied("sessions", "0001_initial")
    apply_migrations()
    (copy_path,) = tmp_path.glob("before-upgrade-*.sqlite3")
    assert copy_path.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy_path)) as copy_connection:
        assert copy_connection.execute("SELECT name FROM inventory_term").fetchall() == [("queen",)]
        assert not copy_connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchall()
    assert "django_session" in connection.introspection.table_names()

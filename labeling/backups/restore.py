"""Restoring the database from a backup, which may come from an earlier release."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, OperationalError, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.utils import ConnectionHandler

from labeling.accounts.cache import invalidate_cache
from labeling.backups.export import create_backup
from labeling.backups.manifest import (
    BackupManifest,
    MigrationKey,
    ModelsByTable,
    TableMetadata,
    get_applied_migrations,
    get_historical_models,
    get_member_name,
    read_backup_manifest,
)
from labeling.core.exceptions import UserError
from labeling.core.limits import MEGABYTE, TooLargeError, check_zip_compression
from labeling.jobs.models import Worker

MAX_BACKUP_ROW_BYTES = 512 * MEGABYTE
INSERT_BATCH_BYTES = MEGABYTE

_AUTOMATICALLY_FILLED_TABLES = {
    "django_content_type",
    "auth_permission",
    "accounts_revision",
    "accounts_sitesettings",
    "accounts_secretkey",
}
"""These tables have rows even in a new installation, so their rows do not count as data."""
_INVALID_BACKUP_ERRORS = (
    BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,  # from zipfile, for a member that is marked as encrypted or has an unknown compression method
    KeyError,
    OverflowError,  # from SQLite's driver, for an integer above 64 bits
    TypeError,
    ValueError,
    msgspec.DecodeError,
    ValidationError,
    DataError,
    IntegrityError,
)


def _set_last_id(model: Any, last_id: int) -> None:
    """Set the id sequence of `model`, so that the next row gets `last_id + 1`."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table, model._meta.pk.column, last_id])


def _read_line_batches(member: IO[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines of `member` in batches of about `INSERT_BATCH_BYTES`."""
    lines = []
    batch_bytes = 0
    while line := member.readline(MAX_BACKUP_ROW_BYTES):
        if len(line) == MAX_BACKUP_ROW_BYTES:
            raise TooLargeError(
                f"A row of the backup is larger than the limit of {MAX_BACKUP_ROW_BYTES // MEGABYTE} MB."
            )
        lines.append(line)
        batch_bytes += len(line)
        if batch_bytes >= INSERT_BATCH_BYTES:
            yield lines
            lines = []
            batch_bytes = 0
    yield lines


def _parse_row(model: Any, fields: list[Any], line: bytes) -> Any:
    """Return an unsaved instance of `model` from `line`, a JSON array with a value for each of `fields`."""
    values = json.loads(line)
    attributes = {field.attname: field.to_python(value) for field, value in zip(fields, values, strict=True)}
    return model(**attributes)


def _load_table(archive: ZipFile, model: Any, metadata: TableMetadata) -> None:
    """Insert the rows of `model` from `archive`. Raise `ValueError` if they do not match `metadata`."""
    field_by_column = {field.attname: field for field in model._meta.local_concrete_fields}
    if set(metadata.columns) != set(field_by_column):
        raise ValueError(f"{model._meta.db_table} has the wrong columns")
    fields = [field_by_column[column] for column in metadata.columns]
    for field in fields:
        # Keep the stored timestamps. The fields belong to a historical model, so this affects only this restore.
        field.auto_now = False
        field.auto_now_add = False

    with archive.open(get_member_name(model)) as member:
        for lines in _read_line_batches(member):
            model._base_manager.bulk_create(_parse_row(model, fields, line) for line in lines)
    if model._base_manager.count() != metadata.row_count:
        raise ValueError(f"{model._meta.db_table} has the wrong number of rows")
    if metadata.last_id:
        _set_last_id(model, metadata.last_id)


def _replace_all_rows(archive: ZipFile, manifest: BackupManifest, models_by_table: ModelsByTable) -> None:
    """Empty the tables in `models_by_table` and fill them from `archive`.

    Call it in a transaction, which also defers the foreign key checks until all tables are filled.
    """
    flush_statements = connection.ops.sql_flush(no_style(), list(models_by_table), reset_sequences=True)
    connection.ops.execute_sql_flush(flush_statements)
    for table_name, model in models_by_table.items():
        _load_table(archive, model, manifest.tables[table_name])


@contextmanager
def _use_temporary_database(path: Path) -> Iterator[None]:
    """Make a new SQLite database at `path` this thread's default, so that data migrations cannot reach the real one."""
    real_connection = connections["default"]
    handler = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}})
    temporary_connection = handler["default"]
    connections["default"] = temporary_connection
    try:
        temporary_connection.cursor().execute("PRAGMA synchronous = OFF")
        yield
    finally:
        connections["default"] = real_connection
        temporary_connection.close()


def _apply_only_migrations(migrations: list[MigrationKey]) -> None:
    """Apply exactly `migrations` to an empty database, in dependency order."""
    executor = MigrationExecutor(connection)
    executor.loader = MigrationLoader(connection, replace_migrations=False)
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [
        (migration, is_backwards)
        for migration, is_backwards in full_plan
        if (migration.app_label, migration.name) in migrations
    ]
    executor.migrate(migrations, plan)


def _upgrade_backup(archive: ZipFile, manifest: BackupManifest, output_directory: Path) -> Path:
    """Convert the backup in `archive` to the current schema, and return the new file's path in `output_directory`.

    The backup is loaded into a temporary database with its own schema, which is then migrated and backed up.
    """
    models_by_table = get_historical_models(manifest.migrations)
    upgraded_path = output_directory / "upgraded.zip"
    with _use_temporary_database(output_directory / "scratch.sqlite3"):
        _apply_only_migrations(manifest.migrations)
        with transaction.atomic():
            _replace_all_rows(archive, manifest, models_by_table)
        call_command("migrate", interactive=False, verbosity=0)
        create_backup(upgraded_path)
    return upgraded_path


@contextmanager
def _open_with_current_schema(path: Path) -> Iterator[ZipFile]:
    """Open the backup at `path` or, if its schema is older than the database's, an upgraded temporary copy."""
    with ZipFile(path) as archive:
        check_zip_compression(archive)
        manifest = read_backup_manifest(archive)
        if manifest.migrations == get_applied_migrations():
            yield archive
            return
        with TemporaryDirectory(dir=settings.DATA_DIRECTORY, prefix="restoring-") as temporary_directory:
            upgraded_path = _upgrade_backup(archive, manifest, Path(temporary_directory))
            with ZipFile(upgraded_path) as upgraded_archive:
                yield upgraded_archive


def _require_empty_database(models_by_table: ModelsByTable) -> None:
    """Lock the tables for the rest of the transaction, and raise `UserError` if they hold any data."""
    if connection.vendor == "postgresql":  # on SQLite, the transaction already excludes other writers
        quoted_names = ", ".join(connection.ops.quote_name(table_name) for table_name in models_by_table)
        connection.cursor().execute(f"LOCK TABLE {quoted_names}")
    for table_name, model in models_by_table.items():
        if table_name not in _AUTOMATICALLY_FILLED_TABLES and model._base_manager.exists():
            raise UserError(
                "This installation already holds data. To replace all of it with the backup, add --replace."
            )


def _has_other_connections() -> bool:
    """Return whether any other connection has the database open."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity "
                "WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid() "
                "AND backend_type = 'client backend'"
            )
            return cursor.fetchone() is not None
        # In SQLite's WAL mode every open connection holds a shared lock, so an exclusive lock fails if there is one.
        cursor.execute("PRAGMA busy_timeout = 0")
        cursor.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with transaction.atomic():
            return False
    except OperationalError:
        return True
    finally:
        connection.close()  # resets both pragmas


def restore_backup(path: Path, replace: bool = False) -> int:
    """Fill the database from the backup at `path`, and return the number of rows. A failure changes nothing.

    Raise `UserError` if the database is in use, if it holds data and `replace` is false, or if the backup is invalid.
    """
    models_by_table = get_historical_models(get_applied_migrations())
    if Worker.objects.filter_alive().exists() or _has_other_connections():
        raise UserError(
            "ClearSense is running on this database, or another program has it open. Stop it, then try again.",
            "conflict",
        )
    try:
        with _open_with_current_schema(path) as archive, transaction.atomic():
            if not replace:
                _require_empty_database(models_by_table)
            manifest = read_backup_manifest(archive)
            _replace_all_rows(archive, manifest, models_by_table)
            invalidate_cache()
    except _INVALID_BACKUP_ERRORS as error:
        raise UserError(
            f"{path} is damaged, is not a backup, or holds a value that this database refuses ({error}). "
            "Nothing was changed. Try another backup."
        ) from error
    return manifest.total_row_count

"""Writing a backup while the database is in use."""

import base64
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.db import connection, models, transaction

from labeling.backups.manifest import (
    BACKUP_KIND,
    FORMAT_VERSION,
    BackupManifest,
    TableMetadata,
    get_applied_migrations,
    get_historical_models,
    get_member_name,
)
from labeling.core.files import validate_output_path, write_file_atomically
from providers.archives import MANIFEST_NAME

ROWS_PER_FETCH = 100


@contextmanager
def _open_read_snapshot() -> Iterator[None]:
    """Run the block in a read transaction that sees one consistent state of the database and blocks no writer."""
    if connection.vendor == "sqlite":
        # Not `atomic`, which begins an IMMEDIATE transaction and so would block every writer.
        connection.cursor().execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.rollback()
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def _get_last_id(model: Any) -> int:
    """Return the highest id that the table of `model` has ever assigned, or 0 if it has no automatic id."""
    if not model._meta.auto_field:
        return 0
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)",
                [table, model._meta.pk.column],
            )
        (sequence_value,) = cursor.fetchone()
    max_id = model._base_manager.aggregate(max_id=models.Max("pk"))["max_id"]
    return max(sequence_value or 0, max_id or 0)


def _serialize_value(value: Any) -> str:
    """Convert a `value` that JSON has no type for to the string that its field's `to_python` reads back exactly."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    return str(value)


def _write_table(archive: ZipFile, model: Any) -> TableMetadata:
    """Write all rows of `model` to a member of `archive`, and return the table's entry for the manifest."""
    fields = model._meta.local_concrete_fields
    columns = [field.attname for field in fields]
    # A binary field holds a whole file, so such rows are fetched one at a time to bound memory.
    has_binary_field = any(isinstance(field, models.BinaryField) for field in fields)
    chunk_size = 1 if has_binary_field else ROWS_PER_FETCH
    rows = model._base_manager.order_by("pk").values_list(*columns).iterator(chunk_size)

    row_count = 0
    with closing(rows), archive.open(get_member_name(model), "w", force_zip64=True) as member:
        for row in rows:
            member.write(json.dumps(row, default=_serialize_value).encode() + b"\n")
            row_count += 1
    return TableMetadata(columns, row_count, _get_last_id(model))


def create_backup(path: Path) -> int:
    """Write a consistent snapshot of the database to `path`, and return the number of rows.

    A failure leaves an earlier backup at `path` unchanged. Any other file there raises `UserError`.
    """
    validate_output_path(path, BACKUP_KIND, "a backup")
    with (
        write_file_atomically(path, private=True) as temporary_path,
        ZipFile(temporary_path, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        _open_read_snapshot(),
    ):
        migrations = get_applied_migrations()
        tables = {}
        for table_name, model in get_historical_models(migrations).items():
            tables[table_name] = _write_table(archive, model)
        manifest = BackupManifest(BACKUP_KIND, FORMAT_VERSION, migrations, tables)
        archive.writestr(MANIFEST_NAME, msgspec.json.encode(manifest))
    return manifest.total_row_count

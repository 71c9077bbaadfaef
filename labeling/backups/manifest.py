"""The manifest of a backup, and the historical models that its list of migrations defines."""

from collections.abc import Collection
from typing import Any
from zipfile import ZipFile

import msgspec
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from labeling.core.exceptions import UserError
from labeling.core.limits import MEGABYTE, TooLargeError
from providers.archives import MANIFEST_NAME, ManifestTooLargeError, read_manifest_bytes, read_manifest_header

BACKUP_KIND = "clearsense-backup"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 16 * MEGABYTE
NOT_A_BACKUP_MESSAGE = "This is not a ClearSense backup. Give a file that `clearsense backup` wrote."

type MigrationKey = tuple[str, str]
"""An app label and a migration name."""
type ModelsByTable = dict[str, Any]
"""Historical model classes by table name."""


class TableMetadata(msgspec.Struct):
    """The manifest's entry for one table. Its JSON keys are part of the backup format."""

    columns: list[str]
    row_count: int = msgspec.field(name="rows")
    last_id: int
    """The highest id ever assigned. Ids also occur in JSON fields and links, so a deleted row's must not be reused."""


class BackupManifest(msgspec.Struct):
    """The content of a backup's `manifest.json`. Its JSON keys are part of the backup format."""

    kind: str = msgspec.field(name="format")
    format_version: int = msgspec.field(name="version")
    migrations: list[MigrationKey]
    tables: dict[str, TableMetadata]

    @property
    def total_row_count(self) -> int:
        return sum(table.row_count for table in self.tables.values())


def get_member_name(model: Any) -> str:
    """Return the name of the archive member that holds the rows of `model`."""
    return f"{model._meta.db_table}.jsonl"


def get_applied_migrations() -> list[MigrationKey]:
    """Return the migrations that have been applied to the database, sorted."""
    return sorted(MigrationLoader(connection).applied_migrations)


def get_historical_models(migrations: Collection[MigrationKey]) -> ModelsByTable:
    """Return the models as they are after `migrations`. Raise `UserError` if this release lacks one of those."""
    loader = MigrationLoader(None, replace_migrations=False)
    unknown_migrations = set(migrations) - set(loader.disk_migrations)
    if unknown_migrations:
        app_label, name = min(unknown_migrations)
        raise UserError(
            f"This data is from a newer release of ClearSense (it has the migration {app_label}.{name}). "
            "Upgrade ClearSense, then try again."
        )
    apps = loader.project_state(list(migrations)).apps
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def read_backup_manifest(archive: ZipFile) -> BackupManifest:
    """Parse the manifest of `archive`. Raise `UserError` if it is not a backup, or is in a newer format."""
    if MANIFEST_NAME not in archive.namelist():
        raise UserError(NOT_A_BACKUP_MESSAGE)
    try:
        content = read_manifest_bytes(archive, MAX_MANIFEST_BYTES)
    except ManifestTooLargeError:
        raise TooLargeError(
            f"The backup's manifest is larger than the limit of {MAX_MANIFEST_BYTES // MEGABYTE} MB."
        ) from None
    header = read_manifest_header(content)
    if header.kind != BACKUP_KIND:
        raise UserError(NOT_A_BACKUP_MESSAGE)
    if header.version > FORMAT_VERSION:
        raise UserError("This backup is from a newer release of ClearSense. Upgrade ClearSense, then try again.")
    return msgspec.json.decode(content, type=BackupManifest)

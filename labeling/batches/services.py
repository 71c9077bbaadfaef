"""Bulk writes: staging hidden rows in short transactions, and publishing all of them in a final one."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, chain
from typing import Any

from django.apps import apps
from django.db import IntegrityError, connection, models, transaction

from labeling.batches.models import Batch, StagedModel
from labeling.core.exceptions import DATABASE_ERRORS, UserError
from labeling.core.locks import acquire_lock

ROWS_PER_QUERY = 500
ROWS_PER_DELETE = 100
MAX_TRANSACTION_SECONDS = 0.2
SQLITE_PAUSE_SECONDS = 0.11
"""Pause between transactions. A writer that waits for SQLite's lock retries every 0.1 s, so it cannot miss it."""


def write_in_transactions[Item](items: Iterable[Item], write_item: Callable[[Item], object]) -> None:
    """Call `write_item` on each of `items`, committing every `MAX_TRANSACTION_SECONDS`.

    On SQLite, pause after each commit so that other writers can acquire the database lock.
    """
    remaining_items = iter(items)
    for first_item in remaining_items:
        with transaction.atomic():
            deadline = time.monotonic() + MAX_TRANSACTION_SECONDS
            for item in chain([first_item], remaining_items):
                write_item(item)
                if time.monotonic() > deadline:
                    break
            else:
                return  # all items are written, so no pause is needed
        if connection.vendor == "sqlite":
            time.sleep(SQLITE_PAUSE_SECONDS)


def insert_rows(model: type[models.Model], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert `rows` into the table of `model` with one multi-row INSERT.

    `rows` holds from 1 to `ROWS_PER_QUERY` tuples of database values, in the order of the database column names in
    `columns`. This is several times faster than `bulk_create`, which needs a model instance for each row.
    """
    column_list = ", ".join(connection.ops.quote_name(column) for column in columns)
    value_placeholders = ", ".join(["%s"] * len(columns))
    row_placeholders = ", ".join([f"({value_placeholders})"] * len(rows))
    sql = f"INSERT INTO {model._meta.db_table} ({column_list}) VALUES {row_placeholders}"
    with connection.cursor() as cursor:
        cursor.execute(sql, list(chain.from_iterable(rows)))


def stage_instances(model: type[StagedModel], instances: Iterable[StagedModel], batch_id: int) -> None:
    """Insert `instances` as hidden rows of the batch `batch_id`, in short transactions. Each gets its primary key."""
    chunks = batched(instances, ROWS_PER_QUERY)
    write_in_transactions(chunks, lambda chunk: stage_chunk(model, chunk, batch_id))


def stage_chunk(model: type[StagedModel], instances: Sequence[StagedModel], batch_id: int) -> None:
    """Insert `instances` as hidden rows of the batch `batch_id`, with one `bulk_create`."""
    for instance in instances:
        instance.batch = batch_id
    model.all_objects.bulk_create(instances)


def build_row_inserter(
    model: type[StagedModel], columns: Sequence[str], batch_id: int = 0
) -> Callable[[Iterable[tuple[Any, ...]]], None]:
    """Return a function that inserts tuples of database values for `columns`, hidden if `batch_id` is an open batch.

    Every other column gets its default value, which is computed once for all rows. This is several times faster than
    `stage_chunk`.
    """
    default_instance = model(batch=batch_id)
    defaults: dict[str, Any] = {}
    for field in model._meta.fields:
        if not field.primary_key and field.column not in columns:
            value = field.pre_save(default_instance, add=True)
            defaults[str(field.column)] = field.get_db_prep_save(value, connection)
    all_columns = (*columns, *defaults)
    default_values = tuple(defaults.values())

    def insert_with_defaults(rows: Iterable[tuple[Any, ...]]) -> None:
        for row_batch in batched(rows, ROWS_PER_QUERY):
            insert_rows(model, all_columns, [row + default_values for row in row_batch])

    return insert_with_defaults


def _delete_staged_rows(model: type[StagedModel], batch_id: int) -> None:
    """Delete the rows of `model` that belong to the batch `batch_id`, in short transactions."""
    row_ids = list(model.all_objects.filter(batch=batch_id).values_list("pk", flat=True))
    id_chunks = batched(row_ids, ROWS_PER_DELETE)
    write_in_transactions(id_chunks, lambda id_chunk: model.all_objects.filter(pk__in=id_chunk).delete())


def _delete_unpublished_batches() -> None:
    """Delete every `Batch` with its staged rows. The caller must hold the import lock."""
    for batch in Batch.objects.all():
        # In reverse order of definition, so that rows are deleted before the rows that they reference.
        for model in reversed(list(apps.get_models())):
            if issubclass(model, StagedModel):
                _delete_staged_rows(model, batch.pk)
        batch.delete()


def _raise_import_conflict() -> None:
    raise UserError("Another import is running. Try again when it has finished.", "conflict")


@contextmanager
def acquire_import_lock(on_wait: Callable[[], object] | None = None) -> Iterator[None]:
    """Hold the lock that allows one import at a time, after deleting the staged rows of any crashed import.

    `on_wait` is called repeatedly while another import holds the lock. Without it, raise `UserError` and do not wait.
    """
    with acquire_lock("import", on_wait or _raise_import_conflict):
        _delete_unpublished_batches()
        yield


def delete_abandoned_batches() -> None:
    """Delete the staged rows of imports that crashed or filled the disk. Do nothing while an import is running."""
    if Batch.objects.exists():
        with suppress(UserError), acquire_import_lock():
            pass  # acquiring the lock deletes them


def write_batch(stage: Callable[[int], None], publish: Callable[[], None]) -> None:
    """Create a batch, call `stage` with its id to insert hidden rows, then publish all of them atomically.

    `publish` runs in the transaction that makes the rows visible. If either callback fails, the staged rows are
    deleted. The caller must hold `acquire_import_lock`.
    """
    batch = Batch.objects.create()
    try:
        stage(batch.pk)
        with transaction.atomic():
            batch.delete()
            publish()
    except IntegrityError as error:
        message = "Someone added the same name or text, or deleted a term, during the import, so nothing was imported."
        raise UserError(f"{message} Try again.", "conflict") from error
    finally:
        # A database error here would mask the original exception. The rows stay hidden until the next clean-up.
        with suppress(*DATABASE_ERRORS):
            _delete_unpublished_batches()

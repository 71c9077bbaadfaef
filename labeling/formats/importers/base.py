"""The base class of the importers of terms, examples and documents."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched
from pathlib import Path

from django.core.exceptions import ValidationError

from labeling.batches.services import ROWS_PER_QUERY, acquire_import_lock, write_batch
from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_FILE_BYTES, check_row_count, read_with_limit
from labeling.core.progress import Progress
from labeling.formats.importers.summary import ROWS_READ_LABEL, ImportSummary
from labeling.formats.readers.columns import ColumnSchema
from labeling.formats.readers.dispatch import read_rows
from labeling.formats.readers.rows import Row, format_row_error
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Term

MAX_ROW_ERRORS = 20
MAX_SAMPLE_ROWS = 8
ROWS_PER_PROGRESS_REPORT = 1000


class InvalidRowsError(UserError):
    """An import was rejected. The message lists up to `MAX_ROW_ERRORS` of `row_errors`, one per line."""

    def __init__(self, row_errors: list[str]) -> None:
        lines = ["Nothing was imported.", *row_errors[:MAX_ROW_ERRORS]]
        if len(row_errors) >= MAX_ROW_ERRORS:
            lines.append(f"Checking stopped after {MAX_ROW_ERRORS} problems.")
        super().__init__("\n".join(lines))


class Importer(ABC):
    """Imports the rows of one file atomically. Use an instance once, for either `preview_rows` or `import_rows`.

    Subclasses implement four steps, of which a preview runs only the first two:

    1. `parse_row` validates each row and keeps its data in memory.
    2. `plan_changes` compares that data with the database and fills in `summary`.
    3. `stage_new_rows` inserts the new database rows, hidden, in short transactions.
    4. `apply_updates` changes existing database rows, in the transaction that publishes the new ones.

    Only the last step holds the locks of the terms, so it must allow for whatever others have changed since the second.
    """

    def __init__(self, schema: ColumnSchema) -> None:
        self.schema = schema
        self.summary = ImportSummary()
        self.summary.counts[ROWS_READ_LABEL] = 0  # inserted now, so that it is displayed first

    def read_content(self, content: bytes, file_name: str) -> Iterator[Row]:
        """Return the rows of the file `file_name`, whose bytes are `content`."""
        return read_rows(content, file_name, self.schema)

    def read_path(self, path: Path) -> Iterator[Row]:
        """Return the rows of the file at `path`."""
        with path.open("rb") as stream:
            content = read_with_limit(stream, MAX_FILE_BYTES)
        return self.read_content(content, path.name)

    def preview_rows(self, rows: Iterable[Row], progress: Progress | None = None) -> ImportSummary:
        """Validate `rows` and summarize what importing them would change, without writing to the database."""
        self.summary.counts[ROWS_READ_LABEL] = self._parse_rows(rows, progress or Progress())
        self.plan_changes()
        self.summary.add_list_note("Ignored columns", self.schema.ignored_headings)
        return self.summary

    def import_rows(
        self, rows: Iterable[Row], progress: Progress | None = None, wait_for_lock: bool = True
    ) -> ImportSummary:
        """Validate and write all of `rows`, or raise `UserError` and write nothing.

        If another import is running, wait for it to end, or raise `UserError` if `wait_for_lock` is false.
        """
        progress = progress or Progress()
        on_wait = partial(progress.report, "Waiting for another import") if wait_for_lock else None
        with acquire_import_lock(on_wait):
            self.preview_rows(rows, progress)
            progress.report("Saving", 0.5)
            write_batch(stage=self.stage_new_rows, publish=self._lock_terms_and_apply_updates)
        return self.summary

    @abstractmethod
    def parse_row(self, row: Row) -> None:
        """Validate `row` and keep its data. Raise `UserError` or `ValidationError` if it is invalid."""

    @abstractmethod
    def plan_changes(self) -> None:
        """Compare the parsed data with the database, and record the differences in `summary`."""

    @abstractmethod
    def stage_new_rows(self, batch_id: int) -> None:
        """Insert the new database rows as hidden rows of the batch `batch_id`."""

    def list_term_ids(self) -> list[int]:
        """Return the distinct ids of the stored and staged terms that the import writes to."""
        return []

    def apply_updates(self) -> None:  # noqa: B027 (overriding it is optional)
        """Change existing database rows, and invalidate the terms. The staged rows are visible in this transaction."""

    def _lock_terms_and_apply_updates(self) -> None:
        """Lock the terms of `list_term_ids` and call `apply_updates`. Raise `UserError` if one has been deleted."""
        term_ids = self.list_term_ids()
        lock_terms(term_ids)
        for id_batch in batched(term_ids, ROWS_PER_QUERY):
            if Term.objects.filter(pk__in=id_batch).count() < len(id_batch):
                raise UserError("A term was deleted during the import, so nothing was imported.", "conflict")
        self.apply_updates()

    def _parse_rows(self, rows: Iterable[Row], progress: Progress) -> int:
        """Call `parse_row` on each of `rows`, and return their count.

        Up to `MAX_ROW_ERRORS` errors are collected into one `InvalidRowsError`, so that users can fix several at once.
        """
        row_errors = []
        row_count = 0
        for row in rows:
            if row_count < MAX_SAMPLE_ROWS:
                self.summary.sample_rows.append(row)
            if row_count % ROWS_PER_PROGRESS_REPORT == 0:
                progress.report(f"Checked {row_count:,} rows")
            row_count += 1
            check_row_count(row_count)

            try:
                if row.error:
                    raise UserError(row.error)
                self.parse_row(row)
            except UserError as error:
                row_errors.append(format_row_error(row.source_location, error))
            except ValidationError as error:
                row_errors.append(format_row_error(row.source_location, _format_validation_error(error)))
            if len(row_errors) == MAX_ROW_ERRORS:
                break

        if row_errors:
            raise InvalidRowsError(row_errors)
        if not row_count:
            raise UserError("There are no rows to import.")
        return row_count


def _format_validation_error(error: ValidationError) -> str:
    """Return the messages of `error` on one line, each after the name of its field."""
    return " ".join(f"{field_name}: {' '.join(messages)}" for field_name, messages in error.message_dict.items())

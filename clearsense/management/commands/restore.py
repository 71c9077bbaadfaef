"""The command `clearsense restore`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.backups.restore import restore_backup


class Command(ClearSenseCommand):
    """Fills the database from a backup file."""

    help = "Fill the database from a backup, which may come from SQLite or PostgreSQL. Stop ClearSense first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="written by clearsense backup")
        parser.add_argument("--replace", action="store_true", help="discard the data that is there now")

    def handle(self, file: Path, replace: bool, **options: Any) -> None:
        row_count = restore_backup(file, replace)
        self.stdout.write(f"Rows restored from {file}: {row_count:,}.")

"""The command `clearsense backup`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.backups.export import create_backup


class Command(ClearSenseCommand):
    """Writes a backup of the database to a file."""

    help = "Write everything in the database to one file. ClearSense can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="such as backup.zip")

    def handle(self, file: Path, **options: Any) -> None:
        row_count = create_backup(file)
        self.stdout.write(f"Rows backed up to {file}: {row_count:,}.")

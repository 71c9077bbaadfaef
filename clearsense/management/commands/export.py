"""The command `clearsense export`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.core.exceptions import UserError
from labeling.formats.exporters import EXPORT_DESCRIPTIONS, export_path
from labeling.serving.export import export_models


class Command(ClearSenseCommand):
    """Writes one kind of data, or a bundle of the served models, to a file."""

    help = "Export data to a file that can be imported again, or the served models for use without the server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", choices=[*EXPORT_DESCRIPTIONS, "models"])
        parser.add_argument(
            "file", type=Path, help="for data, its suffix gives the format: .csv, .tsv, .xlsx or .jsonl"
        )
        filter_group = parser.add_argument_group("for examples, judgments and labels")
        filter_group.add_argument("--split", choices=["train", "test"], help="default: both")
        filter_group.add_argument("--test-set", metavar="NAME", help="only this test set")

    def handle(self, *args: Any, **options: Any) -> None:
        """Write the export, and print how many rows or models it has."""
        kind = options["what"]
        path = options["file"]
        split = options["split"] or ""
        test_set_name = options["test_set"] or ""

        if kind == "models":
            if split or test_set_name:
                raise UserError("Models have no split or test set. Leave that option out.")
            model_count = export_models(path)
            self.stdout.write(f"Models written to {path}: {model_count:,}.")
            return

        with self.show_progress() as progress:
            row_count = export_path(kind, path, split, test_set_name, progress)
        self.stdout.write(f"Rows written to {path}: {row_count:,}. {EXPORT_DESCRIPTIONS[kind]}")

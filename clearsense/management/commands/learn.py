"""`clearsense learn`: create terms, then discover their meanings, collect and train, in this process."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.formats.readers.text import decode_text
from labeling.inventory.services import get_or_create_terms


class Command(ClearSenseCommand):
    help = "Find the terms' meanings, collect and train, unattended."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("terms", nargs="*", metavar="TERM")
        parser.add_argument("--file", type=Path, help="a text file with one term a line")
        parser.add_argument("--language", metavar="CODE", default="", help="of new terms (default: en)")

    def handle(self, terms: list[str], file: Path | None, language: str, **options: Any) -> None:
        term_names = list(terms)
        if file:
            term_names += decode_text(file.read_bytes()).splitlines()
        self.run_jobs("learn", get_or_create_terms(term_names, language))

"""`clearsense collect`: run the collection job for terms, without a worker."""

from argparse import ArgumentParser
from typing import Any

from clearsense.management.base import ParallelJobCommand
from labeling.inventory.models import Term


class Command(ParallelJobCommand):
    help = "Find training documents and test contexts with the terms' seed phrases and long forms."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--source", metavar="NAME", help="default: the enabled sources")

    def handle(self, terms: list[str], source: str | None, processes: int | None, **options: Any) -> None:
        selected_terms = Term.get_by_names(terms)
        process_count = self.select_process_count(processes, len(selected_terms))
        self.run_jobs("collect", selected_terms, process_count, source=source)

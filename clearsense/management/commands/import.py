"""The command `clearsense import`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clearsense.management.base import ClearSenseCommand
from labeling.core.exceptions import UserError
from labeling.crawling.curlie import import_dump
from labeling.discovery.proposers.wordnet import install_wordnet
from labeling.formats.importers.options import DEFAULT_OPTIONS, ImportOptions
from labeling.formats.importers.predictions import import_predictions
from labeling.formats.readers.text import read_text
from labeling.formats.services import IMPORT_KINDS, import_path

REFERENCE_DATA_IMPORTERS = {"directory": import_dump, "wordnet": install_wordnet}
"""The import function for each kind of reference data: Curlie's web directory, and a WordNet."""


class Command(ClearSenseCommand):
    """Imports a file of terms, examples, documents, Senseval answers or reference data."""

    help = "Import terms, examples, documents or a dump. A bad file changes nothing, and importing twice adds nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=[*IMPORT_KINDS, "answers", *REFERENCE_DATA_IMPORTERS])
        parser.add_argument(
            "path",
            type=Path,
            help="a table; for examples also Senseval XML or an export of Label Studio or doccano; "
            "for answers, another system's Senseval answer file; for documents also a directory of files; "
            "for directory, Curlie's dump; for wordnet, a file or an id",
        )
        group = parser.add_argument_group("for examples")
        group.add_argument("--split", choices=["train", "test"], help="default: as each row says, or else train")
        group.add_argument("--test-set", metavar="NAME", help="implies --split test; default: the file's name")
        group.add_argument("--language", metavar="CODE", help="the language of new terms; default: en")
        group.add_argument("--term", help="the term of rows that neither name nor mark one")
        group.add_argument("--editor", metavar="NAME", help="the editor of labels for which the file names none")
        group.add_argument("--key", type=Path, metavar="FILE", help="a Senseval key with the right answers")

    def handle(self, *args: Any, kind: str, path: Path, **options: Any) -> None:
        """Import the file of `kind` at `path`, and print a summary."""
        import_options = ImportOptions(
            split=options["split"] or "",
            test_set_name=options["test_set"] or "",
            language=options["language"] or "",
            term_name=options["term"] or "",
            editor_name=options["editor"] or "",
            senseval_key=_read_text_file(options["key"]) if options["key"] else "",
        )
        if kind == "answers":
            summary = import_predictions(_read_text_file(path), path.stem, import_options.test_set_name)
        elif kind in REFERENCE_DATA_IMPORTERS:
            if import_options != DEFAULT_OPTIONS:
                raise UserError("--split, --test-set, --language, --term, --editor and --key are only for examples.")
            import_reference_data = REFERENCE_DATA_IMPORTERS[kind]
            with self.show_progress() as progress:
                summary = import_reference_data(path, progress)
        else:
            with self.show_progress() as progress:
                summary = str(import_path(kind, path, progress, import_options))
        self.stdout.write(summary)


def _read_text_file(path: Path) -> str:
    """Return the text of the file at `path`, with the encoding detection and size limit of other imports."""
    with path.open("rb") as stream:
        return read_text(stream)

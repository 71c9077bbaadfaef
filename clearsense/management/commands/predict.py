"""The command `clearsense predict`."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

from django.core.management import CommandError

from clearsense.management.base import ClearSenseCommand
from clearsense.management.process_pool import map_in_processes
from labeling.serving.models import Mode
from labeling.tagging.chunks import TaggedChunk, read_chunks, tag_chunk
from providers.registry import get_provider_class


class Command(ClearSenseCommand):
    """Tags an examples file or standard input in parallel, and writes the predictions to standard output."""

    help = "Write one API answer a line for each row of a file, in order."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", metavar="FILE", help="in any examples format (default: standard input)")
        parser.add_argument("--provider", metavar="NAME", help="default: each term's active model")
        parser.add_argument("--mode", choices=Mode.values, help="default: m-way")
        parser.add_argument("--explain", action="store_true", help="also name the deciding words")
        parser.add_argument("--format", choices=["jsonl", "senseval"], default="jsonl")
        parser.add_argument("--processes", type=int, metavar="N", help="default: one per core, or one for a pipe")

    def handle(self, file: str | None, processes: int | None, **options: Any) -> None:
        """Tag `file`, or standard input if it is None or `-`, using up to `processes` processes."""
        if options["provider"]:
            get_provider_class(options["provider"])  # reject an unknown provider before reading any input
        if processes is not None and processes < 1:
            raise CommandError("--processes must be at least 1.")
        request_options = {name: options[name] for name in ("provider", "mode", "explain") if options[name]}
        tag_with_options = partial(tag_chunk, options=request_options, as_senseval=options["format"] == "senseval")

        path = None if file is None or file == "-" else Path(file)
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as opened_stream:
            stream = cast(BufferedIOBase, opened_stream)
            chunks = read_chunks(stream, file_name=path.name if path else "")
            process_count = processes or _get_default_process_count(stream)
            _write_results(map_in_processes(tag_with_options, chunks, process_count))


def _get_default_process_count(stream: BufferedIOBase) -> int:
    """Return the number of available cores, or 1 if `stream` is a pipe.

    A process pool reads ahead, which would block if the pipe's writer waits for a prediction before it sends more.
    """
    if not stream.seekable():
        return 1
    return os.process_cpu_count() or 1


def _write_results(tagged_chunks: Iterable[TaggedChunk]) -> None:
    """Write each of `tagged_chunks` to standard output as it arrives. Then raise `CommandError` if any row failed."""
    row_count = 0
    error_count = 0
    first_error_message = ""
    try:
        for chunk in tagged_chunks:
            sys.stdout.buffer.write(chunk.output)
            sys.stdout.buffer.flush()
            if chunk.first_error and not first_error_message:
                row_number = row_count + chunk.first_error.number
                first_error_message = f"The first is number {row_number}: {chunk.first_error.message}"
            row_count += chunk.row_count
            error_count += chunk.error_count
    except BrokenExecutor:
        raise CommandError(f"A process died after {row_count:,} rows. Try fewer --processes.") from None
    if error_count:
        raise CommandError(f"{error_count:,} of {row_count:,} rows got an error. {first_error_message}")

"""What the benchmarks share: a temporary installation in this process, JSON Lines files, timing and result tables.

Importing this module sets up Django on that installation, so import it before any model.
"""

import atexit
import io
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SCRATCH_DIRECTORY = Path(tempfile.mkdtemp(prefix="clearsense-benchmark-"))
atexit.register(shutil.rmtree, SCRATCH_DIRECTORY, ignore_errors=True)
os.environ.pop("DATABASE_URL", None)  # `reset_database` must never empty a real database
os.environ.pop("REDIS_URL", None)
os.environ.update(
    CLEARSENSE_HOME=str(SCRATCH_DIRECTORY), DJANGO_SETTINGS_MODULE="clearsense.settings", OPENBLAS_NUM_THREADS="1"
)

import django  # noqa: E402
from django.core.management import call_command  # noqa: E402

django.setup()

type JsonRow = dict[str, Any]


class Measurement(NamedTuple):
    """The resources that a command or a request used. What was not measured is 0."""

    wall_seconds: float
    cpu_seconds: float
    cold_wall_seconds: float = 0
    """The wall time of the first call after the caches were invalidated."""
    query_count: float = 0
    peak_megabytes: float = 0


type NamedMeasurements = Iterator[tuple[str, Measurement]]


class TimedTask(NamedTuple):
    """A function to time, and the number of items that one call of it processes."""

    function: Callable[[], object]
    item_count: int


def run_command(*arguments: object) -> str:
    """Run the `clearsense` command with `arguments` in this process, and return its standard output."""
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def reset_database() -> None:
    """Create the tables of the temporary installation, and empty them."""
    run_command("migrate")
    run_command("flush", "--no-input")


def read_json_lines(path: Path) -> list[JsonRow]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_json_lines(file_name: str, rows: Iterable[JsonRow]) -> Path:
    """Write `rows` to the file `file_name` in `SCRATCH_DIRECTORY`, and return its path."""
    path = SCRATCH_DIRECTORY / file_name
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@contextmanager
def pin_to_core(core: int | None = None) -> Iterator[None]:
    """Restrict this process to `core` (by default the last one) within the block. Child processes inherit that."""
    original_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(original_cores) if core is None else core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, original_cores)


def measure_microseconds_per_item(tasks: dict[str, TimedTask], round_count: int = 7) -> dict[str, float]:
    """Return the CPU time per item of each of `tasks`, as the minimum over `round_count` rounds.

    The tasks are interleaved, so that a drift in the machine's speed affects all alike.
    """
    best_microseconds = dict.fromkeys(tasks, float("inf"))
    for _ in range(round_count):
        for name, task in tasks.items():
            start_time = time.process_time()
            task.function()
            microseconds = (time.process_time() - start_time) / task.item_count * 1e6
            best_microseconds[name] = min(best_microseconds[name], microseconds)
    return best_microseconds


def _format_table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def print_table(title: str, header: list[Any], rows: Iterable[Iterable[object]]) -> None:
    """Print `title`, and a Markdown table of `header` and `rows`."""
    separator = ["---"] * len(header)
    lines = [_format_table_row(row) for row in (header, separator, *rows)]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)

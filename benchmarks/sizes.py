"""The time and memory of every command, page and endpoint, at the 2005 paper's size and at multiples of it."""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import (
    SCRATCH_DIRECTORY,
    Measurement,
    NamedMeasurements,
    print_table,
    reset_database,
    write_json_lines,
)
from benchmarks.routes import measure_routes
from benchmarks.workload import (
    NATURAL_CONTEXTS_PER_TERM,
    PAPER_TERM_COUNT,
    WorkloadGenerator,
    copy_trained_models,
    create_users_and_judgments,
)

# isort: split
from django.db import connection

from labeling.accounts.services import update_site_settings
from labeling.formats.exporters import EXPORT_DESCRIPTIONS

EXAMPLE_LINE_COUNT = 100_000
PARTS = ["routes", "commands"]

type ColumnFormatters = dict[str, Callable[[Measurement], str]]

COMMAND_COLUMNS: ColumnFormatters = {
    "Seconds": lambda measurement: f"{measurement.wall_seconds:.1f}",
    "On a processor": lambda measurement: f"{measurement.cpu_seconds:.1f}",
    "Peak MB": lambda measurement: f"{measurement.peak_megabytes:,.0f}",
}
REQUEST_COLUMNS: ColumnFormatters = {
    "Warm, ms": lambda measurement: f"{measurement.wall_seconds * 1000:,.0f}",
    "On a processor": lambda measurement: f"{measurement.cpu_seconds * 1000:,.0f}",
    "Cold": lambda measurement: f"{measurement.cold_wall_seconds * 1000:,.0f}",
    "Queries": lambda measurement: f"{measurement.query_count:,.0f}",
}


def measure_command(*arguments: object) -> Measurement:
    """Run `clearsense` with `arguments` in a new process, and return its times and peak memory.

    GNU time measures it, because a direct child of this process would inherit this process's peak memory.
    """
    usage_path = SCRATCH_DIRECTORY / "usage"
    command = ["time", "--format=%U %S %M", f"--output={usage_path}"]
    command += [sys.executable, "-m", "clearsense", *map(str, arguments)]
    start_time = time.perf_counter()
    process = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    wall_seconds = time.perf_counter() - start_time
    if process.returncode:
        raise RuntimeError(f"clearsense {arguments[0]} failed: {process.stderr[-1000:]}")
    user_seconds, system_seconds, peak_kilobytes = map(float, usage_path.read_text().split())
    return Measurement(wall_seconds, user_seconds + system_seconds, peak_megabytes=peak_kilobytes / 1024)


def build_installation(workload: WorkloadGenerator, provider_name: str) -> NamedMeasurements:
    """Fill the installation from `workload` and train `provider_name`, measuring each command."""
    reset_database()
    update_site_settings(chosen_provider=provider_name, natural_contexts=NATURAL_CONTEXTS_PER_TERM)
    terms_path = write_json_lines("terms.jsonl", workload.generate_terms())
    yield "import terms", measure_command("import", "terms", terms_path)
    documents_path = write_json_lines("documents.jsonl", workload.generate_documents())
    yield "import documents", measure_command("import", "documents", documents_path)
    yield "collect", measure_command("collect")
    create_users_and_judgments()

    trained_names = workload.term_names[:PAPER_TERM_COUNT]
    yield f"train, {len(trained_names)} terms", measure_command("train", *trained_names)
    copy_trained_models(trained_names)
    measure_command("evaluate")  # scores the copied models


def measure_commands(workload: WorkloadGenerator) -> NamedMeasurements:
    """Measure the commands that work on a filled installation."""
    term_name = workload.term_names[0]
    one_line_path = write_json_lines("line.jsonl", workload.generate_examples(1))
    many_lines_path = write_json_lines("lines.jsonl", workload.generate_examples(EXAMPLE_LINE_COUNT))
    backup_path = SCRATCH_DIRECTORY / "backup.zip"

    yield "token", measure_command("token", "another")
    yield "collect, one term", measure_command("collect", term_name)
    yield "train, one term", measure_command("train", term_name)
    yield "predict, one line", measure_command("predict", one_line_path)
    yield f"predict, {EXAMPLE_LINE_COUNT:,} mixed lines", measure_command("predict", many_lines_path)
    yield "evaluate", measure_command("evaluate")
    for kind in [*EXPORT_DESCRIPTIONS, "models"]:
        yield f"export {kind}", measure_command("export", kind, SCRATCH_DIRECTORY / f"export-{kind}.jsonl")
    yield "backup", measure_command("backup", backup_path)
    yield f"import examples, {EXAMPLE_LINE_COUNT:,}", measure_command("import", "examples", many_lines_path)
    connection.close()  # `restore` refuses a database that another process has open
    yield "restore", measure_command("restore", "--replace", backup_path)


def measure_size(options: argparse.Namespace, multiple: int) -> dict[str, Measurement]:
    """Build or reuse an installation of `multiple` times the paper's size, and return its measurements by name."""
    workload = WorkloadGenerator(options.data, multiple)
    measurement_by_name = {}

    def record_measurements(measurements: NamedMeasurements) -> None:
        for name, measurement in measurements:
            print(f"{multiple}x {name}: {measurement}", file=sys.stderr, flush=True)
            measurement_by_name[name] = measurement

    saved_database_path = Path(f"{options.keep}{multiple}", "clearsense.sqlite3")
    if options.keep and saved_database_path.exists():
        shutil.copy(saved_database_path, connection.settings_dict["NAME"])
        measure_command("token", "admin")  # any command applies pending migrations
    else:
        record_measurements(build_installation(workload, options.provider))
        if options.keep:
            saved_database_path.parent.mkdir(exist_ok=True)
            connection.cursor().execute("VACUUM INTO %s", [str(saved_database_path)])

    if "commands" in options.only:
        record_measurements(measure_commands(workload))
    if "routes" in options.only:
        record_measurements(measure_routes(workload))
    return measurement_by_name


def print_report(
    subject: str, results_by_multiple: dict[int, dict[str, Measurement]], names: set[str], columns: ColumnFormatters
) -> None:
    """Print a table of the measurements in `names`, slowest first. Each cell has a value for every size."""
    smallest_results = results_by_multiple[min(results_by_multiple)]
    largest_results = results_by_multiple[max(results_by_multiple)]
    rows = []
    for name in sorted(names, key=lambda name: largest_results[name].wall_seconds, reverse=True):
        measurements = [results[name] for results in results_by_multiple.values()]
        cells = [" / ".join(map(format_value, measurements)) for format_value in columns.values()]
        cpu_ratio = largest_results[name].cpu_seconds / smallest_results[name].cpu_seconds
        rows.append([name, *cells, f"{cpu_ratio:.1f}"])
    multiples = " / ".join(map(str, results_by_multiple))
    print_table(f"{subject} at {multiples} times the paper's size", ["", *columns, "Ratio of processor times"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with CoarseWSD-20 as JSON Lines")
    parser.add_argument("--multiples", nargs="+", type=int, default=[1, 10], help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--provider", default="cascade", help="trained beside naive-bayes; default: %(default)s")
    parser.add_argument("--keep", metavar="PREFIX", help="keep the installations in PREFIX1 and so on, or reuse them")
    options = parser.parse_args()

    results_by_multiple = {}
    for multiple in sorted(options.multiples):
        # A new process for each size, so that each has cold caches and its own temporary installation.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results_by_multiple[multiple] = pool.submit(measure_size, options, multiple).result()

    largest_results = results_by_multiple[max(results_by_multiple)]
    common_names = set(largest_results).intersection(*results_by_multiple.values())
    command_names = {name for name in common_names if largest_results[name].peak_megabytes}  # requests have none
    print_report("Commands", results_by_multiple, command_names, COMMAND_COLUMNS)
    print_report("Requests", results_by_multiple, common_names - command_names, REQUEST_COLUMNS)


if __name__ == "__main__":
    main()

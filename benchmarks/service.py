"""The API's throughput and latency under load from wrk, beside a stock service, and that of `clearsense predict`.

It needs the models of CoarseWSD-20's "full" protocol in the harness's installation.
"""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched, cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import joblib

from benchmarks.datasets import build_long_contexts, read_examples_by_term
from benchmarks.harness import SCRATCH_DIRECTORY, JsonRow, measure_microseconds_per_item, print_table, write_json_lines
from benchmarks.judging import SimulatedEditor
from benchmarks.speed import create_provider_system, train_baseline_pipeline
from clearsense.management.supervisor import start_web_server
from labeling.accounts.models import Role, User
from labeling.accounts.services import issue_token
from labeling.inventory.models import Term
from labeling.serving.model_cache import load_model
from labeling.serving.models import ModelVersion
from labeling.serving.services import publish_model
from providers.text.mentions import MarkedContext
from tests.support.bulk_factories import insert_waiting_contexts
from tests.support.ports import find_free_port

LOAD_SECONDS = 3
ROUND_COUNT = 5
CONNECTION_COUNT = 8
BATCH_SIZE = 1000
DRAIN_SECONDS = 0.5
"""The pause after a run, in which the server finishes the requests that wrk abandoned."""
MODEL_SWAP_INTERVAL_SECONDS = 0.5
COMMAND_LINE_COUNTS = (100_000, 1_000_000)


class Server(NamedTuple):
    """A running prediction service."""

    url: str
    authorization: str
    process_count: int


class LoadCase(NamedTuple):
    """One kind of request to send under load."""

    name: str
    api_path: str
    bodies_path: Path
    """A file with one request body per line."""
    contexts_per_request: int = 1


class LoadResult(NamedTuple):
    """The figures that `load.lua` prints, in its order."""

    requests_per_second: float
    p50_milliseconds: float
    p99_milliseconds: float
    failure_count: float


def run_load(server: Server, case: LoadCase) -> LoadResult:
    """Send the requests of `case` to `server` with wrk, for `LOAD_SECONDS`."""
    command = ["wrk", "-t1", f"-c{CONNECTION_COUNT}", f"-d{LOAD_SECONDS}s", "--timeout", "30s"]
    command += ["-s", str(Path(__file__).with_name("load.lua"))]
    command += ["-H", "Content-Type: application/json", "-H", f"Authorization: {server.authorization}"]
    command += [f"{server.url}/api/v1/{case.api_path}", str(case.bodies_path)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    figures = [float(figure) for figure in output.splitlines()[-1].split()]
    return LoadResult(*figures)


def _wait_for_server(port: int) -> str:
    """Wait until the server on `port` answers, and return its URL."""
    url = f"http://127.0.0.1:{port}"
    subprocess.run(["curl", "-so", os.devnull, "--retry", "9", "--retry-connrefused", f"{url}/healthz"], check=True)
    return url


@contextmanager
def run_clearsense_server(process_count: int) -> Iterator[Server]:
    """Run ClearSense's web server with `process_count` processes within the block."""
    port = find_free_port()
    process = start_web_server("127.0.0.1", port, process_count, [])
    try:
        yield Server(_wait_for_server(port), f"Bearer {issue_token('benchmark', None)}", process_count)
    finally:
        process.send_stop_signal()
        process.wait_or_kill()


@contextmanager
def run_stock_server(examples_by_term: dict[str, list[JsonRow]]) -> Iterator[Server]:
    """Run `stock_service` on gunicorn within the block, with pipelines trained on `examples_by_term`."""
    pipelines = {term_name: train_baseline_pipeline(examples) for term_name, examples in examples_by_term.items()}
    joblib.dump(pipelines, SCRATCH_DIRECTORY / "pipelines.joblib")
    port = find_free_port()
    command = [sys.executable, "-m", "gunicorn", "--log-level=error", f"--bind=127.0.0.1:{port}"]
    command.append("benchmarks.stock_service:application")
    environment = os.environ | {"STOCK_SERVICE_DIRECTORY": str(SCRATCH_DIRECTORY)}
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield Server(_wait_for_server(port), "Token stock", process_count=1)
        finally:
            process.terminate()


def _run_interleaved_loads(runs: list[tuple[Server, LoadCase]]) -> list[LoadResult]:
    """Return for each of `runs` its round with the median throughput, and its failures in all rounds.

    The first round only warms up. The runs are interleaved, so that a drift in the machine's speed affects all alike.
    """
    results_by_run: list[list[LoadResult]] = [[] for _ in runs]
    for _ in range(1 + ROUND_COUNT):
        for results, (server, case) in zip(results_by_run, runs, strict=True):
            results.append(run_load(server, case))
            time.sleep(DRAIN_SECONDS)

    median_results = []
    for results in results_by_run:
        median_result = sorted(results[1:])[ROUND_COUNT // 2]
        failure_count = sum(result.failure_count for result in results)
        median_results.append(median_result._replace(failure_count=failure_count))
    return median_results


def _print_throughput(runs: list[tuple[Server, LoadCase]]) -> None:
    """Measure `runs` and print a row for each. The first run is the baseline."""
    results = _run_interleaved_loads(runs)
    baseline_rate = results[0].requests_per_second
    rows = []
    for (server, case), result in zip(runs, results, strict=True):
        contexts_per_second = result.requests_per_second * case.contexts_per_request
        rows.append(
            [
                case.name,
                server.process_count,
                f"{contexts_per_second:,.0f}",
                f"{contexts_per_second / baseline_rate:.1f}",
                f"{result.p50_milliseconds:.1f}",
                f"{result.p99_milliseconds:.1f}",
                int(result.failure_count),
            ]
        )
    header = ["", "Processes", "Contexts a second", "Times the stock service", "p50, ms", "p99, ms", "Failed"]
    print_table(f"{CONNECTION_COUNT} connections", header, rows)


def _swap_random_model() -> None:
    """Publish a new version of one of the served `fast` models."""
    version = random.choice(ModelVersion.objects.filter(provider="fast", live=True))
    model = load_model(version.pk, version.digest)
    changed_model = replace(model, warning=str(time.time()))  # an unchanged model would not be a new version
    publish_model(version.term, version.mode, changed_model, trained_at=version.trained_at)


def _measure_editor_under_load(server: Server, case: LoadCase, editor: SimulatedEditor) -> list[str]:
    """Return a table row with the save latency of `editor` and the failed requests of `case`, while models change."""
    with ThreadPoolExecutor() as pool:
        load = pool.submit(run_load, server, case)
        session = pool.submit(editor.run_session, 20)
        while not load.done():
            _swap_random_model()
            time.sleep(MODEL_SWAP_INTERVAL_SECONDS)
    save_times = session.result().save_milliseconds
    return [case.api_path, f"{median(save_times):.0f}", f"{max(save_times):.0f}", f"{load.result().failure_count:.0f}"]


def _time_predict_command(requests: list[JsonRow], line_count: int) -> tuple[float, float]:
    """Run `clearsense predict` on `line_count` lines of `requests`. Return the seconds to the first and last answer."""
    path = write_json_lines("lines.jsonl", islice(cycle(requests), line_count))
    command = [sys.executable, "-m", "clearsense", "predict", str(path), "--provider", "fast"]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.readline()
        first_answer_seconds = time.perf_counter() - start_time
        while process.stdout.read(2**20):
            pass
    return first_answer_seconds, time.perf_counter() - start_time


def _print_command_times(requests: list[JsonRow], contexts_by_term: dict[str, list[MarkedContext]]) -> None:
    """Print the times of `clearsense predict`, beside the time of `Model.predict` for as many contexts in batches."""
    library_task = create_provider_system("fast", contexts_by_term).create_task(batched=True)
    library_microseconds = measure_microseconds_per_item({"fast": library_task})["fast"]
    rows = []
    for line_count in COMMAND_LINE_COUNTS:
        first_answer_seconds, total_seconds = _time_predict_command(requests, line_count)
        library_seconds = library_microseconds * line_count / 1e6
        rows.append(
            [f"{line_count:,}", f"{first_answer_seconds:.1f}", f"{total_seconds:.1f}", f"{library_seconds:.1f}"]
        )
    print_table("`clearsense predict`", ["Lines", "First answer, s", "All, s", "The library's batch time, s"], rows)


def _write_load_cases(requests: list[JsonRow]) -> tuple[LoadCase, LoadCase, LoadCase]:
    """Write `requests` as body files. Return the cases for `fast`, for the default provider, and for batches."""
    fast_requests = [request | {"provider": "fast"} for request in requests]
    batch_bodies = [{"items": items} for items in batched(fast_requests, BATCH_SIZE) if len(items) == BATCH_SIZE]
    fast_case = LoadCase("`predict`, `fast`", "predict", write_json_lines("fast.jsonl", fast_requests))
    default_case = LoadCase("`predict`, default", "predict", write_json_lines("default.jsonl", requests))
    batch_case = LoadCase(
        f"`predict/batch`, `fast`, {BATCH_SIZE:,} items of 20 terms",
        "predict/batch",
        write_json_lines("batches.jsonl", batch_bodies),
        contexts_per_request=BATCH_SIZE,
    )
    return fast_case, default_case, batch_case


def benchmark_api(data_directory: Path) -> None:
    """Print the API's throughput, an editor's latency under that load, and the times of `clearsense predict`."""
    contexts_by_term = {}
    requests = []
    for term_name, examples in read_examples_by_term(data_directory / "test.jsonl").items():
        contexts_by_term[term_name] = build_long_contexts(examples)
        requests += [{"term": term_name, "context": context.text} for context in contexts_by_term[term_name]]
    random.Random(0).shuffle(requests)
    fast_case, default_case, batch_case = _write_load_cases(requests)
    insert_waiting_contexts(Term.objects.first(), 1000)
    editor_user = User.objects.create_user("editor", role=Role.EDITOR)

    with (
        run_stock_server(read_examples_by_term(data_directory / "train.jsonl")) as stock_server,
        run_clearsense_server(1) as one_process_server,
        run_clearsense_server(2) as two_process_server,
    ):
        runs = [(stock_server, default_case._replace(name="Stock service"))]
        for server in (one_process_server, two_process_server):
            runs += [(server, fast_case), (server, default_case), (server, batch_case)]
        _print_throughput(runs)

        editor = SimulatedEditor(editor_user, one_process_server.url)
        rows = [_measure_editor_under_load(one_process_server, case, editor) for case in (fast_case, batch_case)]
        print_table("Under load", ["Load", "An editor's save, median ms", "Slowest", "Failed calls"], rows)
    _print_command_times(requests, contexts_by_term)

"""Training and bulk tagging on PostgreSQL and Redis, with one worker and with two, each pinned to its own core."""

import argparse
import os
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.harness import SCRATCH_DIRECTORY, pin_to_core, print_table, write_json_lines
from benchmarks.workload import WorkloadGenerator
from tests.support.cluster import Deployment, copy_encoder_cache
from tests.support.installation import Installation
from tests.support.polling import wait_until
from tests.support.services import PostgresServer, RedisServer

TAGGED_ROW_COUNTS = {"fast": 150_000, "cascade": 20_000}
"""The size of the file that each provider tags."""
WORKER_COUNTS = (1, 2)
POLL_INTERVAL_SECONDS = 0.25


def _time_until_finished(deployment: Deployment, table: str) -> float:
    """Wait until every row of `table` has a `finished_at`, and return the seconds that this took."""
    start_time = time.perf_counter()
    while deployment.execute_sql(f"SELECT 1 FROM {table} WHERE finished_at IS NULL"):
        time.sleep(POLL_INTERVAL_SECONDS)
    return time.perf_counter() - start_time


def _time_training(deployment: Deployment, term_names: list[str]) -> float:
    """Queue training for `term_names`, and return the seconds until all jobs are done."""
    deployment.send_request("jobs", {"kind": "train", "terms": term_names}).raise_for_status()
    seconds = _time_until_finished(deployment, "jobs_job")
    failure_messages = deployment.execute_sql("SELECT message FROM jobs_job WHERE state <> 'done'")
    assert not failure_messages, failure_messages
    return seconds


def _time_tagging(deployment: Deployment, path: Path, provider_name: str) -> float:
    """Upload the file at `path` for tagging, and return the seconds from the end of the upload until it is tagged."""
    files = {"file": (path.name, path.read_bytes())}
    tagging = deployment.send_request("taggings", data={"provider": provider_name}, files=files).json()
    seconds = _time_until_finished(deployment, "tagging_tagging")
    result = deployment.send_request(f"taggings/{tagging['id']}").json()
    assert result["rows"] == TAGGED_ROW_COUNTS[provider_name], result
    assert result["failed_rows"] == 0, result
    return seconds


def _start_worker(deployment: Deployment, name: str, core: int) -> Installation:
    """Start a worker machine that is pinned to `core`, and has the encoder but no cached embeddings."""
    worker = deployment.create_machine(name)
    worker.env["CLEARSENSE_CACHE"] = str(copy_encoder_cache(worker.directory))
    with pin_to_core(core):
        worker.start("--web", 0, "--jobs", 1, "--crawls", 0)
    return worker


def _measure_megabytes(machine: Installation) -> int:
    """Return the proportional set size of all processes of `machine`."""
    root_process = psutil.Process(machine.process.pid)
    processes = [root_process, *root_process.children(recursive=True)]
    return sum(process.memory_full_info().pss for process in processes) // 2**20


def _measure_workers(
    deployment: Deployment, worker_count: int, term_names: list[str], path_by_provider: dict[str, Path]
) -> list[object]:
    """Return the table row for `worker_count` workers, which train `term_names` and tag each provider's file."""
    with ExitStack() as cleanup:
        for core in sorted(os.sched_getaffinity(0))[:worker_count]:
            worker = _start_worker(deployment, f"worker-{core}-of-{worker_count}", core)
            cleanup.callback(worker.stop)
        wait_until(lambda: deployment.get_metric('queue_slots{queue="train"}') == worker_count)
        deployment.execute_sql("TRUNCATE serving_modelversion CASCADE")

        seconds_per_term = _time_training(deployment, term_names) / len(term_names)
        tagging_rates = []
        for provider_name, path in path_by_provider.items():
            rows_per_second = TAGGED_ROW_COUNTS[provider_name] / _time_tagging(deployment, path, provider_name)
            tagging_rates.append(f"{rows_per_second:,.0f}")
        return [worker_count, f"{seconds_per_term:.1f}", *tagging_rates, _measure_megabytes(worker)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with CoarseWSD-20 as JSON Lines")
    parser.add_argument("--terms", type=int, default=20, help="how many of the paper's 108 (default: %(default)s)")
    options = parser.parse_args()

    workload = WorkloadGenerator(options.data, multiple=1)
    # The documents are those of all terms, so that each term gets as many as in the paper's study.
    documents_path = write_json_lines("documents.jsonl", workload.generate_documents())
    workload.keep_first_terms(options.terms)
    terms_path = write_json_lines("terms.jsonl", workload.generate_terms())
    path_by_provider = {
        provider_name: write_json_lines(f"{provider_name}.jsonl", workload.generate_examples(row_count))
        for provider_name, row_count in TAGGED_ROW_COUNTS.items()
    }

    with (
        PostgresServer() as postgres,
        RedisServer() as redis,
        Deployment(SCRATCH_DIRECTORY, {}, postgres, redis) as deployment,
    ):
        deployment.run_command("import", "terms", terms_path)
        deployment.run_command("import", "documents", documents_path)
        deployment.run_command("collect")
        for web_machine in deployment.web_machines:
            web_machine.start("--jobs", 0)
        new_settings = {"extra_providers": ["naive-bayes", "fast"]}
        deployment.send_request("settings", new_settings, method="PATCH").raise_for_status()
        rows = [_measure_workers(deployment, count, workload.term_names, path_by_provider) for count in WORKER_COUNTS]

    rate_columns = [f"Rows a second, `{provider_name}`" for provider_name in TAGGED_ROW_COUNTS]
    header = ["Workers", "Training, s a term", *rate_columns, "A worker, MB"]
    print_table(f"{len(workload.term_names)} terms", header, rows)


if __name__ == "__main__":
    main()

"""Simulated judging: the error rates of the sequential test, and its judgments against a fixed-size plan."""

import argparse
import json
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from benchmarks.datasets import install_protocol
from benchmarks.harness import print_table, run_command
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.metrics.sequential import ERROR_RATE, is_failing, is_futile, is_passing
from providers.registry import DEFAULT_PROVIDER

TARGET = 0.9
RUN_COUNT = 20_000
BUDGETS = (200, 500)


class SimulationResult(NamedTuple):
    """The shares of simulated studies that end in each verdict, and their mean number of judgments."""

    pass_share: float
    fail_share: float
    mean_count: float

    def get_power(self, accuracy: float) -> float:
        """Return the share of right verdicts, if the simulated accuracy was `accuracy`."""
        return self.pass_share if accuracy > TARGET else self.fail_share


def simulate_studies(accuracy: float, budget: int, stops_early: bool = False) -> SimulationResult:
    """Judge a term of `accuracy` many times, reading the verdict after each judgment, until it is decided."""
    rng = np.random.default_rng(0)
    correct_counts = np.zeros(RUN_COUNT, int)  # of the undecided runs
    pass_count = 0
    fail_count = 0
    judgment_count = 0
    for n in range(1, budget + 1):
        judgment_count += len(correct_counts)
        correct_counts += rng.random(len(correct_counts)) < accuracy
        has_passed = is_passing(np.arange(n + 1), n, TARGET)[correct_counts]
        has_failed = is_failing(np.arange(n + 1), n, TARGET)[correct_counts]
        pass_count += has_passed.sum()
        fail_count += has_failed.sum()
        correct_counts = correct_counts[~(has_passed | has_failed)]
        if stops_early:
            futile_counts = [count for count in np.unique(correct_counts) if is_futile(count, n, TARGET, budget - n)]
            correct_counts = correct_counts[~np.isin(correct_counts, futile_counts)]
    return SimulationResult(pass_count / RUN_COUNT, fail_count / RUN_COUNT, judgment_count / RUN_COUNT)


def compute_fixed_power(accuracy: float, n: int) -> float:
    """Return the chance of the right verdict from one exact binomial test of `n` judgments, at `ERROR_RATE`."""
    counts = np.arange(n + 1)
    p_values = binom.sf(counts - 1, n, TARGET) if accuracy > TARGET else binom.cdf(counts, n, TARGET)
    return binom.pmf(counts[p_values <= ERROR_RATE], n, accuracy).sum()


def find_fixed_size(accuracies: list[float], power: float) -> int:
    """Return the smallest fixed number of judgments whose mean power on `accuracies` reaches `power`."""
    n = 1
    while np.mean([compute_fixed_power(accuracy, n) for accuracy in accuracies]) < power:
        n += 1
    return n


def benchmark_error_rates() -> None:
    rows = []
    for accuracy in (0.7, 0.8, 0.85, TARGET, 0.95, 0.97, 1):
        result = simulate_studies(accuracy, budget=2000)
        rows.append(
            [f"{accuracy:.0%}", f"{result.pass_share:.1%}", f"{result.fail_share:.1%}", round(result.mean_count)]
        )
    print_table("Against 90%, with up to 2,000 judgments", ["True accuracy", "Pass", "Fail", "Judgments"], rows)


def benchmark_judgment_counts(data_directory: Path, protocol: str) -> None:
    """Print the judgments that CoarseWSD-20's terms take, with each term's accuracy on its whole test split."""
    install_protocol(protocol, data_directory, [DEFAULT_PROVIDER])
    term_rows = json.loads(run_command("evaluate", "--by-term", "--test-set", "test", "--json"))
    accuracies = [row["accuracy"] for row in term_rows]
    rows = []
    for budget, stops_early in product(BUDGETS, (False, True)):
        results = [simulate_studies(accuracy, budget, stops_early) for accuracy in accuracies]
        power = np.mean([result.get_power(accuracy) for result, accuracy in zip(results, accuracies, strict=True)])
        mean_count = np.mean([result.mean_count for result in results])
        fixed_size = find_fixed_size(accuracies, power)
        ratio = mean_count / fixed_size
        rows.append([budget, stops_early, f"{power:.0%}", round(mean_count), fixed_size, f"{ratio:.2f}"])
    header = ["Budget", "Stops early", "Right verdicts", "Sequential", "Fixed size of the same power", "Ratio"]
    print_table(f"Judgments a term, {protocol}", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with CoarseWSD-20 as JSON Lines")
    options = parser.parse_args()
    benchmark_error_rates()
    with enable_embedding_cache():
        benchmark_judgment_counts(options.data, "seeds only")


if __name__ == "__main__":
    main()

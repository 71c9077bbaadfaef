"""`map_in_processes`, which `clearsense predict` uses for large inputs."""

import itertools
import multiprocessing

from clearsense.management import process_pool
from clearsense.management.process_pool import BUFFERED_ITEMS_PER_PROCESS, map_in_processes


def test_the_pool_keeps_the_order_and_limits_read_ahead(monkeypatch):
    monkeypatch.setattr(process_pool, "SINGLE_PROCESS_SECONDS", -1)
    numbers = itertools.count()
    results = map_in_processes(str, numbers, process_count=2)
    assert list(itertools.islice(results, 50)) == [str(number) for number in range(50)]
    assert multiprocessing.active_children()

    consumed_count = next(numbers)
    assert consumed_count <= 50 + 2 * BUFFERED_ITEMS_PER_PROCESS

    results.close()
    assert not multiprocessing.active_children()


def test_a_small_input_starts_no_process():
    results = map_in_processes(lambda _: multiprocessing.active_children(), [1], process_count=2)
    assert list(results) == [[]]

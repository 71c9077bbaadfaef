"""A parallel `map` for commands that process a stream of input."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ProcessPoolExecutor

import django

SINGLE_PROCESS_SECONDS = 0.5
BUFFERED_ITEMS_PER_PROCESS = 3


def map_in_processes[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    process_count: int,
    on_exit: Callable[[], None] | None = None,
) -> Generator[Result]:
    """Yield `function(item)` for each of `items`, in order, using a pool of `process_count` processes.

    The calling process does the work itself for the first `SINGLE_PROCESS_SECONDS`, so that output starts at once and a
    small input needs no pool. `on_exit` is called before the pool waits for its processes, also after an error or
    Ctrl-C, so that it can cancel the items that they have received.
    """
    remaining_items = iter(items)
    pool = None
    try:
        pool_start_time = None
        for item in remaining_items:
            yield function(item)
            if pool_start_time is None:  # timing starts after the first item, which also pays for loading models
                pool_start_time = time.monotonic() + SINGLE_PROCESS_SECONDS
            if process_count > 1 and time.monotonic() > pool_start_time:
                pool = _create_pool(process_count)
                break
        if pool:
            yield from pool.map(function, remaining_items, buffersize=BUFFERED_ITEMS_PER_PROCESS * process_count)
    finally:
        if on_exit:
            on_exit()
        if pool:
            pool.shutdown(cancel_futures=True)


def _create_pool(process_count: int) -> ProcessPoolExecutor:
    """Return a pool of spawned processes. Neither a database connection nor the encoder's threads survive a fork."""
    return ProcessPoolExecutor(process_count, multiprocessing.get_context("spawn"), initializer=_initialize_process)


def _initialize_process() -> None:
    """Set up Django in a process of the pool, and make that process exit with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    django.setup()


def _exit_with_parent() -> None:
    """Wait until the parent process has ended, then exit. A parent that is killed cannot shut down its pool."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

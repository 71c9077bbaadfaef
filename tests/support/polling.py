"""Waiting for another process or thread."""

import time

POLL_INTERVAL_SECONDS = 0.1


def wait_until(condition, timeout_seconds=90):
    """Call `condition` until it returns a true value, and return that value. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} seconds."
        time.sleep(POLL_INTERVAL_SECONDS)
    return result

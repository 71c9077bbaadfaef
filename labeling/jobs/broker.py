"""Publishes Celery task messages, and tolerates a broker outage.

A lost message only delays its work: an idle worker resends the messages of overdue rows.
"""

import logging
import time

from celery import current_app

from labeling.core.exceptions import summarize_error

PUBLISH_BACKOFF_SECONDS = 3

logger = logging.getLogger(__name__)
_backoff_end_time = 0.0


def publish_task_message(task_name: str, queue: str, row_id: int) -> None:
    """Ask a worker of `queue` to run the Celery task `task_name` on the row `row_id`.

    After a failure, messages are dropped for `PUBLISH_BACKOFF_SECONDS`. Otherwise, starting a thousand jobs during an
    outage would wait for a thousand connection timeouts.
    """
    global _backoff_end_time
    if time.monotonic() < _backoff_end_time:
        return
    try:
        current_app.send_task(task_name, [row_id, queue], queue=queue, retry=False)
    except Exception as error:  # Each broker transport raises its own exception types.
        _backoff_end_time = time.monotonic() + PUBLISH_BACKOFF_SECONDS
        logger.warning("The broker took no message, so work waits until it is back: %s", summarize_error(error))


def is_broker_reachable() -> bool:
    """Return whether one attempt to connect to the broker succeeds."""
    with current_app.connection_for_write() as connection:
        try:
            connection.ensure_connection(max_retries=0)
        except Exception:  # Each broker transport raises its own exception types.
            return False
    return True

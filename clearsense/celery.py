"""The Celery app, and the background threads that each worker runs next to its tasks."""

import atexit
import os
import sqlite3
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, closing
from importlib import import_module
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from django.conf import settings

from labeling.jobs.periodic import run_periodically

MESSAGE_CLEANUP_INTERVAL_SECONDS = 60

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clearsense.settings")

app = Celery("clearsense")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()  # for every thread, not only this one

# Celery's warning recommends --uid, which `clearsense start` lacks. That command prints its own warning.
warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)


def declare_queues(queue_names: Iterable[str]) -> None:
    """Create the SQLite broker's tables and its rows for `queue_names`. With Redis, do nothing.

    Call it before starting workers, which would otherwise race to create them.
    """
    if settings.BROKER_FILE:
        with app.connection_for_write() as broker_connection:
            for queue_name in queue_names:
                app.amqp.queues[queue_name].declare(channel=broker_connection.default_channel)


def _delete_delivered_messages() -> None:
    """Delete the delivered messages from the SQLite broker, which kombu only marks as invisible."""
    with closing(sqlite3.connect(str(settings.BROKER_FILE), timeout=30)) as broker_connection:
        broker_connection.execute("DELETE FROM kombu_message WHERE NOT visible")
        broker_connection.commit()


@signals.worker_ready.connect
def _start_background_threads(sender: Any, **signal_arguments: Any) -> None:
    """Start the periodic threads of the worker `sender`, and stop them when its process exits."""
    scheduler = import_module("labeling.scheduler")  # it needs Django's models, which load after this module
    queue_names = sorted(app.amqp.queues.consume_from)
    threads = ExitStack()
    atexit.register(threads.close)  # a cold shutdown sends no `worker_shutdown` signal
    threads.enter_context(scheduler.run_worker_threads(sender.hostname, queue_names, sender.controller.concurrency))
    if settings.BROKER_FILE:
        threads.enter_context(run_periodically(_delete_delivered_messages, MESSAGE_CLEANUP_INTERVAL_SECONDS))

"""A per-process cache of database reads, invalidated through the database.

`invalidate_cache` writes a new value to the `Revision` row. The process that called it sees the change at once, and
every other process within `REVISION_CHECK_SECONDS`, because each polls that row.
"""

import secrets
import time
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple, cast

from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_delete, post_save

from labeling.accounts.models import Revision
from labeling.core.exceptions import DATABASE_ERRORS

REVISION_CHECK_SECONDS = 1.0
MAX_STALE_SECONDS = 120
"""How long cached values are served during a database outage. It covers a restart, yet a revoked token soon fails."""


class StaleValue(NamedTuple):
    """An invalidated value, which may be served during a database outage until `expiry_time` (`time.monotonic`)."""

    value: Any
    expiry_time: float


class ProcessCache:
    """The values that this process has cached for the current revision, and stale values to use in an outage.

    Threads share it without a lock, so its dicts are replaced instead of cleared, and copied before iteration.
    """

    def __init__(self) -> None:
        self.revision: int | None = None
        self.values: dict[Hashable, Any] = {}
        self.stale_values: dict[Hashable, StaleValue] = {}
        self.next_check_time = 0.0
        self.expiry_time = 0.0  # until when `values` may be served without a successful revision check

    def get_values(self) -> dict[Hashable, Any]:
        """Return the dict of cached values, after checking the revision if a check is due."""
        now = time.monotonic()
        if now >= self.next_check_time:
            self._check_revision(now)
            self.next_check_time = time.monotonic() + REVISION_CHECK_SECONDS
        return self.values

    def force_revision_check(self) -> None:
        """Make the next `get_values` call read the revision from the database."""
        self.next_check_time = 0.0

    def load_value[Value](self, key: Hashable, load: Callable[[], Value], values: dict[Hashable, Any]) -> Value:
        """Call `load` and store its result as `values[key]`. In a database outage, return the stale value of `key`.

        Any other outcome of `load` discards the stale value, so that a token found to be revoked cannot return.
        """
        try:
            values[key] = load()
        except DATABASE_ERRORS:
            stale = self.stale_values.get(key)
            if stale is None or time.monotonic() > stale.expiry_time:
                raise
            return cast(Value, stale.value)
        except Exception:
            self.stale_values.pop(key, None)
            raise
        self.stale_values.pop(key, None)
        return values[key]

    def _check_revision(self, now: float) -> None:
        """Invalidate the values if the revision has changed. Database errors are ignored until `expiry_time`."""
        try:
            revision = Revision.objects.values_list("value", flat=True).first()
        except DATABASE_ERRORS:
            if now > self.expiry_time:
                raise
            return
        if revision != self.revision:
            self._mark_values_stale(now)
            self.revision = revision
        self.expiry_time = now + MAX_STALE_SECONDS

    def _mark_values_stale(self, now: float) -> None:
        """Move all values to `stale_values`, and drop the stale values that expired before `now`."""
        stale_values = {key: stale for key, stale in self.stale_values.copy().items() if stale.expiry_time > now}
        for key, value in self.values.copy().items():
            stale_values[key] = StaleValue(value, self.expiry_time)
        self.stale_values = stale_values
        # A thread that is still loading an outdated value stores it in the old dict, which nothing reads any more.
        self.values = {}


process_cache = ProcessCache()


def cache_until_invalidated[*Arguments, Value](
    function: Callable[[*Arguments], Value],
) -> Callable[[*Arguments], Value]:
    """Decorate `function` to cache its results by argument until `invalidate_cache`. Exceptions are not cached."""

    @wraps(function)
    def get_cached_result(*arguments: *Arguments) -> Value:
        values = process_cache.get_values()
        key = (function, arguments)
        if key in values:
            return values[key]
        return process_cache.load_value(key, lambda: function(*arguments), values)

    return get_cached_result


def invalidate_cache() -> None:
    """Invalidate the cache of every process by writing a new revision.

    Call it after a bulk write, which sends no signal for `invalidate_cache_on_write` to receive.
    """
    Revision.objects.bulk_create(  # an upsert
        [Revision(id=1, value=secrets.randbits(63))],
        update_conflicts=True,
        update_fields=["value"],
        unique_fields=["id"],
    )
    process_cache.force_revision_check()
    transaction.on_commit(process_cache.force_revision_check)  # other threads see the new revision only then


def invalidate_cache_on_write(*models: type[Model]) -> None:
    """Connect signals that call `invalidate_cache` whenever an instance of one of `models` is saved or deleted."""
    for model in models:
        post_save.connect(_handle_write_signal, model)
        post_delete.connect(_handle_write_signal, model)


def _handle_write_signal(update_fields: frozenset[str] | None = None, **signal_arguments: Any) -> None:
    """Invalidate the cache, unless the write only recorded a login."""
    if update_fields != {"last_login"}:
        invalidate_cache()

"""Limiting each host or service to one request at a time, with a pause after each, across all workers."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from labeling.crawling.models import Throttle

POLL_INTERVAL_SECONDS = 0.1


class ThrottleLease(NamedTuple):
    """The exclusive right to send one request through the throttle `name`. `holder` is a random token."""

    name: str
    holder: str

    def release(self, pause_seconds: float) -> None:
        """End the lease, and block the next one for `pause_seconds`. Does nothing if another holder has taken over."""
        throttle = Throttle.objects.filter(name=self.name, holder=self.holder)
        throttle.update(holder="", free_at=timezone.now() + timedelta(seconds=pause_seconds))


def try_acquire_lease(name: str) -> ThrottleLease | float:
    """Return a lease on the throttle `name` if it is free, and otherwise the seconds to wait before trying again.

    A lease expires after `settings.HOST_LEASE_DURATION`, so that a worker that dies does not block the others.
    """
    now = timezone.now()
    lease = ThrottleLease(name, holder=secrets.token_hex(16))
    leased_values = {"holder": lease.holder, "free_at": now + settings.HOST_LEASE_DURATION}
    updated_count = Throttle.objects.filter(name=name, free_at__lte=now).update(**leased_values)
    if updated_count:
        return lease
    throttle, created = Throttle.objects.get_or_create(name=name, defaults=leased_values)
    if created:
        return lease
    if throttle.holder:  # a request is in flight, and may end at any moment
        return POLL_INTERVAL_SECONDS
    return max((throttle.free_at - now).total_seconds(), 0)

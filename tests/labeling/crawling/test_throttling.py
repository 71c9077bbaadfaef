"""Leases on the throttle of a host or service."""

from datetime import timedelta

from django.utils import timezone

from labeling.crawling.models import Throttle
from labeling.crawling.throttling import POLL_INTERVAL_SECONDS, try_acquire_lease


def test_expired_lease_is_taken_over_and_its_late_release_has_no_effect(db):
    expired_lease = try_acquire_lease("Wiki")
    assert try_acquire_lease("Wiki") == POLL_INTERVAL_SECONDS

    Throttle.objects.update(free_at=timezone.now() - timedelta(seconds=1))
    new_lease = try_acquire_lease("Wiki")
    expired_lease.release(pause_seconds=0)
    assert Throttle.objects.get().holder == new_lease.holder

"""The product's settings, with shorter timeouts for the jobs and host leases of a worker that has died."""

from datetime import timedelta

from clearsense.settings import *  # noqa: F403

JOB_HEARTBEAT_TIMEOUT = timedelta(seconds=10)
HOST_LEASE_DURATION = timedelta(seconds=10)

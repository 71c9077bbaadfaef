"""Serving stale values from the process cache during a database outage."""

import time
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection

from labeling.accounts.cache import MAX_STALE_SECONDS, invalidate_cache, process_cache
from labeling.accounts.models import Token
from labeling.accounts.services import get_active_token


@contextmanager
def simulate_database_outage():
    def fail_query(*query_arguments):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(fail_query):
        yield


@pytest.fixture
def token_digest(client_user):
    return Token.hash_secret(Token.issue_for_user(client_user))


def test_an_invalidated_value_is_served_during_an_outage_until_it_expires(token_digest, monkeypatch):
    token = get_active_token(token_digest)
    for _ in range(2):
        invalidate_cache()
        process_cache.get_values()  # reads the new revision

    with simulate_database_outage():
        assert get_active_token(token_digest) == token
        time_after_expiry = time.monotonic() + MAX_STALE_SECONDS + 1
        monkeypatch.setattr(time, "monotonic", lambda: time_after_expiry)
        with pytest.raises(OperationalError):
            get_active_token(token_digest)


def test_a_token_that_was_found_to_be_revoked_is_not_served_during_an_outage(token_digest):
    get_active_token(token_digest).delete()
    with pytest.raises(Token.DoesNotExist):
        get_active_token(token_digest)
    with simulate_database_outage(), pytest.raises(OperationalError):
        get_active_token(token_digest)

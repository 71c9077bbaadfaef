"""The lockout after repeated failed logins."""

from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from tests.support.factories import PASSWORD


def post_login(password, url="/login", forwarded_for="", remote_address="192.0.2.1"):
    """Submit the login form at `url` as the user "editor", with a new test client."""
    fields = {"username": "editor", "password": password}
    return Client().post(url, fields, REMOTE_ADDR=remote_address, headers={"X-Forwarded-For": forwarded_for})


def backdate_attempts(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


@pytest.mark.parametrize("url", ["/login", "/admin/login/"])
def test_five_failures_cause_a_lockout_that_further_attempts_do_not_extend(editor, url):
    assert [post_login("wrong", url).status_code for _ in range(5)] == [200, 200, 200, 200, 429]

    backdate_attempts(minutes=4)
    assert post_login("wrong", url).status_code == 429
    lockout_response = post_login(PASSWORD)
    assert "Wait five minutes" in lockout_response.text
    assert "sessionid" not in lockout_response.cookies

    backdate_attempts(minutes=1)
    assert post_login(PASSWORD).status_code == 302


def test_only_the_address_that_failed_is_locked_out(editor):
    for _ in range(5):
        post_login("wrong")
    assert post_login(PASSWORD, forwarded_for="192.0.2.2").status_code == 429  # without a proxy, the header is ignored
    assert post_login(PASSWORD, remote_address="192.0.2.2").status_code == 302


def test_behind_a_proxy_the_last_forwarded_address_is_locked_out(editor, settings):
    settings.HTTPS = True
    for number in range(5):
        post_login("wrong", forwarded_for=f"198.51.100.{number}, 192.0.2.7")
    assert post_login(PASSWORD, forwarded_for="192.0.2.7").status_code == 429
    assert post_login(PASSWORD, forwarded_for="192.0.2.8").status_code == 302
    assert post_login("wrong", forwarded_for="unknown").status_code == 200

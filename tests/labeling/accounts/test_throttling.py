"""Sharing a token's rate limit between processes."""

from labeling.accounts.models import Token
from labeling.accounts.services import issue_token
from labeling.accounts.throttling import RateLimiter


def test_processes_share_a_limit_after_synchronizing(db):
    issue_token("search", None, rate_limit=5)
    token = Token.objects.get()
    now = 600  # the start of minute 10
    first_limiter = RateLimiter(clock=lambda: now)
    second_limiter = RateLimiter(clock=lambda: now)
    assert [first_limiter.count_call(token) for _ in range(3)] == [0, 0, 0]
    assert second_limiter.count_call(token) == 0

    first_limiter.synchronize_counts()
    second_limiter.synchronize_counts()
    assert second_limiter.count_call(token) == 0  # the fifth call in total
    assert second_limiter.count_call(token) == 60

    now = 660  # the start of minute 11
    assert second_limiter.count_call(token) == 0
    second_limiter.synchronize_counts()
    token.refresh_from_db()
    assert token.minute == 11
    assert token.calls == 1
    assert token.last_used_at.minute == 11

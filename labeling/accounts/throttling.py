"""Rate limiting of API tokens, with a fixed window of one minute.

Each process counts calls in memory, so that a call costs no query. A background thread adds these counts to the totals
in the database every `SYNCHRONIZE_INTERVAL_SECONDS`, and reads the totals back.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable

from django.db.models import Case, F, When

from labeling.accounts.models import Token

SYNCHRONIZE_INTERVAL_SECONDS = 1


class RateLimiter:
    """One process's count of each token's calls in the current minute. `clock` returns the Unix time in seconds."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._current_minute = 0
        self._call_counts: Counter[int] = Counter()  # by token id: all processes' calls, as far as they are known
        self._unsaved_counts: Counter[tuple[int, int]] = Counter()  # by token id and minute: this process's calls

    def count_call(self, token: Token) -> float:
        """Count a call by `token` and return 0 or, if it has reached its limit, the seconds until the next minute."""
        with self._lock:
            minute, second = divmod(self._clock(), 60)
            if minute != self._current_minute:
                self._current_minute = int(minute)
                self._call_counts = Counter()
            if self._call_counts[token.pk] >= token.rate_limit:
                return 60 - second
            self._call_counts[token.pk] += 1
            self._unsaved_counts[token.pk, self._current_minute] += 1
            return 0

    def synchronize_counts(self) -> None:
        """Add this process's calls to the totals in the database, then load the totals of all processes."""
        self._save_counts()
        self._load_totals()

    def _save_counts(self) -> None:
        """Add the unsaved counts to the tokens' rows. A count for a later minute replaces the stored total."""
        with self._lock:
            unsaved_counts = self._unsaved_counts
            self._unsaved_counts = Counter()
        for (token_id, minute), call_count in unsaved_counts.items():
            total = Case(When(minute=minute, then=F("calls") + call_count), default=call_count)
            Token.objects.filter(pk=token_id, minute__lte=minute).update(minute=minute, calls=total)

    def _load_totals(self) -> None:
        """Set the current minute's counts to the stored totals plus the calls counted since `_save_counts`."""
        minute = int(self._clock() // 60)
        if minute != self._current_minute:  # this process has had no call in this minute
            return
        totals = list(Token.objects.filter(minute=minute).values_list("id", "calls"))
        with self._lock:
            if minute != self._current_minute:  # a new minute began during the query
                return
            for token_id, total in totals:
                self._call_counts[token_id] = total + self._unsaved_counts[token_id, minute]


rate_limiter = RateLimiter()

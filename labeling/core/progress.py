"""Progress reporting for long-running operations."""

from collections.abc import Callable, Iterator, Sequence

type ProgressListener = Callable[[str, float | None], None]
"""Receives a message and the completed share of the whole operation, from 0 to 1, or None if that is unchanged."""


class Progress:
    """Forwards progress reports to `listener`, scaling each share to the range from `start` to `end`.

    A job's listener raises once the job is cancelled, so every report is also a cancellation point. Without a listener,
    reports are discarded.
    """

    def __init__(self, listener: ProgressListener | None = None, start: float = 0, end: float = 1) -> None:
        self._listener = listener
        self._start = start
        self._width = end - start

    def report(self, message: str, share: float | None = None) -> None:
        """Report `message` and the completed `share`, from 0 to 1. If `share` is None, only the message changes."""
        if self._listener:
            overall_share = None if share is None else self._scale_share(share)
            self._listener(message, overall_share)

    def iterate_items[Item](self, items: Sequence[Item], describe: Callable[[Item], str]) -> Iterator[Item]:
        """Yield each of `items`, first reporting the message `describe(item)` and the share of items completed."""
        for completed_count, item in enumerate(items):
            self.report(describe(item), completed_count / len(items))
            yield item

    def create_subrange(self, start: float, end: float) -> Progress:
        """Return a `Progress` for one step, which covers the shares from `start` to `end` of this one."""
        return Progress(self._listener, self._scale_share(start), self._scale_share(end))

    def _scale_share(self, share: float) -> float:
        """Convert a `share` of this range to a share of the whole operation."""
        return self._start + share * self._width

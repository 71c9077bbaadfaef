"""The errors of fetching a URL."""


class FetchError(Exception):
    """A URL could not be fetched or parsed.

    `message` is a predicate whose subject is the page or the service, such as "could not be reached".
    `is_transient` says whether a later attempt may succeed.
    """

    def __init__(self, message: str, *, is_transient: bool = False) -> None:
        super().__init__(message)
        self.is_transient = is_transient


class SkippedError(FetchError):
    """A rule, such as robots.txt, prevented the request. The rule is cheap to check again, so this is not cached."""

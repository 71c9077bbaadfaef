"""Looking up providers by name.

Built-in and third-party providers alike register in the `clearsense.providers` entry-point group.
"""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from providers.base import Provider, ProviderError

DEFAULT_PROVIDER = "cascade"
BASELINE_PROVIDER = "naive-bayes"


@cache
def _find_entry_points() -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in entry_points(group="clearsense.providers")}


def list_provider_names() -> list[str]:
    """Return the names of all installed providers, sorted."""
    return sorted(_find_entry_points())


def format_unknown_provider_message(name: str) -> str:
    """Return the error message for the unknown provider `name`, which lists the installed ones."""
    return f"There is no provider “{name}”. Choose from: {', '.join(list_provider_names())}."


@cache
def get_provider_class(name: str) -> type[Provider]:
    """Import and return the class of the provider `name`. Raise `ProviderError` if it is not installed."""
    if name not in _find_entry_points():
        raise ProviderError(format_unknown_provider_message(name))
    return _find_entry_points()[name].load()

"""Looking up sources by name. Built-in and third-party sources register in the `clearsense.sources` entry points."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.corpus.models import LOCAL_SOURCE_NAME, Document
from labeling.corpus.sources.base import Source


@cache
def _find_entry_points() -> EntryPoints:
    return entry_points(group="clearsense.sources")


def list_source_names() -> list[str]:
    """Return the names of all installed sources in alphabetical order."""
    return sorted(_find_entry_points().names)


def create_source(name: str) -> Source:
    """Return a new instance of the source `name`. Raises `UserError` if no such source is installed."""
    installed_names = list_source_names()
    if name not in installed_names:
        raise UserError(f"There is no source “{name}”. Choose from: {', '.join(installed_names)}.", "unknown_source")
    source_class = _find_entry_points()[name].load()
    return source_class(name)


def get_enabled_sources() -> list[Source]:
    """Return the installed sources that the site settings select. Web sources count only if a contact is set."""
    site_settings = SiteSettings.load()
    has_contact = bool(site_settings.get_effective_value("contact"))
    installed_names = list_source_names()
    selected_sources = [create_source(name) for name in site_settings.sources if name in installed_names]
    return [source for source in selected_sources if has_contact or not source.is_web]


def select_sources_to_search() -> list[Source]:
    """Return the enabled sources that a job should search. Raises `UserError` if there is none.

    The source `local` is skipped while it has no documents, provided that a web source is enabled.
    """
    sources = get_enabled_sources()
    if not sources:
        raise UserError("No source is enabled. Choose one under Sources, and give a contact for those on the web.")
    has_web_source = any(source.is_web for source in sources)
    if has_web_source and not Document.objects.filter(source=LOCAL_SOURCE_NAME).exists():
        return [source for source in sources if source.name != LOCAL_SOURCE_NAME]
    return sources

"""The directory for files that can be downloaded or computed again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return `CLEARSENSE_CACHE` or the user's cache directory, and create it if necessary."""
    directory = Path(os.environ.get("CLEARSENSE_CACHE") or user_cache_path("clearsense")).expanduser()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory

"""The locations of the assets and the data directory, and the creation of private files."""

import os
import stat
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

from django.core.management.utils import get_random_secret_key
from filelock import FileLock
from platformdirs import user_data_path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
_WHEEL_ASSETS_DIRECTORY = _PACKAGE_DIRECTORY / "_assets"
ASSETS_DIRECTORY = _WHEEL_ASSETS_DIRECTORY if _WHEEL_ASSETS_DIRECTORY.exists() else _PACKAGE_DIRECTORY.parent
"""Contains `templates` and `static`. In a wheel it is inside the package, and in a checkout it is the root."""
PLOTLY_DIRECTORY = Path(str(distribution("plotly").locate_file("plotly/package_data")))
"""Contains plotly.js. The package's Python code is not used."""

SQLITE_JOURNAL_SUFFIXES = ("-wal", "-shm", "-journal")


def create_data_directory() -> Path:
    """Return CLEARSENSE_HOME, or else the platform's user data directory, creating it if it does not exist."""
    directory = Path(os.environ.get("CLEARSENSE_HOME") or user_data_path("clearsense")).expanduser().resolve()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def create_private_file(path: Path) -> Path:
    """Create `path` if it does not exist, restrict it and its SQLite journals to their owner, and return `path`.

    The directory's permissions are not enough, because it may have existed with wider ones.
    """
    if not path.exists():
        path.touch(mode=0o600)
    # SQLite gives a journal the database's permissions, but only when it creates the journal.
    journal_paths = [path.with_name(path.name + suffix) for suffix in SQLITE_JOURNAL_SUFFIXES]
    for file_path in [path, *journal_paths]:
        with suppress(FileNotFoundError, PermissionError):  # a file that a group shares may have another owner
            if file_path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                file_path.chmod(0o600)
    return path


def get_or_create_secret_key(directory: Path) -> str:
    """Return the contents of the file `secret-key` in `directory`, generating a key if it is missing or empty."""
    with FileLock(directory / "secret-key.lock"):
        key_path = create_private_file(directory / "secret-key")
        if key_path.stat().st_size == 0:
            key_path.write_text(get_random_secret_key())
        return key_path.read_text()

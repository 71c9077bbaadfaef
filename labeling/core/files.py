"""Writing output files without damaging existing ones."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from labeling.core.exceptions import UserError
from providers.archives import read_archive_kind


@contextmanager
def write_file_atomically(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, then flush that file to disk and rename it to `path`.

    If the block raises, an existing file at `path` is unchanged. If `private` is true, only the owner can read the
    new file.
    """
    if not path.parent.is_dir():
        raise UserError(f"There is no directory {path.parent}.")
    # A rename is atomic only within one file system, so the temporary directory is next to `path`.
    with TemporaryDirectory(dir=path.parent, prefix=".clearsense-") as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        temporary_path.touch(mode=0o600 if private else 0o666)
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)


def validate_output_path(path: Path, format_name: str, description: str) -> None:
    """Raise `UserError` if writing to `path` would overwrite anything but an archive of the format `format_name`.

    An empty file may be overwritten. `description` names the format in the message, such as "a backup".
    """
    if not path.exists():
        return
    if path.is_file() and path.stat().st_size == 0:
        return
    if read_archive_kind(path) != format_name:
        raise UserError(f"{path} exists and is not {description}. Choose another name.")

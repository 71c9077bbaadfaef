"""Identifying an encoder, and fetching its files from the Hugging Face hub or a local directory."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from providers.base import NoEncoderError

METADATA_FILES = ["README.md", "config.json", "tokenizer.json"]
WEIGHT_FILE_SUFFIXES = (".onnx", ".safetensors", ".bin")
WEIGHT_SAMPLE_BYTES = 2**20
MAX_ERROR_SUMMARY_CHARS = 200
_COMMIT_HASH = re.compile("[0-9a-f]{40}")


class EncoderReference(NamedTuple):
    """One revision of an encoder. A saved model records it, in order to load the same weights again."""

    name: str
    """A repository name on the Hugging Face hub, or the absolute path of a directory."""
    revision: str
    """A commit hash on the hub, or a digest of the directory's weight files."""


@contextmanager
def convert_encoder_errors(encoder_name: str) -> Iterator[None]:
    """Convert any exception in the block to a `NoEncoderError` that names `encoder_name`.

    The hub client, ONNX and PyTorch raise many unrelated exception types, which all mean the same to a user.
    """
    try:
        yield
    except NoEncoderError:
        raise
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        summary = first_line[:MAX_ERROR_SUMMARY_CHARS] or type(error).__name__
        raise NoEncoderError(f"The encoder {encoder_name} could not be loaded ({summary}).") from error


def fetch_encoder_files(name: str, revision: str | None, patterns: list[str]) -> Path:
    """Download the files of the encoder `name` that match `patterns`, and return the directory that holds them.

    If `name` is a local directory, return it as it is.
    """
    if Path(name).is_dir():
        return Path(name)
    # Deferred: the hub client is slow to import, and is not needed once the encoder is in the cache.
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with disable_progress_bars():
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))


def _compute_directory_revision(directory: Path) -> str:
    """Return a digest that changes with the weights in `directory`. It reads only a sample of each weight file."""
    digest = hashlib.sha256()
    weight_paths = sorted(path for path in directory.rglob("*") if path.suffix in WEIGHT_FILE_SUFFIXES)
    for path in weight_paths:
        with path.open("rb") as weight_file:
            weight_file.seek(path.stat().st_size // 2)
            digest.update(weight_file.read(WEIGHT_SAMPLE_BYTES))
    return digest.hexdigest()[:40]  # as long as a commit hash


def resolve_encoder(name: str) -> EncoderReference:
    """Return the current revision of `name`, which is a directory, or a hub name with an optional `@revision`."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        return EncoderReference(str(directory.resolve()), _compute_directory_revision(directory))
    repository, _, revision = name.partition("@")
    if not _COMMIT_HASH.fullmatch(revision):
        snapshot_directory = fetch_encoder_files(repository, revision or None, METADATA_FILES)
        revision = snapshot_directory.name  # the hub client names a snapshot by its commit hash
    return EncoderReference(repository, revision)

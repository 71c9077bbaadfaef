"""Exported models: one file that gives the API's answers with no server and no database.

A bundle is an uncompressed ZIP archive of `manifest.json` and the saved models. Loading runs no code from it.
"""

import hashlib
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Self

import msgspec

from providers.answering import Answer, Answerer, RefusalError, TermEntry, VersionKey, map_spellings_to_keys
from providers.archives import (
    MANIFEST_NAME,
    MAX_MANIFEST_BYTES,
    ManifestTooLargeError,
    read_manifest_bytes,
    read_manifest_header,
)
from providers.base import ProviderError
from providers.model import Model
from providers.text.mentions import MentionFinder
from providers.text.tokenization import normalize_name

ARCHIVE_KIND = "clearsense-models"
FORMAT_VERSION = 2

_DAMAGED_FILE_ERRORS = (
    zipfile.BadZipFile,
    msgspec.DecodeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)


class UnreadableBundleError(ProviderError):
    """A file of exported models is damaged, too large, or in a newer format."""


class BundledVersion(msgspec.Struct):
    """The manifest's record of one model version. The field names are the manifest's keys."""

    provider: str
    mode: str
    id: int
    sha256: str

    @property
    def member_name(self) -> str:
        """The path of the saved model in the archive."""
        return f"models/{self.id}.npz"

    @property
    def key(self) -> VersionKey:
        return VersionKey(self.id, self.sha256)


class BundledTerm(msgspec.Struct, rename={"meaning_names": "meanings", "min_confidence": "least_confidence"}):
    """The manifest's record of one term. The field names are the manifest's keys, but for those in `rename`.

    Format 1 lacks the fields that have a default.
    """

    name: str
    spellings: list[str]
    meaning_names: dict[int, str]
    """By meaning id."""
    has_target: bool
    versions: list[BundledVersion]
    aliases: dict[str, int] = {}
    """Each with its meaning id."""
    excluded_phrases: list[str] = []
    replacements: dict[int, int] = {}
    target_id: int | None = None
    active_provider: str | None = None
    """It answers the requests that name no provider. In format 1, the first version of each mode does."""
    min_confidence: float | None = None

    def build_entry(self, default_min_confidence: float) -> TermEntry:
        """Return the term in the form that `Answerer` uses. `default_min_confidence` applies to format 1."""
        active_versions: dict[str, VersionKey] = {}
        for version in self.versions:
            if self.active_provider in (None, version.provider):
                active_versions.setdefault(version.mode, version.key)
        return TermEntry(
            name=self.name,
            finder=MentionFinder([self.name, *self.spellings], self.aliases, self.excluded_phrases),
            meaning_names=self.meaning_names,
            replacements=self.replacements,
            has_target=self.has_target,
            target_id=self.target_id,
            versions={(version.provider, version.mode): version.key for version in self.versions},
            active_versions=active_versions,
            min_confidence=default_min_confidence if self.min_confidence is None else self.min_confidence,
        )


class BundleManifest(
    msgspec.Struct, kw_only=True, rename={"format_version": "format", "min_confidence": "least_confidence"}
):
    """The contents of `manifest.json`. The field names are its keys, but for those in `rename`."""

    kind: str = ARCHIVE_KIND
    format_version: int = FORMAT_VERSION
    default_provider: str
    min_confidence: float
    """The policy's threshold. A term that has its own uses that."""
    terms: list[BundledTerm]

    @property
    def versions(self) -> list[BundledVersion]:
        """The model versions of all terms. One that answers in both modes is listed once."""
        versions_by_key: dict[VersionKey, BundledVersion] = {}
        for term in self.terms:
            versions_by_key |= {version.key: version for version in term.versions}
        return list(versions_by_key.values())


def write_bundle(file: IO[bytes], manifest: BundleManifest, read_model: Callable[[int, str], bytes]) -> None:
    """Write `manifest` and its models to `file`. `read_model(version_id, digest)` returns a saved model."""
    # A ZipInfo has a fixed timestamp, so the same models always give the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST_NAME), msgspec.json.encode(manifest))
        for version in manifest.versions:
            archive.writestr(zipfile.ZipInfo(version.member_name), read_model(version.id, version.sha256))


def _read_manifest(archive: zipfile.ZipFile) -> BundleManifest:
    """Decode the manifest of `archive`, after checking its size, kind and format version."""
    try:
        content = read_manifest_bytes(archive, MAX_MANIFEST_BYTES)
    except ManifestTooLargeError:
        message = f"The list of models is larger than the limit of {MAX_MANIFEST_BYTES // 2**20} MB."
        raise UnreadableBundleError(message) from None
    header = read_manifest_header(content)
    if header.kind != ARCHIVE_KIND:
        raise ValueError(f"The manifest's kind is {header.kind!r}, not {ARCHIVE_KIND!r}.")
    if header.version > FORMAT_VERSION:
        raise UnreadableBundleError("These models were exported by a newer ClearSense. Upgrade to load them.")
    return msgspec.json.decode(content, type=BundleManifest)


def _read_bundle(file: IO[bytes]) -> tuple[BundleManifest, dict[VersionKey, bytes]]:
    """Return the manifest and the saved models in `file`, each checked against its digest."""
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.compress_type != zipfile.ZIP_STORED:
                raise ValueError(f"The member {member.filename} is compressed, so it could unpack to any size.")
        manifest = _read_manifest(archive)
        saved_models = {}
        for version in manifest.versions:
            content = archive.read(version.member_name)
            if hashlib.sha256(content).hexdigest() != version.sha256:
                raise ValueError(f"The member {version.member_name} does not match its digest.")
            saved_models[version.key] = content
    return manifest, saved_models


class Bundle(Answerer):
    """Predicts with the models that `clearsense export models FILE` wrote. Create one with `Bundle.load`."""

    def __init__(self, manifest: BundleManifest, saved_models: dict[VersionKey, bytes]) -> None:
        self.manifest = manifest
        self._saved_models = saved_models
        self._loaded_models: dict[VersionKey, Model] = {}
        self._entries_by_key = {
            normalize_name(term.name): term.build_entry(manifest.min_confidence) for term in manifest.terms
        }
        self._keys_by_spelling = map_spellings_to_keys(
            (normalize_name(term.name), term.spellings) for term in manifest.terms
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read and verify the file at `path`, or raise `UnreadableBundleError`. Models are unpacked on first use."""
        with Path(path).open("rb") as file:
            try:
                manifest, saved_models = _read_bundle(file)
                return cls(manifest, saved_models)
            except _DAMAGED_FILE_ERRORS as error:
                raise UnreadableBundleError(
                    f"{path} is damaged or does not hold ClearSense models. Make it with: clearsense export models FILE"
                ) from error

    def predict(self, term: str, context: str, **options: Any) -> Answer:
        """Return the answer for a mention of `term` in `context`, or raise `RefusalError`.

        `options` are the other fields of `PredictionRequest`: `start`, `end`, `provider`, `mode` and `explain`.
        """
        [answer] = self.predict_batch([{"term": term, "context": context, **options}])
        return self.raise_for_error(answer)

    def get_term_entry(self, name: str) -> TermEntry:
        try:
            term_key = self._keys_by_spelling[normalize_name(name)]
        except KeyError:
            raise RefusalError(f"There is no term “{name}” in the exported models.", "unknown_term") from None
        return self._entries_by_key[term_key]

    def load_model(self, version_key: VersionKey) -> Model:
        if version_key not in self._loaded_models:
            model = Model.from_bytes(self._saved_models[version_key])
            self._validate_meaning_names(version_key, model)
            self._loaded_models[version_key] = model
        return self._loaded_models[version_key]

    def _validate_meaning_names(self, version_key: VersionKey, model: Model) -> None:
        """Raise `UnreadableBundleError` if a term that uses `version_key` has no name for a meaning of `model`."""
        for entry in self._entries_by_key.values():
            if version_key not in entry.versions.values():
                continue
            if not set(model.replace_meanings(entry.replacements).meaning_ids).issubset(entry.meaning_names):
                raise UnreadableBundleError("The exported models lack the name of a meaning. Export them again.")

"""Reading the manifest header of exported models and of backups."""

from zipfile import ZipFile

import pytest

from providers.archives import (
    MANIFEST_NAME,
    ManifestHeader,
    ManifestTooLargeError,
    read_archive_kind,
    read_manifest_bytes,
    read_manifest_header,
)
from tests.releases.recordings import RELEASES_DIRECTORY


def write_archive(path, member_name, content):
    with ZipFile(path, "w") as archive:
        archive.writestr(member_name, content)
    return path


@pytest.mark.parametrize(
    ("file_name", "expected_kind"), [("models-1.zip", "clearsense-models"), ("backup-1.zip", "clearsense-backup")]
)
def test_the_header_of_a_released_archive_is_read(file_name, expected_kind):
    with ZipFile(RELEASES_DIRECTORY / file_name) as archive:
        assert read_manifest_header(archive.read(MANIFEST_NAME)) == ManifestHeader(expected_kind, version=1)
    assert read_archive_kind(RELEASES_DIRECTORY / file_name) == expected_kind


@pytest.mark.parametrize(
    ("member_name", "content"),
    [("other.json", "{}"), (MANIFEST_NAME, "{}"), (MANIFEST_NAME, "[]"), (MANIFEST_NAME, "not JSON")],
)
def test_an_unrelated_archive_has_no_kind(tmp_path, member_name, content):
    assert read_archive_kind(write_archive(tmp_path / "a.zip", member_name, content)) == ""


def test_a_manifest_above_the_size_limit_is_rejected(tmp_path):
    with ZipFile(write_archive(tmp_path / "a.zip", MANIFEST_NAME, "{}")) as archive:
        assert read_manifest_bytes(archive, max_bytes=2) == b"{}"
        with pytest.raises(ManifestTooLargeError):
            read_manifest_bytes(archive, max_bytes=1)

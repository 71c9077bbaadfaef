"""A damaged backup, bundle or saved model either loads or raises the expected error, and never another exception."""

import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings

from labeling.backups.export import create_backup
from labeling.backups.restore import restore_backup
from labeling.core.exceptions import UserError
from providers.base import ProviderError
from providers.bundle import Bundle
from providers.model import Model
from tests.releases.recordings import RELEASES_DIRECTORY
from tests.support.fuzzing import corrupt_bytes, mutate_json

RELEASED_BUNDLE_PATH = RELEASES_DIRECTORY / "models-1.zip"


def read_members(archive_content):
    """Return the contents of the members of the ZIP archive `archive_content`, by name."""
    with zipfile.ZipFile(io.BytesIO(archive_content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_member(members, member_name, json_value):
    """Return an uncompressed ZIP archive of `members`, with `json_value` as the content of `member_name`."""
    updated_members = members | {member_name: json.dumps(json_value)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in updated_members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def mutate_member(members, member_name):
    """Return a strategy for ZIP archives of `members` in which the JSON of `member_name` is mutated."""
    mutated_values = mutate_json(json.loads(members[member_name]))
    return mutated_values.map(lambda value: replace_member(members, member_name, value))


@pytest.mark.django_db(transaction=True)
def test_a_damaged_backup_is_restored_completely_or_raises_a_user_error(queen, admin, tmp_path, allow_restore):
    backup_path = tmp_path / "backup.zip"
    row_count = create_backup(backup_path)
    assert restore_backup(backup_path, replace=True) == row_count
    valid_content = backup_path.read_bytes()
    members = read_members(valid_content)
    manifest = json.loads(members["manifest.json"])

    def replace_term_table_entry(entry):
        tables = manifest["tables"] | {"inventory_term": entry}
        return replace_member(members, "manifest.json", manifest | {"tables": tables})

    damaged_backups = (
        corrupt_bytes(valid_content)
        | mutate_member(members, "inventory_term.jsonl")  # both tables have one row, so each is one JSON object
        | mutate_member(members, "accounts_user.jsonl")
        | mutate_json(manifest["tables"]["inventory_term"]).map(replace_term_table_entry)
    )

    @settings(max_examples=settings.default.max_examples // 5)  # restoring is slow
    @given(damaged_backups)
    def check_backup(content):
        backup_path.write_bytes(content)
        with suppress(UserError):
            assert restore_backup(backup_path, replace=True) == row_count

    check_backup()


def test_a_damaged_bundle_predicts_or_raises_a_provider_error(tmp_path):
    bundle_path = tmp_path / "models.zip"
    valid_content = RELEASED_BUNDLE_PATH.read_bytes()
    members = read_members(valid_content)
    manifest_without_meaning_names = json.loads(members["manifest.json"])
    manifest_without_meaning_names["terms"][0]["meanings"] = {}

    @example(replace_member(members, "manifest.json", manifest_without_meaning_names))
    @given(corrupt_bytes(valid_content) | mutate_member(members, "manifest.json"))
    def check_bundle(content):
        bundle_path.write_bytes(content)
        with suppress(ProviderError):
            assert "meaning" in Bundle.load(bundle_path).predict("queen", "The queen took the rook.")

    check_bundle()


def test_a_damaged_model_loads_or_raises_a_provider_error():
    members = read_members(RELEASED_BUNDLE_PATH.read_bytes())
    valid_content = next(content for name, content in members.items() if name.endswith(".npz"))
    arrays = dict(np.load(io.BytesIO(valid_content)))
    valid_manifest = json.loads(arrays.pop("manifest").tobytes())

    def build_model_file(manifest):
        buffer = io.BytesIO()
        np.savez(buffer, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)
        return buffer.getvalue()

    @given(corrupt_bytes(valid_content) | mutate_json(valid_manifest).map(build_model_file))
    def check_model(content):
        with suppress(ProviderError):
            assert Model.from_bytes(content).provider

    check_model()

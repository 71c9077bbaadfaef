"""Restoring current, older and invalid backups, and the conditions under which a restore is refused."""

import json
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.utils import timezone

from labeling.accounts.models import Revision
from labeling.backups.export import create_backup
from labeling.backups.restore import restore_backup
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Document
from labeling.inventory.models import Term
from labeling.jobs.models import Worker
from labeling.serving.model_cache import get_term_entry, load_model
from providers.bundle import Bundle
from tests.releases.recordings import RELEASES_DIRECTORY
from tests.support import factories
from tests.support.jobs import run_job_inline

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("allow_restore")]


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.zip"


def make_row_comparable(row):
    """Return `row` as a list, with PostgreSQL's memory views converted to bytes."""
    return [bytes(value) if isinstance(value, memoryview) else value for value in row]


def dump_database():
    """Return all rows by model label, except the cache revision, which a restore changes."""
    rows_by_model = {}
    for model in apps.get_models(include_auto_created=True):
        if model is not Revision:
            rows = model._base_manager.order_by("pk").values_list()
            rows_by_model[model._meta.label] = [make_row_comparable(row) for row in rows]
    return rows_by_model


def create_modified_copy(backup_path, modify):
    """Return the path of an uncompressed copy of the backup, which `modify(manifest, members)` has edited."""
    with ZipFile(backup_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    modify(manifest, members)
    members["manifest.json"] = json.dumps(manifest)

    copy_path = backup_path.with_name("modified.zip")
    with ZipFile(copy_path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return copy_path


def assert_collection_works():
    """Check that contexts can be collected again, which needs the restored documents to be in the full-text index."""
    Context.objects.all().delete()
    assert run_job_inline("collect", Term.objects.get(name="queen")).state == "done"
    assert Context.objects.exists()


def test_a_restore_returns_every_row_and_reuses_no_id(trained_queen, admin, backup_path):
    admin.groups.add(Group.objects.create(name="leads"))
    deleted_id = Group.objects.create(name="deleted").pk
    Group.objects.filter(pk=deleted_id).delete()
    expected_rows = dump_database()
    call_command("backup", backup_path)
    assert backup_path.stat().st_mode & 0o777 == 0o600

    factories.create_term("crane", {"Bird": ["nest"], "Machine": ["lift"]})
    with pytest.raises(UserError, match="--replace"):
        restore_backup(backup_path)

    old_revision = Revision.objects.get().value
    call_command("restore", backup_path, "--replace")
    assert dump_database() == expected_rows
    assert Revision.objects.get().value != old_revision
    assert Group.objects.create(name="new").pk > deleted_id
    assert_collection_works()


def test_invalid_backups_are_rejected_and_change_nothing(queen, backup_path):
    create_backup(backup_path)
    factories.create_documents(["Added after the backup."])
    expected_rows = dump_database()

    def remove_terms_but_not_meanings(manifest, members):
        manifest["tables"]["inventory_term"]["rows"] = 0
        members["inventory_term.jsonl"] = b""

    for expected_message, modify in [
        ("newer release", lambda manifest, members: manifest.update(version=2)),
        ("newer release", lambda manifest, members: manifest["migrations"].append(["corpus", "9999_later"])),
        ("not a ClearSense backup", lambda manifest, members: manifest.update(format="other")),
        ("damaged", lambda manifest, members: members.update({"inventory_meaning.jsonl": b""})),
        ("damaged", remove_terms_but_not_meanings),
    ]:
        with pytest.raises(UserError, match=expected_message):
            restore_backup(create_modified_copy(backup_path, modify), replace=True)

    valid_content = create_modified_copy(backup_path, lambda manifest, members: None).read_bytes()
    truncated_content = valid_content[:-100]
    corrupted_content = valid_content.replace(b"Chess", b"Chest")
    for content in (truncated_content, corrupted_content, b"term,meaning"):
        backup_path.write_bytes(content)
        with pytest.raises(UserError, match="damaged"):
            restore_backup(backup_path, replace=True)
    with pytest.raises(UserError, match="is not a backup"):
        create_backup(backup_path)
    assert dump_database() == expected_rows


@pytest.mark.slow
def test_a_backup_in_format_1_can_be_restored():
    restore_backup(RELEASES_DIRECTORY / "backup-1.zip")
    assert Document.objects.count() == 80
    version_keys = get_term_entry("queen").versions.values()
    assert version_keys
    assert all(load_model(key.version_id, key.digest) for key in version_keys)
    assert_collection_works()


def test_exported_models_in_format_1_can_be_loaded():
    bundle = Bundle.load(RELEASES_DIRECTORY / "models-1.zip")
    assert bundle.predict("queen", "The queen took the rook.")["meaning"] == "Chess"


def test_a_backup_with_an_older_schema_is_migrated(queen, backup_path):
    def remove_sessions_migration(manifest, members):
        manifest["migrations"].remove(["sessions", "0001_initial"])
        del manifest["tables"]["django_session"]
        del members["django_session.jsonl"]

    expected_rows = dump_database()
    create_backup(backup_path)
    factories.create_documents(["Added after the backup."])
    restore_backup(create_modified_copy(backup_path, remove_sessions_migration), replace=True)
    assert dump_database() == expected_rows


def test_a_restore_is_refused_while_the_server_runs(installation, backup_path):
    installation.run("backup", backup_path)
    installation.start()
    assert "is running" in installation.run("restore", backup_path, "--replace", check=False).stderr
    installation.stop()
    installation.run("restore", backup_path, "--replace")


def test_a_restore_is_refused_while_a_worker_runs_on_another_machine(backup_path):
    create_backup(backup_path)
    Worker.objects.create(name="elsewhere", alive_at=timezone.now())
    with pytest.raises(UserError, match="is running"):
        restore_backup(backup_path, replace=True)


def test_a_corrupt_database_is_reported_and_can_be_restored_once_removed(installation, backup_path):
    installation.env.pop("DATABASE_URL", None)
    installation.run("backup", backup_path)
    database_path = installation.directory / "home" / "clearsense.sqlite3"
    database_path.write_bytes(b"damage" * 1000)

    error_output = installation.run("restore", backup_path, "--replace", check=False).stderr
    assert "is damaged" in error_output
    assert "Traceback" not in error_output

    database_path.unlink()
    assert "Rows restored" in installation.run("restore", backup_path).stdout

"""Writing a backup: its consistency, and which files it may overwrite."""

import threading

import pytest
from django.db import connection

from labeling.backups import export
from labeling.backups.export import create_backup
from labeling.backups.restore import restore_backup
from labeling.core.exceptions import UserError
from labeling.corpus.models import Document
from labeling.serving.export import export_models
from tests.support import factories

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("allow_restore")]


def test_concurrent_writes_succeed_and_are_not_in_the_backup(queen, tmp_path, monkeypatch):
    write_table = export._write_table

    def create_document():
        factories.create_documents([f"Written at step {Document.objects.count()}."])
        connection.close()

    def write_table_after_concurrent_write(archive, model):
        writer = threading.Thread(target=create_document)
        writer.start()
        writer.join()
        return write_table(archive, model)

    monkeypatch.setattr(export, "_write_table", write_table_after_concurrent_write)
    backup_path = tmp_path / "backup.zip"
    create_backup(backup_path)
    assert Document.objects.exists()

    restore_backup(backup_path, replace=True)
    assert not Document.objects.exists()


def test_backups_and_exported_models_overwrite_only_files_of_their_own_kind(trained_queen, tmp_path):
    backup_path = tmp_path / "backup.zip"
    models_path = tmp_path / "models.zip"
    for _ in range(2):  # the second iteration overwrites the files of the first
        assert create_backup(backup_path)
        assert export_models(models_path)
    backup_content = backup_path.read_bytes()
    models_content = models_path.read_bytes()

    with pytest.raises(UserError, match="Choose another name"):
        create_backup(models_path)
    with pytest.raises(UserError, match="Choose another name"):
        export_models(backup_path)
    with pytest.raises(UserError, match="not a ClearSense backup"):
        restore_backup(models_path, replace=True)
    assert backup_path.read_bytes() == backup_content
    assert models_path.read_bytes() == models_content

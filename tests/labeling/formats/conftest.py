"""Fixtures for the import and export tests."""

import pytest

from labeling.batches.services import write_batch
from labeling.formats.importers import base
from labeling.formats.importers.options import ImportOptions
from labeling.formats.services import import_path


@pytest.fixture
def import_file(tmp_path):
    """A function that writes `text` to `file_name`, imports it as `kind`, and returns the `ImportSummary`.

    Its other keyword arguments are the fields of `ImportOptions`.
    """

    def write_and_import(kind, text, file_name="rows.csv", **options):
        path = tmp_path / file_name
        path.write_text(text)
        return import_path(kind, path, options=ImportOptions(**options))

    return write_and_import


@pytest.fixture
def act_before_publishing(monkeypatch):
    """A function that makes the next import call `action` after it has staged its rows, or else before that."""

    def schedule_action(action, before_staging=False):
        def write_batch_with_action(stage, publish):
            monkeypatch.setattr(base, "write_batch", write_batch)

            def stage_and_act(batch_id):
                if before_staging:
                    action()
                stage(batch_id)
                if not before_staging:
                    action()

            write_batch(stage_and_act, publish)

        monkeypatch.setattr(base, "write_batch", write_batch_with_action)

    return schedule_action

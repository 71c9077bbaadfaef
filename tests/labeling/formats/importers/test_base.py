"""An import is atomic: it writes all rows or none."""

import pytest

from labeling.accounts.models import User
from labeling.batches.models import Batch
from labeling.batches.services import stage_instances
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.formats.importers.examples.importer import ExampleImporter
from labeling.inventory.models import Term
from tests.support.import_samples import EXAMPLES_CSV, TERMS_CSV

pytestmark = pytest.mark.django_db


def test_invalid_rows_are_all_reported_and_nothing_is_written(import_file):
    with pytest.raises(UserError, match=r"(?s)Row 3: .*NUL.*Row 4: start 0 and end 99"):
        import_file("examples", "term,context,start,end\nqueen,fine,,\nqueen,a\0b,,\nqueen,short,0,99")
    assert not Term.all_objects.exists()


def test_staged_rows_are_hidden_and_a_failure_deletes_them(import_file, monkeypatch):
    original_stage_new_rows = ExampleImporter.stage_new_rows
    counts_after_staging = {}

    def stage_and_count_rows(importer, batch_id):
        original_stage_new_rows(importer, batch_id)
        counts_after_staging["all contexts"] = Context.all_objects.count()
        counts_after_staging["visible contexts"] = Context.objects.count()
        counts_after_staging["visible terms"] = Term.objects.count()

    def raise_disk_full(importer):
        raise OSError("disk full")

    monkeypatch.setattr(ExampleImporter, "stage_new_rows", stage_and_count_rows)
    monkeypatch.setattr(ExampleImporter, "apply_updates", raise_disk_full)
    with pytest.raises(OSError, match="disk full"):
        import_file("examples", EXAMPLES_CSV)
    assert counts_after_staging == {"all contexts": 6, "visible contexts": 0, "visible terms": 0}
    assert not Context.all_objects.exists()
    assert not Term.all_objects.exists()
    assert not User.objects.exists()


def test_the_next_import_deletes_the_staged_rows_of_a_crashed_one(import_file):
    abandoned_batch = Batch.objects.create()
    stage_instances(Term, [Term(name="C++", key="c++")], abandoned_batch.pk)
    import_file("terms", TERMS_CSV)
    assert Term.all_objects.count() == 1
    assert Term.objects.get().meanings.count() == 2

"""A worker's registration and its periodic maintenance."""

from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone

from labeling.formats.models import Upload
from labeling.formats.services import preview_upload
from labeling.jobs.models import Worker
from labeling.scheduler import run_maintenance, run_worker_threads


@pytest.mark.django_db(transaction=True)
def test_a_worker_is_registered_only_while_its_threads_run():
    with run_worker_threads("worker", ["train"], slot_count=1):
        assert Worker.objects.filter_alive().exists()
    assert not Worker.objects.filter_alive().exists()


def test_maintenance_deletes_an_upload_only_after_it_has_expired(admin):
    preview_upload(admin, "terms", "terms.csv", BytesIO(b"term,meaning\ncrane,Bird\n"))
    run_maintenance()
    assert Upload.objects.exists()

    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    run_maintenance()
    assert not Upload.objects.exists()

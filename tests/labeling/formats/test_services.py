"""Uploads between their preview and their confirmation."""

from datetime import timedelta
from io import BytesIO

from django.utils import timezone

from labeling.corpus.models import Context
from labeling.formats.importers.options import ImportOptions
from labeling.formats.models import Upload
from labeling.formats.services import UPLOAD_RETENTION, confirm_upload, delete_expired_uploads, preview_upload


def create_upload(owner, age):
    """Return an upload of `owner` that was previewed `age` ago."""
    upload, _ = preview_upload(owner, "terms", "terms.csv", BytesIO(b"term,meaning\nqueen,Band"))
    Upload.objects.filter(pk=upload.pk).update(created_at=timezone.now() - age)
    return upload


def test_only_uploads_older_than_the_retention_are_deleted(admin):
    recent_upload = create_upload(admin, age=UPLOAD_RETENTION - timedelta(minutes=1))
    create_upload(admin, age=UPLOAD_RETENTION + timedelta(minutes=1))
    assert Upload.objects.count() == 2
    delete_expired_uploads()
    assert list(Upload.objects.all()) == [recent_upload]


def test_options_are_stored_under_fixed_keys_and_applied_on_confirmation(admin):
    options = ImportOptions(split="test", test_set_name="Spring", language="es", term_name="banco")
    stream = BytesIO(b"id,context\nbanco.1,el banco")
    preview_upload(admin, "examples", "rows.csv", stream, options, key_stream=BytesIO(b"banco banco.1 Bench"))
    upload = Upload.objects.get()
    assert upload.options == {
        "split": "test",
        "test_set": "Spring",
        "language": "es",
        "term": "banco",
        "key": "banco banco.1 Bench",
    }

    confirm_upload(upload)
    context = Context.objects.get()
    assert (context.term.name, context.term.language, context.test_set.name) == ("banco", "es", "Spring")
    assert context.meanings == [context.term.meanings.get(name="Bench").pk]
    assert not Upload.objects.exists()

"""The Import and Export pages."""

from django.core.files.uploadedfile import SimpleUploadedFile

from labeling.formats.models import Upload
from labeling.inventory.models import Term


def preview_terms_file(client, content):
    """Submit `content` as a terms file on the Import page, and return the response."""
    return client.post("/import", {"kind": "terms", "file": SimpleUploadedFile("terms.csv", content)})


def test_nothing_is_imported_until_the_preview_is_confirmed(admin_client):
    response = preview_terms_file(admin_client, "Term;Meaning\n<b>Café;Shop".encode("cp1252"))
    assert "&lt;b&gt;Café" in response.text
    assert not Term.objects.exists()

    confirmation_url = f"/import/{Upload.objects.get().pk}"
    assert "New terms: 1" in admin_client.post(confirmation_url, follow=True).text
    assert "imported already" in admin_client.post(confirmation_url, follow=True).text


def test_an_invalid_file_is_reported_with_its_row_and_not_stored(admin_client):
    response = preview_terms_file(admin_client, b"term,meaning\nqueen,Band\n,Chess")
    assert "Row 3" in response.text
    assert not Upload.objects.exists()


def test_a_large_upload_needs_no_temporary_directory(admin_client, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "absent"
    blank_lines = (b" " * 999 + b"\n") * 4000
    response = preview_terms_file(admin_client, b"term,meaning\nqueen,Band\n" + blank_lines)
    assert "New terms" in response.text


def test_an_export_is_sent_as_an_attachment(admin_client, queen):
    response = admin_client.get("/export", {"what": "terms", "suffix": "csv"})
    assert "terms.csv" in response["Content-Disposition"]
    assert b'"album guitar; tour"' in b"".join(response.streaming_content)


def test_a_doccano_file_uses_the_term_field_and_is_exported_as_labels(admin_client):
    file = SimpleUploadedFile("all.jsonl", b'{"text": "his queen", "label": ["chess"]}')
    response = admin_client.post("/import", {"kind": "examples", "file": file, "term": "queen"})
    assert "export of doccano" in response.text

    admin_client.post(f"/import/{Upload.objects.get().pk}")
    response = admin_client.get("/export", {"what": "labels", "suffix": "jsonl", "split": "train"})
    assert b'"meaning":"chess"' in b"".join(response.streaming_content)

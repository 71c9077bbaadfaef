"""Importing documents from tables and directories."""

import json

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Document
from labeling.formats.services import import_path

pytestmark = pytest.mark.django_db


def test_text_and_html_files_are_imported_from_a_directory(tmp_path):
    prose = "The queen moves along ranks, files and diagonals, and is the strongest piece on the board. " * 4
    (tmp_path / "note.txt").write_bytes("Café queen".encode("cp1252"))
    (tmp_path / "page.html").write_text(f"<html><title>Chess</title><script>x()</script><p>{prose}</p></html>")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    assert "photo.png" in str(import_path("documents", tmp_path))
    import_path("documents", tmp_path)
    assert dict(Document.objects.values_list("title", "text")) == {"note": "Café queen", "Chess": prose.strip()}


@pytest.mark.parametrize(
    ("file_name", "template"),
    [
        ("a.csv", "text\nqueen\n{}\n"),
        ("a.csv", "\ufefftext\nqueen\n{}\n"),
        ("a.jsonl", '{"text": "queen"}\n\n{"text": "{}"}\n'),
        ("a.html", "<html>\n<body>\n<p>{}</p>"),
    ],
)
def test_an_invalid_utf8_byte_is_reported_with_its_line_number(tmp_path, file_name, template):
    mixed_encoding_text = "Grúa española, caf".encode() + b"\xe9"
    path = tmp_path / file_name
    path.write_bytes(template.encode().replace(b"{}", mixed_encoding_text))
    with pytest.raises(UserError, match="Line 3 is not in UTF-8"):
        import_path("documents", path)
    assert not Document.objects.exists()


def test_json_lines_are_streamed_beyond_the_in_memory_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("labeling.formats.importers.documents.MAX_FILE_BYTES", 100)
    monkeypatch.setattr("labeling.formats.importers.documents.MAX_UPLOAD_BYTES", 100)
    texts = [f"Document numéro {number}." for number in range(50)]
    lines = [json.dumps({"text": text, "title": text.upper()}, ensure_ascii=False) for text in texts + texts[:5]]
    path = tmp_path / "many.jsonl"
    path.write_text("\r\n".join(lines), "utf-8-sig")

    assert import_path("documents", path).counts["Repeats left out"] == 5
    stored_documents = Document.objects.order_by("id").values_list("text", "title")
    assert list(stored_documents) == [(text, text.upper()) for text in texts]

"""Importing and exporting files through the API."""

from labeling.corpus.models import Context
from tests.support import factories


def test_a_file_is_previewed_imported_and_exported(admin_api):
    admin_api.upload_file("imports", "bad.csv", b"a,b\n1,2\n", expected_status=400, kind="examples")

    content = b"term,context,meaning\ncrane,A crane flew.,Bird\n"
    preview = admin_api.upload_file(
        "imports", "cranes.csv", content, expected_status=201, kind="examples", split="test"
    )
    assert preview["sample"][0]["context"] == "A crane flew."
    assert admin_api.list_values("terms") == []

    confirm_path = f"imports/{preview['id']}/confirm"
    assert admin_api.post(confirm_path)["counts"]["Rows read"] == 1
    admin_api.post(confirm_path, expected_status=404)

    export_response = admin_api.client.get("/api/v1/export?what=examples&suffix=csv&split=test")
    assert b"A crane flew." in b"".join(export_response.streaming_content)
    admin_api.get("export?what=terms&split=test", expected_status=400)


def test_the_editor_of_an_upload_applies_when_it_is_confirmed(admin_api):
    content = b"term,context,meaning\ncrane,A crane flew.,Bird\n"
    preview = admin_api.upload_file("imports", "a.csv", content, expected_status=201, kind="examples", editor="bob")
    admin_api.post(f"imports/{preview['id']}/confirm")
    assert Context.objects.get().judgments.get().editor.username == "bob"


def test_another_systems_answers_are_imported(admin_api, queen):
    context = factories.create_context(queen, "The queen took the rook.", "Chess", test_set="First")
    Context.objects.filter(pk=context.pk).update(external_id="queen.1")
    result = admin_api.upload_file("imports/answers", "theirs.txt", b"queen queen.1 Chess\n")
    assert "theirs" in result["message"]

"""The commands `import` and `export`."""

import json

import pytest
from django.core.management import CommandError, call_command

from labeling.corpus.models import Context
from tests.support import factories

pytestmark = pytest.mark.django_db


def test_import_prints_a_summary_and_export_prints_what_it_omits(tmp_path, capsys):
    input_path = tmp_path / "in.csv"
    input_path.write_text("term,context,meaning\nqueen,the queen sang,Band\n")
    call_command("import", "examples", input_path, "--test-set", "Spring")
    assert "New test contexts: 1." in capsys.readouterr().out

    output_path = tmp_path / "out.jsonl"
    call_command("export", "examples", output_path, "--test-set", "spring")
    assert "Omits" in capsys.readouterr().out
    row = json.loads(output_path.read_text())
    assert row.items() >= {"start": 4, "end": 9, "meaning": "Band", "split": "test", "test_set": "Spring"}.items()


def test_importing_an_export_of_collected_contexts_adds_none(trained_queen, tmp_path):
    expected_count = Context.objects.count()
    call_command("export", "examples", tmp_path / "out.csv")
    call_command("import", "examples", tmp_path / "out.csv")
    assert Context.objects.count() == expected_count


def test_a_failed_export_leaves_an_existing_file_unchanged(tmp_path):
    factories.create_documents(["long " * 10_000])
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(CommandError, match="Row 2 does not fit XLSX"):
        call_command("export", "documents", tmp_path / "out.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["import", "terms", "absent.csv"], "absent.csv: No such file"),
        (["import", "terms", "absent.csv", "--split", "test"], "only for examples"),
        (["import", "examples", "absent.csv", "--language", "Spanish"], "Use a code such as"),
        (["export", "terms", "out.pdf"], "End the file's name with"),
        (["export", "examples", "out.csv", "--test-set", "absent"], "no test set “absent”"),
    ],
)
def test_invalid_arguments_raise_an_error_that_names_the_cause(arguments, expected_message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CommandError, match=expected_message):
        call_command(*arguments)

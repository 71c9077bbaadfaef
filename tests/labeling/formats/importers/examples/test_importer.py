"""Importing new contexts from an examples file."""

import pytest

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, TestPart, TestSet
from labeling.formats.services import import_path
from labeling.inventory.models import Term
from labeling.judging.models import Judgment
from tests.support.import_samples import EXAMPLES_CSV, snapshot_contexts

pytestmark = pytest.mark.django_db


def test_rows_become_labels_judgments_and_a_test_set(import_file):
    summary = import_file("examples", EXAMPLES_CSV, split="test")
    assert summary.counts["New terms"] == 1
    assert summary.counts["New meanings"] == 2
    assert summary.counts["New judgments"] == 4
    verdicts = list(Context.objects.order_by("id").values_list("verdict", flat=True))
    assert verdicts == ["meaning", "disputed", "meaning", "meaning", "meaning", ""]
    assert TestPart.objects.get().size == 6
    assert TestSet.objects.get().name == "rows"
    assert not User.objects.get(username="ann").has_usable_password()


def test_importing_twice_adds_nothing_even_under_another_file_name(import_file):
    import_file("examples", EXAMPLES_CSV, split="test")
    expected_contexts = snapshot_contexts()
    import_file("examples", EXAMPLES_CSV, "copy.csv", split="test")
    assert snapshot_contexts() == expected_contexts
    assert Judgment.objects.count() == 4


def test_an_id_with_a_zero_decimal_equals_the_integer_id(import_file):
    import_file("examples", "term,context,id\nqueen,a queen,21\n")
    import_file("examples", "term,context,id,meaning\nqueen,a queen,21.0,Band\n")
    assert list(Context.objects.values_list("external_id", "verdict")) == [("21", "meaning")]


def test_an_unrelated_test_file_gets_its_own_set_and_a_named_set_gets_all_rows(import_file):
    original_csv = "term,context\nqueen,queen one\nqueen,queen two\n"
    extended_csv = original_csv + "queen,queen three\n"
    unrelated_csv = "term,context\nqueen,another queen\n"
    import_file("examples", original_csv, "test.csv", split="test")
    import_file("examples", extended_csv, "test.csv", split="test")
    import_file("examples", unrelated_csv, "test.csv", split="test")
    import_file("examples", original_csv, "test.csv", test_set_name="Named")
    assert dict(TestPart.objects.values_list("test_set__name", "size")) == {"test": 3, "test 2": 1, "Named": 2}


def test_test_rows_are_rejected_in_a_training_import(import_file):
    with pytest.raises(UserError, match="Row 2: This is a test row"):
        import_file("examples", "term,context,split\nqueen,a queen,test\n", split="train")


def test_stored_test_contexts_are_imported_for_training_only_with_an_explicit_split(import_file, queen):
    text = "term,context,meaning\nqueen,a,Band\nqueen,b,Chess"
    import_file("examples", text, split="test")
    with pytest.raises(UserError, match="already a test context"):
        import_file("examples", text)
    assert import_file("examples", text, split="train").counts["New training contexts"] == 2


def test_overlap_with_the_training_split_is_reported(import_file):
    import_file("examples", "term,context,meaning\nqueen,The Queen sang,Band")
    summary = import_file("examples", "term,context\nqueen,the queen sang!", split="test")
    assert "overlap a training example: 1" in str(summary)


def test_the_language_is_set_on_new_terms_and_must_match_existing_ones(import_file, queen):
    import_file("examples", "term,context\nbanco,el banco\n", language="es")
    assert Term.objects.get(name="banco").language == "es"
    with pytest.raises(UserError, match="is en, not es"):
        import_file("examples", "term,context\nqueen,la queen\n", language="es")


def test_likely_mistakes_in_offsets_split_and_meaning_are_reported(import_file):
    summary = import_file("examples", "term,context,start,end,meaning\nbass,a bass here,3,6,Can't tell", "test.csv")
    assert "inside a word in rows 2" in str(summary)
    assert "meant for testing" in str(summary)
    assert Context.objects.get().verdict == "cannot tell"
    with pytest.raises(UserError, match=r"Row 2: “#N/A” is no meaning"):
        import_file("examples", "term,context,meaning\nbass,a bass,#N/A")


@pytest.mark.parametrize(
    ("column", "cell"),
    [("kind", "undo"), ("seconds", "nan"), ("time", "01/02/2026"), ("note", "x" * 501), ("gold", "yes")],
)
def test_an_invalid_judgment_detail_is_reported_with_its_column(import_file, column, cell):
    with pytest.raises(UserError, match=f"Row 2: .*{column}"):
        import_file("examples", f"term,context,meaning,editor,{column}\nqueen,a,Band,ann,{cell}")


def test_an_invalid_utf8_byte_is_reported_with_its_line_number(tmp_path):
    path = tmp_path / "mixed.csv"
    path.write_bytes("term,context\ncafé,Le café\ncafé,".encode() + b"a \x96 b")
    with pytest.raises(UserError, match="Line 3"):
        import_path("examples", path)

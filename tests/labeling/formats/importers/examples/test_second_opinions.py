"""Importing the labels that several people gave to the same texts, in a file each."""

import json

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, TestSet
from labeling.judging.models import Judgment
from labeling.judging.services.judgments import save_judgment
from tests.support.consistency import assert_state_is_consistent
from tests.support.import_samples import build_annotation, build_span_result, build_task, get_meaning_names

pytestmark = pytest.mark.django_db


def build_doccano_export(*labels):
    records = [{"text": f"crane {index}", "label": [[0, 5, label]]} for index, label in enumerate(labels)]
    return "\n".join(json.dumps(record) for record in records)


def build_label_studio_export(*labels, annotator=None):
    annotations = [build_annotation(annotator, build_span_result(0, 5, "crane", label)) for label in labels]
    return json.dumps([build_task(f"crane {index}", annotation) for index, annotation in enumerate(annotations)])


def build_first_user_export(*labels):
    """Return an export of a Label Studio whose only user has the id 1, as in every personal installation."""
    return build_label_studio_export(*labels, annotator=1)


def build_table(*labels):
    return "term,context,meaning\n" + "".join(f"crane,crane {index},{label}\n" for index, label in enumerate(labels))


def list_labels():
    return [get_meaning_names(context) or context.verdict for context in Context.objects.order_by("id")]


def list_editor_names():
    return sorted(set(Judgment.objects.values_list("editor__username", flat=True)))


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(
    ("build_export", "prefix"), [(build_doccano_export, "doccano"), (build_label_studio_export, "label-studio")]
)
def test_two_exports_keep_both_opinions(import_file, build_export, prefix, split):
    import_file("examples", build_export("Bird", "Bird", "Bird"), "alice.json", split=split)
    summary = import_file("examples", build_export("Bird", "Machine"), "bob (2).json", split=split)
    import_file("examples", build_export("Bird", "Bird", "Bird"), "alice.json", split=split)

    assert list_labels() == [["Bird"], "disputed", ["Bird"]]
    assert list_editor_names() == [f"{prefix}-alice", f"{prefix}-bob-2"]
    assert Judgment.objects.count() == 5
    assert not Context.objects.filter(gold=True).exists()
    assert summary.counts["Newly disputed"] == 1
    assert "“Bird” (crane) loses 1" in str(summary)
    assert_state_is_consistent()


def test_a_second_opinion_with_further_texts_joins_the_same_test_set(import_file):
    import_file("examples", build_doccano_export("Bird", "Bird"), "alice.jsonl", split="test")
    import_file("examples", build_doccano_export("Bird", "Machine", "Bird"), "bob.jsonl", split="test")
    assert TestSet.objects.get().contexts.count() == 3


@pytest.mark.parametrize("build_export", [build_doccano_export, build_first_user_export])
def test_other_answers_under_the_same_generated_name_need_an_editor(import_file, build_export):
    import_file("examples", build_export("Bird", "Bird"), "admin.json")
    with pytest.raises(UserError, match=r"Nothing was imported.*--editor"):
        import_file("examples", build_export("Bird", "Machine"), "admin.json")
    assert list_labels() == [["Bird"], ["Bird"]]

    import_file("examples", build_export("Bird", "Machine"), "admin.json", editor_name="Bob Smith")

    assert list_labels() == [["Bird"], "disputed"]
    assert "Bob-Smith" in list_editor_names()


def test_a_named_editor_corrects_imported_answers_only(import_file, editor):
    import_file("examples", build_doccano_export("Bird", "Bird"), editor_name="editor")
    save_judgment(editor, Context.objects.earliest("id").pk, "other", "key")

    summary = import_file("examples", build_doccano_export("Machine", "Machine"), editor_name="editor")

    assert list_labels() == ["other", ["Machine"]]
    assert summary.counts["Corrected judgments"] == 1
    assert "their judgments stand, in rows: 1" in str(summary)
    assert Judgment.objects.count() == 4


def test_one_editor_cannot_stand_for_several_annotators(import_file):
    annotations = [build_annotation(annotator, build_span_result(0, 5, "crane", "Bird")) for annotator in (1, 2)]
    with pytest.raises(UserError, match="several annotators"):
        import_file("examples", json.dumps([build_task("crane", *annotations)]), editor_name="alice")


def test_a_table_with_no_editor_corrects_the_stored_labels(import_file):
    import_file("examples", build_table("Bird", "Bird"))
    summary = import_file("examples", build_table("Bird", "Machine"))
    assert list_labels() == [["Bird"], ["Machine"]]
    assert "To keep a second opinion" in str(summary)


def test_tables_with_named_editors_keep_both_opinions(import_file):
    import_file("examples", build_table("Bird", "Bird"), editor_name="alice")
    import_file("examples", build_table("Bird", "Machine"), editor_name="bob")
    assert list_labels() == [["Bird"], "disputed"]


def test_a_vote_against_a_stated_label_is_kept_and_reported(import_file):
    import_file("examples", build_table("Bird", "Bird"))
    summary = import_file("examples", build_doccano_export("Bird", "Machine"), "bob.jsonl")
    assert list_labels() == [["Bird"], ["Bird"]]
    assert Judgment.objects.count() == 2
    assert "differs from the new judgments, and stands, in rows: 2." in str(summary)


@pytest.mark.parametrize("context_exists", [False, True])
def test_a_lone_surplus_judgment_gives_the_label(import_file, context_exists):
    if context_exists:
        import_file("examples", "term,context\ncrane,a")
    import_file("examples", "term,context,meaning,editor,kind\ncrane,a,Bird,ann,surplus")
    assert list_labels() == [["Bird"]]
    assert_state_is_consistent()

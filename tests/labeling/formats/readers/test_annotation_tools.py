"""Importing the exports of Label Studio and doccano."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.formats.readers.annotation_tools import AnnotationToolConverter
from labeling.inventory.models import Term
from labeling.judging.models import Judgment
from tests.support.import_samples import (
    LABEL_STUDIO_TASKS,
    build_annotation,
    build_choice_result,
    build_span_result,
    build_task,
    get_meaning_names,
)

TASK_WITH_WRONG_OFFSETS = build_task("a queen", build_annotation(1, build_span_result(0, 5, "queen", "x")))
TASK_WITH_TWO_CHOICES = build_task(
    "a queen", build_annotation(1, build_choice_result("x"), build_choice_result("y")), term="queen"
)


def encode_json_lines(*records):
    return "\n".join(json.dumps(record) for record in records)


def list_stored_mentions():
    """Return the term key, the mention, and the meaning names or else the verdict of each context."""
    return [
        (context.term.key, context.marked_text.mention, get_meaning_names(context) or context.verdict)
        for context in Context.objects.order_by("id")
    ]


def test_label_studio_annotations_become_judgments_and_are_not_duplicated(db, import_file):
    summary = import_file("examples", json.dumps(LABEL_STUDIO_TASKS, indent=2), "project.json")
    import_file("examples", json.dumps(LABEL_STUDIO_TASKS), "again.json")
    assert list_stored_mentions() == [
        ("saturn", "Saturn", ["rocket"]),
        ("queen", "queen", "disputed"),
        ("queen", "queen", ""),
    ]
    assert list(Judgment.objects.order_by("id").values_list("editor__username", "seconds")) == [
        ("label-studio-1", 2.5),
        ("bo@example.org", None),
        ("label-studio-1", None),
        ("label-studio-4", None),
    ]
    assert "left out: 1" in str(summary)
    assert "repaired: 1" in str(summary)


def test_doccano_spans_and_classes_become_labels(db, import_file):
    text = encode_json_lines(
        {"id": 1, "text": "Queens on Mercury", "label": [[0, 6, "band"], [10, 17, "planet"]], "Comments": []},
        {"text": "a bass", "entities": [{"id": 1, "label": "fish", "start_offset": 2, "end_offset": 6}]},
        {"text": "his queen", "label": ["chess"]},
        {"text": "an apple", "label": [], "term": "apple"},
    )
    import_file("examples", text, "all.jsonl", term_name="queen")
    assert list_stored_mentions() == [
        ("queen", "Queens", ["band"]),
        ("mercury", "Mercury", ["planet"]),
        ("bass", "bass", ["fish"]),
        ("queen", "queen", ["chess"]),
        ("apple", "apple", ""),
    ]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (encode_json_lines({"text": "his queen", "label": ["chess"]}), "Row 1: The term cannot be told.*--term"),
        (encode_json_lines({"text": "a queen", "label": [[2, 70, "chess"]]}), "Row 1: start 2 and end 70"),
        (encode_json_lines({"text": "a queen", "label": [[2, "chess"]]}), "not what doccano exports"),
        (json.dumps([LABEL_STUDIO_TASKS[0], TASK_WITH_WRONG_OFFSETS]), "Task 7: The span 0 to 5"),
        (json.dumps([TASK_WITH_TWO_CHOICES]), "several questions"),
        (json.dumps([{"text": "a queen", "annotation_id": 1}]), "JSON-MIN"),
        (json.dumps(LABEL_STUDIO_TASKS)[:-9], "not one whole JSON array"),
        ("[]", "no rows"),
    ],
)
def test_an_invalid_export_is_rejected_and_changes_nothing(db, import_file, text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        import_file("examples", text, "export.json")
    assert not Term.all_objects.exists()


def test_the_term_option_also_applies_to_a_table(db, import_file):
    import_file("examples", "context,meaning\nhis queen,chess", term_name="queen")
    assert list_stored_mentions() == [("queen", "queen", ["chess"])]


@given(before=st.text("a 🚀İ"), after=st.text("a 🚀"), counts_utf16_units=st.booleans())
def test_offsets_in_code_points_or_utf16_units_mark_the_mention(before, after, counts_utf16_units):
    start = len(before.encode("utf-16-le")) // 2 if counts_utf16_units else len(before)
    annotation = build_annotation(1, build_span_result(start, start + 5, "queen", "x"))
    [row] = AnnotationToolConverter().convert_record(1, build_task(f"{before}queen{after}", annotation))
    assert (row.cells["start"], row.cells["end"]) == (len(before), len(before) + 5)

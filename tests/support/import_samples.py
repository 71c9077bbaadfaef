"""Sample import files, builders for Label Studio exports, and snapshots of what an import stored."""

from labeling.corpus.models import Context
from labeling.inventory.models import Meaning

TERMS_CSV = """term,meaning,description,seed_phrases,target
C++,Language,code,compiler; template,yes
c++,Grade,,,
"""

EXAMPLES_CSV = """term,context,meaning,assumed,editor
queen,=1+1 queen,Band,Chess,ann
queen,=1+1 queen,band,,bo
queen,the queen rules,other,,ann
queen,the queen rules,cannot tell,,bo
queen,queen twice,Chess,,
queen,queen twice,Chess,,
queen,both queens,"[""Band"", ""Chess""]",,
queen,nothing yet,,,
"""
"""Six contexts: one with agreeing votes, one disputed, two equal ones, one with two meanings, and one unlabelled."""


def build_span_result(start, end, text, *labels):
    """Return a Label Studio result that gives `labels` to the span `text` from `start` to `end`."""
    return {"type": "labels", "value": {"start": start, "end": end, "text": text, "labels": labels}}


def build_choice_result(*choices):
    """Return a Label Studio result that gives `choices` to the whole text."""
    return {"type": "choices", "value": {"choices": choices}}


def build_annotation(annotator, *results, **extra_fields):
    """Return a Label Studio annotation with `results` by `annotator`, which is an id or a user object."""
    return {"completed_by": annotator, "result": results, **extra_fields}


def build_task(text, *annotations, **extra_data):
    """Return a Label Studio task with the id 7 for `text`, with `extra_data` added to its `data`."""
    return {"id": 7, "data": {"text": text, **extra_data}, "annotations": annotations}


LABEL_STUDIO_TASKS = [
    build_task(
        "🚀🚀 Saturn V lifted off",
        # The offsets of the first annotation count UTF-16 code units.
        build_annotation(
            1, build_span_result(5, 11, "Saturn", "rocket"), lead_time=2.5, created_at="2026-01-31T09:30:00Z"
        ),
        build_annotation({"id": 2, "email": "bo@example.org"}, build_span_result(3, 9, "Saturn", "rocket")),
        build_annotation(3, build_span_result(3, 9, "Saturn", "car"), was_cancelled=True),
    ),
    build_task(
        "He lost his queen.",
        build_annotation(1, build_choice_result("band")),
        build_annotation(1, build_choice_result("chess")),
        build_annotation(4, build_choice_result("band")),
        term="queen",
    ),
    build_task("A queen bee", term="queen"),
]


def snapshot_contexts():
    """Return the content of all contexts, in a form that does not depend on their ids."""
    fields = ("text", "start", "end", "split", "test_set__name", "verdict", "assumed__name", "waiting")
    return sorted(Context.objects.values_list(*fields), key=str)


def get_meaning_names(context):
    """Return the names of the meanings in the editorial label of `context`."""
    return [Meaning.objects.get(pk=meaning_id).name for meaning_id in context.meanings]

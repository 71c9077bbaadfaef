"""Imports honour former names, merges and retirements, and a terms file can make them."""

from io import BytesIO

import pytest
from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, TestPart
from labeling.demo.services import DEMO_DIRECTORY
from labeling.formats.services import import_path, preview_upload
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, update_meaning
from labeling.jobs.models import Job
from labeling.judging.models import Judgment
from labeling.workflows.meanings import merge_meanings, retire_meaning
from tests.support.consistency import assert_state_is_consistent
from tests.support.import_samples import get_meaning_names, snapshot_contexts
from tests.support.meaning_history import list_seed_phrases, load_statuses, snapshot_meanings

pytestmark = pytest.mark.django_db

LABELS_CSV = "term,context,meaning\nmole,a,Mole (espionage)\nmole,b,Mole (espionage)\nmole,c,Animal"
STATUS_HEADER = "term,meaning,status\n"


def get_meaning(name):
    return Meaning.objects.get(name=name)


def list_labels():
    return [get_meaning_names(context) for context in Context.objects.order_by("id")]


def test_a_former_name_in_a_labels_file_stands_for_the_renamed_meaning(import_file):
    import_file("examples", LABELS_CSV)
    update_meaning(get_meaning("Mole (espionage)"), {"name": "Spy"})

    summary = import_file("examples", LABELS_CSV)

    assert summary.nonzero_counts == [("Rows read", 3), ("Already there", 3)]
    assert "“Mole (espionage)” as “Spy” (mole)" in str(summary)
    assert list_labels() == [["Spy"], ["Spy"], ["Animal"]]


def test_a_retired_name_in_a_labels_file_stays_retired(import_file):
    import_file("examples", LABELS_CSV)
    retire_meaning(get_meaning("Animal"))
    summary = import_file("examples", "term,context,meaning\nmole,d,animal")
    assert load_statuses() == {"Mole (espionage)": "", "Animal": "retired"}
    assert "These stay retired, and their labels count as “other”: “Animal” (mole)." in summary.notes


def test_the_preview_says_which_meaning_loses_labels(import_file, admin):
    import_file("examples", LABELS_CSV)
    content = LABELS_CSV.replace("Mole (espionage)", "Agent").encode()
    _, summary = preview_upload(admin, "examples", "labels.csv", BytesIO(content))
    assert "Stored labels change: “Mole (espionage)” (mole) loses 2." in summary.notes


def test_an_old_terms_file_brings_nothing_back():
    path = DEMO_DIRECTORY / "terms.csv"
    import_path("terms", path)
    monarch = merge_meanings(get_meaning("Chess piece"), get_meaning("Monarch"))
    kept_seed_phrases = [text for text in list_seed_phrases(monarch) if text != "pawn rook"]
    update_meaning(monarch, {"description": "A ruler or a piece", "seed_phrases": kept_seed_phrases})
    retire_meaning(get_meaning("Retailer"))
    update_meaning(get_meaning("Planet"), {"name": "Gas giant"})
    expected = snapshot_meanings()

    summary = import_path("terms", path)

    assert snapshot_meanings() == expected
    assert "“Chess piece” as “Monarch” (queen), “Planet” as “Gas giant” (saturn)" in str(summary)
    assert "These keep their description and link: “Monarch” (queen)." in str(summary)
    assert "Everything in the file is already there." in summary.notes


def test_new_items_under_old_names_go_to_the_present_meaning(import_file, queen):
    band = merge_meanings(get_meaning("Chess"), get_meaning("Band"))
    update_meaning(band, {"name": "Group"})
    import_file("terms", "term,meaning,seed_phrases,aliases\nqueen,Chess,gambit,the lady\nqueen,Band,encore,")
    assert list_seed_phrases(band)[-2:] == ["gambit", "encore"]
    assert get_meaning("Group").aliases == ["the lady"]


def test_a_merge_by_file_equals_a_merge_on_the_page(import_file, trained_queen):
    rows = ["a,Band,Band,", "b,Band,,ann", "b,Chess,,bo"]
    import_file("examples", "\n".join(["context,meaning,assumed,editor", *rows]), term_name="queen", split="test")
    update_meaning(get_meaning("Band"), {"aliases": ["Freddie's band"]})
    merge_meanings(save_meaning(Meaning(term=trained_queen, name="Group")), get_meaning("Band"))
    Job.objects.all().delete()
    revision = TestPart.objects.get(test_set__name="rows").revision

    def snapshot_state():
        assert_state_is_consistent()
        assert TestPart.objects.get(test_set__name="rows").revision > revision
        return (
            snapshot_meanings(),
            snapshot_contexts(),
            list(Judgment.objects.order_by("id").values_list("meanings", "meaning_name")),
            list(Job.objects.values_list("kind", "arguments", "queue", "state")),
        )

    with transaction.atomic():
        merge_meanings(get_meaning("Band"), get_meaning("Chess"))
        expected = snapshot_state()
        transaction.set_rollback(True)

    summary = import_file("terms", STATUS_HEADER + "queen,band,Merged Into CHESS")

    assert snapshot_state() == expected
    assert "“Band” into “Chess” (queen, labels: 1)" in str(summary)
    assert "already there" in str(import_file("terms", STATUS_HEADER + "queen,Band,merged into Chess"))


def test_a_file_retires_a_stored_meaning_and_keeps_its_labels(import_file, queen):
    import_file("examples", "term,context,meaning\nqueen,a,Band")
    summary = import_file("terms", "term,meaning,status,target\nqueen,Band,RETIRED,yes\nqueen,Chess,active,")
    assert load_statuses() == {"Band": "retired", "Chess": ""}
    assert Term.objects.get().target is None
    assert list_labels() == [["Band"]]
    assert "count as “other”: “Band” (queen, labels: 1)" in str(summary)


@pytest.mark.parametrize("term_exists", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_new_meanings_get_their_status_in_any_row_order(import_file, term_exists, step):
    if term_exists:
        import_file("terms", "term,meaning\nmole,B")
    rows = ["mole,A,merged into B,a,yes,", "mole,B,merged into old c,b,,", "mole,C,,c,,Old C", "mole,D,retired,d,,"]

    import_file("terms", "\n".join(["term,meaning,status,seed_phrases,target,former_names", *rows[::step]]))

    assert load_statuses() == {"A": "merged into C", "B": "merged into C", "C": "", "D": "retired"}
    assert sorted(list_seed_phrases(get_meaning("C"))) == ["a", "b", "c"]
    assert Term.objects.get().target.name == "C"
    assert_state_is_consistent()


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("queen,Band,merged into Bee", "Row 2: “queen” has no meaning “Bee” to merge into. Its meanings: “Band”, “Ch"),
        ("queen,Band,merged into band", "Row 2: “Band” cannot be merged into itself"),
        (
            "queen,Band,merged into Chess\nqueen,Chess,merged into Band",
            "Row 3: “Chess” cannot be merged into “Band”, which stands for “Chess”",
        ),
        ("queen,Group,merged into Chess", "Row 2: “Group” is already merged into “Band”"),
        ("queen,Band,merged into Drag", "Row 2: “Drag” is retired. Restore it"),
        ("queen,Band,merged into", "Row 2: The status must be empty, “retired” or “merged into NAME”"),
        ("queen,Band,retired\nqueen,Band,merged into Chess", "Row 3: The status .* another in row 2"),
        ("queen,,retired", "Row 2: The meaning is empty"),
    ],
)
def test_an_impossible_status_is_refused(import_file, queen, rows, expected_message):
    merge_meanings(save_meaning(Meaning(term=queen, name="Group")), get_meaning("Band"))
    save_meaning(Meaning(term=queen, name="Drag", retired=True))
    expected = snapshot_meanings()
    with pytest.raises(UserError, match=expected_message):
        import_file("terms", STATUS_HEADER + rows)
    assert snapshot_meanings() == expected


def test_a_merge_by_file_drops_no_seed_phrase(import_file, queen):
    update_meaning(get_meaning("Band"), {"seed_phrases": [f"song {number}" for number in range(49)]})
    with pytest.raises(UserError, match="Row 2: “Band” would have 51 seed phrases, and the limit is 50"):
        import_file("terms", STATUS_HEADER + "queen,Chess,merged into Band")


def test_a_former_name_in_a_terms_file_renames_the_stored_meaning(import_file):
    import_file("examples", LABELS_CSV)
    text = "term,meaning,former_names\nmole,Spy,Agent; mole (ESPIONAGE)"

    summary = import_file("terms", text)

    assert list_labels() == [["Spy"], ["Spy"], ["Animal"]]
    assert get_meaning("Spy").former_names == ["Agent", "mole (ESPIONAGE)"]
    assert "Renamed: “Mole (espionage)” to “Spy” (mole)." in summary.notes
    assert "already there" in str(import_file("terms", text))


def test_a_file_does_not_undo_another_rename(import_file, queen):
    update_meaning(get_meaning("Band"), {"name": "Group"})
    import_file("terms", "term,meaning,former_names\nqueen,Musicians,Band")
    assert load_statuses().keys() == {"Group", "Chess"}
    assert get_meaning("Group").former_names == ["Band", "Musicians"]


def test_a_former_name_with_its_own_row_is_another_meaning(import_file, queen):
    update_meaning(get_meaning("Band"), {"name": "Group"})
    text = "term,meaning,former_names\nqueen,Group,Band\nqueen,Band,"
    import_file("terms", text)
    assert load_statuses().keys() == {"Group", "Chess", "Band"}
    assert "already there" in str(import_file("terms", text))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("terms", "term,meaning\nmole,NaN"),
        ("terms", "term,meaning,former_names\nmole,Spy,N/A"),
        ("examples", "term,context,assumed\nmole,a,null"),
        ("examples", '{"term": "mole", "context": "a", "meaning": ["-"]}'),
        ("examples", '{"text": "a mole", "label": [[2, 6, "N/A"]]}'),
    ],
)
def test_a_placeholder_does_not_become_a_name(import_file, kind, text):
    with pytest.raises(UserError, match=r"is no meaning. .* write \[\""):
        import_file(kind, text)
    assert not Meaning.all_objects.exists()

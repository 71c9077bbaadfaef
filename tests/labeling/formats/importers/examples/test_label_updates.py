"""Importing labels and judgments for contexts that are already stored."""

import pytest

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_judgment, save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import merge_meanings
from tests.support import factories

pytestmark = pytest.mark.django_db


def list_label_states():
    """Return the fields verdict, ruled, gold and waiting of each context."""
    return list(Context.objects.order_by("id").values_list("verdict", "ruled", "gold", "waiting"))


def test_a_known_id_fills_in_a_label_but_overwrites_no_judgment_or_text(import_file, editor):
    import_file("examples", "term,id,context\nqueen,1,queen one\nqueen,2,queen two")
    save_judgment(editor, Context.objects.get(external_id="2").pk, "other", "key")
    summary = import_file("examples", "term,id,context,meaning\nqueen,1,queen one,Band\nqueen,2,queen two,Band")
    assert dict(Context.objects.values_list("external_id", "verdict")) == {"1": "meaning", "2": "other"}
    assert "judgments stand, in rows: 3" in str(summary)
    with pytest.raises(UserError, match="another text"):
        import_file("examples", "term,id,context\nqueen,1,queen three")


@pytest.mark.parametrize("contexts_exist", [False, True])
def test_stated_labels_are_ruled_and_other_labels_derive_only_from_votes(import_file, queen, contexts_exist):
    save_study(Study(name="Pilot", overlap=2), [queen], [])
    if contexts_exist:
        import_file("examples", "term,context\n" + "".join(f"queen,{letter}\n" for letter in "abcde"))
    lines = [
        "context,meaning,editor,kind",
        "a,Band,,",
        "b,other,,",
        "c,Band,,",
        "c,Chess,ann,",
        "d,Band,ann,",
        "d,Chess,bo,surplus",
        "e,Band,bo,gold",
    ]
    import_file("examples", "\n".join(lines), term_name="queen")
    assert list_label_states() == [
        ("meaning", True, True, False),
        ("other", True, False, False),
        ("meaning", True, False, False),
        ("disputed", False, False, False),  # the study requires a second vote, so the surplus judgment counts
        ("", False, False, True),
    ]


def test_an_import_does_not_change_a_stored_ruling(import_file, queen, admin):
    save_ruling(admin, factories.create_context(queen, "a").pk, "other")
    summary = import_file("examples", "context,meaning,editor,kind\na,Band,ann,\na,Band,bo,ruling", term_name="queen")
    assert "judgments stand" in str(summary)
    assert list_label_states() == [("other", True, False, False)]


def test_importing_again_after_a_merge_changes_nothing(import_file, queen):
    text = 'term,context,meaning,assumed\nqueen,a,Band,Band\nqueen,b,"[""Band"", ""Chess""]",\n'
    import_file("examples", text)
    band, chess = queen.meanings.all()
    merge_meanings(band, chess)
    assert import_file("examples", text).nonzero_counts == [("Rows read", 2), ("Already there", 2)]
    assert list(Context.objects.values_list("meanings", flat=True)) == [[chess.pk]] * 2


def test_a_gold_label_can_be_corrected_after_an_editor_has_answered_it(import_file, queen, editor):
    import_file("examples", "term,context,meaning\nqueen,a,Band")
    chess_id = queen.meanings.get(name="Chess").pk
    assert save_judgment(editor, Context.objects.get().pk, chess_id, "key").kind == "gold"
    import_file("examples", "term,context,meaning\nqueen,a,Chess")
    assert Context.objects.get().meanings == [chess_id]

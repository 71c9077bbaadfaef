"""An import honours what others change between its planning and its publishing."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from labeling.batches.models import Batch
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import ANSWER_DTYPE
from labeling.formats.importers import base, predictions
from labeling.formats.importers.examples import staging
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, update_meaning, update_term
from labeling.judging.models import Judgment
from labeling.judging.services.judgments import save_judgment, save_ruling
from labeling.workflows.meanings import delete_contexts, delete_term, merge_meanings, retire_meaning
from tests.support import factories
from tests.support.consistency import assert_state_is_consistent
from tests.support.import_samples import get_meaning_names
from tests.support.meaning_history import list_seed_phrases

EXAMPLES_CSV = """term,context,meaning,assumed,editor
queen,stored stated,Chess,Chess,
queen,stored voted,Chess,,ann
queen,stored voted,Band,,bo
queen,new stated,Chess,Chess,
queen,new both,"[""Band"", ""Chess""]",,
queen,new voted,Chess,,ann
queen,new voted,Band,,bo
"""
TERMS_HEADER = "term,meaning,description,seed_phrases,aliases,target\n"
before_and_after_staging = pytest.mark.parametrize("before_staging", [True, False])


@pytest.fixture
def band(queen):
    return queen.meanings.get(name="Band")


@pytest.fixture
def chess(queen):
    return queen.meanings.get(name="Chess")


@pytest.fixture
def stored_contexts(queen):
    return [factories.create_context(queen, text) for text in ("stored stated", "stored voted")]


def load_labels():
    return {context.text: get_meaning_names(context) or context.verdict for context in Context.objects.all()}


@before_and_after_staging
def test_examples_follow_a_merge(import_file, act_before_publishing, stored_contexts, band, chess, before_staging):
    act_before_publishing(lambda: merge_meanings(chess, band), before_staging)

    summary = import_file("examples", EXAMPLES_CSV)

    assert list(load_labels().values()) == [["Band"]] * 5
    assert list(Judgment.objects.values_list("meanings", flat=True)) == [[band.pk]] * 4
    assert Context.objects.filter(assumed=band).count() == 2
    assert "“Chess” into “Band”" in str(summary)
    assert_state_is_consistent()


def test_examples_follow_a_merge_between_two_staging_transactions(import_file, monkeypatch, band, chess):
    def write_with_merge(items, write_item):
        for index, item in enumerate(items):
            write_item(item)
            if index == 0 and Judgment.all_objects.exists():
                merge_meanings(chess, band)

    monkeypatch.setattr(staging, "ROWS_PER_QUERY", 1)
    monkeypatch.setattr(staging, "write_in_transactions", write_with_merge)
    rows = [f"{text},{cells}" for text in "ab" for cells in ("other,cy,surplus", "Chess,ann,", "Band,bo,")]
    import_file("examples", "\n".join(["context,meaning,editor,kind", *rows]), term_name="queen")

    assert load_labels() == {"a": ["Band"], "b": ["Band"]}
    assert Judgment.objects.filter(kind="surplus").count() == 2
    assert_state_is_consistent()


def test_examples_follow_two_merges_in_a_row(import_file, act_before_publishing, queen, band, chess):
    monarch = save_meaning(Meaning(term=queen, name="Monarch"))
    act_before_publishing(lambda: merge_meanings(merge_meanings(chess, band), monarch), before_staging=True)
    import_file("examples", "term,context,meaning\nqueen,a,Chess")
    assert load_labels() == {"a": ["Monarch"]}


def test_examples_honour_a_rename_and_a_retirement(import_file, act_before_publishing, stored_contexts, band, chess):
    act_before_publishing(lambda: (update_meaning(band, {"name": "Group"}), retire_meaning(chess)))

    import_file("examples", EXAMPLES_CSV)

    assert list(Meaning.objects.values_list("name", "retired")) == [("Group", False), ("Chess", True)]
    assert load_labels()["new both"] == ["Group", "Chess"]


def test_judgments_and_rulings_made_meanwhile_stand(import_file, act_before_publishing, stored_contexts, editor, admin):
    first, second = stored_contexts
    act_before_publishing(
        lambda: (save_judgment(editor, first.pk, "other", "key"), save_ruling(admin, second.pk, "other"))
    )
    rows = ["stored stated,Band,,", "stored stated,Band,editor,", "stored voted,Band,bo,ruling"]

    summary = import_file("examples", "\n".join(["context,meaning,editor,kind", *rows]), term_name="queen")

    assert load_labels() == {"stored stated": "other", "stored voted": "other"}
    assert Judgment.objects.count() == 2
    assert "their judgments stand, in rows: 2, 4" in str(summary)


def test_a_context_deleted_meanwhile_stays_deleted(import_file, act_before_publishing, stored_contexts):
    act_before_publishing(lambda: delete_contexts(Context.objects.filter(text__startswith="stored")))
    import_file("examples", EXAMPLES_CSV)
    assert load_labels().keys() == {"new stated", "new both", "new voted"}


@pytest.mark.parametrize("is_retired", [False, True])
@pytest.mark.parametrize(
    ("kind", "text"), [("examples", "term,context,meaning\nqueen,a,Bee"), ("terms", "term,meaning\nqueen,Bee\nking,A")]
)
def test_a_name_clash_imports_nothing(transactional_db, import_file, act_before_publishing, kind, text, is_retired):
    queen = factories.create_queen()
    act_before_publishing(lambda: save_meaning(Meaning(term=queen, name="BEE", retired=is_retired)), True)

    with pytest.raises(UserError, match=r"name .*during the import, so nothing was imported"):
        import_file(kind, text)

    assert list(Meaning.all_objects.values_list("name", flat=True)) == ["Band", "Chess", "BEE"]
    assert not Context.all_objects.exists()
    assert Term.all_objects.count() == 1


def test_a_term_cannot_be_deleted_during_its_import(transactional_db, import_file, act_before_publishing):
    queen = factories.create_queen()

    def delete_on_another_connection():
        with ThreadPoolExecutor(max_workers=1) as executor:
            error = executor.submit(delete_term, queen).exception()
            executor.submit(connections.close_all).result()
        assert "An import is running" in str(error)

    act_before_publishing(delete_on_another_connection)
    import_file("examples", EXAMPLES_CSV)
    assert Context.objects.count() == 5


@before_and_after_staging
@pytest.mark.parametrize(("kind", "text"), [("examples", EXAMPLES_CSV), ("terms", "term,meaning\nqueen,Bee\nking,A")])
def test_a_deleted_term_imports_nothing(
    transactional_db, import_file, act_before_publishing, kind, text, before_staging
):
    factories.create_queen()
    act_before_publishing(Term.objects.filter(key="queen").delete, before_staging)

    with pytest.raises(UserError, match=r"deleted .*so nothing was imported"):
        import_file(kind, text)

    assert not (Term.all_objects.exists() or Context.all_objects.exists() or Batch.objects.exists())


@pytest.mark.parametrize(
    ("kind", "text"), [("examples", EXAMPLES_CSV + "king,a,B,,"), ("terms", TERMS_HEADER + "queen,Chess,d,s,,\nking,A")]
)
def test_publishing_locks_all_terms_before_it_writes(
    import_file, act_before_publishing, monkeypatch, stored_contexts, kind, text
):
    queries = CaptureQueriesContext(connection)
    lock_calls = []

    def record_lock(term_ids):
        statements = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
        lock_calls.append((set(term_ids), [sql for sql in statements if Batch._meta.db_table not in sql]))
        lock_terms(term_ids)

    monkeypatch.setattr(base, "lock_terms", record_lock)
    act_before_publishing(queries.__enter__)
    import_file(kind, text)
    queries.__exit__(None, None, None)

    assert lock_calls == [(set(Term.objects.values_list("id", flat=True)), [])]


def test_terms_follow_a_merge(import_file, act_before_publishing, queen, band, chess):
    monarch = save_meaning(Meaning(term=queen, name="Monarch", description="A ruler"))
    act_before_publishing(lambda: merge_meanings(chess, monarch))

    import_file("terms", TERMS_HEADER + "queen,Chess,A piece,castling,the lady,yes")

    monarch.refresh_from_db()
    assert (monarch.description, monarch.aliases) == ("A ruler", ["the lady"])
    assert list_seed_phrases(monarch) == ["rook bishop", "pawn", "castling"]
    assert "castling" not in list_seed_phrases(chess)
    assert Term.objects.get().target == monarch
    assert_state_is_consistent()


def test_a_meaning_retired_meanwhile_does_not_become_the_target(import_file, act_before_publishing, band, chess):
    act_before_publishing(lambda: retire_meaning(chess))
    import_file("terms", TERMS_HEADER + "queen,Chess,A piece,,,yes")
    assert Meaning.objects.get(pk=chess.pk).retired
    assert Term.objects.get().target == band


def test_terms_keep_concurrent_edits(import_file, act_before_publishing, queen, chess):
    def edit_term():
        values = {"name": "Piece", "description": "Mine", "aliases": ["Q"], "seed_phrases": ["castling"]}
        update_meaning(chess, values)
        update_term(queen.pk, {"target": None, "spellings": ["qveen"], "language": "de"})

    act_before_publishing(edit_term)
    header = "term,meaning,description,link,seed_phrases,aliases,target,spellings,language\n"
    row = "queen,Chess,Theirs,https://example.org/,pawn; castling; gambit,the lady,yes,kween,en"

    summary = import_file("terms", header + row)

    term = Term.objects.get()
    chess.refresh_from_db()
    assert (term.target, term.spellings, term.language) == (None, ["qveen", "kween"], "de")
    assert (chess.name, chess.description, chess.link) == ("Piece", "Mine", "https://example.org/")
    assert chess.aliases == ["Q", "the lady"]
    assert list_seed_phrases(chess) == ["castling", "gambit"]
    assert "their edits stand, in rows: 2" in str(summary)


def test_an_alias_that_a_concurrent_edit_contradicts_is_refused(import_file, act_before_publishing, band):
    act_before_publishing(lambda: update_meaning(band, {"aliases": ["the lady"]}))
    with pytest.raises(UserError, match=r"(?s)Nothing was imported.*Row 2: .*only one meaning"):
        import_file("terms", TERMS_HEADER + "queen,Chess,,castling,the lady,\nking,A")
    assert Term.all_objects.count() == 1


def test_a_merge_by_file_is_refused_after_the_opposite_merge(import_file, act_before_publishing, band, chess):
    act_before_publishing(lambda: merge_meanings(band, chess))
    with pytest.raises(UserError, match="“Chess” cannot be merged into “Band”, which stands for “Chess”"):
        import_file("terms", "term,meaning,status\nqueen,Chess,merged into Band")
    assert_state_is_consistent()


def test_answers_follow_a_merge(import_file, monkeypatch, band, chess):
    import_file("examples", "term,context,id\nqueen,a,1", split="test")

    def merge_and_lock(term_ids):
        merge_meanings(chess, band)
        lock_terms(term_ids)

    monkeypatch.setattr(predictions, "lock_terms", merge_and_lock)
    message = predictions.import_predictions("queen 1 Chess", "rival")

    assert [meaning_id for _, meaning_id, *_ in np.frombuffer(Run.objects.get().answers, ANSWER_DTYPE)] == [band.pk]
    assert "“Chess” as “Band”" in message

"""Exports that are imported into an empty installation give the same meanings, test sets and documents."""

import pytest

from labeling.accounts.models import SiteSettings
from labeling.corpus.models import Context, Document, TestSet
from labeling.corpus.services.test_sets import create_test_set, get_current_test_set
from labeling.formats.exporters import export_path
from labeling.formats.services import import_path
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, update_meaning
from labeling.workflows.meanings import merge_meanings, retire_meaning
from tests.support import factories
from tests.support.import_samples import get_meaning_names, snapshot_contexts
from tests.support.jobs import run_job_inline
from tests.support.meaning_history import snapshot_meanings

pytestmark = pytest.mark.django_db

every_suffix = pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])


def move_to_empty_installation(directory, suffix, kinds=("terms", "examples", "documents")):
    """Export `kinds`, delete everything, and import them twice. The second import must add nothing."""
    paths = {kind: directory / f"{kind}.{suffix}" for kind in kinds}
    for kind, path in paths.items():
        export_path(kind, path)
    for model in (Term, TestSet, Document):
        model.objects.all().delete()
    for kind, path in paths.items():
        import_path("examples" if kind == "labels" else kind, path)
    for kind, path in paths.items():
        summary = import_path("examples" if kind == "labels" else kind, path)
        assert dict(summary.nonzero_counts).keys() <= {"Rows read", "Already there"}


def snapshot_state():
    labels = {context.text: sorted(get_meaning_names(context)) for context in Context.objects.all()}
    return snapshot_meanings(), snapshot_contexts(), labels


def add_meaning(term, name, **fields):
    meaning = save_meaning(Meaning(term=term, name=name, **fields), [f"about {len(name)} {term.meanings.count()}"])
    factories.create_context(term, f"queen {term.meanings.count()}", name, assumed=name)
    return meaning


@every_suffix
@pytest.mark.parametrize("kinds", [("terms", "labels"), ("examples", "terms")])
def test_meanings_keep_their_history(queen, tmp_path, kinds, suffix):
    band, chess = queen.meanings.all()
    retire_meaning(add_meaning(queen, "Bee", aliases=["the lady"], description="An insect"))
    retire_meaning(add_meaning(queen, "Drag"))
    add_meaning(queen, "Drag")
    merge_meanings(add_meaning(queen, "Piece", aliases=["the lady"]), chess)
    merge_meanings(add_meaning(queen, "Ship"), add_meaning(queen, "Liner"))
    retire_meaning(queen.meanings.get(name="Liner"))
    update_meaning(band, {"name": "Rock; roll"})
    update_meaning(band, {"name": "Group"})
    add_meaning(queen, "Band")
    expected = snapshot_state()

    move_to_empty_installation(tmp_path, suffix, kinds)

    assert snapshot_state() == expected


def test_a_merge_does_not_bring_back_a_removed_seed_phrase(queen, tmp_path):
    band, chess = queen.meanings.all()
    update_meaning(merge_meanings(chess, band), {"seed_phrases": ["pawn", "tour"]})
    move_to_empty_installation(tmp_path, "csv", ["terms"])
    assert {str(phrase) for phrase in Meaning.objects.get(name="Band").seed_phrases.all()} == {"pawn", "tour"}


@every_suffix
@pytest.mark.parametrize("kinds", [("terms", "examples"), ("examples", "terms")])
def test_names_that_look_like_empty_cells_or_lists_survive(queen, tmp_path, kinds, suffix):
    for name in ("NaN", "null", "N/A", "-", '["x"]'):
        add_meaning(queen, name)
    update_meaning(add_meaning(queen, "?"), {"name": "Unknown"})
    merge_meanings(queen.meanings.get(name="Chess"), queen.meanings.get(name="NaN"))
    factories.create_context(queen, "queen of both", ["Band", "null"])
    expected = snapshot_state()

    move_to_empty_installation(tmp_path, suffix, kinds)

    assert snapshot_state() == expected


def test_a_meaning_called_like_the_answer_cannot_tell_survives(queen, tmp_path):
    add_meaning(queen, "Can't tell")
    expected = snapshot_state()
    move_to_empty_installation(tmp_path, "csv", ["terms", "examples"])
    assert snapshot_state() == expected


def test_only_waiting_contexts_wait_again(queen, tmp_path):
    factories.create_context(queen, "queen waiting")
    Context.objects.filter(pk=factories.create_context(queen, "queen withdrawn").pk).update(waiting=False)
    move_to_empty_installation(tmp_path, "csv", ["examples"])
    assert dict(Context.objects.values_list("text", "waiting")) == {"queen waiting": True, "queen withdrawn": False}


def test_a_document_keeps_the_side_that_its_source_chose(tmp_path):
    Document.objects.bulk_create(Document.from_text(f"part {index}", side_by="one page") for index in range(20))
    expected = dict(Document.objects.values_list("text", "side"))
    move_to_empty_installation(tmp_path, "csv", ["documents"])
    assert dict(Document.objects.values_list("text", "side")) == expected


def test_the_newest_test_set_of_a_kind_stays_the_current_one(queen, tmp_path):
    for index in range(2):
        factories.create_context(queen, f"queen {index}", test_set=create_test_set().name)
    move_to_empty_installation(tmp_path, "csv", ["examples"])
    assert get_current_test_set(TestSet.Kind.SEEDS).name == "seed phrases 2"


def test_the_first_collection_stores_no_test_context_twice(queen, tmp_path):
    sentences = factories.generate_sentences("Band", 30) + factories.generate_sentences("Chess", 30)
    # A context is only a window of such a long document.
    factories.create_documents(
        " ".join([sentence, *(f"w{index}x{number}" for number in range(100))])
        for index, sentence in enumerate(sentences)
    )
    SiteSettings.objects.filter(pk=SiteSettings.load().pk).update(test_contexts=100, natural_contexts=2)
    assert run_job_inline("collect", queen).state == "done"

    def list_test_contexts():
        return sorted(Context.objects.filter(split="test").values_list("text", "test_set__name", "test_set__kind"))

    expected = list_test_contexts()
    assert {kind for _, _, kind in expected} == {"seeds", "natural"}

    move_to_empty_installation(tmp_path, "jsonl")
    assert run_job_inline("collect", Term.objects.get()).state == "done"

    assert list_test_contexts() == expected

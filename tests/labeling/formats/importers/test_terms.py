"""Importing a terms file."""

from labeling.inventory.models import Term
from tests.support.import_samples import TERMS_CSV


def test_terms_are_created_and_then_updated(db, import_file):
    import_file("terms", TERMS_CSV)
    assert "already there" in str(import_file("terms", TERMS_CSV))
    import_file("terms", "term,meaning,seed_phrases\nC++,language,header")

    term = Term.objects.get()
    assert term.name == "C++"
    assert term.meanings.count() == 2
    assert term.target.name == "Language"
    assert term.target.description == "code"
    assert [str(seed_phrase) for seed_phrase in term.target.seed_phrases.all()] == ["compiler", "template", "header"]

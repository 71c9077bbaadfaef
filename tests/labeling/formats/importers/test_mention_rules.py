"""Aliases, excluded phrases and `meanings_complete` in terms files."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.accounts.models import Revision
from labeling.core.exceptions import UserError
from labeling.formats.exporters import export_path
from labeling.formats.services import import_path
from labeling.inventory.models import Term

pytestmark = pytest.mark.django_db

HEADER = "term,meaning,aliases,excluded_phrases,meanings_complete,spellings\n"
JAGUAR_CSV = (
    HEADER + "jaguar,Car maker,Jaguar Cars; JLR,Fender Jaguar; jag warrior,yes,\njaguar,Cat,Panthera onca,,,jag"
)
JAGUAR_RULES = (
    True,
    ["Fender Jaguar", "jag warrior"],
    {"Car maker": ["Jaguar Cars", "JLR"], "Cat": ["Panthera onca"]},
)


def load_rules():
    term = Term.objects.get()
    aliases_by_meaning = {meaning.name: meaning.aliases for meaning in term.meanings.all()}
    return term.meanings_complete, term.excluded_phrases, aliases_by_meaning


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
def test_rules_survive_a_round_trip(import_file, tmp_path, suffix):
    import_file("terms", JAGUAR_CSV)
    path = tmp_path / f"terms.{suffix}"
    export_path("terms", path)
    assert "already there" in str(import_path("terms", path))

    Term.objects.all().delete()
    import_path("terms", path)

    assert load_rules() == JAGUAR_RULES


def test_blank_cells_keep_the_rules(import_file):
    import_file("terms", JAGUAR_CSV)
    import_file("terms", HEADER + "jaguar,Cat,,,,")

    assert load_rules() == JAGUAR_RULES


def test_no_clears_meanings_complete(import_file):
    import_file("terms", JAGUAR_CSV)
    import_file("terms", HEADER + "jaguar,,,,no,")

    assert not Term.objects.get().meanings_complete


@pytest.mark.parametrize("row", ["jaguar,Cat,el tigre,,,", "jaguar,,,Atari Jaguar,,", "jaguar,,,,no,"])
def test_changed_rule_outdates_the_models_and_invalidates_the_cache(import_file, row):
    import_file("terms", JAGUAR_CSV)
    edited_at = Term.objects.get().edited_at
    revision = Revision.objects.get().value

    import_file("terms", HEADER + row)

    assert Term.objects.get().edited_at > edited_at
    assert Revision.objects.get().value != revision


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("jaguar,Cat,jlr,,,", "Row 2: The alias “jlr” of “Cat” matches the alias “JLR” of “Car maker”"),
        ("jaguar,Car maker,panthera onca,,,", "Row 2: The alias .* can have only one meaning"),
        ("puma,Cat,cougar,,,\npuma,Brand,Cougar,,,", "Row 3: The alias “Cougar” of “Brand”"),
        ("jaguar,Cat,Jag,,,", "Row 2: The alias “Jag” of “Cat” equals the spelling “jag”"),
        ("jaguar,,,,,JLR", "Row 2: The alias “JLR” of “Car maker” equals the spelling “JLR”"),
        ("jaguar,,,big cat,,", "Row 2: The excluded phrase “big cat” must contain “jaguar”"),
        ("jaguar,,,JAGUAR,,", "Row 2: The excluded phrase “JAGUAR” equals the term"),
        ("jaguar,Cat,!!,,,", "Row 2: aliases: “!!” needs at least one letter"),
        ("jaguar,,el tigre,,,", "Row 2: The meaning is empty"),
        ("jaguar,,,,maybe,", "Row 2: The meanings_complete must be yes, no or empty"),
        ("jaguar,,,,no,\njaguar,,,,yes,", "Row 3: The meanings_complete is “yes” here but “no” in row 2"),
    ],
)
def test_invalid_rule_is_rejected_with_its_row(import_file, rows, expected_message):
    import_file("terms", JAGUAR_CSV)

    with pytest.raises(UserError, match=expected_message):
        import_file("terms", HEADER + rows)

    assert load_rules() == JAGUAR_RULES


def test_terms_and_their_examples_are_imported_without_a_query_for_each_term(import_file):
    term_rows = [f"term{index},A,alias{index},no term{index},yes," for index in range(100)]
    example_rows = [f"term{index},See alias{index}.,A" for index in range(100)]

    with CaptureQueriesContext(connection) as queries:
        import_file("terms", HEADER + "\n".join(term_rows))
        import_file("examples", "term,context,meaning\n" + "\n".join(example_rows))

    assert sum(query["sql"].startswith("SELECT") for query in queries) < 50
    assert Term.objects.get(name="term7").contexts.get().marked_text.mention == "alias7"

"""Saving aliases, excluded phrases and `meanings_complete`."""

import pytest
from django.core.exceptions import ValidationError

from labeling.core.exceptions import UserError
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, save_term
from labeling.training.provenance import describe_training_inputs
from labeling.workflows.meanings import merge_meanings, retire_meaning


@pytest.fixture
def jaguar(db):
    """A term with a spelling, an excluded phrase, and the meanings Car maker (with an alias) and Cat."""
    term = save_term(Term(name="jaguar", spellings=["jag"], excluded_phrases=["Fender Jaguar"]))
    save_meaning(Meaning(term=term, name="Car maker", aliases=["E-Type"]))
    save_meaning(Meaning(term=term, name="Cat"))
    return Term.objects.prefetch_related("meanings").get()


def find_mentions(term, text):
    return [context.mention for context in term.mention_finder.find_all(text)]


@pytest.mark.parametrize(
    ("aliases", "expected_message"),
    [
        (["e type"], "matches the alias “E-Type” of “Car maker”"),
        (["E-Types"], "matches the alias “E-Type” of “Car maker”"),
        (["Jaguár"], "equals the term “jaguar”"),
        (["Jaguars"], "equals the term “jaguar” or its plural"),
        (["JAG"], "equals the spelling “jag”"),
        (["fender jaguar"], "equals the excluded phrase “Fender Jaguar”"),
        ([f"cat {index}" for index in range(51)], "A meaning can have at most 50 aliases"),
        (["x" * 201], "list of aliases of at most 200 characters"),
    ],
)
def test_invalid_alias_is_rejected(jaguar, aliases, expected_message):
    with pytest.raises(ValidationError, match=expected_message) as error_info:
        save_meaning(Meaning(term=jaguar, name="Team", aliases=aliases))

    assert list(error_info.value.message_dict) == ["aliases"]


@pytest.mark.parametrize(
    ("field_name", "value", "expected_message"),
    [
        ("excluded_phrases", ["big cat"], "must contain “jaguar”"),
        ("excluded_phrases", ["the jaguarundi"], "must contain “jaguar”"),
        ("excluded_phrases", ["Jaguar"], "would exclude every mention"),
        ("excluded_phrases", ["jag"], "would exclude every mention"),
        ("excluded_phrases", [f"jaguar {index}" for index in range(51)], "at most 50 excluded phrases"),
        ("spellings", ["e-type"], "The alias “E-Type” of “Car maker” equals the spelling"),
        ("name", "E-Type", "The alias “E-Type” of “Car maker” equals the term"),
    ],
)
def test_invalid_term_field_is_rejected(jaguar, field_name, value, expected_message):
    setattr(jaguar, field_name, value)

    with pytest.raises(ValidationError) as error_info:
        save_term(jaguar)

    assert expected_message in error_info.value.message_dict[field_name][0]


@pytest.mark.parametrize(
    ("field_name", "value", "is_outdated"),
    [("meanings_complete", True, True), ("excluded_phrases", ["Jacksonville Jaguars"], True), ("category", "x", False)],
)
def test_changed_rule_outdates_the_models(jaguar, field_name, value, is_outdated):
    inputs = describe_training_inputs(jaguar)
    setattr(jaguar, field_name, value)

    save_term(jaguar)

    assert (describe_training_inputs(jaguar) != inputs) == is_outdated


def test_mention_finder_follows_each_edit(jaguar):
    text = "An E-Type, a Fender Jaguar and el tigre."
    car_maker, cat = jaguar.get_current_meanings()
    assert find_mentions(jaguar, text) == ["E-Type"]

    cat.aliases = ["el tigre"]
    save_meaning(cat)
    assert find_mentions(jaguar, text) == ["E-Type", "el tigre"]

    retire_meaning(car_maker)
    jaguar.refresh_from_db()
    assert find_mentions(jaguar, text) == ["el tigre"]

    jaguar.excluded_phrases = []
    save_term(jaguar)
    assert find_mentions(jaguar, text) == ["Jaguar", "el tigre"]

    Term.objects.update(excluded_phrases=["Fender Jaguar"])
    jaguar.refresh_from_db()
    assert find_mentions(jaguar, text) == ["el tigre"]


def test_alias_of_a_retired_meaning_can_be_reused(jaguar):
    retire_meaning(jaguar.meanings.get(name="Car maker"))

    model = save_meaning(Meaning(term=jaguar, name="Car model", aliases=["E-Type"]))

    assert jaguar.mention_finder.aliases == {"E-Type": model.pk}


def test_merging_moves_the_aliases(jaguar):
    car_maker, _ = jaguar.get_current_meanings()
    brand = save_meaning(Meaning(term=jaguar, name="Brand", aliases=["JLR"]))

    merge_meanings(car_maker, brand)

    assert Term.objects.get().mention_finder.aliases == {"JLR": brand.pk, "E-Type": brand.pk}


def test_merge_that_would_exceed_the_alias_limit_is_rejected(jaguar):
    car_maker, _ = jaguar.get_current_meanings()
    brand = save_meaning(Meaning(term=jaguar, name="Brand", aliases=[f"model {index}" for index in range(50)]))

    with pytest.raises(UserError, match="51 aliases"):
        merge_meanings(car_maker, brand)

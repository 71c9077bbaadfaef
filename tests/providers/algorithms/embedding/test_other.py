"""The answer "other" of `fast`, `encoder` and `cascade`. These tests run the real default encoder."""

import random
from dataclasses import replace

import pytest

from providers.checks import BIRD, MACHINE, create_training_set, generate_context
from providers.data import Example, MeaningDefinition, TrainingSet
from providers.labels import OTHER_MEANING_ID
from providers.model import Model

pytestmark = pytest.mark.slow

COMPANY = 1
SHELL = TrainingSet("Shell", [MeaningDefinition(COMPANY, "Shell plc", "the oil and gas company")])
COMPANY_TEXT = "Shell will drill for crude oil and natural gas in the North Sea."
BEACH_TEXT = "The children found a shell and a crab on the sandy beach."


def predict_other_probability(model, data, text):
    probabilities = model.predict([data.finder.find_first(text)]).probabilities
    return probabilities[0, model.meaning_ids.index(OTHER_MEANING_ID)]


@pytest.mark.parametrize("provider_name", ["fast", "encoder", "cascade"])
@pytest.mark.parametrize("target_id", [None, COMPANY])
def test_one_description_is_enough_to_answer_other(provider_name, target_id):
    model = Model.from_bytes(Model.train(provider_name, SHELL, target_id).to_bytes())
    assert predict_other_probability(model, SHELL, COMPANY_TEXT) < 0.5
    assert predict_other_probability(model, SHELL, BEACH_TEXT) > 0.5


def test_complete_meanings_switch_other_off():
    model = Model.train("cascade", replace(SHELL, meanings_complete=True))
    assert model.meaning_ids == [COMPANY]
    assert model.predict([SHELL.finder.find_first(BEACH_TEXT)]).probabilities.tolist() == [[1]]


def test_names_alone_are_enough_to_train():
    data = TrainingSet("bat", [MeaningDefinition(1, "Flying mammal"), MeaningDefinition(2, "Baseball club")])
    model = Model.train("cascade", data)
    texts = ["The bat flew out of the cave at dusk.", "He swung the bat and hit a home run."]
    assert model.select_meaning_ids(model.predict([data.finder.find_first(text) for text in texts])) == [1, 2]


@pytest.mark.parametrize(
    ("plain_text", "marked_text"),
    [
        ("They said that Shell was closed.", "They said that shell was closed."),
        ("They said that Shell left the oil market.", "They said that David Shell left the oil market."),
    ],
)
def test_lower_case_and_a_longer_name_are_evidence_of_other(plain_text, marked_text):
    model = Model.train("fast", SHELL)
    plain_probability = predict_other_probability(model, SHELL, plain_text)
    marked_probability = predict_other_probability(model, SHELL, marked_text)
    odds_ratio = marked_probability / (1 - marked_probability) / (plain_probability / (1 - plain_probability))
    assert odds_ratio > 3


def test_letter_case_is_no_evidence_in_a_text_without_capitals():
    model = Model.train("fast", SHELL)
    lower_case_probability = predict_other_probability(model, SHELL, COMPANY_TEXT.lower())
    assert lower_case_probability == pytest.approx(predict_other_probability(model, SHELL, COMPANY_TEXT))


def test_editorial_labels_move_the_boundary_both_ways():
    rival_texts = [f"Shell Petroleum Supply of {town} sells heating oil." for town in ("Leeds", "York", "Hull", "Bath")]
    examples = [Example(SHELL.finder.find_first(text), (OTHER_MEANING_ID,)) for text in rival_texts]
    sponsor_texts = [f"Shell sponsors the {event} this year." for event in ("opera", "museum", "race", "festival")]
    examples += [Example(SHELL.finder.find_first(text), (COMPANY,)) for text in sponsor_texts]
    before = Model.train("cascade", SHELL)
    after = Model.train("cascade", replace(SHELL, examples=examples))

    rival_text = "Shell Petroleum Supply of Derby sells heating oil."
    sponsor_text = "Shell sponsors the ballet this year."
    assert (
        predict_other_probability(before, SHELL, rival_text) < 0.5 < predict_other_probability(after, SHELL, rival_text)
    )
    assert (
        predict_other_probability(after, SHELL, sponsor_text)
        < 0.5
        < predict_other_probability(before, SHELL, sponsor_text)
    )


def test_other_becomes_rare_when_editors_never_choose_it():
    meanings = create_training_set().meanings[:2]
    data = TrainingSet("crane", meanings)
    rng = random.Random(0)
    examples = [Example(generate_context(meaning_id, rng), (meaning_id,)) for meaning_id in [BIRD, MACHINE] * 50]
    vague_text = "We talked about the crane again on Tuesday."
    before = predict_other_probability(Model.train("cascade", data), data, vague_text)
    after = predict_other_probability(Model.train("cascade", replace(data, examples=examples)), data, vague_text)
    assert after < before / 2


def test_clean_assumed_examples_outweigh_a_misleading_name():
    meanings = [MeaningDefinition(BIRD, "Steel hoist", "one kind"), MeaningDefinition(MACHINE, "Lifter", "another")]
    rng = random.Random(0)
    ids = [BIRD, MACHINE] * 24
    examples = [Example(generate_context(meaning_id, rng), (meaning_id,), "assumed") for meaning_id in ids]
    unlabelled = [generate_context(meaning_id, rng) for meaning_id in ids * 2]
    model = Model.train("cascade", TrainingSet("crane", meanings, examples, unlabelled))
    assert model.select_meaning_ids(model.predict([generate_context(meaning_id, rng) for meaning_id in ids])) == ids

"""Predicting a mention from its whole document: rules, definitions and the document's other mentions."""

import numpy as np
import pytest

from providers.base import Scores
from providers.data import MeaningDefinition
from providers.documents import DocumentModel
from providers.glossary import Glossary
from providers.labels import OTHER_MEANING_ID
from providers.model import Model
from providers.text.mentions import MarkedContext, MentionFinder

EMBOLISM = 1
EXERCISE = 2
MEANINGS = [
    MeaningDefinition(EMBOLISM, "pulmonary embolism"),
    MeaningDefinition(EXERCISE, "School sport", "physical education in schools"),
]
FILLER = " Nothing else is known." * 5
PROBABILITIES_BY_KEYWORD = {"clot": [0.96, 0.02, 0.02], "gym": [0.01, 0.98, 0.01], "": [0.3, 0.4, 0.3]}


class KeywordProvider:
    """Scores a window by the first of `PROBABILITIES_BY_KEYWORD` that it contains."""

    reach = 30

    def predict(self, contexts):
        keywords = [next(word for word in PROBABILITIES_BY_KEYWORD if word in context.text) for context in contexts]
        probabilities = np.array([PROBABILITIES_BY_KEYWORD[keyword] for keyword in keywords])
        return Scores(probabilities, np.ones(len(contexts), bool))


def build_model(finder=None, is_complete=False, reads_documents=True):
    glossary = Glossary.from_meanings("PE", MEANINGS, is_complete) if reads_documents else None
    model = Model("keywords", KeywordProvider(), [EMBOLISM, EXERCISE, OTHER_MEANING_ID], glossary=glossary)
    return DocumentModel(model, finder or MentionFinder(["PE"]))


def predict_all_mentions(model, text):
    """Return the meaning id of each mention in `text`, after checking that a batch agrees with single predictions."""
    mentions = list(model.finder.find_all(text))
    scores = model.predict(mentions, {text: mentions})
    single_probabilities = np.vstack([model.predict([mention]).probabilities for mention in mentions])
    np.testing.assert_allclose(scores.probabilities, single_probabilities)
    np.testing.assert_allclose(scores.probabilities.sum(axis=1), 1)
    return model.select_meaning_ids(scores)


@pytest.mark.parametrize(
    ("definition", "expected_id"),
    [
        ("Acute pulmonary embolism (PE)", EMBOLISM),
        ("Pulmonary-Embolisms ( PEs )", EMBOLISM),
        ("Pulmonery embolism [PE]", EMBOLISM),
        ("PE (pulmonary embolism)", EMBOLISM),
        ("Pulmonary thromboembolism (PE)", EMBOLISM),
        ("Pulmonary artery embolism (PE)", EMBOLISM),
        ("Pulmonary edema (PE)", OTHER_MEANING_ID),
        ("Private equity (<b>PE</b>)", OTHER_MEANING_ID),
        ("Private equity（PE）", OTHER_MEANING_ID),
        ("A clot in physical education (PE)", EXERCISE),
        ("Private equity (PE; see below)", OTHER_MEANING_ID),
        ("PE (private equity)", OTHER_MEANING_ID),
    ],
)
def test_a_definition_decides_every_mention_of_its_document(definition, expected_id):
    text = f"PE at the gym.{FILLER} {definition}.{FILLER} A clot of PE."
    assert predict_all_mentions(build_model(), text) == [expected_id] * 3


@pytest.mark.parametrize(
    "text",
    [
        "A clot in 12 cases (PE).",
        "A clot of PE (see page eight of the report).",
        "A clot of PE (proven).",
        "A clot of PE (primarily women).",
    ],
)
def test_brackets_without_a_long_form_define_nothing(text):
    model = build_model()
    assert model.predict([model.finder.find_first(text)]).decided_by_rule is None


def test_an_alias_added_after_training_resolves_a_definition():
    model = build_model(MentionFinder(["PE"], {"phys ed": EXERCISE}))
    assert predict_all_mentions(model, "A clot in phys ed (PE)") == [EXERCISE, EXERCISE]


def test_a_later_definition_replaces_an_earlier_one():
    text = "Private equity (PE) and PE. Pulmonary embolism (PE) and PE."
    assert predict_all_mentions(build_model(), text) == [OTHER_MEANING_ID, OTHER_MEANING_ID, EMBOLISM, EMBOLISM]


def test_an_unlisted_definition_is_ignored_if_the_meanings_are_complete():
    assert predict_all_mentions(build_model(is_complete=True), "Private equity (PE) at the gym") == [EXERCISE]


def test_a_nearby_long_form_is_evidence():
    assert predict_all_mentions(build_model(), f"Pulmonary embolism.{FILLER} PE is rare.") == [EMBOLISM]


def test_other_mentions_inform_an_unclear_one_but_not_a_clear_one():
    text = f"A clot of PE.{FILLER} A clot of PE.{FILLER} PE is rare.{FILLER} PE at the gym."
    assert predict_all_mentions(build_model(), text) == [EMBOLISM, EMBOLISM, EMBOLISM, EXERCISE]


def test_a_model_of_format_1_reads_only_the_window():
    text = f"A clot: pulmonary embolism (PE).{FILLER} PE is rare."
    assert predict_all_mentions(build_model(reads_documents=False), text) == [EMBOLISM, EXERCISE]


def test_aliases_and_excluded_phrases_override_any_model():
    finder = MentionFinder(["PE"], {"lung PE": EMBOLISM}, ["PE ratio"])
    model = build_model(finder, reads_documents=False)
    scores = model.predict([MarkedContext("gym lung PE", 9, 11), finder.find_first("The gym's PE ratio")])
    assert scores.probabilities.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert scores.decided_by_rule.tolist() == [True, True]

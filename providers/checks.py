"""The checks that every provider must pass. Run them on your own provider with `check_provider("my-provider")`.

Each check trains the provider on a small synthetic task, three meanings of "crane", and raises `AssertionError` if it
fails.
"""

import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from providers.base import NothingToLearnError
from providers.data import Example, MeaningDefinition, TrainingSet
from providers.labels import OTHER_MEANING_ID
from providers.model import Model
from providers.text.mentions import MarkedContext, MentionFinder

# The ids of the meanings of "crane".
BIRD = 11
MACHINE = 12
ORIGAMI = 13
_MEANING_IDS = [BIRD, MACHINE, ORIGAMI]

_TOPIC_WORDS = {
    BIRD: ["marsh", "feathers", "nest", "wings", "flock", "eggs", "wetland", "heron", "beak", "chicks"],
    MACHINE: ["steel", "hoist", "cargo", "tons", "operator", "cable", "dock", "lifting", "tower", "girders"],
    ORIGAMI: ["paper", "folded", "origami", "crease", "sheet", "craft", "square", "corners", "pattern", "gift"],
}
_ADJECTIVES = {BIRD: "whooping", MACHINE: "mobile", ORIGAMI: "decorative"}
_EXAMPLES_PER_MEANING = 20
_UNLABELLED_PER_MEANING = 10
_TEST_CONTEXTS_PER_MEANING = 5
_PROBABILITY_TOLERANCE = 1e-5

_FINDER = MentionFinder(["crane"])
_UNSEEN_WORDS_TEXT = "crane qwxz vbnm"


def generate_context(meaning_id: int, rng: random.Random) -> MarkedContext:
    """Return a random sentence in which "crane" has the meaning `meaning_id`."""
    first, second, third, fourth = rng.sample(_TOPIC_WORDS[meaning_id], 4)
    adjective = _ADJECTIVES[meaning_id]
    return _FINDER.find_first(f"The {first} and {second} of a {adjective} crane with {third} near the {fourth}.")


def create_training_set() -> TrainingSet:
    """Return a small task that any provider can solve, with editorial labels, assumed ones and unlabelled contexts.

    The examples are ordered by meaning: `BIRD`, `MACHINE`, `ORIGAMI`.
    """
    rng = random.Random(0)
    examples = []
    for meaning_id in _MEANING_IDS:
        for _ in range(_EXAMPLES_PER_MEANING // 2):
            examples.append(Example(generate_context(meaning_id, rng), (meaning_id,), "editorial"))
            examples.append(Example(generate_context(meaning_id, rng), (meaning_id,), "assumed", is_document=True))
    unlabelled_contexts = []
    for meaning_id in _MEANING_IDS:
        unlabelled_contexts += [generate_context(meaning_id, rng) for _ in range(_UNLABELLED_PER_MEANING)]
    meanings = [
        MeaningDefinition(BIRD, "Bird", "a tall wading bird", ("marsh nest",)),
        MeaningDefinition(MACHINE, "Machine", "a machine that lifts loads", ("steel hoist",)),
        MeaningDefinition(ORIGAMI, "Origami", "a figure folded from paper", ("folded paper",)),
    ]
    return TrainingSet(term="crane", meanings=meanings, examples=examples, unlabelled=unlabelled_contexts)


def create_test_contexts() -> tuple[list[MarkedContext], list[int]]:
    """Return test contexts and the id of each one's meaning. The ids cycle through `BIRD`, `MACHINE` and `ORIGAMI`."""
    rng = random.Random(1)
    meaning_ids = _MEANING_IDS * _TEST_CONTEXTS_PER_MEANING
    contexts = [generate_context(meaning_id, rng) for meaning_id in meaning_ids]
    return contexts, meaning_ids


def _predict_meaning_ids(model: Model, contexts: list[MarkedContext]) -> list[int]:
    return model.select_meaning_ids(model.predict(contexts))


def _assert_same_predictions(first_model: Model, second_model: Model) -> None:
    """Assert that two models have the same meanings and give the same probabilities, also on unseen words."""
    contexts, _ = create_test_contexts()
    contexts.append(_FINDER.find_first(_UNSEEN_WORDS_TEXT))
    assert first_model.meaning_ids == second_model.meaning_ids
    first_probabilities = first_model.predict(contexts).probabilities
    second_probabilities = second_model.predict(contexts).probabilities
    np.testing.assert_allclose(first_probabilities, second_probabilities, atol=_PROBABILITY_TOLERANCE)


def _assert_sufficient_accuracy(model: Model) -> None:
    """Assert that `model` is correct on two thirds of the test contexts, the best that a decision stump can do."""
    contexts, expected_ids = create_test_contexts()
    accuracy = np.equal(_predict_meaning_ids(model, contexts), expected_ids).mean()
    assert accuracy >= 2 / 3


def check_learns_an_easy_task(provider_name: str) -> None:
    """Check that the M-way model is correct on most test contexts."""
    _assert_sufficient_accuracy(Model.train(provider_name, create_training_set()))


def check_learns_the_binary_task(provider_name: str) -> None:
    """Check that the binary model is correct on every test context."""
    model = Model.train(provider_name, create_training_set(), target_id=BIRD)
    contexts, meaning_ids = create_test_contexts()
    expected_ids = [BIRD if meaning_id == BIRD else OTHER_MEANING_ID for meaning_id in meaning_ids]
    assert _predict_meaning_ids(model, contexts) == expected_ids


def check_returns_probabilities_for_any_text(provider_name: str) -> None:
    """Check that empty, very long and unusual texts get non-negative probabilities that sum to one."""
    texts = ["", "crane", _UNSEEN_WORDS_TEXT, "no mention of it", "🚀 Crane’s 鶴 \ud800", "crane " * 5000, "x" * 5000]
    model = Model.train(provider_name, create_training_set())
    probabilities = model.predict([_FINDER.find_first(text) for text in texts]).probabilities
    assert probabilities.shape == (len(texts), len(model.meaning_ids))
    assert set(model.meaning_ids) - {OTHER_MEANING_ID} == set(_MEANING_IDS)
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)


def check_reports_missing_evidence(provider_name: str) -> None:
    """Check that `Scores.evidence` is false for an empty text and for unseen words, and true for a typical context."""
    test_contexts, _ = create_test_contexts()
    model = Model.train(provider_name, create_training_set())
    scores = model.predict([MarkedContext(""), _FINDER.find_first(_UNSEEN_WORDS_TEXT), test_contexts[0]])
    assert scores.evidence.tolist() == [False, False, True]


def check_predicts_the_same_after_saving(provider_name: str) -> None:
    """Check that a model that was saved and loaded gives the probabilities of the original."""
    model = Model.train(provider_name, create_training_set())
    _assert_same_predictions(model, Model.from_bytes(model.to_bytes()))


def check_ignores_the_order_of_meanings(provider_name: str) -> None:
    """Check that reversing the training set's meanings gives the same model."""
    data = create_training_set()
    reversed_data = replace(data, meanings=data.meanings[::-1])
    _assert_same_predictions(Model.train(provider_name, data), Model.train(provider_name, reversed_data))


def check_ignores_the_order_and_ids_of_rows(provider_name: str) -> None:
    """Check that reversing the examples, unlabelled contexts, seed phrases and meaning ids gives the same model."""
    data = create_training_set()
    meanings = [replace(meaning, seed_phrases=(*meaning.seed_phrases, "crane")) for meaning in data.meanings]
    data = replace(data, meanings=meanings)
    new_ids = dict(zip(_MEANING_IDS, reversed(_MEANING_IDS), strict=True))
    reversed_data = replace(
        data,
        meanings=[
            replace(meaning, id=new_ids[meaning.id], seed_phrases=meaning.seed_phrases[::-1]) for meaning in meanings
        ],
        examples=[replace(example, meaning_ids=(new_ids[example.meaning_ids[0]],)) for example in data.examples[::-1]],
        unlabelled=data.unlabelled[::-1],
    )
    model = Model.train(provider_name, data)
    renumbered_model = replace(
        model, meaning_ids=[new_ids.get(meaning_id, meaning_id) for meaning_id in model.meaning_ids]
    )
    _assert_same_predictions(renumbered_model, Model.train(provider_name, reversed_data))


def check_predicts_the_same_in_any_batch(provider_name: str) -> None:
    """Check that a context's probabilities depend neither on the order nor on the size of its batch."""
    model = Model.train(provider_name, create_training_set())
    contexts, _ = create_test_contexts()
    contexts += [MarkedContext(""), _FINDER.find_first("A crane.")]
    batch_probabilities = model.predict(contexts).probabilities

    reversed_probabilities = model.predict(contexts[::-1]).probabilities
    np.testing.assert_allclose(reversed_probabilities[::-1], batch_probabilities, atol=_PROBABILITY_TOLERANCE)
    single_probabilities = np.vstack([model.predict([context]).probabilities for context in contexts])
    np.testing.assert_allclose(single_probabilities, batch_probabilities, atol=_PROBABILITY_TOLERANCE)


def check_ignores_text_beyond_its_reach(provider_name: str) -> None:
    """Check that words further from the mention than `Provider.reach` do not change the probabilities."""
    model = Model.train(provider_name, create_training_set())
    test_contexts, _ = create_test_contexts()
    padded_text = test_contexts[0].text + " and so on" * model.provider.reach
    extended_text = padded_text + " steel hoist cargo" * 500
    probabilities = model.predict([_FINDER.find_first(padded_text), _FINDER.find_first(extended_text)]).probabilities
    np.testing.assert_allclose(probabilities[0], probabilities[1], atol=_PROBABILITY_TOLERANCE)


def check_handles_a_single_meaning(provider_name: str) -> None:
    """Check that the only meaning of a term whose meanings are complete always gets probability one."""
    data = create_training_set()
    bird_data = replace(
        data, meanings=data.meanings[:1], examples=data.examples[:_EXAMPLES_PER_MEANING], meanings_complete=True
    )
    model = Model.train(provider_name, bird_data)
    contexts, _ = create_test_contexts()
    np.testing.assert_allclose(model.predict(contexts).probabilities, 1)


def check_handles_a_meaning_with_no_examples(provider_name: str) -> None:
    """Check that a meaning with no examples keeps its column, and that the other meanings are still learned."""
    data = create_training_set()
    bird_and_machine_examples = data.examples[: 2 * _EXAMPLES_PER_MEANING]
    model = Model.train(provider_name, replace(data, examples=bird_and_machine_examples, meanings_complete=True))
    contexts, _ = create_test_contexts()
    assert sorted(model.meaning_ids) == [BIRD, MACHINE, ORIGAMI]
    assert _predict_meaning_ids(model, contexts[:2]) == [BIRD, MACHINE]


def check_handles_several_and_unlisted_meanings(provider_name: str) -> None:
    """Check that training accepts an example with two correct meanings, and one with no listed meaning."""
    data = create_training_set()
    examples = [
        *data.examples,
        Example(_FINDER.find_first("A paper crane in a nest."), (BIRD, ORIGAMI)),
        Example(_FINDER.find_first("Mr Crane"), (OTHER_MEANING_ID,)),
    ]
    _assert_sufficient_accuracy(Model.train(provider_name, replace(data, examples=examples)))


def check_rejects_an_empty_training_set(provider_name: str) -> None:
    """Check that `fit` raises `NothingToLearnError` when there are neither examples nor descriptions."""
    data = TrainingSet("crane", [MeaningDefinition(1, "1"), MeaningDefinition(2, "2")])
    try:
        Model.train(provider_name, data)
    except NothingToLearnError:
        return
    raise AssertionError("fit must raise NothingToLearnError when it is given nothing to learn from")


CHECKS: list[Callable[[str], None]] = [check for name, check in list(globals().items()) if name.startswith("check_")]
"""Every function above whose name begins with `check_`."""


def check_provider(name: str) -> None:
    """Run all `CHECKS` on the installed provider `name`. The first one that fails raises its exception."""
    for check in CHECKS:
        check(name)

"""Behaviour that is specific to `fast`, `encoder` and `cascade`. These tests run the real default encoder."""

import random
import uuid
from dataclasses import replace

import pytest

from providers.base import UNFAMILIAR_NOVELTY_THRESHOLD
from providers.checks import BIRD, MACHINE, create_training_set, generate_context
from providers.data import Example, MeaningDefinition, TrainingSet
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.encoders.runtime import OnnxEncoder
from providers.labels import OTHER_MEANING_ID
from providers.model import Model
from providers.text.mentions import MentionFinder

pytestmark = pytest.mark.slow

BAND = 1
CHESS = 2
MONARCH = 3
QUEEN_DESCRIPTIONS = TrainingSet(
    "queen",
    [
        MeaningDefinition(BAND, "Band", "the British rock band"),
        MeaningDefinition(CHESS, "Chess", "the strongest chess piece"),
        MeaningDefinition(MONARCH, "Monarch", "a female ruler of a kingdom"),
    ],
)
CHESS_TEXT = "After castling, White moved the queen next to his rook and gave checkmate."

mark_queen = MentionFinder(["queen"]).find_first
mark_crane = MentionFinder(["crane"]).find_first


def predict_meaning_id(model, context):
    return model.meaning_ids[model.predict([context]).probabilities.argmax()]


@pytest.mark.parametrize("provider_name", ["fast", "encoder", "cascade"])
def test_a_model_can_be_trained_from_descriptions_alone(provider_name):
    model = Model.train(provider_name, QUEEN_DESCRIPTIONS)
    texts = ["Queen recorded the album with two guitars.", CHESS_TEXT, "The queen was crowned at the royal palace."]
    assert [predict_meaning_id(model, mark_queen(text)) for text in texts] == [BAND, CHESS, MONARCH]
    assert model.metadata["encoder"].startswith("Xenova/all-MiniLM-L6-v2@")


def test_distant_text_does_not_outweigh_the_sentence_of_the_mention():
    text = CHESS_TEXT + " The rock band went on tour with a new album and loud guitars." * 400
    model = Model.train("cascade", QUEEN_DESCRIPTIONS)
    assert predict_meaning_id(model, mark_queen(text)) == CHESS


def test_editorial_labels_outweigh_descriptions_and_assumed_labels():
    data = create_training_set()
    rng = random.Random(5)
    examples = [example for example in data.examples if example.origin == "assumed"]
    for text_meaning_id, swapped_label_id in [(BIRD, MACHINE), (MACHINE, BIRD)]:
        examples += [Example(generate_context(text_meaning_id, rng), (swapped_label_id,)) for _ in range(30)]

    model = Model.train("cascade", replace(data, examples=examples))
    assert {predict_meaning_id(model, generate_context(BIRD, rng)) for _ in range(20)} == {MACHINE}


def test_explain_returns_the_decisive_words_with_their_offsets():
    text = "🚀 " + "and so on " * 50 + CHESS_TEXT
    attributions = Model.train("cascade", QUEEN_DESCRIPTIONS).explain(mark_queen(text))
    assert attributions[0].text in ("rook", "checkmate", "castling")
    assert all(text[attribution.start : attribution.end] == attribution.text for attribution in attributions)


def test_an_unlisted_meaning_has_a_high_novelty():
    listed_context = generate_context(BIRD, random.Random(3))
    unlisted_context = mark_crane("Stephen Crane wrote his novel about the civil war in 1895.")
    model = Model.train("cascade", create_training_set())
    listed_novelty, unlisted_novelty = model.predict([listed_context, unlisted_context]).novelty
    assert listed_novelty < UNFAMILIAR_NOVELTY_THRESHOLD < unlisted_novelty


def test_the_encoder_runs_only_for_uncached_training_contexts_and_uncertain_predictions(monkeypatch):
    Model.train("cascade", create_training_set())  # fills the embedding cache
    embedded_contexts = []
    embed_context = OnnxEncoder._embed_context

    def record_and_embed(encoder, context):
        embedded_contexts.append(context)
        return embed_context(encoder, context)

    monkeypatch.setattr(OnnxEncoder, "_embed_context", record_and_embed)
    clear_context = generate_context(BIRD, random.Random(3))
    ambiguous_context = mark_crane("We saw a crane yesterday.")
    Model.train("cascade", create_training_set()).predict([clear_context, ambiguous_context])
    Model.train("fast", create_training_set()).predict([ambiguous_context])
    assert embedded_contexts == [ambiguous_context]


def test_prediction_caches_embeddings_only_when_the_cache_is_enabled():
    model = Model.train("encoder", QUEEN_DESCRIPTIONS)
    new_context = mark_queen(f"{CHESS_TEXT} {uuid.uuid4()}")
    model.predict([new_context])

    uncached_counts = []
    with enable_embedding_cache(lambda done_count, total_count: uncached_counts.append(total_count)):
        model.predict([new_context])
        model.predict([new_context])
    assert uncached_counts == [1]


def test_the_binary_model_learns_from_contexts_labelled_other():
    data = create_training_set()
    other_examples = [
        Example(mark_crane(f"Stephen Crane wrote novel number {number}."), (OTHER_MEANING_ID,)) for number in range(10)
    ]
    model = Model.train("cascade", replace(data, examples=[*data.examples, *other_examples]), target_id=BIRD)
    probabilities = model.predict([mark_crane("Crane wrote a novel.")]).probabilities
    assert probabilities[0, model.meaning_ids.index(BIRD)] < 0.1


@pytest.mark.parametrize("encoder_state", ["none", "broken"])
def test_without_an_encoder_training_falls_back_to_words_with_a_warning(monkeypatch, tmp_path, encoder_state):
    monkeypatch.setenv("CLEARSENSE_ENCODER", str(tmp_path) if encoder_state == "broken" else "none")
    data = replace(QUEEN_DESCRIPTIONS)  # a copy, without the fits that other tests have cached on it
    model = Model.from_bytes(Model.train("cascade", data).to_bytes())
    assert model.provider_name == "cascade"
    assert predict_meaning_id(model, mark_queen("the queen is a chess piece")) == CHESS
    assert "words alone" in model.metadata["warning"]


@pytest.mark.parametrize("is_document", [False, True])
@pytest.mark.parametrize("provider_name", ["fast", "cascade"])
def test_consistent_assumed_labels_outweigh_misleading_names_and_vague_descriptions(provider_name, is_document):
    rng = random.Random(3)
    meanings = [MeaningDefinition(BIRD, "Steel machine", "a crane"), MeaningDefinition(MACHINE, "Wild bird", "a crane")]
    labels = [BIRD, MACHINE] * 24
    examples = [Example(generate_context(label, rng), (label,), "assumed", is_document) for label in labels]

    model = Model.train(provider_name, TrainingSet("crane", meanings, examples))

    scores = model.predict([generate_context(label, rng) for label in labels])
    assert model.select_meaning_ids(scores) == labels

"""Breaking ties, and saving and loading models."""

import io
import json
import pickle

import numpy as np
import pytest

from providers.checks import BIRD, MACHINE, ORIGAMI, create_training_set
from providers.data import Example, MeaningDefinition, TrainingSet
from providers.model import Model, UnreadableModelError
from providers.text.mentions import MarkedContext


@pytest.fixture
def saved_model():
    return Model.train("naive-bayes", create_training_set()).to_bytes()


def test_a_tie_goes_to_the_alphabetically_first_meaning():
    meanings = [MeaningDefinition(1, "Chess"), MeaningDefinition(2, "Band")]
    examples = [Example(MarkedContext("rook"), (1,)), Example(MarkedContext("album"), (2,))]
    model = Model.train("naive-bayes", TrainingSet("queen", meanings, examples))
    best_column = model.predict([MarkedContext("queen qwxz")]).probabilities.argmax()
    assert model.meaning_ids[best_column] == 2


def test_the_manifest_keeps_its_released_keys_in_order(saved_model):
    manifest = json.loads(np.load(io.BytesIO(saved_model))["manifest"].tobytes())
    assert list(manifest) == ["format", "model", "values"]
    assert list(manifest["model"].items()) == [
        ("provider_name", "naive-bayes"),
        ("meanings", [BIRD, MACHINE, ORIGAMI]),
        ("target_column", None),
        ("stand_in", ""),
        ("warning", ""),
        ("glossary", None),
    ]


def test_a_pickle_is_rejected_without_being_loaded(tmp_path):
    marker_path = tmp_path / "unpickled"

    class CreatesFileWhenUnpickled:
        def __reduce__(self):
            return marker_path.touch, ()

    archive = io.BytesIO()
    np.savez(archive, manifest=np.array([CreatesFileWhenUnpickled()], dtype=object))
    for content in (pickle.dumps(CreatesFileWhenUnpickled()), archive.getvalue()):
        with pytest.raises(UnreadableModelError):
            Model.from_bytes(content)
    assert not marker_path.exists()


def test_a_damaged_model_is_rejected(saved_model):
    truncated_model = saved_model[:-30]
    overwritten_model = saved_model[:100] + bytes(8) + saved_model[108:]
    for content in (b"", truncated_model, overwritten_model):
        with pytest.raises(UnreadableModelError, match="damaged"):
            Model.from_bytes(content)


def test_a_newer_format_version_is_rejected(saved_model, monkeypatch):
    monkeypatch.setattr("providers.model.FORMAT_VERSION", 0)
    with pytest.raises(UnreadableModelError, match="newer"):
        Model.from_bytes(saved_model)

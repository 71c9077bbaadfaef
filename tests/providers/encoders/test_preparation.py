"""Preparing an encoder from a local directory."""

import shutil

import pytest

from providers.encoders.download import fetch_encoder_files, resolve_encoder
from providers.encoders.runtime import load_encoder
from providers.encoders.selection import DEFAULT_ENGLISH_ENCODER
from providers.text.mentions import MentionFinder

pytestmark = pytest.mark.slow


def test_a_floating_point_graph_is_quantized_and_outputs_every_layer(monkeypatch, tmp_path):
    reference = resolve_encoder(DEFAULT_ENGLISH_ENCODER)
    default_encoder = load_encoder(reference)
    file_names = ["tokenizer.json", "onnx/model.onnx"]
    download_directory = fetch_encoder_files(reference.name, reference.revision, file_names)
    local_directory = tmp_path / "local-encoder"
    local_directory.mkdir()
    for file_name in file_names:
        shutil.copy(download_directory / file_name, local_directory)
    monkeypatch.setenv("CLEARSENSE_CACHE", str(tmp_path / "cache"))

    local_encoder = load_encoder(resolve_encoder(str(local_directory)))
    assert len(local_encoder.compute_hidden_states([[2000]])) == 6
    assert len(default_encoder.compute_hidden_states([[2000]])) == 6
    assert (local_encoder.directory / "model.onnx").stat().st_size < (local_directory / "model.onnx").stat().st_size

    text = "After castling, White moved the queen next to his rook and gave checkmate."
    contexts = [MentionFinder(["queen"]).find_first(text)]
    cosines = (local_encoder.embed_contexts(contexts) * default_encoder.embed_contexts(contexts)).sum(axis=2)
    assert cosines.min() > 0.95

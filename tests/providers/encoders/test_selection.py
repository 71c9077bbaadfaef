"""Which encoder is selected for a language."""

import pytest

from providers.encoders.download import resolve_encoder
from providers.encoders.selection import DEFAULT_ENGLISH_ENCODER, DEFAULT_MULTILINGUAL_ENCODER, select_encoder

pytestmark = pytest.mark.slow


def test_an_english_encoder_is_not_selected_for_spanish(monkeypatch):
    monkeypatch.setenv("CLEARSENSE_ENCODER", DEFAULT_ENGLISH_ENCODER)
    multilingual_encoder = resolve_encoder(DEFAULT_MULTILINGUAL_ENCODER)
    assert select_encoder("es") == multilingual_encoder
    assert select_encoder("en") != multilingual_encoder


@pytest.mark.parametrize(
    ("card_metadata", "supports_spanish"),
    [("language: [es]", True), ("language: multilingual", True), ("a: b", False)],
)
def test_the_model_card_determines_the_supported_languages(monkeypatch, tmp_path, card_metadata, supports_spanish):
    (tmp_path / "README.md").write_text(f"---\n{card_metadata}\n---\n")
    (tmp_path / "config.json").write_text('{"vocab_size": 30000}')
    monkeypatch.setenv("CLEARSENSE_ENCODER", str(tmp_path))
    is_selected = select_encoder("es").name == str(tmp_path)
    assert is_selected == supports_spanish

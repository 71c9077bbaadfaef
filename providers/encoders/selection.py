"""Selecting the encoder for a language, from the environment variables and the defaults."""

import json
import os

from providers.base import NoEncoderError
from providers.encoders.download import (
    METADATA_FILES,
    EncoderReference,
    convert_encoder_errors,
    fetch_encoder_files,
    resolve_encoder,
)

DEFAULT_ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_MULTILINGUAL_ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
MIN_MULTILINGUAL_VOCABULARY_SIZE = 100_000


def _supports_language(reference: EncoderReference, language: str) -> bool:
    """Return whether the encoder supports `language`, according to its model card.

    If the card names no language, an encoder with a very large vocabulary counts as multilingual, and any other as
    English.
    """
    from huggingface_hub import metadata_load  # deferred: the hub client is slow to import

    directory = fetch_encoder_files(reference.name, reference.revision, METADATA_FILES)
    card_path = directory / "README.md"
    card_metadata = metadata_load(card_path) if card_path.exists() else None
    card_languages = (card_metadata or {}).get("language")
    if card_languages:
        if isinstance(card_languages, str):
            card_languages = [card_languages]
        return language in card_languages or "multilingual" in card_languages
    if language == "en":
        return True
    config = json.loads((directory / "config.json").read_text())
    return config["vocab_size"] >= MIN_MULTILINGUAL_VOCABULARY_SIZE


def select_encoder(language: str) -> EncoderReference:
    """Return the encoder for the language code `language`. Raise `NoEncoderError` if it is set to "none".

    In order of precedence: `CLEARSENSE_ENCODER_<LANGUAGE>`; `CLEARSENSE_ENCODER`, if that encoder supports the
    language; the default.
    """
    language_setting = os.environ.get(f"CLEARSENSE_ENCODER_{language.upper()}")
    configured_name = language_setting or os.environ.get("CLEARSENSE_ENCODER")
    if configured_name == "none":
        raise NoEncoderError("The encoder is switched off.")
    if configured_name:
        with convert_encoder_errors(configured_name):
            reference = resolve_encoder(configured_name)
            if language_setting or _supports_language(reference, language):
                return reference
    return resolve_encoder(DEFAULT_ENGLISH_ENCODER if language == "en" else DEFAULT_MULTILINGUAL_ENCODER)

"""Models of release 0.1.0 read only the window around a mention, and never answer "other" in M-way mode."""

import pytest

from providers.bundle import Bundle
from tests.releases.recordings import ENCODER_PROVIDERS, RECORDED, RELEASE_DIRECTORY

FILLER = " The committee met on Monday and agreed on nothing." * 60


@pytest.mark.slow
def test_stored_models_ignore_distant_mentions_and_have_no_score_for_other():
    bundle = Bundle.load(RELEASE_DIRECTORY / "models.zip")
    providers = ENCODER_PROVIDERS & {answer.get("provider") for answer in RECORDED["answers"]}
    assert providers
    text = f"The queen laid her eggs in the hive.{FILLER}"

    for provider in providers:
        answer = bundle.predict("queen", text, provider=provider)
        longer_text_answer = bundle.predict("queen", f"{text} The queen took a rook and a pawn.", provider=provider)
        assert "other" not in answer["scores"]
        assert longer_text_answer == answer

"""What release 0.1.0 answered, and comparisons with what this version answers."""

import json
from pathlib import Path

import pytest

RELEASES_DIRECTORY = Path(__file__).parent
RELEASE_DIRECTORY = RELEASES_DIRECTORY / "0.1.0"
RECORDED = json.loads((RELEASE_DIRECTORY / "recorded.json").read_text(encoding="utf-8"))
ENCODER_PROVIDERS = {"fast", "encoder", "cascade"}
EXACT_TOLERANCE = 1e-5
ENCODER_TOLERANCE = 0.05
"""int8 inference and the distilled word vectors differ slightly between processors."""
TERM_WITHOUT_ENCODER = "kran"
"""The release gave its fallback's answers under the name `cascade`. They now name the real algorithm."""


def find_differences(recorded, current, path="", tolerance=EXACT_TOLERANCE, allow_rewording=False):
    """Yield a description of each recorded value that `current` lacks or changes. New keys are allowed.

    With `allow_rewording`, a string that ends in a full stop counts as a message, and may differ.
    """
    if isinstance(recorded, dict) and isinstance(current, dict):
        pairs = [(key, value, current.get(key, "<missing>")) for key, value in recorded.items()]
    elif isinstance(recorded, list) and isinstance(current, list) and len(recorded) == len(current):
        pairs = zip(range(len(recorded)), recorded, current, strict=True)
    else:
        expected = pytest.approx(recorded, abs=tolerance) if isinstance(recorded, float) else recorded
        is_message = isinstance(recorded, str) and isinstance(current, str) and recorded.endswith(".")
        if current != expected and not (allow_rewording and is_message):
            yield f"{path}: recorded {recorded!r:.200}, now {current!r:.200}"
        return
    for key, recorded_value, current_value in pairs:
        yield from find_differences(recorded_value, current_value, f"{path}/{key}", tolerance, allow_rewording)


def find_changed_answers(answers):
    """List the differences between `answers` and the recorded answers to `RECORDED["questions"]`."""
    differences = []
    for question, recorded, current in zip(RECORDED["questions"], RECORDED["answers"], answers, strict=True):
        tolerance = ENCODER_TOLERANCE if recorded.get("provider") in ENCODER_PROVIDERS else EXACT_TOLERANCE
        if question.get("term") == TERM_WITHOUT_ENCODER:
            recorded = recorded | {"provider": "logistic", "flags": [*recorded["flags"], "fallback"]}
        differences += find_differences(recorded, current, str(question), tolerance, allow_rewording=True)
    return differences

"""Exporting the served models as a bundle, and predicting with it."""

import json
import subprocess
import sys
import zipfile

import pytest
from django.core.management import CommandError, call_command

from labeling.accounts.models import SiteSettings
from labeling.inventory.services import save_term
from labeling.serving.policy import Policy, set_policy
from labeling.serving.predictor import predict_batch
from providers.answering import RefusalError
from providers.bundle import Bundle, UnreadableBundleError
from tests.support import factories
from tests.support.jobs import run_job_inline

STANDALONE_PREDICTION_SCRIPT = """
import json, sys
from providers.bundle import Bundle
print(json.dumps(Bundle.load(sys.argv[1]).predict_batch(json.load(sys.stdin))))
assert not {"django", "labeling", "clearsense"} & sys.modules.keys()
"""


@pytest.fixture
def bundle_path(queen, tmp_path):
    """The path of a bundle with the trained term "queen", the untrained term "mole" and a policy that abstains."""
    SiteSettings.objects.create(pk=1, natural_contexts=0, chosen_provider="logistic")
    queen.spellings = ["regina"]
    save_term(queen)
    factories.create_queen_documents()
    assert run_job_inline("collect and train", queen).state == "done"
    factories.create_term("mole", {"Spy": []})

    set_policy(Policy("confident", "logistic", 9))

    path = tmp_path / "models.zip"
    call_command("export", "models", path)
    return path


def test_bundle_gives_the_same_answers_as_the_server_without_importing_django(bundle_path):
    items = [
        {"term": "QUEEN", "context": "the queen album tour", "explain": True},
        {"term": "regina", "context": "Regina takes the rook", "mode": "binary"},
        {"term": "queen", "context": "nothing known"},
        {"term": "queen", "context": "queen", "start": 3, "end": 99},
        {"term": "queen", "context": "queen", "provider": "magic"},
        {"term": "mole", "context": "a mole"},
    ]
    command = [sys.executable, "-c", STANDALONE_PREDICTION_SCRIPT, bundle_path]

    answers = json.loads(subprocess.check_output(command, input=json.dumps(items), text=True))

    assert answers == predict_batch(items)
    assert "abstained" in answers[2]["flags"]


def test_predict_returns_an_answer_or_raises_for_an_unknown_term(bundle_path):
    bundle = Bundle.load(bundle_path)
    assert bundle.predict("queen", "queen takes rook and pawn", provider="logistic")["meaning"] == "Chess"
    with pytest.raises(RefusalError, match="no term “king”"):
        bundle.predict("king", "the king")


def test_loading_a_corrupt_file_raises(bundle_path):
    content = bundle_path.read_bytes()
    middle_index = len(content) // 2
    content_with_flipped_bit = bytearray(content)
    content_with_flipped_bit[middle_index] ^= 1

    for corrupt_content in (b"", b"term,context", content[:middle_index], content[:-30], content_with_flipped_bit):
        bundle_path.write_bytes(corrupt_content)
        with pytest.raises(UnreadableBundleError, match="damaged"):
            Bundle.load(bundle_path)


@pytest.mark.parametrize(
    ("manifest", "expected_message"),
    [({"name": "an app"}, "damaged"), ({"kind": "clearsense-models", "format": 99}, "newer")],
)
def test_loading_an_archive_of_another_kind_or_a_newer_format_raises(tmp_path, manifest, expected_message):
    path = tmp_path / "models.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))

    with pytest.raises(UnreadableBundleError, match=expected_message):
        Bundle.load(path)


def test_export_without_models_fails_and_writes_no_file(queen, tmp_path):
    with pytest.raises(CommandError, match="no models yet"):
        call_command("export", "models", tmp_path / "models.zip")
    assert not list(tmp_path.iterdir())

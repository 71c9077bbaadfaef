"""Every built-in provider passes the public checks in `providers.checks`."""

import pytest

from providers.checks import CHECKS, create_test_contexts, create_training_set
from providers.model import Model
from providers.registry import list_provider_names

ENCODER_PROVIDER_NAMES = ("cascade", "encoder", "fast")


def mark_slow_providers(provider_names):
    """Return `provider_names` as test parameters, with those that need the encoder marked as slow."""
    return [
        pytest.param(name, marks=pytest.mark.slow) if name in ENCODER_PROVIDER_NAMES else name
        for name in provider_names
    ]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("provider_name", mark_slow_providers(list_provider_names()))
def test_provider_passes_check(provider_name, check):
    check(provider_name)


@pytest.mark.parametrize(
    "provider_name", mark_slow_providers(name for name in list_provider_names() if name != "duluth-b")
)
def test_every_provider_but_the_stump_is_correct_on_all_test_contexts(provider_name):
    model = Model.train(provider_name, create_training_set())
    contexts, expected_ids = create_test_contexts()
    assert model.select_meaning_ids(model.predict(contexts)) == expected_ids

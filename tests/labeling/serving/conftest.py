"""Fixtures for the tests of serving."""

import pytest

from labeling.serving.policy import update_settings
from tests.support.serving import create_labelled_term, train_term


@pytest.fixture
def term(db):
    """The term "queen" with three meanings, trained with the only enabled provider, `naive-bayes`."""
    update_settings({"chosen_provider": "naive-bayes", "extra_providers": []})
    labelled_term = create_labelled_term("queen")
    train_term(labelled_term)
    return labelled_term

"""The provider `lda`."""

from dataclasses import replace

import numpy as np
import pytest

from providers.checks import create_test_contexts, create_training_set
from providers.data import TrainingSettings
from providers.model import Model


@pytest.mark.parametrize("similarity", ["cosine", "kl"])
def test_lda_uses_its_settings_and_has_unit_centroids(similarity):
    settings = TrainingSettings(lda_topics=6, lda_similarity=similarity)
    model = Model.train("lda", replace(create_training_set(), settings=settings))

    centroids = model.provider.state().arrays["centroids"]
    assert centroids.shape == (3, 6)
    np.testing.assert_allclose(np.linalg.norm(centroids, axis=1), 1)
    contexts, expected_ids = create_test_contexts()
    assert model.select_meaning_ids(model.predict(contexts)) == expected_ids

"""The provider `vote`, and the noise filter."""

from dataclasses import replace

import pytest

from providers.algorithms.vote import drop_noisy_examples
from providers.checks import BIRD, create_test_contexts, create_training_set
from providers.data import TrainingSettings
from providers.labels import ABSTAINED_ID
from providers.model import Model


@pytest.mark.parametrize(
    ("voters", "expected_abstention_count"),
    [(("naive-bayes", "duluth-b"), 5), (("naive-bayes", "duluth-b", "lda"), 0)],
)
def test_the_vote_abstains_without_a_majority(voters, expected_abstention_count):
    model = Model.train("vote", replace(create_training_set(), settings=TrainingSettings(voters=voters)))
    contexts, _ = create_test_contexts()
    meaning_ids = model.select_meaning_ids(model.predict(contexts))
    assert meaning_ids.count(ABSTAINED_ID) == expected_abstention_count


def test_the_noise_filter_drops_only_assumed_labels_on_which_naive_bayes_and_lda_disagree():
    # With a single topic, LDA always predicts the first meaning, which is BIRD.
    data = replace(create_training_set(), settings=TrainingSettings(lda_topics=1))
    expected = [example for example in data.examples if example.origin == "editorial" or example.meaning_ids == (BIRD,)]
    assert drop_noisy_examples(data).examples == expected

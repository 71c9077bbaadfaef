"""Feature selection as in the Duluth paper."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from providers.algorithms.ensemble.features import (
    compute_log_likelihood_ratio,
    create_unigram_selector,
    derive_stop_list,
    select_bigrams,
    select_co_occurrences,
)
from providers.data import Example, MeaningDefinition, TrainingSet
from providers.model import Model
from providers.text.mentions import MarkedContext, MentionFinder

FINDER = MentionFinder(["line"])


@given(st.lists(st.integers(1, 500), min_size=4, max_size=4))
def test_the_log_likelihood_ratio_matches_scipy(cell_counts):
    both_count, only_first_count, only_second_count, neither_count = cell_counts
    contingency_table = [[both_count, only_first_count], [only_second_count, neither_count]]
    expected = chi2_contingency(contingency_table, correction=False, lambda_="log-likelihood").statistic
    ratio = compute_log_likelihood_ratio(
        pair_count=both_count,
        first_count=both_count + only_first_count,
        second_count=both_count + only_second_count,
        total_count=sum(cell_counts),
    )
    assert ratio == pytest.approx(expected, abs=1e-6)


def test_selectors_apply_the_thresholds_and_the_stop_list():
    filler_text = " ".join(str(number) for number in range(60))
    contexts = [FINDER.find_first(text) for text in ("of the phone line rang", "of the phone line died", filler_text)]
    stop_list = {b"of", b"the", b"phone"}
    select_unigrams = create_unigram_selector(min_count=2)
    assert select_unigrams(contexts, stop_list) == [b"line"]
    assert select_bigrams(contexts, stop_list) == [b"phone_line"]
    assert select_co_occurrences(contexts, stop_list) == [b"phone_line"]
    assert select_bigrams(contexts, {b"of"}) == [b"of_the", b"phone_line", b"the_phone"]


def test_the_stop_list_has_the_words_that_occur_ten_times_in_every_sample():
    assert derive_stop_list([["the art " * 10], ["the " * 10, "art " * 9]]) == ("the",)


def test_an_example_with_two_meanings_counts_once_in_feature_selection():
    # Counted twice, "cord" would reach the five occurrences that a unigram needs.
    examples = [Example(FINDER.find_first("line cord " * 3), (1, 2)), Example(FINDER.find_first("line"), (1,))]
    meanings = [MeaningDefinition(1, "a"), MeaningDefinition(2, "b")]
    model = Model.train("duluth4", TrainingSet("line", meanings, examples))
    assert not model.predict([MarkedContext("cord")]).evidence[0]

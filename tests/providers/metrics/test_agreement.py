"""Agreement coefficients. A unit is written as a string with one letter for each editor's answer."""

from itertools import chain, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from providers.metrics.agreement import Agreement

ANSWERS = st.sampled_from("ABC")


def compute_disagreement(answers):
    """Return the number of ordered pairs of different `answers`, divided by one less than the number of answers."""
    differing_pair_count = sum(first != second for first, second in product(answers, repeat=2))
    return differing_pair_count / (len(answers) - 1)


def test_a_dominant_answer_lowers_kappa_but_not_ac1():
    agreement = Agreement.from_units(["AA"] * 90 + ["AB"] * 5 + ["BA"] * 5, paired=True)
    assert round(agreement.raw, 3) == 0.9
    assert round(agreement.kappa, 3) == -0.053
    assert round(agreement.ac1, 3) == 0.890


def test_alpha_and_kappa_are_undefined_when_all_answers_are_equal():
    agreement = Agreement.from_units(["AA"] * 5 + ["A"], paired=True)
    assert agreement == Agreement(n=5, raw=pytest.approx(1), alpha=None, ac1=pytest.approx(1), kappa=None)


@given(st.lists(st.tuples(ANSWERS, ANSWERS), min_size=1))
def test_kappa_matches_scikit_learn(units):
    distinct_answers = set(chain.from_iterable(units))
    if len(distinct_answers) > 1:
        first_answers = [first for first, _ in units]
        second_answers = [second for _, second in units]
        expected = cohen_kappa_score(first_answers, second_answers)
        assert Agreement.from_units(units, paired=True).kappa == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.text("ABC", min_size=2, max_size=4), min_size=1, max_size=8))
def test_alpha_matches_its_definition(units):
    observed_disagreement = sum(compute_disagreement(unit) for unit in units)
    chance_disagreement = compute_disagreement("".join(units))
    if chance_disagreement:
        expected = 1 - observed_disagreement / chance_disagreement
        assert Agreement.from_units(units).alpha == pytest.approx(expected, abs=1e-9)


def test_chance_agreement_is_estimated_within_each_group():
    agreement = Agreement.from_units(["AA"] * 19 + ["AB"], ["CC"] * 20, ["DD"] * 20, paired=True)
    assert (agreement.n, agreement.raw, agreement.alpha, agreement.kappa) == pytest.approx((60, 59 / 60, 0, 0))

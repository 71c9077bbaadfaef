"""The "Try it" form and the Models tab of a term's page."""

import pytest

from labeling.inventory.services import update_term
from labeling.serving.active import get_active_version
from labeling.serving.policy import update_settings
from tests.support import factories
from tests.support.serving import create_labelled_term, retrain_with_new_word, train_term


def test_try_it_shows_the_answer_its_flags_or_the_error(admin_client, trained_queen):
    def fetch_result_html(**form_data):
        return admin_client.post(f"/terms/{trained_queen.pk}/try", form_data).text

    assert '"answer">Chess<' in fetch_result_html(context="The queen took the rook")
    assert "Not the target" in fetch_result_html(context="The queen took the rook", mode="binary")
    assert "Answered by naive-bayes" in fetch_result_html(context="queen", provider="naive-bayes")
    assert "does not occur" in fetch_result_html(context="guitar")
    assert "There is no provider" in fetch_result_html(context="queen", provider="oracle")


@pytest.fixture
def retrained_term(db):
    """A term that was trained twice, with the active provider `logistic` and with `naive-bayes`."""
    update_settings({"chosen_provider": "logistic", "extra_providers": ["naive-bayes"]})
    term = create_labelled_term("queen")
    train_term(term)
    retrain_with_new_word(term, "encore")
    return term


def test_models_tab_shows_one_active_model_and_compares_its_versions(admin_client, retrained_term):
    response = admin_client.get(f"/terms/{retrained_term.pk}/models")

    assert "Active model: logistic" in response.text
    assert response.text.count(">Active<") == 2
    assert response.text.count(">Answers when named<") == 2
    before, after = response.context["default_pair"]
    assert after == get_active_version(retrained_term)
    assert (before.provider, before.mode) == ("logistic", "m-way")


def test_models_tab_rolls_back_and_releases(admin_client, retrained_term):
    url = f"/terms/{retrained_term.pk}/models"
    new_version = get_active_version(retrained_term)
    old_version = retrained_term.versions.get(provider="logistic", mode="m-way", live=False)

    html = admin_client.post(f"{url}/{old_version.pk}/serve", follow=True).text
    assert "until you release it" in html
    assert html.count("Release logistic") == 1
    assert get_active_version(retrained_term) == old_version

    html = admin_client.post(f"{url}/{old_version.pk}/release", follow=True).text
    assert "Release logistic" not in html
    assert get_active_version(retrained_term) == new_version


def test_models_tab_neither_offers_nor_serves_a_binary_version_of_a_former_target(admin_client, retrained_term):
    version = retrained_term.versions.get(provider="logistic", mode="binary", live=False)
    update_term(retrained_term.pk, {"target": retrained_term.meanings.get(name="Chess")})

    html = admin_client.post(f"/terms/{retrained_term.pk}/models/{version.pk}/serve", follow=True).text

    assert f"Version {version.pk} cannot be served" in html
    assert f"Serve version {version.pk}<" not in html


def test_comparison_calls_an_insignificant_difference_possible_chance(admin_client, retrained_term):
    factories.create_context(retrained_term, "The queen took a rook.", "Chess", test_set="judged")
    after, before = retrained_term.versions.filter(provider="logistic", mode="m-way")

    query = {"before": before.pk, "after": after.pk}
    html = admin_client.get(f"/terms/{retrained_term.pk}/models/compare", query).text

    assert "could be chance" in html
    assert "unlikely to be chance" not in html

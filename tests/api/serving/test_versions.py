"""Listing, rolling back and releasing model versions through the API."""

from labeling.inventory.services import update_term
from tests.support.serving import create_labelled_term, get_answering_version_ids, retrain_with_new_word, train_term


def test_rows_say_which_versions_are_active_through_a_rollback_and_its_release(admin_api):
    admin_api.patch("settings", {"chosen_provider": "logistic", "extra_providers": ["naive-bayes"]})
    term = create_labelled_term("queen")
    train_term(term)
    old_ids = get_answering_version_ids(term)
    retrain_with_new_word(term, "encore")
    new_ids = get_answering_version_ids(term)
    assert sorted(admin_api.list_values("versions?active=true")) == new_ids
    assert admin_api.list_values("versions?live=true", "served") == [True] * 4

    row = admin_api.post(f"versions/{old_ids[0]}/serve")
    assert (row["live"], row["active"], row["held"]) == (True, True, True)
    assert sorted(admin_api.list_values("versions?active=true")) == old_ids

    row = admin_api.post(f"versions/{old_ids[0]}/release")
    assert (row["live"], row["active"], row["held"]) == (False, False, False)
    assert get_answering_version_ids(term) == new_ids

    update_term(term.pk, {"target": term.meanings.get(name="Chess")})
    response_body = admin_api.post(f"versions/{old_ids[1]}/serve", expected_status=409)
    assert "no longer the target" in response_body["error"]["message"]

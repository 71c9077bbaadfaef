"""Renaming, merging, retiring and restoring meanings on their pages, also from a page that is out of date."""

import pytest
from bs4 import BeautifulSoup

from labeling.batches.services import acquire_import_lock
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, update_meaning, update_term
from labeling.workflows.meanings import merge_meanings, retire_meaning
from tests.support import factories


@pytest.fixture
def band(queen):
    return queen.meanings.get(name="Band")


@pytest.fixture
def chess(queen):
    return queen.meanings.get(name="Chess")


def get_meaning_url(meaning):
    return f"/terms/{meaning.term_id}/meanings/{meaning.pk}"


def read_form_values(response):
    """Return what a browser would submit for the first form in the main part of `response`."""
    form = BeautifulSoup(response.text, "html.parser").select_one("main form")
    values = {field["name"]: field.get("value", "") for field in form.select("input:not([type=checkbox])")}
    values |= {field["name"]: field.text.strip() for field in form.select("textarea")}
    values |= {option.parent["name"]: option["value"] for option in form.select("option[selected]")}
    return values


def test_a_stale_meaning_form_is_refused_with_what_changed_and_keeps_the_input(admin_client, band):
    values = read_form_values(admin_client.get(get_meaning_url(band))) | {"name": "Group"}
    update_meaning(band, {"description": "A rock band."})

    refusal = admin_client.post(get_meaning_url(band), values)

    assert "The description is now “A rock band.”." in refusal.text
    assert Meaning.objects.values_list("name", "description").get(pk=band.pk) == ("Band", "A rock band.")
    assert admin_client.post(get_meaning_url(band), read_form_values(refusal)).status_code == 302
    assert Meaning.objects.values_list("name", "former_names").get(pk=band.pk) == ("Group", ["Band"])


def test_a_stale_term_form_is_refused_with_what_changed(admin_client, queen):
    url = f"/terms/{queen.pk}/edit"
    values = read_form_values(admin_client.get(url)) | {"category": "Music"}
    update_term(queen.pk, {"spellings": ["qn"]})

    refusal = admin_client.post(url, values)

    assert "The list of other spellings is now “qn”." in refusal.text
    assert Term.objects.values_list("category", "spellings").get() == ("", ["qn"])


def test_a_merged_meaning_has_no_form_and_is_not_saved(admin_client, band, chess):
    values = read_form_values(admin_client.get(get_meaning_url(chess))) | {"description": "A piece."}
    merge_meanings(chess, band)

    assert "has been merged into Band" in admin_client.get(get_meaning_url(chess), follow=True).text
    assert "has been merged into Band" in admin_client.post(get_meaning_url(chess), values).text
    assert Meaning.objects.values_list("retired", "description").get(pk=chess.pk) == (True, "")


def test_the_merge_dialog_and_the_term_page_name_the_destination(admin_client, band, chess):
    assert "Merge “Chess” into “Band”?" in admin_client.get(get_meaning_url(chess)).text

    page = admin_client.post(f"{get_meaning_url(chess)}/merge", {"into": band.pk}, follow=True).text

    assert "Merged into Band" in page
    assert "Restore" not in page


def test_a_merge_that_would_drop_seed_phrases_is_refused(admin_client, band, chess):
    for meaning in (band, chess):
        update_meaning(meaning, {"seed_phrases": [f"{meaning} {number}" for number in range(30)]})

    page = admin_client.post(f"{get_meaning_url(chess)}/merge", {"into": band.pk}, follow=True).text

    assert "would have 60 seed phrases, and the limit is 50" in page
    assert [meaning.seed_phrases.count() for meaning in Meaning.objects.filter(retired=False)] == [30, 30]


def test_a_retired_meaning_is_restored_with_its_labels(admin_client, queen, chess):
    context = factories.create_context(queen, "The queen takes the rook.", "Chess")
    assert "Restore Chess" in admin_client.post(f"{get_meaning_url(chess)}/retire", follow=True).text

    for _ in range(2):
        assert "Restored “Chess”" in admin_client.post(f"{get_meaning_url(chess)}/restore", follow=True).text

    context.refresh_from_db()
    assert context.meanings == [chess.pk]
    assert not Meaning.objects.get(pk=chess.pk).retired


def test_a_new_meaning_takes_the_name_of_a_retired_one(queen, chess):
    retire_meaning(chess)

    new_chess = save_meaning(Meaning(term=queen, name="chess"))

    assert Meaning.objects.get(pk=chess.pk).name == "Chess (2)"
    assert queen.find_meaning("Chess") == new_chess


def test_every_name_that_a_meaning_had_stands_for_its_successor(queen, band, chess):
    for name in ("Piece", "Chess", "Chess piece"):
        update_meaning(chess, {"name": name})
    merge_meanings(chess, band)

    assert Meaning.objects.get(pk=chess.pk).former_names == ["Piece", "Chess"]
    assert [queen.find_meaning(name) for name in ("piece", "CHESS", "Chess piece", "Bee")] == [band, band, band, None]


def test_a_term_is_not_deleted_during_an_import(admin_client, queen, monkeypatch):
    # A PostgreSQL session can take its own advisory lock again, so the second attempt is made to fail.
    with acquire_import_lock():
        monkeypatch.setattr("labeling.core.locks._try_advisory_lock", lambda *arguments: False)
        page = admin_client.post(f"/terms/{queen.pk}/delete", {"confirm": "queen"}).text

    assert "An import is running, so nothing was deleted." in page
    assert Term.objects.count() == 1

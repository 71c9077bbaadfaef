"""The pages that add and edit terms and meanings."""

import pytest
from django.utils.html import escape

from labeling.inventory.models import Term


def build_term_form_data(name, *meanings):
    """Return the POST data that adds the term `name`. Each of `meanings` has the fields of one meaning's form."""
    form_data = {"name": name, "language": "en", "meanings-TOTAL_FORMS": len(meanings), "meanings-INITIAL_FORMS": 0}
    for index, meaning_fields in enumerate(meanings):
        for field_name, value in meaning_fields.items():
            form_data[f"meanings-{index}-{field_name}"] = value
    return form_data


def get_seed_phrases(meaning):
    return [seed_phrase.text for seed_phrase in meaning.seed_phrases.all()]


@pytest.mark.parametrize("name", ["B-52", "C++", "AT&T", "Café", "big apple"])
def test_term_is_added_with_its_meanings_and_found_by_search(admin_client, name):
    seeded_meaning = {"name": "One", "seed_phrases": "a b\r\n\r\nc"}
    blank_meaning = {}
    target_meaning = {"name": "Two", "is_target": "on"}
    form_data = build_term_form_data(name, seeded_meaning, blank_meaning, target_meaning)

    response = admin_client.post("/terms/new", form_data, follow=True)

    assert f"<h1>{escape(name)}</h1>" in response.text
    term = Term.objects.get(name=name)
    seed_phrases_by_meaning = {meaning.name: get_seed_phrases(meaning) for meaning in term.meanings.all()}
    assert seed_phrases_by_meaning == {"One": ["a b", "c"], "Two": []}
    assert term.target.name == "Two"
    assert list(admin_client.get("/terms", {"q": name.upper()}).context["page"]) == [term.pk]


@pytest.mark.parametrize(
    ("invalid_meaning", "expected_message"),
    [
        ({"name": "bird"}, "already a meaning"),
        ({"name": "other"}, "editors always have"),
        ({"seed_phrases": "steel"}, "required"),
        ({"name": "Machine", "seed_phrases": "!!"}, "needs at least one letter"),
        ({"name": "Machine", "is_target": "on"}, "Only one meaning"),
    ],
)
def test_invalid_meaning_saves_nothing_and_keeps_the_form_input(admin_client, invalid_meaning, expected_message):
    valid_meaning = {"name": "Bird", "seed_phrases": "marsh reeds", "is_target": "on"}

    response = admin_client.post("/terms/new", build_term_form_data("crane", valid_meaning, invalid_meaning))

    assert expected_message in str(response.context["meaning_formset"].errors)
    assert "marsh reeds" in response.text
    assert not Term.objects.exists()


def test_each_invalid_meaning_gets_its_error_on_its_own_form(admin_client):
    meanings = [{"name": "Bird", "seed_phrases": "!!"}, {}, {"name": "Machine", "seed_phrases": "??"}]

    response = admin_client.post("/terms/new", build_term_form_data("crane", *meanings))

    invalid_fields = [list(form.errors) for form in response.context["meaning_formset"]]
    assert invalid_fields == [["seed_phrases"], [], ["seed_phrases"]]


def test_duplicate_term_name_is_rejected(admin_client, queen):
    response = admin_client.post("/terms/new", build_term_form_data("QUEEN", {"name": "Insect"}))
    assert response.context["form"].errors == {"name": ["There is already a term “queen”."]}


def test_edited_term_is_saved_only_if_every_field_is_valid(admin_client, queen):
    edit_url = f"/terms/{queen.pk}/edit"
    chess = queen.meanings.get(name="Chess")
    form_data = {"name": "Queen", "language": "es", "spellings": "reina\nreine", "target": chess.pk}

    assert "A template needs" in admin_client.post(edit_url, form_data | {"query_templates": "{term}"}).text
    assert Term.objects.get().language == "en"

    admin_client.post(edit_url, form_data | {"query_templates": "{seed} {term}"})
    queen.refresh_from_db()
    assert (queen.name, queen.language, queen.spellings, queen.target) == ("Queen", "es", ["reina", "reine"], chess)
    form_html = admin_client.get(edit_url).text
    assert "reina\nreine" in form_html
    assert "{seed} {term}" in form_html


def test_meaning_is_added_edited_and_retired(admin_client, queen):
    admin_client.post(f"/terms/{queen.pk}/meanings/new", {"name": "Bee", "seed_phrases": "hive"})
    bee = queen.meanings.get(name="Bee")
    meaning_url = f"/terms/{queen.pk}/meanings/{bee.pk}"

    assert "valid URL" in admin_client.post(meaning_url, {"name": "Bee", "link": "not a link"}).text
    admin_client.post(meaning_url, {"name": "Insect", "seed_phrases": "hive\nhoney"})
    assert "hive\nhoney" in admin_client.get(meaning_url).text

    assert "Retired “Insect”" in admin_client.post(f"{meaning_url}/retire", follow=True).text
    assert [meaning.name for meaning in queen.get_current_meanings()] == ["Band", "Chess"]


def test_term_with_one_meaning_is_added_with_its_mention_rules(admin_client):
    form_data = build_term_form_data("jaguar", {"name": "Car maker", "aliases": "JLR\n<i>Jag</i>"}, {})
    form_data |= {"excluded_phrases": "Fender Jaguar", "meanings_complete": "on"}

    page_html = admin_client.post("/terms/new", form_data, follow=True).text

    term = Term.objects.get()
    assert term.target is None
    for expected_text in ("Train: queued", "&lt;i&gt;Jag", "Fender Jaguar", "All of its meanings are listed"):
        assert expected_text in page_html
    assert list(admin_client.get("/terms", {"q": "jlr"}).context["page"]) == [term.pk]

    cleared_data = {"name": "jaguar", "language": "en", "excluded_phrases": ""}
    page_html = admin_client.post(f"/terms/{term.pk}/edit", cleared_data, follow=True).text
    assert "gets the answer “other”" in page_html
    assert "Fender Jaguar" not in page_html


def test_contradictory_mention_rule_is_shown_beside_its_field(admin_client, queen):
    term_data = {"name": "queen", "language": "en", "excluded_phrases": "king size"}
    meaning_data = {"name": "Bee", "aliases": "Queen"}

    term_form = admin_client.post(f"/terms/{queen.pk}/edit", term_data).context["form"]
    meaning_form = admin_client.post(f"/terms/{queen.pk}/meanings/new", meaning_data).context["form"]

    assert "must contain “queen”" in term_form.errors["excluded_phrases"][0]
    assert "equals the term" in meaning_form.errors["aliases"][0]

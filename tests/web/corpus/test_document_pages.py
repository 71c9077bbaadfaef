"""The Documents tab of a term's page, and its exclusion form."""

import pytest

from labeling.corpus.models import Document


def test_every_hit_is_listed_with_its_seed_phrase(admin_client, trained_queen):
    band = trained_queen.target
    url = f"/terms/{trained_queen.pk}/documents"

    first_page = admin_client.get(url, {"meaning": band.pk, "page": 1})
    second_page = admin_client.get(url, {"meaning": band.pk, "page": 2})

    hit_rows = first_page.context["hit_rows"] + second_page.context["hit_rows"]
    assert {hit for hit, _, _ in hit_rows} == set(band.hits.all())
    assert "Found by “album guitar”" in first_page.text
    assert "<mark>queen</mark>" in first_page.text


@pytest.mark.parametrize(
    "form_data",
    [
        pytest.param({"kind": "author", "value": "example.org"}, id="unknown kind"),
        pytest.param({"kind": "site", "value": ""}, id="empty value"),
        pytest.param({"kind": "site", "value": "x" * 301}, id="long value"),
        pytest.param({"kind": "site", "value": "example\0.org"}, id="NUL character"),
    ],
)
def test_invalid_exclusion_is_rejected(admin_client, queen, form_data):
    assert admin_client.post(f"/terms/{queen.pk}/exclude", form_data).status_code == 400
    assert not queen.exclusions.exists()


@pytest.mark.parametrize(
    ("kind", "value", "expected_label"),
    [("seed", "album guitar", "Excluded with its seed phrase"), ("site", "example.org", "Excluded with its site")],
)
def test_documents_of_an_excluded_seed_phrase_or_site_are_marked(
    admin_client, trained_queen, kind, value, expected_label
):
    seeded_hits = trained_queen.hits.filter(found_by="album guitar")
    Document.objects.filter(pk__in=seeded_hits.values("document")).update(url="https://example.org/page")
    admin_client.post(f"/terms/{trained_queen.pk}/exclude", {"kind": kind, "value": value})

    response = admin_client.get(f"/terms/{trained_queen.pk}/documents", {"meaning": trained_queen.target_id})

    hits = [hit for hit, _, _ in response.context["hit_rows"]]
    expected_count = sum(hit.found_by == "album guitar" for hit in hits)
    assert 0 < expected_count == response.text.count(expected_label)

"""Terms and meanings in Django's admin site, where an edit would bypass their services."""

import pytest


@pytest.mark.parametrize("model_name", ["term", "meaning"])
def test_terms_and_meanings_can_be_viewed_but_not_edited(admin_client, queen, model_name):
    row = queen if model_name == "term" else queen.target
    url = f"/admin/inventory/{model_name}/{row.pk}/change/"
    assert row.name in admin_client.get(url).text
    assert admin_client.post(url, {"name": "Renamed"}).status_code == 403

"""Filtering the API's lists by query parameters."""

from labeling.judging.services.judgments import save_judgment
from tests.support import factories


def test_lists_are_filtered_by_category_and_by_term(admin_api, queen, admin):
    crane = factories.create_term("crane", {"Bird": []}, category="animals")
    for term in (queen, crane):
        context = factories.create_context(term, f"The {term}.")
        save_judgment(admin, context.pk, "other", key=term.name)
    admin_api.post("jobs", {"kind": "train"}, expected_status=202)

    assert admin_api.list_values("terms?category=animals") == [crane.pk]
    assert admin_api.list_values(f"meanings?term={crane.pk}", "name") == ["Bird"]
    assert admin_api.list_values(f"jobs?term={crane.pk}", "term") == ["crane"]
    assert admin_api.list_values(f"judgments?term={crane.pk}", "key") == ["crane"]

"""Deleting test sets in Django's admin."""

from labeling.corpus.services.test_sets import create_test_set
from tests.support import factories


def test_only_an_empty_test_set_can_be_deleted(admin_client, queen):
    filled_test_set = factories.create_context(queen, "the queen", test_set="set").test_set
    empty_test_set = create_test_set()
    assert admin_client.get(f"/admin/corpus/testset/{filled_test_set.pk}/delete/").status_code == 403
    assert admin_client.get(f"/admin/corpus/testset/{empty_test_set.pk}/delete/").status_code == 200

"""Merging meanings and deleting terms through the API."""

from labeling.corpus.models import Context
from labeling.inventory.models import Term
from tests.support import factories


def test_merging_moves_seed_phrases_and_labels_to_the_remaining_meaning(admin_api, queen):
    band, chess = queen.get_current_meanings()
    context = factories.create_context(queen, "The queen took the rook.", "Chess")
    merge_path = f"meanings/{chess.pk}/merge"
    admin_api.post(merge_path, {"into": chess.pk}, expected_status=400)

    remaining_meaning = admin_api.post(merge_path, {"into": band.pk})
    assert "pawn" in remaining_meaning["seed_phrases"]
    assert Context.objects.get(pk=context.pk).meanings == [band.pk]
    assert admin_api.list_values("meanings") == [band.pk]


def test_deleting_a_term_requires_its_name_as_confirmation(admin_api, queen):
    response_body = admin_api.delete(f"terms/{queen.pk}", expected_status=400)
    assert "meanings: 2" in response_body["error"]["message"]
    admin_api.delete(f"terms/{queen.pk}?confirm=queen")
    assert not Term.objects.exists()

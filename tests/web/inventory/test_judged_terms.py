"""Deleting a term and changing its meanings on the site, when the term has judgments."""

from labeling.inventory.models import Term
from tests.support import factories
from tests.support.judging import judge_context


def test_deleting_a_term_lists_its_judgments_and_requires_its_name(admin_client, trained_queen, editor):
    judge_context(editor, trained_queen.contexts.filter(waiting=True).first(), "other")
    url = f"/terms/{trained_queen.pk}/delete"
    assert "<dt>Judgments</dt><dd>1</dd>" in admin_client.post(url, {"confirm": "king"}).text

    admin_client.post(url, {"confirm": "queen"})
    assert not Term.objects.exists()


def test_an_admin_merges_two_meanings_and_splits_off_a_new_one(admin_client, queen, editor):
    band, chess = queen.meanings.all()
    response = admin_client.post(f"/terms/{queen.pk}/meanings/{band.pk}/merge", {"into": chess.pk}, follow=True)
    assert "Merged" in response.text

    context = factories.create_context(queen, "queen bee")
    judge_context(editor, context, "other")
    form_data = {"name": "Bee", "description": "An insect", "contexts": [context.pk], "action": "reopen"}
    response = admin_client.post(f"/terms/{queen.pk}/others", form_data, follow=True)
    assert "1 context went back" in response.text

"""Reviewing disputes and wrong answers through the API, and adding rulings to the guidelines."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling.accounts.models import User
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context
from labeling.evaluation.verdicts import load_verdicts
from labeling.inventory.models import MAX_EXAMPLES, MAX_GUIDELINES_LENGTH, Meaning, Term
from labeling.inventory.services import save_meaning
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Judgment, Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.serving.models import ActiveModel
from tests.support import factories
from tests.support.evaluation import (
    CHESS_WORDS,
    CORRECTLY_PREDICTED,
    WRONGLY_PREDICTED,
    ContextSpec,
    create_scored_term,
)
from tests.support.judging import judge_context
from tests.support.reviews import create_dispute, load_review_batch, post_review


@pytest.fixture
def admin_api(create_api_client, admin):
    return create_api_client(admin)


@pytest.fixture
def dispute(queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    return create_dispute(queen, "The *new* <i>queen</i>\n[toured]", editor, second_editor)


@pytest.fixture
def item(admin_api, dispute):
    """The dispute, as `GET reviews` gives it."""
    return load_review_batch(admin_api)["contexts"][0]


def get_label_state(context_id):
    return Context.objects.values_list("verdict", "meanings", "ruled", "gold").get(pk=context_id)


def test_a_dispute_is_settled_once_with_its_reason_and_can_be_undone(admin_api, queen, item):
    votes = [(vote["editor"], vote["answer"], vote["note"]) for vote in item["votes"]]
    assert votes == [("editor", "other", "a <bee>"), ("second-editor", "Band", "")]

    for _ in range(2):
        assert post_review(admin_api, item, queen.target_id, reason="It toured.", gold=True).status_code == 200
    assert Judgment.objects.get(kind="ruling").note == "It toured."
    assert get_label_state(item["id"]) == ("meaning", [queen.target_id], True, True)
    assert load_review_batch(admin_api) == {"contexts": [], "waiting": 0, "skipped": 0}

    for _ in range(2):
        assert post_review(admin_api, item, queen.target_id, undo=True).status_code == 200
    post_review(admin_api, item, queen.target_id)  # A second tab repeats the undone review.
    assert get_label_state(item["id"]) == ("disputed", [], False, False)
    assert not Judgment.objects.filter(kind="ruling").exists()
    assert post_review(admin_api, item, "other", key="b").status_code == 200


def test_a_review_is_refused_after_a_new_vote_a_new_meaning_or_a_ruling(admin_api, admin, editor, queen, dispute, item):
    offered_ids = [choice["id"] for choice in item["choices"]]
    save_meaning(Meaning(term=queen, name="Bee"))
    assert "“Bee” has been added" in post_review(admin_api, item, "other", offered=offered_ids).text

    judge_context(editor, dispute, "cannot tell")
    assert "The list of votes is now “Band; cannot tell”." in post_review(admin_api, item, "other").text

    [item] = load_review_batch(admin_api)["contexts"]
    save_ruling(admin, dispute.pk, queen.target_id)
    assert post_review(admin_api, item, "other").status_code == 409
    assert get_label_state(dispute.pk) == ("meaning", [queen.target_id], True, False)


def test_an_undo_does_not_replace_a_later_ruling(admin_api, admin, item):
    post_review(admin_api, item, "other")
    save_ruling(admin, item["id"], "other", gold=True)
    assert post_review(admin_api, item, "other", undo=True).status_code == 409
    assert get_label_state(item["id"]) == ("other", [], True, True)


def test_a_state_must_be_that_of_the_context(admin_api, queen, item):
    other_context = factories.create_context(queen, "queen")
    assert post_review(admin_api, item | {"id": other_context.pk}, "other").status_code == 400
    assert post_review(admin_api, item | {"state": "text"}, "other").status_code == 400


def test_reviews_are_filtered_and_skipped_in_a_constant_number_of_queries(
    admin_api, queen, editor, second_editor, dispute
):
    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            load_review_batch(admin_api)
        return sum('FROM "accounts_' not in query["sql"] for query in queries)

    initial_query_count = count_queries()
    second_dispute = create_dispute(queen, "queen", editor, second_editor)
    assert count_queries() == initial_query_count

    batch = load_review_batch(admin_api, term=queen.pk, test_set=dispute.test_set_id, skip=[dispute.pk])
    assert [item["id"] for item in batch["contexts"]] == [second_dispute.pk]
    assert (batch["waiting"], batch["skipped"]) == (2, 1)
    assert load_review_batch(admin_api, study=Study.objects.create(name="empty").pk)["waiting"] == 0


def test_the_rule_endpoint_stores_a_reason_and_refuses_a_stale_state(admin_api, dispute):
    url = f"/api/v1/contexts/{dispute.pk}"
    state = admin_api.get(url).json()["state"]

    response = admin_api.post(f"{url}/rule", {"verdict": "other", "reason": "A bee.", "state": state})
    assert response.json()["judgments"][-1]["note"] == "A bee."
    assert admin_api.post(f"{url}/rule", {"verdict": "cannot tell", "state": state}).status_code == 409
    assert admin_api.post(f"{url}/rule", {"verdict": "cannot tell"}).status_code == 200


def test_a_ruling_is_added_to_the_guidelines_as_text_and_an_undo_removes_it(admin_api, queen, item):
    Term.objects.update(guidelines="Be brief.")

    guidance = post_review(admin_api, item, queen.target_id, reason="_Tour_", add_to="guidelines").json()

    assert (
        '<li dir="auto">“The *new* &lt;i&gt;<strong>queen</strong>&lt;/i&gt; [toured]”<br>\n'
        "Answer: <strong>Band</strong>. _Tour_</li>"
    ) in guidance["term_guidelines_html"]
    post_review(admin_api, item, queen.target_id, add_to="guidelines", undo=True)
    assert Term.objects.get().guidelines == "Be brief."


def test_an_example_goes_to_its_meaning_or_else_to_the_guidelines(admin_api, queen, item):
    post_review(admin_api, item, queen.target_id, reason="A tour", add_to="examples")
    assert Meaning.objects.get(name="Band").examples == ["The *new* <i>queen</i> [toured] (A tour)"]
    post_review(admin_api, item, queen.target_id, add_to="examples", undo=True)
    assert Meaning.objects.get(name="Band").examples == []

    post_review(admin_api, item, "other", key="b", add_to="examples")
    assert Term.objects.get().guidelines.endswith("Answer: **Other**")


@pytest.mark.parametrize("destination", ["guidelines", "examples"])
def test_nothing_is_saved_if_the_destination_is_full(admin_api, queen, item, destination):
    Term.objects.update(guidelines="a" * MAX_GUIDELINES_LENGTH)
    Meaning.objects.update(examples=["a"] * MAX_EXAMPLES)
    assert post_review(admin_api, item, queen.target_id, add_to=destination).status_code == 400
    assert get_label_state(item["id"]) == ("disputed", [], False, False)


def test_a_context_in_the_guidelines_cannot_raise_agreement_or_gold_accuracy(
    admin_api, admin, editor, queen, dispute, item
):
    assert post_review(admin_api, item, queen.target_id, add_to="guidelines", gold=True).status_code == 400
    post_review(admin_api, item, queen.target_id, add_to="guidelines")
    late_editor = User.objects.create(username="late")

    for user, choice in [(editor, queen.target_id), (editor, "undo"), (late_editor, queen.target_id)]:
        with pytest.raises(UserError, match="in the guidelines"):
            judge_context(user, dispute, choice)
    with pytest.raises(UserError, match="cannot be gold"):
        save_ruling(admin, dispute.pk, queen.target_id, gold=True)

    [(_, agreement)] = compute_quality_report().terms
    assert (agreement.n, agreement.raw) == (1, 0)
    post_review(admin_api, item, queen.target_id, add_to="guidelines", undo=True)
    assert post_review(admin_api, item, queen.target_id, key="b", gold=True).status_code == 400


def test_wrong_answers_are_offered_until_their_label_is_kept_or_changed(admin_api):
    term = create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED, ContextSpec(CHESS_WORDS, label="other")])
    band, chess = term.meanings.all()
    band_item, other_item = load_review_batch(admin_api, kind="errors")["contexts"]
    assert (band_item["label"], band_item["prediction"]["answer"]) == ("Band", "Chess")

    post_review(admin_api, other_item, "keep")
    post_review(admin_api, band_item, chess.pk, key="b")
    assert load_review_batch(admin_api, kind="errors")["waiting"] == 0
    assert get_label_state(other_item["id"]) == ("other", [], True, False)
    assert load_verdicts(Term.objects.all())[0].correct == 2

    post_review(admin_api, band_item, chess.pk, key="b", undo=True)
    assert get_label_state(band_item["id"]) == ("meaning", [band.pk], True, False)
    assert [item["id"] for item in load_review_batch(admin_api, kind="errors")["contexts"]] == [band_item["id"]]


def test_wrong_answers_come_from_one_test_set_and_exclude_abstentions(admin_api):
    term = create_scored_term([WRONGLY_PREDICTED])
    other_set_id = factories.create_context(term, "queen", test_set="second").test_set_id
    assert load_review_batch(admin_api, kind="errors")["waiting"] == 1
    assert load_review_batch(admin_api, kind="errors", test_set=other_set_id)["waiting"] == 0

    ActiveModel.objects.update(min_confidence=1.1)
    assert load_review_batch(admin_api, kind="errors")["waiting"] == 0

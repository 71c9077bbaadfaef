"""The search and the filters of the history."""

import pytest

from labeling.judging.models import Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context


def list_texts(client, **parameters):
    return [card.context.text for card in client.get("/studies/history", parameters).context["cards"]]


def test_a_context_appears_once_at_its_newest_judgment(admin_client, queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    contexts = create_waiting_contexts(queen, 30)
    for context in contexts:
        judge_context(editor, context, "other")
    for context in reversed(contexts):
        judge_context(second_editor, context, "other")

    assert list_texts(admin_client) + list_texts(admin_client, page=2) == [context.text for context in contexts]
    assert "1–25 of 30" in admin_client.get("/studies/history").text


@pytest.mark.parametrize(
    ("parameters", "expected_texts"),
    [
        ({"search": "ALBUM"}, ["queen album"]),
        ({"search": "éducation"}, ["Éducation queen"]),
        ({"search": "a bee"}, ["Éducation queen"]),
        ({"search": "["}, []),
        ({"label": "Band"}, ["queen album"]),
        ({"label": "Nothing"}, []),
        ({"label": "other"}, ["crane", "Éducation queen"]),
        ({"label": "other", "term": "queen"}, ["Éducation queen"]),
        ({"gold": "true"}, ["queen album"]),
        ({"gold": "false", "editor": "editor"}, ["crane", "Éducation queen"]),
    ],
)
def test_the_history_is_filtered(admin_client, admin, queen, editor, parameters, expected_texts):
    crane = factories.create_term("crane", {"Bird": []})
    save_ruling(admin, factories.create_context(queen, "queen album", test_set="set").pk, queen.target_id, gold=True)
    judge_context(editor, factories.create_context(queen, "Éducation queen", test_set="set"), "other", note="a bee")
    judge_context(editor, factories.create_context(crane, "crane", test_set="set"), "other")
    if "term" in parameters:
        parameters = parameters | {"term": queen.pk}

    assert list_texts(admin_client, **parameters) == expected_texts

"""The test sets that the queue offers, the contexts that editors start on, and their tally."""

import pytest

from labeling.corpus.models import TestSet
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.queue import get_editor_progress, get_waiting_contexts, lease_contexts
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context, judge_whole_queue


def create_test_sets(term, **counts_by_kind):
    """Give `term` unjudged contexts in test sets that are named after their kinds."""
    for kind, count in counts_by_kind.items():
        TestSet.objects.get_or_create(name=kind, kind=kind)
        for number in range(count):
            factories.create_context(term, f"{term} {kind} {number}", test_set=kind)


def list_set_names(contexts):
    return [context.test_set.name for context in contexts]


def test_terms_in_no_study_offer_seed_phrase_sets_last(queen, editor):
    for term in (queen, factories.create_term("crane", {"Bird": []})):
        create_test_sets(term, seeds=15, natural=12)

    assert list_set_names(judge_whole_queue(editor, "other")) == ["natural"] * 24 + ["seeds"] * 30


@pytest.mark.parametrize(
    ("include_seed_sets", "named_sets", "expected_offers"),
    [
        (True, [], {("queen", "natural"), ("queen", "seeds"), ("crane", "seeds")}),
        (False, [], {("queen", "natural"), ("crane", "seeds")}),
        (False, ["seeds"], {("queen", "seeds"), ("crane", "seeds")}),
        (True, ["natural"], {("queen", "natural")}),
    ],
)
def test_a_study_offers_its_test_sets(queen, editor, include_seed_sets, named_sets, expected_offers):
    crane = factories.create_term("crane", {"Bird": []})
    create_test_sets(queen, seeds=1, natural=1)
    create_test_sets(crane, seeds=1)
    study = Study(name="study", include_seed_sets=include_seed_sets)
    save_study(study, [queen, crane], [], TestSet.objects.filter(name__in=named_sets))

    assert set(get_waiting_contexts().values_list("term__name", "test_set__name")) == expected_offers
    assert {
        (context.term.name, context.test_set.name) for context in judge_whole_queue(editor, "other")
    } == expected_offers


@pytest.mark.parametrize("overlap_percent", [100, 40])
def test_editors_start_on_the_same_contexts_even_after_a_reload(db, editor, second_editor, overlap_percent):
    terms = [factories.create_term(name, {"One": []}) for name in ("bass", "crane", "mole")]
    for term in terms:
        create_waiting_contexts(term, 50)
    lease_contexts(second_editor, terms[0].pk)
    save_study(Study(name="study", overlap=2, overlap_percent=overlap_percent), terms, [])

    lease_contexts(editor)
    first_batch = lease_contexts(editor)

    assert len(first_batch) == 10
    assert lease_contexts(second_editor) == first_batch


def test_partial_overlap_returns_to_its_share_after_the_first_batch(queen, editor):
    create_waiting_contexts(queen, 80)
    study = save_study(Study(name="study", overlap=2, overlap_percent=40), [queen], [])

    required_counts = [study.get_required_judgment_count(context) for context in judge_whole_queue(editor, "other")]

    assert required_counts[:11] == [2] * 10 + [1]
    assert len(required_counts) == 80


def test_the_tally_counts_gold_contexts_down_to_zero(queen, admin, editor):
    for context in create_waiting_contexts(queen, 35)[:20]:
        save_ruling(admin, context.pk, "other", gold=True)
    save_study(Study(name="study", gold_percent=50), [queen], [])

    tallies = []
    for _ in range(3):
        batch = lease_contexts(editor)
        tallies.append((len(batch), get_editor_progress(editor)["waiting"]))
        for context in batch:
            judge_context(editor, context, "other")

    assert tallies == [(20, 30), (10, 10), (0, 0)]

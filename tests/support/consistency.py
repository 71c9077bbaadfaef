"""Invariants of the stored state, which must hold after any sequence or interleaving of operations."""

from labeling.corpus.models import Context, Hit, Split, TestPart
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import Judgment, Study


def assert_nothing_refers_to_a_merged_meaning():
    merged_ids = set(Meaning.objects.filter(merged_into__isnull=False).values_list("id", flat=True))
    used_ids = set(Context.objects.values_list("assumed", flat=True))
    used_ids.update(Hit.objects.values_list("meaning", flat=True))
    used_ids.update(Term.objects.values_list("target", flat=True))
    used_ids.update(Meaning.objects.values_list("merged_into", flat=True))
    for model in (Context, Judgment):
        for meaning_ids in model.objects.values_list("meanings", flat=True):
            used_ids.update(meaning_ids)
    assert used_ids.isdisjoint(merged_ids)
    assert not Meaning.objects.filter(pk__in=merged_ids, retired=False).exists()


def assert_labels_follow_votes():
    """Assert that each context with a vote and no ruling has the label of its votes, and waits if it needs more."""
    for context in Context.objects.filter(ruled=False).prefetch_related("judgments"):
        votes = [judgment for judgment in context.judgments.all() if judgment.current and judgment.kind == "vote"]
        labels = {(vote.verdict, tuple(vote.meanings)) for vote in votes}
        if len(labels) > 1:
            labels = {("disputed", ())}
        assert {(context.verdict, tuple(context.meanings))} == (labels or {("", ())})
        if votes:
            required_count = Study.get_for_term(context.term_id).get_required_judgment_count(context)
            assert context.waiting == (len(votes) < required_count)


def assert_test_sizes_are_current():
    for part in TestPart.objects.all():
        assert part.size == part.get_contexts().count()
    assert sum(part.size for part in TestPart.objects.all()) == Context.objects.filter(split=Split.TEST).count()


def assert_state_is_consistent():
    assert_nothing_refers_to_a_merged_meaning()
    assert_labels_follow_votes()
    assert_test_sizes_are_current()

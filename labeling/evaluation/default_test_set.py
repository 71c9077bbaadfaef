"""The choice of the test set that a dashboard shows when none is requested."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import F

from labeling.corpus.models import TestPart, TestSet
from labeling.evaluation.count_cache import refresh_counts
from labeling.evaluation.scoring import SCORED_VERDICTS

MIN_INFORMATIVE_JUDGED_COUNT = 10
"""A test set with fewer judged contexts does not displace one that has this many, whatever their kinds."""


def select_default_test_set(test_sets: Sequence[Any]) -> TestSet | None:
    """Return the one of `test_sets`, which are annotated with `context_count`, that says most about real accuracy.

    Judged sets come first: those whose contexts no seed phrase chose, and then those with most judged contexts. Among
    unjudged sets, one that can have assumed labels comes first. The newest wins a tie.
    """
    candidates = [test_set for test_set in test_sets if test_set.context_count] or test_sets
    judged_counts = _count_judged_contexts() if len(candidates) > 1 else Counter()

    def compute_rank(test_set: TestSet) -> tuple[int, ...]:
        judged_count = judged_counts[test_set.pk]
        is_preferred_kind = test_set.kind != (TestSet.Kind.SEEDS if judged_count else TestSet.Kind.NATURAL)
        is_informative = judged_count >= MIN_INFORMATIVE_JUDGED_COUNT
        return is_informative, judged_count > 0, is_preferred_kind, judged_count, test_set.pk

    return max(candidates, key=compute_rank, default=None)


def _count_judged_contexts() -> Counter[int]:
    """Return the number of contexts with a scored editorial label, by test set id."""
    refresh_counts(TestPart.objects.exclude(counted_revision=F("revision")))
    judged_counts: Counter[int] = Counter()
    for test_set_id, label_counts in TestPart.objects.values_list("test_set", "label_counts"):
        judged_counts[test_set_id] += sum(label_counts.get(verdict, 0) for verdict in SCORED_VERDICTS)
    return judged_counts

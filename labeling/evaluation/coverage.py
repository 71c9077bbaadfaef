"""What a test set holds: each term's label counts, and the contexts that the figures leave out or that inflate them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from labeling.corpus.models import TestPart, Verdict
from labeling.corpus.overlap import NEWEST_TEST_CONTEXT_KEY
from labeling.evaluation.count_cache import (
    CONFIRMED_KEY,
    DOUBLE_LABELLED_KEY,
    PROGRAM_JUDGED_KEY,
    RETIRED_KEY,
    UNJUDGED_KEY,
)
from labeling.evaluation.models import CollectedOverlap
from labeling.inventory.models import Meaning
from labeling.serving.models import Mode, ModelVersion
from providers.labels import OTHER_MEANING_ID


class TermSummary(NamedTuple):
    """A term, with the sizes and label counts of its part of the test set."""

    term_id: int
    name: str
    meaning_count: int
    context_count: int
    training_overlap_count: int
    is_trained: bool
    meanings_complete: bool
    label_counts: dict[str, int]
    """`TestPart.label_counts`. The keys are described in `count_cache`."""

    @property
    def other_count(self) -> int:
        """The number of contexts whose editorial label is "other"."""
        return self.label_counts.get(Verdict.OTHER, 0)

    def count_label(self, meaning_id: int) -> int:
        """Return the number of contexts whose editorial label includes `meaning_id`, or is `OTHER_MEANING_ID`."""
        count = self.label_counts.get(str(meaning_id), 0)
        return count + self.other_count if meaning_id == OTHER_MEANING_ID else count

    @property
    def judged_count(self) -> int:
        """The number of contexts whose editorial label is scored."""
        return self.label_counts.get(Verdict.MEANING, 0) + self.other_count

    @property
    def has_alternatives(self) -> bool:
        """Whether it has several meanings. With one, all assumed labels are equal, so they can measure nothing."""
        return self.meaning_count > 1


@dataclass(frozen=True)
class Coverage:
    """How many contexts a test set has, and how many of them the accuracy figures leave out, by reason."""

    context_count: int
    unjudged_count: int
    cannot_tell_count: int
    disputed_count: int
    other_count: int
    """Contexts labelled "other". They are scored, and the answer "other" is correct on them in both modes."""
    untrained_count: int
    """Contexts of terms that have no model."""
    program_judged_count: int
    training_overlap_count: int
    """Contexts that overlap what the active models learned from. They are scored, and inflate the accuracy."""
    double_labelled_count: int
    """Contexts that have both an editorial and an assumed label."""
    confirmed_count: int
    """Double-labelled contexts whose editorial label includes the assumed meaning."""
    retired_count: int = 0
    """Those of `other_count` whose stored label is a retired meaning."""
    cut_overlap_count: int = 0
    """Contexts whose words were cut out of the collected training data."""
    uncut_overlap_count: int = 0
    """Those of `training_overlap_count` that the next training cuts, because they are newer than the model."""
    single_meaning_term_count: int = 0
    """Terms that the figures against assumed labels leave out."""
    unscored_term_count: int = 0
    """Terms with a served model that has no current run. The figures are incomplete unless it is 0."""

    def to_dict(self) -> dict[str, int]:
        """Return the counts under their keys in the API."""
        return {
            "contexts": self.context_count,
            "unjudged": self.unjudged_count,
            "cannot_tell": self.cannot_tell_count,
            "disputed": self.disputed_count,
            "other": self.other_count,
            "untrained": self.untrained_count,
            "by_programs": self.program_judged_count,
            "overlap": self.training_overlap_count,
            "checked": self.double_labelled_count,
            "confirmed": self.confirmed_count,
            "retired": self.retired_count,
            "overlap_cut": self.cut_overlap_count,
            "overlap_uncut": self.uncut_overlap_count,
            "single_meaning_terms": self.single_meaning_term_count,
            "unscored_terms": self.unscored_term_count,
        }


def load_term_summaries(parts: QuerySet[TestPart]) -> list[TermSummary]:
    """Return the summary of the term of each of `parts`, ordered by name."""
    current_meanings = Meaning.objects.filter(term=OuterRef("term"), retired=False)
    meaning_count = current_meanings.values("term").annotate(count=Count("*")).values("count")
    annotated_parts = parts.annotate(
        meaning_count=Coalesce(Subquery(meaning_count), 0),
        is_trained=Q(term__in=ModelVersion.objects.filter_active().values("term")),
    )
    rows = annotated_parts.order_by("term__key").values_list(
        "term",
        "term__name",
        "meaning_count",
        "size",
        "overlap",
        "is_trained",
        "term__meanings_complete",
        "label_counts",
    )
    return [TermSummary(*row) for row in rows]


def compute_coverage(parts: QuerySet[TestPart], terms: Sequence[TermSummary], unscored_term_count: int) -> Coverage:
    """Return the context counts of `parts`, whose summaries are `terms`."""

    def sum_label_counts(key: str) -> int:
        return sum(term.label_counts.get(key, 0) for term in terms)

    cut_count, uncut_count = _count_collected_overlap(parts)
    return Coverage(
        context_count=sum(term.context_count for term in terms),
        unjudged_count=sum_label_counts(UNJUDGED_KEY),
        cannot_tell_count=sum_label_counts(Verdict.CANNOT_TELL),
        disputed_count=sum_label_counts(Verdict.DISPUTED),
        other_count=sum_label_counts(Verdict.OTHER),
        untrained_count=sum(term.context_count for term in terms if not term.is_trained),
        program_judged_count=sum_label_counts(PROGRAM_JUDGED_KEY),
        training_overlap_count=sum(term.training_overlap_count for term in terms) + uncut_count,
        double_labelled_count=sum_label_counts(DOUBLE_LABELLED_KEY),
        confirmed_count=sum_label_counts(CONFIRMED_KEY),
        retired_count=sum_label_counts(RETIRED_KEY),
        cut_overlap_count=cut_count,
        uncut_overlap_count=uncut_count,
        single_meaning_term_count=sum(not term.has_alternatives for term in terms),
        unscored_term_count=unscored_term_count,
    )


def count_training_overlap(parts: QuerySet[TestPart]) -> int:
    """Return `Coverage.training_overlap_count` for `parts`."""
    _, uncut_count = _count_collected_overlap(parts)
    return parts.aggregate(count=Sum("overlap", default=0))["count"] + uncut_count


def _count_collected_overlap(parts: QuerySet[TestPart]) -> tuple[int, int]:
    """Return how many contexts of `parts` were cut from the active models' collected data, and how many were not."""
    overlaps = CollectedOverlap.objects.filter(part__in=parts)
    overlap_rows = list(overlaps.values_list("part__term", "context_ids"))
    if not overlap_rows:
        return 0, 0
    versions = ModelVersion.objects.filter_active().filter(mode=Mode.M_WAY, term__in=overlaps.values("part__term"))
    inputs_by_term = dict(versions.values_list("term", "built_from"))
    cut_count = 0
    uncut_count = 0
    for term_id, context_ids in overlap_rows:
        if term_id in inputs_by_term:
            newest_cut_id = inputs_by_term[term_id].get(NEWEST_TEST_CONTEXT_KEY, 0)
            cut_count += sum(context_id <= newest_cut_id for context_id in context_ids)
            uncut_count += sum(context_id > newest_cut_id for context_id in context_ids)
    return cut_count, uncut_count

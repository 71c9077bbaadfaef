"""Quality checks of a term's collected documents: the reliability of each seed phrase and site, and likely problems."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labeling.corpus.models import Exclusion, Split, TestSet
from labeling.corpus.services.exclusions import ExclusionFilter
from labeling.crawling.url_validation import get_site_name
from labeling.evaluation.scoring import SCORED_VERDICTS
from labeling.inventory.models import Meaning, SeedPhrase, Term

MIN_TRAINING_DOCUMENTS = 8
MIN_JUDGED_DOCUMENTS = 3
MIN_PREDICTED_DOCUMENTS = 5
MIN_SINGLE_MEANING_JUDGMENTS = 10
DOMINANT_SITE_SHARE = 0.25
MIN_DOMINANT_SITE_DOCUMENTS = 3
"""A site dominates a meaning if it supplies both this many and `DOMINANT_SITE_SHARE` of the meaning's documents."""


@dataclass
class OriginStatistics:
    """Counts of the documents from one origin (a seed phrase or a site), and of their confirmed assumed labels."""

    kind: str
    """`Exclusion.Kind.SEED` or `Exclusion.Kind.SITE`."""
    value: str
    """The seed phrase, or the site's name."""
    is_excluded: bool = False
    document_counts: Counter[str] = field(default_factory=Counter)
    """By the name of the assumed meaning."""
    judged_count: int = 0
    editor_confirmed_count: int = 0
    predicted_count: int = 0
    model_confirmed_count: int = 0

    @property
    def document_count(self) -> int:
        return self.document_counts.total()

    def add_document(self, meaning_name: str, editors_confirm: bool | None, model_confirms: bool | None) -> None:
        """Count a document assumed to have `meaning_name`. A confirmation is None if the label was not checked."""
        self.document_counts[meaning_name] += 1
        if editors_confirm is not None:
            self.judged_count += 1
            self.editor_confirmed_count += editors_confirm
        if model_confirms is not None:
            self.predicted_count += 1
            self.model_confirmed_count += model_confirms

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics under their keys in the API."""
        return {
            "kind": self.kind,
            "value": self.value,
            "excluded": self.is_excluded,
            "documents": self.document_count,
            "judged": self.judged_count,
            "confirmed_by_editors": self.editor_confirmed_count,
            "modelled": self.predicted_count,
            "confirmed_by_model": self.model_confirmed_count,
        }


class DataQualityProblem(NamedTuple):
    """A warning for admins, with the origin that causes it if there is one."""

    message: str
    origin: OriginStatistics | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the problem under its keys in the API."""
        return {"message": self.message, "origin": self.origin.to_dict() if self.origin else None}


class DataQualityReport(NamedTuple):
    """The result of `check_data_quality`."""

    seed_phrases: list[OriginStatistics]
    sites: list[OriginStatistics]
    """Ordered by document count, highest first."""
    problems: list[DataQualityProblem]

    def to_dict(self) -> dict[str, Any]:
        """Return the report under its keys in the API."""
        return {
            "seeds": [origin.to_dict() for origin in self.seed_phrases],
            "sites": [origin.to_dict() for origin in self.sites],
            "problems": [problem.to_dict() for problem in self.problems],
        }


@dataclass
class _HitStatistics:
    """Counts of a term's hits by origin and by the name of the assumed meaning."""

    exclusions: ExclusionFilter
    origins: dict[tuple[str, str], OriginStatistics] = field(default_factory=dict)
    document_counts: Counter[str] = field(default_factory=Counter)
    training_document_counts: Counter[str] = field(default_factory=Counter)
    wiki_sites: set[str] = field(default_factory=set)

    def get_or_add_origin(self, kind: str, value: str) -> OriginStatistics:
        if (kind, value) not in self.origins:
            is_excluded = value in self.exclusions.values_by_kind.get(kind, ())
            self.origins[kind, value] = OriginStatistics(kind, value, is_excluded)
        return self.origins[kind, value]

    def list_origins(self, kind: str) -> list[OriginStatistics]:
        return [origin for origin in self.origins.values() if origin.kind == kind]


def check_data_quality(term: Term) -> DataQualityReport:
    """Return the statistics of the seed phrases and sites of `term`, and the problems that they indicate."""
    meanings = term.get_current_meanings()
    statistics = _count_hits(term, meanings)
    seed_phrases = statistics.list_origins(Exclusion.Kind.SEED)
    sites = sorted(statistics.list_origins(Exclusion.Kind.SITE), key=lambda site: -site.document_count)
    problems = [
        *_find_unreliable_origins(seed_phrases + sites),
        *_find_dominant_sites(sites, statistics),
        *_find_sparse_meanings(meanings, statistics),
        *_find_unchecked_single_meaning(term, meanings, statistics),
    ]
    return DataQualityReport(seed_phrases, sites, problems)


def _count_hits(term: Term, meanings: Sequence[Meaning]) -> _HitStatistics:
    """Count the hits of `term` for `meanings`. Seed phrases and excluded origins are listed even without hits."""
    statistics = _HitStatistics(ExclusionFilter(term))
    for seed_phrase in SeedPhrase.objects.filter(meaning__in=meanings).values_list("text", flat=True):
        statistics.get_or_add_origin(Exclusion.Kind.SEED, seed_phrase)
    for kind, value in term.exclusions.exclude(kind=Exclusion.Kind.DOCUMENT).values_list("kind", "value"):
        statistics.get_or_add_origin(kind, value)

    judged_contexts = term.contexts.filter(document__isnull=False, verdict__in=SCORED_VERDICTS)
    editorial_labels = dict(judged_contexts.values_list("document", "meanings"))
    hits = term.hits.filter(meaning__in=meanings).values_list(
        "document", "document__url", "document__side", "meaning", "meaning__name", "found_by", "confirmed", "source"
    )
    for document_id, url, side, meaning_id, meaning_name, seed_phrase, model_confirms, source_name in hits:
        statistics.document_counts[meaning_name] += 1
        if side == Split.TRAIN and not statistics.exclusions.is_excluded(document_id, url, seed_phrase):
            statistics.training_document_counts[meaning_name] += 1

        origins = [statistics.get_or_add_origin(Exclusion.Kind.SEED, seed_phrase)]
        site_name = get_site_name(url)
        if site_name:
            origins.append(statistics.get_or_add_origin(Exclusion.Kind.SITE, site_name))
        if source_name == "wikipedia":
            statistics.wiki_sites.add(site_name)

        editors_confirm = meaning_id in editorial_labels[document_id] if document_id in editorial_labels else None
        for origin in origins:
            origin.add_document(meaning_name, editors_confirm, model_confirms)
    return statistics


def _find_unreliable_origins(origins: Sequence[OriginStatistics]) -> list[DataQualityProblem]:
    """Report each of `origins` for which fewer than half of the checked assumed labels are confirmed.

    Editors' judgments are used if there are enough of them, and otherwise the model's predictions.
    """
    problems = []
    for origin in origins:
        if origin.is_excluded:
            continue
        if origin.judged_count >= MIN_JUDGED_DOCUMENTS:
            subject = "Editors confirm"
            checked_count = origin.judged_count
            confirmed_count = origin.editor_confirmed_count
        elif origin.predicted_count >= MIN_PREDICTED_DOCUMENTS:
            subject = "The model confirms"
            checked_count = origin.predicted_count
            confirmed_count = origin.model_confirmed_count
        else:
            continue
        if confirmed_count < checked_count / 2:
            amount = f"only {confirmed_count}" if confirmed_count else "none"
            message = (
                f"{subject} {amount} of {checked_count} documents from “{origin.value}”. It may find something else."
            )
            problems.append(DataQualityProblem(message, origin))
    return problems


def _find_dominant_sites(sites: Sequence[OriginStatistics], statistics: _HitStatistics) -> list[DataQualityProblem]:
    """Report each of `sites` that dominates several meanings, since its boilerplate makes their documents alike."""
    problems = []
    for site in sites:
        # An encyclopaedia is expected to supply every meaning.
        if site.is_excluded or site.value in statistics.wiki_sites:
            continue
        dominated_meanings = [
            name
            for name, count in site.document_counts.items()
            if count >= MIN_DOMINANT_SITE_DOCUMENTS and count >= DOMINANT_SITE_SHARE * statistics.document_counts[name]
        ]
        if len(dominated_meanings) > 1:
            names = " and ".join(dominated_meanings)
            message = f"{site.value} gave much of the text for {names}. Its own wording may blur them."
            problems.append(DataQualityProblem(message, site))
    return problems


def _find_sparse_meanings(meanings: Sequence[Meaning], statistics: _HitStatistics) -> list[DataQualityProblem]:
    """Report each of `meanings` with fewer than `MIN_TRAINING_DOCUMENTS`, unless nothing has been collected yet."""
    if not statistics.document_counts:
        return []
    problems = []
    for meaning in meanings:
        count = statistics.training_document_counts[meaning.name]
        if count < MIN_TRAINING_DOCUMENTS:
            message = f"{meaning} has too few training documents: {count}. Add seed phrases or sources."
            problems.append(DataQualityProblem(message))
    return problems


def _find_unchecked_single_meaning(
    term: Term, meanings: Sequence[Meaning], statistics: _HitStatistics
) -> list[DataQualityProblem]:
    """Report a collected `term` with one meaning until enough contexts that no seed phrase chose are judged."""
    if len(meanings) != 1 or not statistics.document_counts:
        return []
    judged_contexts = term.contexts.filter(split=Split.TEST, verdict__in=SCORED_VERDICTS)
    if judged_contexts.exclude(test_set__kind=TestSet.Kind.SEEDS).count() >= MIN_SINGLE_MEANING_JUDGMENTS:
        return []
    message = (
        f"With one meaning, agreeing with the seed phrases does not show that the model tells {meanings[0]} from "
        f"“other”. Judge at least {MIN_SINGLE_MEANING_JUDGMENTS} contexts of a natural sample or an imported test set."
    )
    return [DataQualityProblem(message)]

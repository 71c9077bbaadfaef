"""Each term's stage on the way to an up-to-date model, and the job that gets it there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from labeling.accounts.models import SiteSettings
from labeling.corpus.models import LOCAL_SOURCE_NAME, Context, Document, Hit, Split, Verdict
from labeling.corpus.sources.registry import get_enabled_sources
from labeling.discovery.models import Candidate
from labeling.discovery.services import NO_NEW_CANDIDATES_MESSAGE
from labeling.inventory.models import Meaning, SeedPhrase, Term
from labeling.jobs.models import ACTIVE_STATES, Job, WorkState
from labeling.serving.models import Mode, ModelVersion
from labeling.training.provenance import COLLECTION_DIFFERENCES, Difference, SiteState, list_differences

_EXHAUSTED_SOURCES_PATTERN = re.compile(r"import (more )?documents", re.IGNORECASE)
"""Matches the advice of an "add test contexts" job that found fewer contexts than it was asked for."""


class TermStage(Enum):
    """How far a term has come towards an up-to-date model. The values are the labels that pages show."""

    WORKING = "Working"
    CHOOSING = "Choose meanings"
    NEEDS_MEANINGS = "Needs meanings"
    NEEDS_DOCUMENTS = "Needs documents"
    FAILED = "Failed"
    UNTRAINED = "Ready to train"
    STALE = "Out of date"
    PINNED = "Pinned to an earlier model"
    NO_EXAMPLES = "Trained without examples"
    TRAINED = "Trained"


@dataclass(frozen=True)
class TermStatus:
    """The data, jobs and models that a term has, from which its stage and its training job are derived."""

    term: Term
    job: Job | None
    """The running job, or else the first queued one, or else the newest."""
    active_version: ModelVersion | None
    """The M-way version that answers callers who name no provider."""
    differences: list[Difference]
    """Why `active_version` is out of date."""
    is_rolled_back: bool
    """Whether a rollback keeps `active_version` in place."""
    rejection_reason: str
    """Why a newer version, which is itself up to date, did not replace `active_version`."""
    documents_imported_at: datetime | None
    """When the newest local document was imported. All terms share the local documents."""
    has_web_source: bool
    has_candidates: bool
    has_seed_phrases: bool
    has_hits: bool
    has_examples: bool

    @property
    def has_document_source(self) -> bool:
        """Whether there is anything to collect from: local documents or an enabled web source."""
        return self.documents_imported_at is not None or self.has_web_source

    @property
    def is_described(self) -> bool:
        """Whether every current meaning has a description or a long form, which models can learn from."""
        return all(meaning.description or meaning.long_forms for meaning in self.term.get_current_meanings())

    @property
    def latest_result(self) -> Job | None:
        """The last job, if it has ended and neither the term nor the local documents have changed since."""
        job = self.job
        if job is None or job.finished_at is None:
            return None
        if self.documents_imported_at and self.documents_imported_at > job.finished_at:
            return None
        return job if max(self.term.changed_at, self.term.edited_at) <= job.finished_at else None

    @property
    def has_failed(self) -> bool:
        """Whether `latest_result` is a failure. Running out of test documents is none."""
        job = self.latest_result
        return job is not None and job.state == WorkState.FAILED and not self.has_exhausted_sources

    @property
    def has_exhausted_sources(self) -> bool:
        """Whether the last job ran out of documents for test contexts, and none has been imported since."""
        job = self.job
        if job is None or job.kind != "add test contexts" or job.finished_at is None:
            return False
        if self.documents_imported_at and self.documents_imported_at > job.finished_at:
            return False
        return bool(_EXHAUSTED_SOURCES_PATTERN.search(job.message))

    @property
    def can_add_contexts(self) -> bool:
        """Whether a source may have more contexts for the natural sample."""
        return self.has_document_source and not self.has_exhausted_sources

    @property
    def found_no_new_meaning(self) -> bool:
        """Whether `latest_result` is a search for meanings that found only those which the term has."""
        job = self.latest_result
        return job is not None and job.message.startswith(NO_NEW_CANDIDATES_MESSAGE)

    @property
    def stage(self) -> TermStage:
        """The term's stage. The checks run in order of precedence."""
        if self.job and self.job.is_active:
            return TermStage.WORKING
        if self.has_candidates:
            return TermStage.CHOOSING
        if not self.term.get_current_meanings():
            return TermStage.NEEDS_MEANINGS
        has_data = self.active_version or self.has_hits or self.has_examples
        if self.has_seed_phrases and not (has_data or self.has_document_source or self.is_described):
            return TermStage.NEEDS_DOCUMENTS
        if self.has_failed:
            return TermStage.FAILED
        return self._get_model_stage(self.active_version) if self.active_version else TermStage.UNTRAINED

    def _get_model_stage(self, active_version: ModelVersion) -> TermStage:
        if self.is_rolled_back or self.rejection_reason:
            return TermStage.PINNED
        if self.differences:
            return TermStage.STALE
        example_count = active_version.trained_on.get("editorial", 0) + active_version.trained_on.get("assumed", 0)
        return TermStage.TRAINED if example_count else TermStage.NO_EXAMPLES

    @property
    def needs_training(self) -> bool:
        """Whether the term has meanings but no up-to-date model, and a training that starts now would give it one."""
        if self.stage == TermStage.WORKING or self.is_rolled_back or self.rejection_reason:
            return False
        is_outdated = self.active_version is None or bool(self.differences)
        return is_outdated and bool(self.term.get_current_meanings())

    @property
    def training_job_kind(self) -> str:
        """The kind of job that brings the models up to date: "learn" to collect first, or else "train".

        Unlike "collect and train", "learn" also trains if no document is found.
        """
        return "learn" if self._should_collect() else "train"

    def _should_collect(self) -> bool:
        if not self.has_document_source:
            return False
        if COLLECTION_DIFFERENCES.intersection(self.differences):
            return True
        if self.has_hits or hasattr(self.term, "collection"):
            # Collecting the same documents again is slow, so it is done only if there is no other reason to train.
            return self.active_version is not None and not self.differences
        # Imported examples are supplemented from the user's own documents, but not from the web unasked.
        return self.documents_imported_at is not None or not self.has_examples


def get_seeded_terms() -> QuerySet[Term]:
    """Return the terms with a seed phrase or a long form for a current meaning. Both give assumed labels."""
    meanings = Meaning.objects.filter(retired=False).select_related("term").only("name", "aliases", "term__name")
    glossary_term_ids = {meaning.term_id for meaning in meanings if meaning.long_forms}
    return Term.objects.filter(_build_seed_phrase_condition() | Q(pk__in=glossary_term_ids))


def _build_seed_phrase_condition() -> Exists:
    """Return the condition that the term of the outer query has a seed phrase for a current meaning."""
    return Exists(SeedPhrase.objects.filter(meaning__term=OuterRef("pk"), meaning__retired=False))


def _get_training_examples() -> QuerySet[Context]:
    """Return the training contexts that have an editorial or an assumed label."""
    has_editorial_label = Q(verdict__in=[Verdict.MEANING, Verdict.OTHER])
    has_assumed_label = Q(verdict="", assumed__isnull=False)
    return Context.objects.filter(has_editorial_label | has_assumed_label, split=Split.TRAIN)


def get_term_statuses(term_ids: Iterable[int]) -> list[TermStatus]:
    """Return the statuses of `term_ids`, ordered by name.

    The number of queries is constant, plus one search for each term that was collected before the last import.
    """
    term_ids = list(term_ids)
    same_term = Q(term=OuterRef("pk"))
    newest_jobs = Job.objects.filter(same_term).values("id")
    active_jobs = newest_jobs.filter(state__in=ACTIVE_STATES).order_by("-state", "id")  # running, then queued
    active_provider_versions = ModelVersion.objects.filter(
        same_term, mode=Mode.M_WAY, provider=OuterRef("active_model__provider")
    )
    terms = (
        Term.objects.filter(pk__in=term_ids)
        .select_related("collection", "active_model", "assignment")
        .prefetch_related("meanings__seed_phrases")
        .annotate(
            active_job_id=Subquery(active_jobs[:1]),
            newest_job_id=Subquery(newest_jobs[:1]),
            active_version_id=Subquery(
                ModelVersion.objects.filter_active().filter(same_term, mode=Mode.M_WAY).values("id")
            ),
            newest_version_id=Subquery(active_provider_versions.order_by("-trained_at").values("id")[:1]),
            has_seed_phrases=_build_seed_phrase_condition(),
            has_candidates=Exists(Candidate.objects.filter(same_term)),
            has_hits=Exists(Hit.objects.filter(same_term)),
            has_examples=Exists(_get_training_examples().filter(same_term)),
        )
    )
    job_ids_by_term = {term.pk: term.active_job_id or term.newest_job_id for term in terms}
    jobs_by_id = Job.objects.in_bulk(job_ids_by_term.values())
    version_ids = {term.active_version_id for term in terms} | {term.newest_version_id for term in terms}
    versions_by_id = ModelVersion.objects.in_bulk(version_ids)
    sources = get_enabled_sources()
    newest_document = Document.objects.filter(source=LOCAL_SOURCE_NAME).only("created_at").last()
    site = SiteState(
        default_provider=SiteSettings.load().default_provider,
        source_names=sorted(source.name for source in sources),
        newest_document_id=newest_document.pk if newest_document else 0,
    )

    statuses = []
    for term in terms:
        active_version = versions_by_id.get(term.active_version_id)
        collection = getattr(term, "collection", None)
        differences = list_differences(term, active_version, collection, site) if active_version else []
        rejection_reason = ""
        if differences and term.newest_version_id != term.active_version_id:
            newest_version = versions_by_id[term.newest_version_id]
            is_newest_current = not list_differences(term, newest_version, collection, site)
            rejection_reason = newest_version.rejection_reason if is_newest_current else ""
        status = TermStatus(
            term=term,
            job=jobs_by_id.get(job_ids_by_term[term.pk]),
            active_version=active_version,
            differences=differences,
            is_rolled_back=active_version is not None and term.active_model.is_held,
            rejection_reason=rejection_reason,
            documents_imported_at=newest_document.created_at if newest_document else None,
            has_web_source=any(source.is_web for source in sources),
            has_candidates=term.has_candidates,
            has_seed_phrases=term.has_seed_phrases,
            has_hits=term.has_hits,
            has_examples=term.has_examples,
        )
        statuses.append(status)
    return statuses

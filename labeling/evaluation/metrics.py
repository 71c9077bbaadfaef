"""The metrics of the served models on one test set, against the current labels. Test sets are never pooled."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum, TextField, Value
from django.db.models.functions import Cast, Coalesce

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.corpus.models import TestPart, TestSet
from labeling.evaluation.count_cache import refresh_counts
from labeling.evaluation.coverage import Coverage, TermSummary, compute_coverage, load_term_summaries
from labeling.evaluation.default_test_set import select_default_test_set
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import (
    ASSUMED,
    EDITORIAL,
    LABEL_KINDS,
    OUTCOME_DTYPE,
    apply_min_confidence,
    filter_unscored_parts,
)
from labeling.serving.models import ActiveModel, Mode, ModelVersion, ModelVersionQuerySet
from providers.base import Array
from providers.metrics.accuracy import Accuracy, OutcomeCounts
from providers.metrics.comparison import compute_share
from providers.text.tokenization import normalize_name

ACTIVE_MODELS = ""
"""In the place of a provider's name: what callers get who name none, each term's active model with its threshold."""

type TableRow = dict[str, Any]
"""Plain values by column name. The names are also CSV headers and JSON keys. Shares are 0 to 1; None is undefined."""
type TableRows = list[TableRow]


class Scenario(NamedTuple):
    """What one accuracy figure measures: a provider, in one mode, against one kind of label."""

    provider: str
    """`ACTIVE_MODELS`, or the name of a provider or of an imported system."""
    mode: str = Mode.M_WAY
    label_kind: str = EDITORIAL


type _CountsByScenario = dict[Scenario, dict[int, OutcomeCounts]]


def filter_versions(provider: str) -> ModelVersionQuerySet:
    """Return the versions that answer callers who name `provider`, which may be `ACTIVE_MODELS`."""
    if provider == ACTIVE_MODELS:
        return ModelVersion.objects.filter_active()
    return ModelVersion.objects.filter_served().filter(provider=provider)


class EvaluationMetrics:
    """The metrics on `test_set`, limited to the terms of `category` and `language`, or to `term_id`, if given.

    The constructor refreshes stale counts. Each property then costs a fixed number of queries, however many terms and
    judgments there are. A `provider` is `ACTIVE_MODELS`, or the name of a provider or of an imported system.
    """

    def __init__(self, test_set: TestSet, category: str = "", language: str = "", term_id: int | None = None) -> None:
        self.test_set = test_set
        self.parts: QuerySet[TestPart] = test_set.parts.all()
        if category:
            self.parts = self.parts.filter(term__category=category)
        if language:
            self.parts = self.parts.filter(term__language=language)
        if term_id:
            self.parts = self.parts.filter(term=term_id)
        # Read before the counts, so that a scoring job which ends in between cannot make old counts look complete.
        self.unscored_term_ids = set(filter_unscored_parts(self.parts).values_list("term", flat=True))
        refresh_counts(self.parts)

    @cached_property
    def terms(self) -> list[TermSummary]:
        """The terms that have contexts in the test set, ordered by name."""
        return load_term_summaries(self.parts)

    @cached_property
    def counts_by_scenario(self) -> _CountsByScenario:
        """The named providers' outcome counts by scenario and term id. A term that a provider lacks is absent."""
        rows = self.get_runs().values_list("provider", "mode", "part__term", Cast("counts", TextField()))
        return self._decode_counts(rows)

    @cached_property
    def _active_counts_by_scenario(self) -> _CountsByScenario:
        runs = self._get_provider_runs(ACTIVE_MODELS)
        rows = runs.values_list("version__mode", "part__term", Cast("policy_counts", TextField()))
        return self._decode_counts((ACTIVE_MODELS, *row) for row in rows)

    def _decode_counts(self, rows: Iterable[tuple[Any, ...]]) -> _CountsByScenario:
        """Group `rows` of a provider, a mode, a term id and a run's counts as JSON."""
        single_meaning_ids = {term.term_id for term in self.terms if not term.has_alternatives}
        # Plain tuples as keys, and the JSON decoded by msgspec, because there can be tens of thousands of runs.
        counts: dict[tuple[str, str, str], dict[int, OutcomeCounts]] = defaultdict(dict)
        for provider, mode, term_id, counts_json in rows:
            for label_kind, values in msgspec.json.decode(counts_json).items():
                if label_kind == EDITORIAL or term_id not in single_meaning_ids:
                    counts[provider, mode, label_kind][term_id] = OutcomeCounts(*values)
        scenarios = sorted((Scenario(*key) for key in counts), key=_get_scenario_sort_key)
        return {scenario: counts[scenario] for scenario in scenarios}

    @cached_property
    def providers(self) -> list[str]:
        """The names of the providers and imported systems that have been scored, in alphabetical order."""
        return sorted(self.get_runs().values_list("provider", flat=True).distinct())

    @cached_property
    def active_models(self) -> dict[int, tuple[str, float]]:
        """The provider and the minimum confidence of each trained term's active model, by term id."""
        trained_ids = {term.term_id for term in self.terms if term.is_trained}
        active_models = ActiveModel.objects.filter(term__in=self.parts.values("term"))
        rows = active_models.values_list("term", "provider", "min_confidence")
        return {term_id: (provider, threshold) for term_id, provider, threshold in rows if term_id in trained_ids}

    @cached_property
    def active_providers(self) -> dict[str, int]:
        """The number of terms for which each provider is active, highest first."""
        term_counts = Counter(provider for provider, _ in self.active_models.values())
        return dict(sorted(term_counts.items(), key=lambda item: (-item[1], item[0])))

    @cached_property
    def fallbacks(self) -> dict[Scenario, dict[int, str]]:
        """The provider that was fitted for want of an encoder, by term id, in each editorial scenario that has one."""
        versions = ModelVersion.objects.filter_served().filter(term__in=self.parts.values("term"))
        rows = versions.filter(facts__has_key="fallback_provider").values_list(
            "provider", "mode", "term", "facts__fallback_provider"
        )
        fallbacks: dict[Scenario, dict[int, str]] = defaultdict(dict)
        for provider, mode, term_id, fallback_provider in rows:
            fallbacks[Scenario(provider, mode)][term_id] = fallback_provider
            if provider == self.get_term_provider(ACTIVE_MODELS, term_id):
                fallbacks[Scenario(ACTIVE_MODELS, mode)][term_id] = fallback_provider
        return dict(fallbacks)

    @cached_property
    def coverage(self) -> Coverage:
        """The context counts of all terms together."""
        return compute_coverage(self.parts, self.terms, len(self.unscored_term_ids))

    def format_provider(self, provider: str) -> str:
        """Return `provider` or, for `ACTIVE_MODELS`, the names of `active_providers`, separated by commas."""
        return ", ".join(self.active_providers) if provider == ACTIVE_MODELS else provider

    def get_term_provider(self, provider: str, term_id: int) -> str:
        """Return `provider` or, for `ACTIVE_MODELS`, the one that is active for the term `term_id`, if any."""
        if provider == ACTIVE_MODELS and term_id in self.active_models:
            provider, _ = self.active_models[term_id]
        return provider

    def describe_fallbacks(self, provider: str, mode: str = Mode.M_WAY) -> str | None:
        """Return what was fitted in the place of `provider`, as "naive-bayes for 2 terms", or None if nothing was."""
        term_counts = Counter(self.fallbacks.get(Scenario(provider, mode), {}).values())
        phrases = [f"{name} for {count:,} term{'s' if count > 1 else ''}" for name, count in term_counts.items()]
        return ", ".join(sorted(phrases)) or None

    def get_runs(self) -> QuerySet[Any]:
        """Return the runs of served model versions and of imported systems, annotated with `provider` and `mode`."""
        is_served_or_imported = Q(version__in=ModelVersion.objects.filter_served()) | Q(version=None)
        return Run.objects.filter(is_served_or_imported, part__in=self.parts).annotate(
            provider=Coalesce("version__provider", "system"),
            mode=Coalesce("version__mode", Value(Mode.M_WAY)),
        )

    def _get_provider_runs(self, provider: str) -> QuerySet[Any]:
        if provider == ACTIVE_MODELS:
            is_active = Exists(ModelVersion.objects.filter_active().filter(pk=OuterRef("version")))
            return Run.objects.filter(is_active, part__in=self.parts)
        return self.get_runs().filter(provider=provider)

    def get_m_way_runs(self, provider: str) -> QuerySet[Any]:
        """Return the M-way runs of `provider`: at most one for each term."""
        return self._get_provider_runs(provider).exclude(version__mode=Mode.BINARY)

    def get_min_confidence(self, provider: str, term_id: int) -> float:
        """Return the confidence below which callers of `provider` get an abstention for the term `term_id`."""
        if provider != ACTIVE_MODELS or term_id not in self.active_models:
            return 0
        _, min_confidence = self.active_models[term_id]
        return min_confidence

    def get_term_counts(self, scenario: Scenario) -> dict[int, OutcomeCounts]:
        """Return the outcome counts of `scenario` by term id."""
        counts = self._active_counts_by_scenario if scenario.provider == ACTIVE_MODELS else self.counts_by_scenario
        return counts.get(scenario, {})

    def get_accuracy(self, scenario: Scenario) -> Accuracy:
        """Return the accuracy of `scenario` over all terms."""
        return Accuracy.from_counts(self.get_term_counts(scenario).values())

    def load_term_outcomes(self, provider: str) -> dict[int, Array]:
        """Return the M-way `OUTCOME_DTYPE` records of `provider` by term id: one for each judged context."""
        outcomes_by_term = {}
        for term_id, packed_outcomes in self.get_m_way_runs(provider).values_list("part__term", "outcomes"):
            outcomes = np.frombuffer(packed_outcomes, OUTCOME_DTYPE)
            min_confidence = self.get_min_confidence(provider, term_id)
            outcomes_by_term[term_id] = apply_min_confidence(outcomes, min_confidence) if min_confidence else outcomes
        return outcomes_by_term

    def load_outcomes(self, provider: str) -> Array:
        """Return the records of `load_term_outcomes` as one array."""
        return np.frombuffer(b"".join(self.load_term_outcomes(provider).values()), OUTCOME_DTYPE)

    def count_unanswerable_contexts(self, provider: str) -> int:
        """Return the number of contexts labelled "other" in the terms for which `provider` cannot give that answer."""
        if not self.coverage.other_count:
            return 0
        capable_runs = self.get_m_way_runs(provider).filter(can_answer_other=True)
        capable_term_ids = set(capable_runs.values_list("part__term", flat=True))
        return sum(term.other_count for term in self.terms if term.term_id not in capable_term_ids)

    def build_accuracy_rows(self, provider: str | None = None) -> TableRows:
        """Return a row for each scenario of `provider` that has a scored context. None means all named providers."""
        counts = self._active_counts_by_scenario if provider == ACTIVE_MODELS else self.counts_by_scenario
        rows = []
        for scenario, term_counts in counts.items():
            if provider is not None and scenario.provider != provider:
                continue
            accuracy = self.get_accuracy(scenario)
            if accuracy.n:
                rows.append(
                    {
                        "test_set": self.test_set.name,
                        "provider": self.format_provider(scenario.provider),
                        "mode": scenario.mode,
                        "labels": scenario.label_kind,
                        **accuracy.to_dict(),
                        "terms": len(term_counts),
                        "fallback": self.describe_fallbacks(scenario.provider, scenario.mode),
                    }
                )
        return rows


def _get_scenario_sort_key(scenario: Scenario) -> tuple[str, bool, int]:
    """Order by provider name, then M-way before binary, then editorial before assumed labels."""
    return scenario.provider, scenario.mode != Mode.M_WAY, LABEL_KINDS.index(scenario.label_kind)


@dataclass
class EvaluationFilter:
    """The selection that a dashboard shows: a test set, a category and a language of terms, and a provider.

    The fields hold the requested values, and are empty for the default. The properties resolve them.
    """

    test_set_id: int | None = None
    category: str = ""
    language: str = ""
    requested_provider: str = ""
    term_id: int | None = None
    """Limits the metrics to one term, which makes them faster to load."""

    @cached_property
    def site_settings(self) -> SiteSettings:
        return SiteSettings.load()

    @cached_property
    def test_sets(self) -> list[Any]:
        """All test sets, newest first, annotated with `context_count`."""
        return list(TestSet.objects.annotate(context_count=Sum("parts__size", default=0)).order_by("-id"))

    @cached_property
    def test_set(self) -> TestSet | None:
        """The requested test set. The default is that of `select_default_test_set`."""
        if self.test_set_id is None:
            return select_default_test_set(self.test_sets)
        for test_set in self.test_sets:
            if test_set.pk == self.test_set_id:
                return test_set
        raise UserError(f"There is no test set {self.test_set_id}.", "not_found")

    @cached_property
    def metrics(self) -> EvaluationMetrics:
        """The metrics of the selected terms. Raises `UserError` if there is no test set."""
        if self.test_set is None:
            raise UserError("There is no test set yet. Collect for a term, or import test examples.", "not_found")
        return EvaluationMetrics(self.test_set, self.category, self.language, self.term_id)

    @property
    def is_filtered(self) -> bool:
        """Whether it selects only some of the test set's terms."""
        return bool(self.category or self.language)

    @property
    def has_results(self) -> bool:
        """Whether any provider or imported system has been scored on the selection."""
        return self.test_set is not None and bool(self.metrics.providers)

    @property
    def unscored_term_count(self) -> int:
        return len(self.metrics.unscored_term_ids) if self.test_set else 0

    @cached_property
    def provider(self) -> str:
        """The requested provider if it has been scored, or else `ACTIVE_MODELS`.

        If no selected term is trained, the default is the first imported system.
        """
        if not self.has_results:
            return ACTIVE_MODELS
        if self.requested_provider in self.metrics.providers:
            return self.requested_provider
        return ACTIVE_MODELS if self.metrics.active_models else self.metrics.providers[0]

    def require_results(self) -> None:
        """Raise `UserError` if no provider has been scored on the selection, or if the requested provider has not."""
        if self.unscored_term_count and self.requested_provider == ACTIVE_MODELS:
            return  # the figures are marked as incomplete
        if not self.has_results or self.requested_provider not in (ACTIVE_MODELS, self.provider):
            raise UserError("No such model has been scored on these contexts. Train first.", "not_found")

    @property
    def is_active(self) -> bool:
        """Whether it shows what callers get who name no provider."""
        return self.provider == ACTIVE_MODELS

    @property
    def provider_names(self) -> str:
        """The selected provider's name, or the names of the active models' providers."""
        return self.metrics.format_provider(self.provider)

    @cached_property
    def single_provider(self) -> str:
        """The one provider that policies and experiments are measured with.

        It is the selected one, or else the first scored among the policy's provider, the active ones and the rest.
        """
        metrics = self.metrics
        names = [self.provider, self.site_settings.default_provider, *metrics.active_providers, *metrics.providers]
        return next((name for name in names if name in metrics.providers), self.site_settings.default_provider)

    @cached_property
    def coverage(self) -> Coverage:
        """`metrics.coverage`, in which a term is untrained if the selected provider has no M-way model of it."""
        versions = filter_versions(self.provider).filter(mode=Mode.M_WAY)
        trained_ids = {*versions.values_list("term", flat=True), *self.metrics.get_term_counts(Scenario(self.provider))}
        untrained_count = sum(term.context_count for term in self.metrics.terms if term.term_id not in trained_ids)
        return replace(self.metrics.coverage, untrained_count=untrained_count)

    @cached_property
    def scenario(self) -> Scenario:
        """The provider's M-way scenario against editorial labels, or against assumed labels if none is judged yet."""
        editorial_scenario = Scenario(self.provider, Mode.M_WAY, EDITORIAL)
        if self.metrics.get_accuracy(editorial_scenario).n:
            return editorial_scenario
        return Scenario(self.provider, Mode.M_WAY, ASSUMED)


def find_test_sets(name: str | None = None) -> list[TestSet]:
    """Return all test sets, or only the one called `name`. Raises `UserError` if none has that name."""
    test_sets = list(TestSet.objects.all())
    if name is None:
        return test_sets
    matching_sets = [test_set for test_set in test_sets if test_set.key == normalize_name(name)]
    if not matching_sets:
        known_names = ", ".join(test_set.name for test_set in test_sets)
        advice = f"Choose from: {known_names}." if test_sets else "Import or collect one first."
        raise UserError(f"There is no test set “{name}”. {advice}", "not_found")
    return matching_sets


def build_share_columns(count: float, total: int) -> TableRow:
    """Return the columns `count`, `n`, `share`, `low` and `high` for `count` out of `total`, with a 95% interval."""
    return {"count": count, "n": total, **compute_share(count, total)}

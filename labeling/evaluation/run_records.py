"""The packed records of several providers' M-way runs, read in one query."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from labeling.evaluation.metrics import ACTIVE_MODELS, EvaluationMetrics
from labeling.evaluation.scoring import OUTCOME_DTYPE, apply_min_confidence
from labeling.serving.models import Mode
from providers.base import Array


def load_packed_records(
    metrics: EvaluationMetrics, providers: Collection[str], field_name: str
) -> dict[str, dict[int, bytes]]:
    """Return `field_name` ("answers" or "outcomes") of the runs of each of `providers`, by term id."""
    runs = metrics.get_runs().filter(mode=Mode.M_WAY, provider__in=providers)
    records: dict[str, dict[int, bytes]] = defaultdict(dict)
    for provider, term_id, packed_records in runs.values_list("provider", "part__term", field_name):
        records[provider][term_id] = packed_records
    return records


def load_outcomes_by_provider(metrics: EvaluationMetrics, providers: Collection[str]) -> dict[str, Array]:
    """Return what `metrics.load_outcomes` does for each of `providers`, which may include `ACTIVE_MODELS`.

    Terms are in the order of their ids, so the arrays of providers that have the same terms are aligned.
    """
    named_providers = set(providers) - {ACTIVE_MODELS}
    active_providers = set(metrics.active_providers) if ACTIVE_MODELS in providers else set()
    packed_outcomes = load_packed_records(metrics, named_providers | active_providers, "outcomes")
    outcomes = {}
    for provider in named_providers:
        joined_outcomes = b"".join(packed for _, packed in sorted(packed_outcomes[provider].items()))
        outcomes[provider] = np.frombuffer(joined_outcomes, OUTCOME_DTYPE)
    if ACTIVE_MODELS in providers:
        outcomes[ACTIVE_MODELS] = _join_active_outcomes(metrics, packed_outcomes)
    return outcomes


def _join_active_outcomes(metrics: EvaluationMetrics, packed_outcomes: dict[str, dict[int, bytes]]) -> Array:
    """Return the outcomes of each term's active model, with its threshold applied."""
    term_outcomes = []
    for term_id, (provider, min_confidence) in sorted(metrics.active_models.items()):
        outcomes = np.frombuffer(packed_outcomes[provider].get(term_id, b""), OUTCOME_DTYPE)
        term_outcomes.append(apply_min_confidence(outcomes, min_confidence) if min_confidence else outcomes)
    return np.frombuffer(b"".join(term_outcomes), OUTCOME_DTYPE)

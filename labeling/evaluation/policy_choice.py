"""The comparison of every trained provider's policies with what callers get now, on the same judged contexts."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeling.evaluation.metrics import ACTIVE_MODELS, EvaluationFilter, TableRows
from labeling.evaluation.policies import classify_outcomes
from labeling.serving.policy import VOTE_PROVIDER
from providers.base import Array
from providers.metrics.paired_utility import Estimate, PairedUtility, PolicyOutcomes
from providers.metrics.utility import ERROR_COSTS, POLICY_ALWAYS, POLICY_CONFIDENT, POLICY_VOTE

MIN_CONTEXT_SHARE = 0.9
"""A provider that is scored on fewer of the judged contexts is left out, so that it does not shrink the comparison."""


class Candidate(NamedTuple):
    """A policy that could be put in force."""

    provider: str
    policy: str
    """One of `POLICY_NAMES`."""
    outcomes: PolicyOutcomes


class Conclusion(StrEnum):
    """How the best candidate compares with the current policy. The values are part of the API."""

    BETTER = "better"
    TOO_CLOSE = "too_close"
    NOT_BETTER = "not_better"


class Proposal(NamedTuple):
    """The best candidate at one error cost."""

    cost_index: int
    candidate: Candidate
    gain: Estimate
    """Its utility minus that of the current policy, for one context."""

    @property
    def cost(self) -> float:
        return float(ERROR_COSTS[self.cost_index])

    @property
    def conclusion(self) -> Conclusion:
        if self.gain.value <= 0:
            return Conclusion.NOT_BETTER
        return Conclusion.BETTER if self.gain.low > 0 else Conclusion.TOO_CLOSE


@dataclass
class PolicyChoice:
    """The current policy and the candidates, all on the same contexts."""

    current: PolicyOutcomes
    """What callers get: each term's active model, with its threshold."""
    candidates: list[Candidate]
    """The earlier one wins a tie: the policy's provider comes first, and answering always before abstaining."""
    judged_count: int
    """The judged contexts of the trained terms, including those that some compared provider has not scored."""
    partial_providers: list[str]
    """The providers that are left out because of `MIN_CONTEXT_SHARE`."""

    @property
    def context_count(self) -> int:
        return len(self.current.outcomes)

    @cached_property
    def proposals(self) -> list[Proposal]:
        """The proposal at each of `ERROR_COSTS`."""
        best_candidates = [select_best(self.candidates, index) for index in range(len(ERROR_COSTS))]
        pairs = {candidate: PairedUtility(candidate.outcomes, self.current) for candidate in set(best_candidates)}
        return [
            Proposal(index, candidate, pairs[candidate].estimate_gain(index))
            for index, candidate in enumerate(best_candidates)
        ]

    @cached_property
    def best_answering(self) -> Candidate | None:
        """The best candidate that always answers."""
        return select_best_overall([candidate for candidate in self.candidates if candidate.policy == POLICY_ALWAYS])

    @cached_property
    def best_abstaining(self) -> Candidate | None:
        """The best candidate that can abstain."""
        return select_best_overall([candidate for candidate in self.candidates if candidate.policy != POLICY_ALWAYS])

    @cached_property
    def crossover(self) -> Estimate | None:
        """The error cost above which `best_abstaining` stays ahead of `best_answering`, if there is one."""
        if self.best_abstaining is None or self.best_answering is None:
            return None
        return PairedUtility(self.best_abstaining.outcomes, self.best_answering.outcomes).estimate_crossover()

    def build_proposal_rows(self) -> TableRows:
        """Return `proposals` under their keys in the API."""
        return [
            {
                "cost": proposal.cost,
                "policy": proposal.candidate.policy,
                "provider": proposal.candidate.provider,
                **proposal.candidate.outcomes.count_outcomes(proposal.cost_index),
                "gain": proposal.gain.value,
                "low": proposal.gain.low,
                "high": proposal.gain.high,
                "conclusion": proposal.conclusion,
            }
            for proposal in self.proposals
        ]


def select_best(candidates: list[Candidate], cost_index: int) -> Candidate:
    """Return the first of `candidates` that has the highest utility at `ERROR_COSTS[cost_index]`."""
    return max(candidates, key=lambda candidate: round(float(candidate.outcomes.utilities[cost_index]), 3))


def select_best_overall(candidates: list[Candidate]) -> Candidate | None:
    """Return the first of `candidates` that has the highest mean utility over `ERROR_COSTS`, or None if it is empty."""
    return max(candidates, key=lambda candidate: candidate.outcomes.utilities.mean(), default=None)


def build_policy_choice(
    evaluation_filter: EvaluationFilter, outcomes_by_provider: dict[str, Array]
) -> PolicyChoice | None:
    """Compare the `outcomes_by_provider` of `load_policy_outcomes`. Return None if no judged context counts."""
    provider_records = dict(outcomes_by_provider)
    current_records = provider_records.pop(ACTIVE_MODELS)
    judged_count = len(current_records)
    if not judged_count:
        return None

    is_compared = np.ones(judged_count, bool)
    aligned_records = {}
    partial_providers = []
    for provider, unaligned_records in provider_records.items():
        records, is_scored = _align_records(unaligned_records, current_records["context"])
        if provider == evaluation_filter.provider or is_scored.mean() >= MIN_CONTEXT_SHARE:
            aligned_records[provider] = records
            is_compared &= is_scored
        else:
            partial_providers.append(provider)
    if not aligned_records or not is_compared.any():
        return None

    candidates = []
    for provider, records in aligned_records.items():
        outcomes = classify_outcomes(records)[is_compared]
        if provider == VOTE_PROVIDER:
            candidates.append(Candidate(provider, POLICY_VOTE, PolicyOutcomes(outcomes)))
        else:
            confidences = records["confidence"][is_compared]
            candidates.append(Candidate(provider, POLICY_ALWAYS, PolicyOutcomes(outcomes)))
            candidates.append(Candidate(provider, POLICY_CONFIDENT, PolicyOutcomes(outcomes, confidences)))
    current = PolicyOutcomes(classify_outcomes(current_records)[is_compared])
    return PolicyChoice(current, candidates, judged_count, partial_providers)


def _align_records(records: Array, context_ids: Array) -> tuple[Array, Array]:
    """Return one of `records` for each of `context_ids`, and a mask of those that were found. The others are zeros."""
    if np.array_equal(records["context"], context_ids):
        return records, np.ones(len(context_ids), bool)
    _, record_indices, found_indices = np.intersect1d(
        records["context"], context_ids, assume_unique=True, return_indices=True
    )
    aligned_records = np.zeros(len(context_ids), records.dtype)
    aligned_records[found_indices] = records[record_indices]
    return aligned_records, aligned_records["context"] == context_ids

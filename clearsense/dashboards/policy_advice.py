"""The utility-crossover chart of a `PolicyChoice`, and the texts that go with it at each error cost."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clearsense.dashboards.crossover_chart import (
    COST_STEPS_BY_MAX_COST,
    FURTHER_COLORS,
    NEUTRAL_COLOR,
    PRIMARY_COLOR,
    SECONDARY_COLOR,
    CrossoverChart,
    Series,
    compute_utility_per_100,
    format_crossover_interval,
    format_decimal,
    select_max_cost,
)
from labeling.evaluation.metrics import TableRows
from labeling.evaluation.policy_choice import (
    Candidate,
    Conclusion,
    PolicyChoice,
    Proposal,
    select_best,
    select_best_overall,
)
from labeling.serving.policy import MAX_ERROR_COST
from providers.metrics.paired_utility import PolicyOutcomes
from providers.metrics.utility import (
    ERROR_COSTS,
    POLICY_ALWAYS,
    POLICY_CONFIDENT,
    POLICY_VOTE,
    compute_min_confidence,
)

POLICY_LABELS = {POLICY_ALWAYS: "always", POLICY_CONFIDENT: "when confident", POLICY_VOTE: "when agreed"}


@dataclass
class PolicyAdvice:
    """What the page and a report say about `choice`. They open at `saved_cost`."""

    choice: PolicyChoice
    saved_cost: float
    requested_max_cost: int | None = None

    @cached_property
    def chart(self) -> CrossoverChart:
        max_cost = self.requested_max_cost or select_max_cost(self.choice.crossover, self.saved_cost)
        series = [self._build_series(candidate, color) for candidate, color in self._select_colors(max_cost).items()]
        if self._current_candidate is None:
            series.append(Series("Current", "policy", self.choice.current, NEUTRAL_COLOR, is_thin=True, is_dashed=True))
        return CrossoverChart(series, self.choice.crossover, max_cost)

    @cached_property
    def states(self) -> list[dict[str, Any]]:
        """For each cost that the slider can have, all that depends on it. static/js/policy.js reads these keys."""
        step_count = round(self.chart.max_cost / self.chart.cost_step)
        costs = [round(step * self.chart.cost_step, 1) for step in range(step_count + 1)]
        return [self._build_state(proposal) for proposal in self.choice.proposals if proposal.cost in costs]

    @property
    def initial_state(self) -> dict[str, Any]:
        return min(self.states, key=lambda state: abs(state["cost"] - self.saved_cost))

    @property
    def other_max_cost(self) -> int:
        """The range of the cost axis that is not shown."""
        return next(max_cost for max_cost in COST_STEPS_BY_MAX_COST if max_cost != self.chart.max_cost)

    @property
    def crossover_description(self) -> str:
        """A sentence that says above which cost it pays to leave contexts unanswered, or "" if nothing compares."""
        if self.choice.best_abstaining is None or self.choice.best_answering is None:
            return ""
        abstaining = format_name(self.choice.best_abstaining)
        answering = format_name(self.choice.best_answering)
        return describe_crossover(self.chart, abstaining, answering)

    def build_utility_rows(self) -> TableRows:
        """Return the outcome counts and the total utility of every candidate at every cost."""
        return [
            {
                "policy": candidate.policy,
                "cost": cost,
                **candidate.outcomes.count_outcomes(cost_index),
                "utility": round(float(candidate.outcomes.utilities[cost_index]), 1),
                "name": format_name(candidate),
                "provider": candidate.provider,
            }
            for cost_index, cost in enumerate(ERROR_COSTS.tolist())
            for candidate in self.choice.candidates
        ]

    @cached_property
    def _current_candidate(self) -> Candidate | None:
        """The candidate whose outcomes are those of the current policy at every cost, if there is one."""
        for candidate in self.choice.candidates:
            has_fixed_outcomes = candidate.policy != POLICY_CONFIDENT
            if has_fixed_outcomes and np.array_equal(candidate.outcomes.outcomes, self.choice.current.outcomes):
                return candidate
        return None

    def _select_colors(self, max_cost: int) -> dict[Candidate, str]:
        """Return the few candidates to draw, with their colours.

        They are the two that cross, the current one, and those that are best at the most costs. If all these have one
        provider, the best candidate of another is added.
        """
        choice = self.choice
        crossing_colors = {choice.best_answering: SECONDARY_COLOR, choice.best_abstaining: PRIMARY_COLOR}
        colors = {candidate: color for candidate, color in crossing_colors.items() if candidate}
        if self._current_candidate:
            colors.setdefault(self._current_candidate, NEUTRAL_COLOR)
        win_counts = Counter(proposal.candidate for proposal in choice.proposals if proposal.cost <= max_cost)
        winners = [candidate for candidate, _ in win_counts.most_common() if candidate not in colors]
        colors.update(zip(winners, FURTHER_COLORS, strict=False))

        providers = {candidate.provider for candidate in colors}
        runner_up = select_best_overall([other for other in choice.candidates if other.provider not in providers])
        if runner_up and len(providers) == 1:
            colors[runner_up] = FURTHER_COLORS[0]
        return colors

    def _build_series(self, candidate: Candidate, color: str) -> Series:
        subtitle = POLICY_LABELS[candidate.policy]
        if candidate is self._current_candidate:
            subtitle = "always (now)" if candidate.policy == POLICY_ALWAYS else "served now"
        is_thin = candidate not in (self.choice.best_answering, self.choice.best_abstaining)
        return Series(candidate.provider, subtitle, candidate.outcomes, color, is_thin)

    def _build_state(self, proposal: Proposal) -> dict[str, Any]:
        candidate = proposal.candidate
        cost_index = proposal.cost_index
        return {
            "cost": proposal.cost,
            "label": f"{proposal.cost:g}",
            "policy": candidate.policy,
            "provider": candidate.provider,
            "conclusion": proposal.conclusion,
            "sentence": _describe_proposal(proposal),
            "evidence": self._describe_gain(proposal),
            "x": self.chart.compute_x(proposal.cost),
            "y": self.chart.compute_y(candidate.outcomes, cost_index),
            "comparison": [
                self._build_row("Current", "what callers get now", self.choice.current, cost_index),
                self._build_row(
                    "Best candidate" if proposal.conclusion == Conclusion.NOT_BETTER else "Proposed",
                    _describe_policy(candidate, proposal.cost),
                    candidate.outcomes,
                    cost_index,
                ),
            ],
            "ranking": self._rank_providers(cost_index),
        }

    def _rank_providers(self, cost_index: int) -> list[dict[str, Any]]:
        """Return a row for the best candidate of each provider at `ERROR_COSTS[cost_index]`, highest utility first."""
        candidates = list(self.choice.candidates)
        rows = []
        while candidates:
            best = select_best(candidates, cost_index)
            rows.append(self._build_row(best.provider, POLICY_LABELS[best.policy], best.outcomes, cost_index))
            candidates = [candidate for candidate in candidates if candidate.provider != best.provider]
        return rows

    def _build_row(self, title: str, subtitle: str, outcomes: PolicyOutcomes, cost_index: int) -> dict[str, Any]:
        """Return the texts of a row of templates/evaluation/policy_outcomes.html. Numbers are per 100 contexts."""
        counts = outcomes.count_outcomes(cost_index)
        shares = {name: format_decimal(100 * count / self.choice.context_count) for name, count in counts.items()}
        score = format_decimal(compute_utility_per_100(outcomes, cost_index))
        return {"title": title, "subtitle": subtitle, **shares, "score": score}

    def _describe_gain(self, proposal: Proposal) -> str:
        context_count = self.choice.context_count
        contexts = f"{context_count:,} judged context{'' if context_count == 1 else 's'}"
        if proposal.conclusion == Conclusion.NOT_BETTER:
            return f"No trained provider scores higher on the same {contexts}."
        gain, low, high = (format_decimal(100 * value) for value in proposal.gain)
        return f"It scores {gain} more per 100 than the current policy (95% interval: {low} to {high}, on {contexts})."


def format_name(candidate: Candidate) -> str:
    """Format `candidate` like "cascade when confident"."""
    return f"{candidate.provider} {POLICY_LABELS[candidate.policy]}"


def describe_crossover(chart: CrossoverChart, abstaining_name: str, answering_name: str) -> str:
    """Return a sentence that says where on `chart` the policy `abstaining_name` overtakes `answering_name`."""
    crossover = chart.crossover
    if crossover is None:
        return (
            f"No crossover: “{abstaining_name}” does not overtake “{answering_name}” up to a cost of {MAX_ERROR_COST}."
        )
    if crossover.value == 0:
        return f"No crossover: “{abstaining_name}” is ahead of “{answering_name}” at every cost above 0."
    return (
        f"Above a cost of {crossover.value:.1f} ({format_crossover_interval(crossover)}), "
        f"“{abstaining_name}” stays ahead of “{answering_name}”."
    )


def _describe_policy(candidate: Candidate, cost: float) -> str:
    if candidate.policy == POLICY_CONFIDENT:
        return f"{candidate.provider} when at least {compute_min_confidence(cost):.0%} confident"
    if candidate.policy == POLICY_VOTE:
        return "the vote when a majority agrees"
    return f"{candidate.provider} for every request"


def _describe_proposal(proposal: Proposal) -> str:
    """Return the conclusion at the cost of `proposal` as one sentence."""
    condition = f"If a wrong answer costs {proposal.cost:g}"
    policy = _describe_policy(proposal.candidate, proposal.cost)
    match proposal.conclusion:
        case Conclusion.BETTER:
            return f"{condition}, serve {policy}."
        case Conclusion.TOO_CLOSE:
            return f"{condition}, it is too close to call whether to serve {policy}."
        case Conclusion.NOT_BETTER:
            return f"{condition}, keep the current policy."

"""Agreement between editors: raw agreement, Krippendorff's alpha, Gwet's AC1 and Cohen's kappa."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Self

Unit = Sequence[Hashable]
"""The answers that one context received, one from each editor."""


class Agreement(NamedTuple):
    """Agreement coefficients. One is None if it is undefined, as alpha and kappa are when all answers are the same."""

    n: int
    """The number of units with at least two answers."""
    raw: float | None = None
    """The proportion of a unit's pairs of answers that agree, averaged over the units."""
    alpha: float | None = None
    """Krippendorff's alpha for nominal data."""
    ac1: float | None = None
    """Gwet's AC1, which unlike alpha and kappa stays high when one answer dominates and the editors agree on it."""
    kappa: float | None = None
    """Cohen's kappa. Only computed for paired units."""

    @classmethod
    def from_units(cls, *groups: Iterable[Unit], paired: bool = False) -> Self:
        """Compute the agreement on the units in `groups`. Units with a single answer are ignored.

        Chance agreement is estimated within each group, such as a term's units, because editors need no skill to avoid
        another term's meanings. Pass `paired=True` if every unit has the same two editors in the same order.
        """
        statistics = []
        for units in groups:
            comparable_units = [unit for unit in units if len(unit) > 1]
            if comparable_units:
                statistics.append(_compute_group_statistics(comparable_units))
        if not statistics:
            return cls(n=0)

        unit_counts = [group.unit_count for group in statistics]
        observed_per_unit = fmean([group.observed_per_unit for group in statistics], unit_counts)
        gwet_chance = fmean([group.gwet_chance for group in statistics], unit_counts)
        cohen_chance = fmean([group.cohen_chance for group in statistics], unit_counts)

        answer_counts = [group.answer_count for group in statistics]
        observed_per_answer = fmean([group.observed_per_answer for group in statistics], answer_counts)
        krippendorff_chance = fmean([group.krippendorff_chance for group in statistics], answer_counts)

        return cls(
            n=sum(unit_counts),
            raw=observed_per_unit,
            alpha=_correct_for_chance(observed_per_answer, krippendorff_chance),
            ac1=_correct_for_chance(observed_per_unit, gwet_chance),
            kappa=_correct_for_chance(observed_per_unit, cohen_chance) if paired else None,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the coefficients under the API's keys."""
        return {"n": self.n, "raw": self.raw, "alpha": self.alpha, "ac1": self.ac1, "kappa": self.kappa}


class _GroupStatistics(NamedTuple):
    """The observed agreement in one group of units, and the chance agreement as each coefficient defines it."""

    unit_count: int
    answer_count: int
    observed_per_unit: float
    """With every unit weighted equally, as in AC1 and kappa."""
    observed_per_answer: float
    """With every answer weighted equally, as in alpha."""
    gwet_chance: float
    cohen_chance: float
    krippendorff_chance: float


@dataclass(slots=True)
class _CategoryCounts:
    """How often one distinct answer was given in a group of units."""

    total_count: int = 0
    first_editor_count: int = 0
    mean_proportion: float = 0.0
    """Its proportion of a unit's answers, averaged over the units."""


def _count_categories(units: list[Unit]) -> list[_CategoryCounts]:
    """Return the counts of each distinct answer in `units`."""
    categories: dict[Hashable, _CategoryCounts] = {}
    for unit in units:
        answer_weight = 1 / len(unit) / len(units)
        for answer in unit:
            if answer not in categories:
                categories[answer] = _CategoryCounts()
            category = categories[answer]
            category.total_count += 1
            category.mean_proportion += answer_weight
        categories[unit[0]].first_editor_count += 1
    return list(categories.values())


def _compute_group_statistics(units: list[Unit]) -> _GroupStatistics:
    """Compute the observed and the chance agreement of `units`, each of which has at least two answers."""
    unit_count = len(units)
    answer_count = 0
    unit_agreement_sum = 0.0
    answer_agreement_sum = 0.0
    for unit in units:
        unit_size = len(unit)
        # Ordered pairs of equal answers. Each answer also equals itself, which does not count.
        agreeing_pair_count = sum(map(unit.count, unit)) - unit_size
        # The sum, over the unit's answers, of the proportion of the other answers that agree with it.
        answer_agreement = agreeing_pair_count / (unit_size - 1)
        answer_count += unit_size
        unit_agreement_sum += answer_agreement / unit_size
        answer_agreement_sum += answer_agreement

    categories = _count_categories(units)
    gwet_chance = 0.0
    cohen_chance = 0.0
    krippendorff_chance = 0.0
    for category in categories:
        second_editor_count = category.total_count - category.first_editor_count
        gwet_chance += category.mean_proportion * (1 - category.mean_proportion) / max(len(categories) - 1, 1)
        cohen_chance += category.first_editor_count * second_editor_count / unit_count**2
        krippendorff_chance += category.total_count * (category.total_count - 1) / (answer_count * (answer_count - 1))

    return _GroupStatistics(
        unit_count=unit_count,
        answer_count=answer_count,
        observed_per_unit=unit_agreement_sum / unit_count,
        observed_per_answer=answer_agreement_sum / answer_count,
        gwet_chance=gwet_chance,
        cohen_chance=cohen_chance,
        krippendorff_chance=krippendorff_chance,
    )


def _correct_for_chance(observed: float, chance: float) -> float | None:
    """Return the coefficient for the `observed` and the `chance` agreement, or None if `chance` is 1."""
    if chance >= 1 - 1e-12:
        return None
    return (observed - chance) / (1 - chance)

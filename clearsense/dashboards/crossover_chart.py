"""The layout of the utility-crossover chart, which templates/evaluation/crossover_chart.svg draws.

Horizontal positions are percentages of the plot's width and vertical ones are pixels, so the chart fits any width
while its text keeps its size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from labeling.serving.policy import MAX_ERROR_COST
from providers.metrics.paired_utility import Estimate, PolicyOutcomes
from providers.metrics.utility import ERROR_COSTS

COST_STEPS_BY_MAX_COST = {5: 0.1, MAX_ERROR_COST: 1}
"""The ranges that the cost axis can have. Every multiple of a range's step is one of `ERROR_COSTS`."""
COST_TICK_COUNT = 5
MAX_UTILITY_TICK_COUNT = 6
PLOT_TOP_PIXELS = 72
PLOT_BOTTOM_PIXELS = 340
LABEL_HEIGHT_PIXELS = 34
CROSSOVER_LABEL_MARGIN_PERCENT = 35
"""Closer than this to an end of the axis, the crossover's label is not centred, because it could overflow."""

# Each has a value for the light theme and one for the dark theme, and enough contrast to be used for text.
PRIMARY_COLOR = "light-dark(#4f46e5, #a3a6fa)"
SECONDARY_COLOR = "light-dark(#b45309, #f5a962)"
NEUTRAL_COLOR = "light-dark(#5f6373, #9ea2b2)"
FURTHER_COLORS = ("light-dark(#0f766e, #5ed4c4)", "light-dark(#be2d78, #f49ac8)", "light-dark(#0b6bad, #7cc4f5)")


class Series(NamedTuple):
    """A policy to draw, with the two lines of its label."""

    title: str
    subtitle: str
    outcomes: PolicyOutcomes
    color: str
    is_thin: bool = False
    is_dashed: bool = False


class Line(NamedTuple):
    """A series with its coordinates."""

    series: Series
    points: str
    end_y: float
    label_y: float


class Tick(NamedTuple):
    """A labelled position on an axis."""

    position: float
    label: str


class CrossoverMark(NamedTuple):
    """The coordinates and the texts of the crossover."""

    x: float
    y: float
    band_x: float
    band_width: float
    text_anchor: str
    title: str
    interval: str


@dataclass
class CrossoverChart:
    """The utility per 100 contexts of `series`, at error costs from 0 to `max_cost`."""

    series: Sequence[Series]
    """The first one passes through `crossover`."""
    crossover: Estimate | None
    max_cost: int

    plot_top = PLOT_TOP_PIXELS
    plot_bottom = PLOT_BOTTOM_PIXELS
    band_height = PLOT_BOTTOM_PIXELS - PLOT_TOP_PIXELS

    @cached_property
    def cost_indices(self) -> list[int]:
        """The indices of the `ERROR_COSTS` that are on the axis."""
        return [index for index, cost in enumerate(ERROR_COSTS.tolist()) if cost <= self.max_cost]

    @property
    def cost_step(self) -> float:
        return COST_STEPS_BY_MAX_COST[self.max_cost]

    @property
    def cost_ticks(self) -> list[Tick]:
        costs = range(0, self.max_cost + 1, self.max_cost // COST_TICK_COUNT)
        return [Tick(self.compute_x(cost), str(cost)) for cost in costs]

    @property
    def utility_ticks(self) -> list[Tick]:
        return [Tick(self._scale_utility(value), format_decimal(value, 0)) for value in self._tick_utilities]

    @cached_property
    def lines(self) -> list[Line]:
        """The lines in drawing order, which puts the first series on top."""
        ordered_series = self.series[::-1]
        end_ys = [self.compute_y(series.outcomes, self.cost_indices[-1]) for series in ordered_series]
        label_ys = spread_labels(end_ys)
        return [
            Line(series, self._format_points(series.outcomes), end_y, label_y)
            for series, end_y, label_y in zip(ordered_series, end_ys, label_ys, strict=True)
        ]

    @cached_property
    def crossover_mark(self) -> CrossoverMark | None:
        """The crossover, unless there is none between the ends of the axis."""
        if self.crossover is None or not 0 < self.crossover.value <= self.max_cost:
            return None
        cost, low, high = self.crossover
        outcomes = self.series[0].outcomes
        utility = 100 * (outcomes.correct_counts[0] - cost * outcomes.wrong_counts[0]) / len(outcomes.outcomes)
        x = self.compute_x(cost)
        text_anchor = "middle"
        if x < CROSSOVER_LABEL_MARGIN_PERCENT:
            text_anchor = "start"
        elif x > 100 - CROSSOVER_LABEL_MARGIN_PERCENT:
            text_anchor = "end"
        return CrossoverMark(
            x=x,
            y=self._scale_utility(utility),
            band_x=self.compute_x(low),
            band_width=self.compute_x(min(high, self.max_cost) - low),
            text_anchor=text_anchor,
            title=f"Crossover at {cost:.1f}",
            interval=format_crossover_interval(self.crossover),
        )

    def compute_x(self, cost: float) -> float:
        return round(100 * cost / self.max_cost, 2)

    def compute_y(self, outcomes: PolicyOutcomes, cost_index: int) -> float:
        return self._scale_utility(compute_utility_per_100(outcomes, cost_index))

    def render_svg(self, description: str) -> SafeString:
        """Return the chart as an `<svg>` that needs no script or stylesheet. `description` is its text alternative.

        Its text keeps its size at any width, and its labels need a margin around it.
        """
        context = {"chart": self, "description": description}
        return render_to_string("evaluation/crossover_figure.svg", context)

    @cached_property
    def _tick_utilities(self) -> range:
        """Round values that enclose all utilities on the chart."""
        utilities = [
            compute_utility_per_100(series.outcomes, index) for series in self.series for index in self.cost_indices
        ]
        for step in (1, 2, 5, 10, 20, 25, 50, 100, 200, 500):
            last_value = math.ceil(max(utilities) / step) * step
            first_value = min(math.floor(min(utilities) / step) * step, last_value - step)
            values = range(first_value, last_value + 1, step)
            if len(values) <= MAX_UTILITY_TICK_COUNT + 1:
                break
        return values

    def _scale_utility(self, utility: float) -> float:
        lowest = self._tick_utilities[0]
        highest = self._tick_utilities[-1]
        share = (utility - lowest) / (highest - lowest)
        return round(float(PLOT_BOTTOM_PIXELS - share * (PLOT_BOTTOM_PIXELS - PLOT_TOP_PIXELS)), 1)

    def _format_points(self, outcomes: PolicyOutcomes) -> str:
        costs = ERROR_COSTS.tolist()
        return " ".join(
            f"{self.compute_x(costs[index])},{self.compute_y(outcomes, index)}" for index in self.cost_indices
        )


def compute_utility_per_100(outcomes: PolicyOutcomes, cost_index: int) -> float:
    return 100 * float(outcomes.utilities[cost_index]) / len(outcomes.outcomes)


def select_max_cost(crossover: Estimate | None, cost: float = 0) -> int:
    """Return the shortest range of the cost axis that shows `cost` and `crossover`."""
    highest_cost = max(cost, crossover.value if crossover else 0)
    return min(max_cost for max_cost in COST_STEPS_BY_MAX_COST if max_cost >= highest_cost)


def spread_labels(end_ys: Sequence[float]) -> list[float]:
    """Return a position near each of `end_ys`, in the same order, so that labels neither overlap nor leave the plot."""
    indices = sorted(range(len(end_ys)), key=end_ys.__getitem__)
    label_ys = list(end_ys)
    min_y: float = 0
    for index in indices:
        label_ys[index] = max(label_ys[index], min_y)
        min_y = label_ys[index] + LABEL_HEIGHT_PIXELS
    max_y = PLOT_BOTTOM_PIXELS - LABEL_HEIGHT_PIXELS / 2
    for index in reversed(indices):
        label_ys[index] = round(min(label_ys[index], max_y), 1)
        max_y = label_ys[index] - LABEL_HEIGHT_PIXELS
    return label_ys


def format_decimal(value: float, decimal_count: int = 1) -> str:
    """Format `value` with `decimal_count` decimals, and a typographic minus sign if it is negative."""
    return f"{value:z.{decimal_count}f}".replace("-", "−")


def format_crossover_interval(crossover: Estimate) -> str:
    """Format the interval of `crossover` like "95% interval: 0.8 to 1.9"."""
    high = f"over {MAX_ERROR_COST}" if math.isinf(crossover.high) else f"{crossover.high:.1f}"
    return f"95% interval: {min(crossover.low, MAX_ERROR_COST):.1f} to {high}"

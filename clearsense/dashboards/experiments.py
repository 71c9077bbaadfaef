"""The panels of the experiments: figures 5.1 to 5.3 of the ClearSense paper, and its noise filter."""

from typing import NamedTuple

from clearsense.dashboards.charts import build_axis, build_scatter_chart
from clearsense.dashboards.panels import Panel, PanelColumn, format_number, format_with_interval
from labeling.evaluation.metrics import TableRow, TableRows
from labeling.evaluation.scoring import EDITORIAL
from labeling.experiments.models import ExperimentKind
from labeling.experiments.results import ExperimentResults
from labeling.experiments.trials import TEST_DATA
from labeling.serving.models import Mode


class ExperimentDisplay(NamedTuple):
    """The texts and chart options for one kind of experiment."""

    key: str
    title: str
    note: str
    parameter_name: str
    """The heading of the varied parameter, in the table and on the x axis."""
    has_lines: bool
    """Lines join the points only if the parameter is numeric."""
    x_key: str = "value"
    """The column on the x axis."""


DISPLAY_BY_KIND: dict[str, ExperimentDisplay] = {
    ExperimentKind.TOPICS: ExperimentDisplay(
        key="figure-5-1",
        title="Figure 5.1: LDA’s accuracy by number of topics",
        note="The setting is chosen by cross-validation on training data, never by test accuracy.",
        parameter_name="Topics (k)",
        has_lines=True,
    ),
    ExperimentKind.SIZE: ExperimentDisplay(
        key="figure-5-2",
        title="Figure 5.2: Accuracy by training size",
        note="M-way. If a line still climbs, more examples should help.",
        parameter_name="Examples of each meaning",
        has_lines=True,
        x_key="examples_a_meaning",  # a term can have fewer examples than the size that was asked for
    ),
    ExperimentKind.SIMILARITY: ExperimentDisplay(
        key="figure-5-3",
        title="Figure 5.3: Cosine against Kullback-Leibler",
        note="LDA’s two ways to compare a context with a meaning, on its own training examples and on test contexts.",
        parameter_name="Similarity",
        has_lines=False,
    ),
    ExperimentKind.NOISE: ExperimentDisplay(
        key="noise-filter",
        title="Noise filter: section 7",
        note="It drops the examples on which Naive Bayes and LDA disagree, if their labels are only assumed.",
        parameter_name="Noise filter",
        has_lines=False,
    ),
}


def build_experiment_panel(results: ExperimentResults) -> Panel:
    """Return the panel of each variant's accuracy in `results`."""
    display = DISPLAY_BY_KIND[results.kind]
    is_categorical = display.x_key == "value"
    chart = build_scatter_chart(
        _build_chart_rows(results.all_rows),
        x_key=display.x_key,
        y_key="accuracy",
        x_axis=build_axis(display.parameter_name, type="category" if is_categorical else "linear"),
        y_axis=build_axis("Accuracy", is_percentage=True),
        series_key="series",
        mode="lines+markers" if display.has_lines else "markers",
    )
    chart["layout"]["showlegend"] = True
    if not display.has_lines:  # offset the series sideways, so that their error bars do not overlap
        chart["layout"] |= {"scattermode": "group", "scattergap": 0.8}
    note = f"{display.note} Bars are 95% intervals. Labels are as they were when it ran."
    fallbacks = {row["provider"]: row["fallback"] for row in results.rows if row["fallback"]}
    for provider, fallback in fallbacks.items():
        note += f" Without an encoder, {fallback} was fitted in the place of {provider}."
    return Panel(
        key=display.key,
        title=display.title,
        columns=[
            PanelColumn("provider", "Provider"),
            PanelColumn("value", display.parameter_name),
            PanelColumn("mode", "Mode"),
            PanelColumn("data", "Measured on"),
            PanelColumn("labels", "Labels"),
            PanelColumn("examples_a_meaning", "Mean examples a meaning", format_number),
            PanelColumn("n", "Contexts", format_number),
            PanelColumn("accuracy", "Accuracy", format_with_interval),
        ],
        rows=results.all_rows,
        note=note,
        chart=chart,
        missing_text=_describe_missing_data(results),
    )


def _build_chart_rows(rows: TableRows) -> TableRows:
    """Return copies of `rows` with the name of each one's series in the column `series`."""
    has_several_providers = len({row["provider"] for row in rows}) > 1
    return [row | {"series": _format_series_name(row, has_several_providers)} for row in rows]


def _format_series_name(row: TableRow, has_several_providers: bool) -> str:
    if row["data"] != TEST_DATA:
        return row["data"]
    subject = row["provider"] if has_several_providers else Mode(row["mode"]).label
    return f"{subject}, {row['labels']} test labels"


def _describe_missing_data(results: ExperimentResults) -> str:
    """Return what `results` lack, or ""."""
    if results.started_at is None:
        return "Needs its experiment, which has not run yet."
    sentences = []
    if results.finished_count < results.term_count:
        sentences.append(f"Terms finished: {results.finished_count:,} of {results.term_count:,}.")
    if results.skipped_count:
        sentences.append(f"Terms left out, because they have no training examples: {results.skipped_count:,}.")
    if results.rows and not any(row["labels"] == EDITORIAL for row in results.rows):
        sentences.append("No test context had been judged when it ran.")
    return " ".join(sentences)

"""The panels of every provider's accuracy and of label noise."""

from clearsense.dashboards.charts import build_axis, build_dot_plot
from clearsense.dashboards.panels import (
    Panel,
    PanelColumn,
    format_integer,
    format_number,
    format_percentage,
    format_with_interval,
)
from labeling.evaluation.accuracy import build_noise_rows, build_provider_rows
from labeling.evaluation.metrics import EvaluationFilter, TableRows
from labeling.serving.models import Mode


def build_providers_panel(evaluation_filter: EvaluationFilter) -> Panel:
    """Return the panel of each provider's accuracy by mode and label kind. Its chart has the M-way rows, best first."""
    rows = build_provider_rows(evaluation_filter.metrics)
    chart_rows = [
        row | {"provider": _format_chart_name(row["provider"], rows)}
        for row in sorted(rows, key=lambda row: -row["accuracy"])
        if row["mode"] == Mode.M_WAY and row["labels"] == evaluation_filter.scenario.label_kind
    ]
    axis = build_axis(f"M-way accuracy, against {evaluation_filter.scenario.label_kind} labels", is_percentage=True)
    return Panel(
        key="providers",
        title="All providers",
        columns=[
            PanelColumn("provider", "Provider"),
            PanelColumn("mode", "Mode"),
            PanelColumn("labels", "Labels"),
            PanelColumn("terms", "Terms", format_number),
            PanelColumn("n", "Contexts", format_number),
            PanelColumn("accuracy", "Accuracy [95% interval]", format_with_interval),
            PanelColumn("mean_accuracy", "Averaged over terms", format_percentage),
            PanelColumn("abstained", "Abstained", format_number),
            PanelColumn("microseconds", "A prediction, µs", format_integer),
            PanelColumn("fallback", "Fallback", missing_text="none"),
        ],
        rows=rows,
        note="What callers get who name the provider, on the terms that have it. An abstention counts as not right.",
        chart=build_dot_plot(chart_rows, category_key="provider", value_key="accuracy", value_axis=axis),
    )


def _format_chart_name(provider: str, rows: TableRows) -> str:
    """Return `provider`, with a remark if `rows` show that it has a fallback or fewer terms than another provider."""
    provider_rows = [row for row in rows if row["provider"] == provider]
    term_count = max(row["terms"] for row in provider_rows)
    max_term_count = max(row["terms"] for row in rows)
    remarks = []
    if any(row["fallback"] for row in provider_rows):
        remarks.append("fallback")
    if term_count < max_term_count:
        remarks.append(f"{term_count:,}/{max_term_count:,} terms")
    return f"{provider} ({', '.join(remarks)})" if remarks else provider


def build_noise_panel(evaluation_filter: EvaluationFilter) -> Panel:
    """Return the panel of label noise."""
    metrics = evaluation_filter.metrics
    rows = build_noise_rows(metrics.coverage, metrics.count_unanswerable_contexts(evaluation_filter.provider))
    return Panel(
        key="noise",
        title="Label noise: section 6",
        columns=[
            PanelColumn("figure", "Figure"),
            PanelColumn("count", "Contexts", format_number),
            PanelColumn("n", "Of", format_number),
            PanelColumn("share", "Share", format_with_interval),
        ],
        rows=rows,
        note=(
            "“Other” is noise, and lowers the ceiling, only in terms whose model cannot give that answer. "
            "“Cannot tell” does not lower it."
        ),
        missing_text="" if rows else "Needs judged contexts.",
    )

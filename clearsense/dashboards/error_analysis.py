"""The panels of the dashboard "What should we fix?", and of a term's page."""

from functools import partial

from clearsense.dashboards.charts import build_axis, build_dot_plot
from clearsense.dashboards.panels import Panel, PanelColumn, format_number, format_with_interval
from labeling.evaluation.metrics import TableRows

MAX_CHARTED_TERMS = 15


def build_error_rate_panel(ranked_rows: TableRows) -> Panel:
    """Return the panel of the error rates of the first `MAX_CHARTED_TERMS` terms in `ranked_rows`."""
    rows = ranked_rows[:MAX_CHARTED_TERMS]
    axis = build_axis("Error rate", is_percentage=True, rangemode="tozero")
    return Panel(
        key="rates",
        title="How often the worst terms go wrong",
        columns=[
            PanelColumn("term", "Term"),
            PanelColumn("errors", "Errors", format_number),
            PanelColumn("n", "Contexts", format_number),
            PanelColumn("error_rate", "Error rate", format_with_interval),
        ],
        rows=rows,
        note="A term can cause many errors just by being common. The bars are 95% intervals.",
        chart=build_dot_plot(rows, category_key="term", value_key="error_rate", value_axis=axis),
    )


def build_precision_recall_panel(rows: TableRows) -> Panel:
    """Return the panel of the precision and recall of each meaning of a term."""
    return Panel(
        key="meanings",
        title="Each meaning",
        columns=[
            PanelColumn("meaning", "Meaning"),
            PanelColumn("answered", "Answered", format_number),
            PanelColumn("precision", "Precision", partial(format_with_interval, interval_prefix="precision_")),
            PanelColumn("labelled", "Labelled", format_number),
            PanelColumn("recall", "Recall", partial(format_with_interval, interval_prefix="recall_")),
        ],
        rows=rows,
        note=(
            "Precision is how often this answer is right. Recall is how often this meaning is recognised. "
            "The brackets hold 95% intervals."
        ),
    )

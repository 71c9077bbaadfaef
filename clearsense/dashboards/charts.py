"""Plotly figures as plain dicts, which static/js/charts.js draws in the page's theme.

Older saved reports contain these figures, so charts.js must keep accepting the format `{"data": ..., "layout": ...}`.
"""

from collections import defaultdict
from html import escape
from typing import Any

from labeling.evaluation.metrics import TableRows

type Chart = dict[str, Any]

HORIZONTAL_BASE_HEIGHT_PIXELS = 110
HORIZONTAL_ROW_HEIGHT_PIXELS = 24


def escape_label(value: Any) -> Any:
    """Escape `value` if it is a string, because Plotly interprets some HTML tags in labels."""
    return escape(value, quote=False) if isinstance(value, str) else value


def build_axis(title: str, is_percentage: bool = False, **plotly_options: Any) -> dict[str, Any]:
    """Return the layout of a Plotly axis. With `is_percentage`, values from 0 to 1 are shown as percentages."""
    axis: dict[str, Any] = {"title": {"text": title}}
    if is_percentage:
        axis["tickformat"] = ".1~%"
    return axis | plotly_options


def build_scatter_chart(
    rows: TableRows,
    *,
    x_key: str,
    y_key: str,
    x_axis: dict[str, Any],
    y_axis: dict[str, Any],
    series_key: str = "",
    mode: str = "lines+markers",
) -> Chart:
    """Return a chart of the column `y_key` against the column `x_key`, with a series for each value of `series_key`.

    `mode` is Plotly's drawing mode. Rows with the columns `low` and `high` get vertical error bars.
    """
    traces = []
    for series_name, series_rows in _group_into_series(rows, y_key, series_key).items():
        trace = {
            "name": escape_label(series_name),
            "mode": mode,
            "x": [escape_label(row[x_key]) for row in series_rows],
            "y": [row[y_key] for row in series_rows],
        }
        if "low" in series_rows[0]:
            trace["error_y"] = _build_error_bars(series_rows, y_key)
        traces.append(trace)
    return {"data": traces, "layout": {"xaxis": x_axis, "yaxis": y_axis, "showlegend": len(traces) > 1}}


def build_dot_plot(
    rows: TableRows, *, category_key: str, value_key: str, value_axis: dict[str, Any], series_key: str = ""
) -> Chart:
    """Return a horizontal dot plot of the column `value_key`, with the values of `category_key` down the left edge.

    There is a series for each value of `series_key`. The columns `low` and `high` give the error bars.
    """
    traces = [
        {
            "name": escape_label(series_name),
            "mode": "markers",
            "y": [escape_label(row[category_key]) for row in series_rows],
            "x": [row[value_key] for row in series_rows],
            "error_x": _build_error_bars(series_rows, value_key),
            "orientation": "h",
        }
        for series_name, series_rows in _group_into_series(rows, value_key, series_key).items()
    ]
    layout = {
        "xaxis": value_axis,
        "showlegend": len(traces) > 1,
        "height": HORIZONTAL_BASE_HEIGHT_PIXELS + HORIZONTAL_ROW_HEIGHT_PIXELS * len(rows),
        "scattermode": "group" if len(traces) > 1 else "overlay",  # grouping also extends the axis to 0
        "yaxis": {"autorange": "reversed", "type": "category"},
    }
    return {"data": traces, "layout": layout}


def _group_into_series(rows: TableRows, value_key: str, series_key: str) -> dict[str, TableRows]:
    """Group `rows` by the column `series_key`, or into one series if it is empty. Undefined values are dropped."""
    rows_by_series = defaultdict(list)
    for row in rows:
        if row[value_key] is not None:
            rows_by_series[row[series_key] if series_key else ""].append(row)
    return rows_by_series


def _build_error_bars(rows: TableRows, value_key: str) -> dict[str, Any]:
    """Return Plotly error bars that reach from the column `value_key` to the columns `low` and `high`."""
    return {
        "array": [row["high"] - row[value_key] for row in rows],
        "arrayminus": [row[value_key] - row["low"] for row in rows],
        "thickness": 1.5,
        "width": 3,
    }

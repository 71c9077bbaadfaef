"""The panels of the dashboard "What should we serve?"."""

from typing import Any

from clearsense.dashboards.charts import build_axis, build_scatter_chart
from clearsense.dashboards.panels import Panel, PanelColumn, format_number, format_percentage, format_with_interval
from clearsense.dashboards.policy_advice import POLICY_LABELS, PolicyAdvice
from labeling.evaluation.metrics import EvaluationFilter, TableRows
from labeling.evaluation.policies import build_policy_tables, load_policy_outcomes
from labeling.evaluation.policy_choice import build_policy_choice
from labeling.serving.policy import VOTE_PROVIDER
from providers.metrics.utility import POLICY_VOTE
from providers.registry import list_provider_names

POLICY_COLUMN = PanelColumn("name", "Policy")
CONTEXTS_COLUMN = PanelColumn("n", "Contexts", format_number)
ABSTAINED_COLUMN = PanelColumn("abstained", "Unanswered", format_number)
ACCURACY_COLUMN = PanelColumn("share", "Right [95% interval]", format_with_interval)
ACCURACY_AXIS = build_axis("Right", is_percentage=True)
DOTTED_LINE_STYLE = {"dash": "dot", "width": 1, "color": "#888"}


def build_policy_context(evaluation_filter: EvaluationFilter, max_cost: int | None = None) -> dict[str, Any]:
    """Return the dashboard's template context: the `advice`, whose cost axis ends at `max_cost`, and the `panels`."""
    outcomes = load_policy_outcomes(evaluation_filter)
    choice = build_policy_choice(evaluation_filter, outcomes)
    advice = PolicyAdvice(choice, evaluation_filter.site_settings.error_cost, max_cost) if choice else None
    tables = build_policy_tables(evaluation_filter, outcomes, includes_crossovers=False)
    provider = evaluation_filter.single_provider
    coverage_panel = _build_coverage_panel(_add_policy_names(tables["answered"], provider))
    calibration_panel = _build_calibration_panel(tables["calibration"], provider)
    history_panel = _build_history_panel(tables["history"])
    download_panels = [
        Panel("utility", "Utility", columns=[], rows=advice.build_utility_rows() if advice else []),
        Panel("partial_vote", "The vote", columns=[], rows=_add_policy_names(tables["partial_vote"], provider)),
    ]
    chart_panels = [coverage_panel, calibration_panel, history_panel]
    return {
        "advice": advice,
        "panels": [*download_panels, *chart_panels],
        "visible_panels": [panel for panel in chart_panels if len(panel.rows) > 1],  # one point shows no trend
        "fallback": evaluation_filter.metrics.describe_fallbacks(provider),
        "is_imported_system": not evaluation_filter.is_active and provider not in list_provider_names(),
    }


def _add_policy_names(rows: TableRows, provider: str) -> TableRows:
    """Return copies of the `rows` of `provider` with the name of each row's policy in the column `name`."""
    named_rows = []
    for row in rows:
        row_provider = VOTE_PROVIDER if row["policy"] == POLICY_VOTE else provider
        named_rows.append(row | {"name": f"{row_provider} {POLICY_LABELS[row['policy']]}"})
    return named_rows


def _build_coverage_panel(rows: TableRows) -> Panel:
    """Return the panel of accuracy against the share of contexts that a policy answers."""
    return Panel(
        key="answered",
        title="Accuracy against coverage",
        columns=[
            POLICY_COLUMN,
            PanelColumn("least_confidence", "Minimum confidence", format_percentage),
            PanelColumn("coverage", "Answered", format_percentage),
            ABSTAINED_COLUMN,
            CONTEXTS_COLUMN,
            ACCURACY_COLUMN,
        ],
        rows=rows,
        note="Of the contexts that get an answer, how many get the right one.",
        chart=build_scatter_chart(
            rows,
            x_key="coverage",
            y_key="share",
            x_axis=build_axis("Answered", is_percentage=True),
            y_axis=ACCURACY_AXIS,
            series_key="name",
        ),
    )


def _build_calibration_panel(rows: TableRows, provider: str) -> Panel:
    """Return the panel of accuracy against confidence, with the diagonal of perfect calibration."""
    chart = build_scatter_chart(
        rows,
        x_key="confidence",
        y_key="share",
        x_axis=build_axis("Confidence", is_percentage=True),
        y_axis=ACCURACY_AXIS,
    )
    chart["data"].append({"x": [0, 1], "y": [0, 1], "mode": "lines", "line": DOTTED_LINE_STYLE})
    return Panel(
        key="calibration",
        title=f"Can the confidence of {provider} be trusted?",
        columns=[PanelColumn("confidence", "Mean confidence", format_percentage), CONTEXTS_COLUMN, ACCURACY_COLUMN],
        rows=rows,
        note="On the dotted line, an answer given with 80% confidence is right 80% of the time.",
        chart=chart,
    )


def _build_history_panel(rows: TableRows) -> Panel:
    """Return the panel of the active models' accuracy by day."""
    return Panel(
        key="history",
        title="Accuracy over time",
        columns=[
            PanelColumn("day", "Day"),
            PanelColumn("provider", "Active providers"),
            CONTEXTS_COLUMN,
            ACCURACY_COLUMN,
        ],
        rows=rows,
        note="What callers got on the whole test set, at the end of each day on which it was fully scored.",
        chart=build_scatter_chart(
            rows, x_key="day", y_key="share", x_axis=build_axis("Day", type="category"), y_axis=ACCURACY_AXIS
        ),
    )

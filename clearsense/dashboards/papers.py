"""The papers' page: its sections in the order of the papers, and the state of the work that they need."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from clearsense.dashboards.accuracy import build_noise_panel, build_providers_panel
from clearsense.dashboards.charts import build_axis, build_dot_plot
from clearsense.dashboards.experiments import DISPLAY_BY_KIND, build_experiment_panel
from clearsense.dashboards.panels import Panel, PanelColumn, format_number, format_with_interval
from clearsense.dashboards.paper_tables import build_table_panels
from labeling.evaluation.accuracy import summarize_accuracy
from labeling.evaluation.error_analysis.overlap import build_overlap_tables, list_comparable_providers
from labeling.evaluation.metrics import EvaluationFilter, EvaluationMetrics, TableRows
from labeling.experiments.models import ExperimentKind
from labeling.experiments.paper_providers import (
    DULUTH_PROVIDERS,
    MISSING_GENSIM_MESSAGE,
    is_gensim_installed,
    list_disabled_providers,
)
from labeling.experiments.results import ExperimentResults, load_experiment_results
from labeling.experiments.services import list_runnable_kinds
from labeling.serving.policy import get_policy
from providers.registry import list_provider_names

TOTAL_COLUMN = PanelColumn("n", "Of", format_number)
SHARE_COLUMN = PanelColumn("share", "Share [95% interval]", format_with_interval)


class Section(NamedTuple):
    """A panel, with the experiment that its rows come from if there is one."""

    panel: Panel
    results: ExperimentResults | None = None

    @property
    def short_title(self) -> str:
        """The title before its colon, such as "Table 5.1"."""
        return self.panel.title.partition(":")[0]


class RunState(NamedTuple):
    """How far the training and the experiments have come."""

    is_running: bool
    is_started: bool
    is_complete: bool
    progress: float
    """From 0 to 1."""


def build_papers_context(evaluation_filter: EvaluationFilter, compared_providers: Sequence[str]) -> dict[str, Any]:
    """Return the page's template context. `compared_providers` are those of the Duluth analysis, or empty."""
    results_by_kind = {kind: load_experiment_results(evaluation_filter, kind) for kind in ExperimentKind.values}
    experiment_sections = {
        kind: Section(build_experiment_panel(results_by_kind[kind]), results_by_kind[kind]) for kind in DISPLAY_BY_KIND
    }
    topic_rows = results_by_kind[ExperimentKind.TOPICS].all_rows
    *table_sections, utility_section = map(Section, build_table_panels(evaluation_filter, topic_rows))
    noise_filter_section = experiment_sections.pop(ExperimentKind.NOISE)
    numbered_sections = [*table_sections, *experiment_sections.values(), utility_section]
    further_sections = [
        Section(build_providers_panel(evaluation_filter)),
        Section(build_noise_panel(evaluation_filter)),
        noise_filter_section,
    ]
    overlap = _build_overlap_context(evaluation_filter.metrics, compared_providers)
    run_state = _get_run_state(evaluation_filter, results_by_kind)
    return {
        "numbered_sections": numbered_sections,
        "further_sections": further_sections,
        "overlap": overlap,
        "panels": [section.panel for section in numbered_sections + further_sections] + overlap["panels"],
        "run_state": run_state,
        "has_active_jobs": run_state.is_running,
        "gensim_message": "" if is_gensim_installed() else MISSING_GENSIM_MESSAGE,
        "summary": summarize_accuracy(evaluation_filter),
        "coverage": evaluation_filter.coverage,
        "policy": get_policy(evaluation_filter.site_settings),
        "can_name_provider": evaluation_filter.provider in list_provider_names(),
        "fallback": evaluation_filter.metrics.describe_fallbacks(evaluation_filter.provider),
    }


def _get_run_state(evaluation_filter: EvaluationFilter, results_by_kind: dict[str, ExperimentResults]) -> RunState:
    all_results = [results_by_kind[kind] for kind in list_runnable_kinds()]
    started_results = [results for results in all_results if results.started_at]
    trained_count = sum(term.is_trained for term in evaluation_filter.metrics.terms)
    is_finished = all(results.finished_count >= max(trained_count, 1) for results in all_results)
    return RunState(
        is_running=any(results.is_running for results in all_results),
        is_started=bool(started_results),
        is_complete=is_finished and not list_disabled_providers(evaluation_filter.site_settings),
        progress=sum(results.progress for results in started_results) / max(len(started_results), 1),
    )


def _build_overlap_context(metrics: EvaluationMetrics, requested_providers: Sequence[str]) -> dict[str, Any]:
    """Return the Duluth agreement analysis of `requested_providers`: by default the Duluth systems, or else all."""
    providers = list_comparable_providers(metrics)
    duluth_providers = [name for name in providers if name in DULUTH_PROVIDERS]
    default_providers = duluth_providers if len(duluth_providers) > 1 else providers
    selected_providers = requested_providers or default_providers
    tables = build_overlap_tables(metrics, selected_providers)
    return {
        "providers": providers,
        "selected_providers": selected_providers,
        "missing_providers": [name for name in DULUTH_PROVIDERS if name not in providers],
        "perfect_combination": tables["overlap"][-1] if tables["overlap"] else None,
        "best_provider": max(tables["providers"], key=lambda row: row["right"], default=None),
        "panels": [_build_overlap_panel(tables["overlap"]), _build_compared_providers_panel(tables["providers"])],
    }


def _build_overlap_panel(rows: TableRows) -> Panel:
    """Return the panel of the contexts that all, some and none of the compared providers predict correctly."""
    axis = build_axis("Share of the contexts", is_percentage=True)
    return Panel(
        key="overlap",
        title="How many of them are right",
        columns=[
            PanelColumn("right", "Who is right"),
            PanelColumn("contexts", "Contexts", format_number),
            TOTAL_COLUMN,
            SHARE_COLUMN,
        ],
        rows=rows,
        note=(
            "The paper expects about half of the contexts to be easy for all, a quarter to be hard, and a quarter to "
            "defeat all. Only judged contexts that every ticked provider has scored count."
        ),
        chart=build_dot_plot(rows, category_key="right", value_key="share", value_axis=axis),
    )


def _build_compared_providers_panel(rows: TableRows) -> Panel:
    """Return the panel of how often each compared provider is correct, and how often no other one is."""
    return Panel(
        key="compared-providers",
        title="Each of them",
        columns=[
            PanelColumn("provider", "Provider"),
            PanelColumn("right", "Right", format_number),
            TOTAL_COLUMN,
            SHARE_COLUMN,
            PanelColumn("alone", "Right alone", format_number),
        ],
        rows=rows,
    )

"""The panels of tables 5.1 to 5.5 and figure 5.4 of the ClearSense paper, which need only trained models."""

from functools import partial

import numpy as np

from clearsense.dashboards.crossover_chart import (
    PRIMARY_COLOR,
    SECONDARY_COLOR,
    CrossoverChart,
    Series,
    select_max_cost,
)
from clearsense.dashboards.panels import Panel, PanelColumn, format_number, format_percentage, format_with_interval
from clearsense.dashboards.policy_advice import describe_crossover
from labeling.evaluation.metrics import EvaluationFilter, TableRow, TableRows
from labeling.evaluation.paper_tables import (
    LDA,
    NAIVE_BAYES,
    build_disagreement_rows,
    build_meaning_count_rows,
    build_scenario_rows,
)
from labeling.evaluation.scoring import ASSUMED, EDITORIAL
from labeling.experiments.trials import TEST_DATA
from labeling.serving.models import Mode
from providers.metrics.paired_utility import PairedUtility, PolicyOutcomes
from providers.metrics.utility import OUTCOME_ABSTAINED, OUTCOME_CORRECT, OUTCOME_WRONG

CONTEXTS_COLUMN = PanelColumn("n", "Contexts", format_number)
LABELS_COLUMN = PanelColumn("labels", "Labels")
MEANINGS_COLUMN = PanelColumn("meanings", "Meanings")
MODE_COLUMN = PanelColumn("mode", "Mode")
TERMS_COLUMN = PanelColumn("terms", "Terms", format_number)


def build_table_panels(evaluation_filter: EvaluationFilter, topic_rows: TableRows) -> list[Panel]:
    """Return tables 5.1 to 5.5 and figure 5.4. `topic_rows` are all results of the experiment on LDA's topics."""
    selected_heading = "Active models" if evaluation_filter.is_active else evaluation_filter.provider
    headings = {"naive_bayes": "Naive Bayes", "lda": "LDA", "selected": selected_heading}
    accuracy_columns = [PanelColumn(key, heading, format_percentage) for key, heading in headings.items()]
    interval_columns = [
        PanelColumn(key, heading, partial(format_with_interval, interval_prefix=f"{key}_"))
        for key, heading in headings.items()
    ]
    improvement_columns = [
        PanelColumn(f"{key}_improvement", heading, _format_points) for key, heading in headings.items()
    ]

    scenario_rows = build_scenario_rows(evaluation_filter)
    meaning_count_rows = build_meaning_count_rows(evaluation_filter)
    disagreement_rows = build_disagreement_rows(evaluation_filter.metrics)
    missing_with_editorial = _describe_missing_data(evaluation_filter, scenario_rows, [EDITORIAL])
    missing_with_both = _describe_missing_data(evaluation_filter, scenario_rows, [EDITORIAL, ASSUMED])
    has_binary_rows = any(row["mode"] == Mode.BINARY.label for row in scenario_rows)
    missing_binary = "" if has_binary_rows else " Binary rows need terms with a target meaning."
    return [
        Panel(
            key="table-5-1",
            title="Table 5.1: Accuracy",
            columns=[
                MODE_COLUMN,
                LABELS_COLUMN,
                CONTEXTS_COLUMN,
                *accuracy_columns,
                PanelColumn("best_topics", "LDA’s best k", format_number),
            ],
            rows=[row | {"best_topics": _find_best_topic_count(topic_rows, row)} for row in scenario_rows],
            note=(
                "M-way chooses among all of a term’s meanings, and binary says whether it is the target meaning. "
                "Editorial labels are editors’ judgments, and assumed ones come from seed phrases. "
                "The best k is the peak in figure 5.1; LDA’s column uses the number of topics that it was trained with."
            ),
            missing_text=f"{missing_with_both}{missing_binary}".strip(),
        ),
        Panel(
            key="table-5-2",
            title="Table 5.2: Accuracy by number of meanings",
            columns=[MEANINGS_COLUMN, TERMS_COLUMN, CONTEXTS_COLUMN, *accuracy_columns],
            rows=meaning_count_rows,
            note="M-way, against editorial labels.",
            missing_text=missing_with_editorial,
        ),
        Panel(
            key="table-5-3",
            title="Table 5.3: 95% confidence intervals",
            columns=[MODE_COLUMN, LABELS_COLUMN, CONTEXTS_COLUMN, *interval_columns],
            rows=[row for row in scenario_rows if row["mode"] == Mode.M_WAY.label],
            note="The intervals are Wilson’s.",
            missing_text=missing_with_both,
        ),
        Panel(
            key="table-5-4",
            title="Table 5.4: Improvement over the baseline",
            columns=[
                MEANINGS_COLUMN,
                CONTEXTS_COLUMN,
                PanelColumn("baseline", "Baseline", format_percentage),
                *improvement_columns,
            ],
            rows=meaning_count_rows,
            note=(
                "In percentage points; M-way, against editorial labels. The baseline always gives a term’s commonest "
                "meaning: in the natural sample, by estimate, or else among these contexts."
            ),
            missing_text=missing_with_editorial,
        ),
        _build_disagreement_panel(disagreement_rows, missing_with_both),
        _build_utility_panel(disagreement_rows, missing_with_editorial),
    ]


def _format_points(row: TableRow, key: str) -> str:
    """Format the difference of shares `row[key]` in percentage points, like "+12.5"."""
    return f"{100 * row[key]:+z.1f}"


def _find_best_topic_count(topic_rows: TableRows, scenario_row: TableRow) -> int | None:
    """Return the topic count with the best test accuracy in the mode and on the labels of `scenario_row`, if known."""
    scenario = (TEST_DATA, scenario_row["mode"], scenario_row["labels"])
    rows = [row for row in topic_rows if (row["data"], Mode(row["mode"]).label, row["labels"]) == scenario]
    return int(max(rows, key=lambda row: row["accuracy"])["value"]) if rows else None


def _describe_missing_data(
    evaluation_filter: EvaluationFilter, scenario_rows: TableRows, label_kinds: list[str]
) -> str:
    """Return what a table of Naive Bayes and LDA against `label_kinds` lacks, or ""."""
    metrics = evaluation_filter.metrics
    sentences = []
    if missing_providers := [name for name in (NAIVE_BAYES, LDA) if name not in metrics.providers]:
        sentences.append(f"Needs {' and '.join(missing_providers)} to be trained.")
    rows_by_label_kind = {row["labels"]: row for row in scenario_rows if row["mode"] == Mode.M_WAY.label}
    judged_term_count = sum(bool(term.judged_count) for term in metrics.terms)
    compared_term_count = rows_by_label_kind.get(EDITORIAL, {}).get("terms", 0)
    if not judged_term_count:
        sentences.append("Needs judged contexts.")
    elif compared_term_count < judged_term_count:
        sentences.append(f"Only {compared_term_count:,} of {judged_term_count:,} judged terms have all these models.")
    if ASSUMED in label_kinds and ASSUMED not in rows_by_label_kind:
        sentences.append("This test set has no assumed labels.")
    return " ".join(sentences)


def _build_disagreement_panel(rows: TableRows, missing_text: str) -> Panel:
    return Panel(
        key="table-5-5",
        title="Table 5.5: When Naive Bayes and LDA disagree",
        columns=[
            LABELS_COLUMN,
            CONTEXTS_COLUMN,
            PanelColumn("disagreements", "Disagreements", format_number),
            PanelColumn("naive_bayes_errors", "Naive Bayes errors", format_number),
            PanelColumn("lda_errors", "LDA errors", format_number),
            PanelColumn("accuracy", "Accuracy on the rest", format_with_interval),
        ],
        rows=rows,
        note="M-way, for terms with several meanings. The errors are those among the disagreements.",
        missing_text=missing_text,
    )


def _build_utility_panel(disagreement_rows: TableRows, missing_text: str) -> Panel:
    """Return figure 5.4, which follows from the editorial row of table 5.5."""
    key = "figure-5-4"
    title = "Figure 5.4: Utility of Naive Bayes against the vote"
    row = next((row for row in disagreement_rows if row["labels"] == EDITORIAL), None)
    if row is None:
        return Panel(key, title, columns=[], rows=[], missing_text=missing_text)

    agreed_counts = [row["agreed_correct"], row["agreed"] - row["agreed_correct"]]
    disagreed_counts = [row["disagreements"] - row["naive_bayes_errors"], row["naive_bayes_errors"]]
    naive_bayes_outcomes = np.repeat([OUTCOME_CORRECT, OUTCOME_WRONG] * 2, agreed_counts + disagreed_counts)
    vote_outcomes = naive_bayes_outcomes.copy()
    vote_outcomes[row["agreed"] :] = OUTCOME_ABSTAINED
    naive_bayes = Series("Naive Bayes", "alone", PolicyOutcomes(naive_bayes_outcomes), SECONDARY_COLOR)
    vote = Series("Vote", "with LDA", PolicyOutcomes(vote_outcomes), PRIMARY_COLOR)
    crossover = PairedUtility(vote.outcomes, naive_bayes.outcomes).estimate_crossover()
    chart = CrossoverChart([naive_bayes, vote], crossover, select_max_cost(crossover))
    description = describe_crossover(chart, "the vote", "Naive Bayes alone")
    return Panel(
        key,
        title,
        columns=[
            PanelColumn("policy", "Policy"),
            PanelColumn("right", "Right", format_number),
            PanelColumn("wrong", "Wrong", format_number),
            PanelColumn("abstained", "Unanswered", format_number),
        ],
        rows=[{"policy": series.title, **series.outcomes.count_outcomes(0)} for series in chart.series],
        note=f"The vote answers only when both agree. {description}",
        svg=chart.render_svg(description),
        missing_text=missing_text,
    )

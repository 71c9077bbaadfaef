"""Reports: rendered once into a self-contained HTML document, which is stored and then opened or downloaded."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import content_disposition_header

from clearsense.dashboards.report_rows import count_fitting_rows, format_verdict_rows, select_axis_start
from labeling.accounts.models import SiteSettings, User
from labeling.corpus.models import TestSet
from labeling.evaluation.models import MAX_REPORT_NAME_LENGTH, Report
from labeling.evaluation.report_figures import ReportSelection, load_report_figures
from labeling.evaluation.verdicts import TermVerdict
from labeling.serving.policy import get_policy
from providers.text.mentions import extract_window

STYLESHEET_PATHS = ["css/tokens.css", "css/report.css"]
# The current versions of these files are inlined at download, so they must keep supporting the HTML of old reports.
LEGACY_STYLESHEET_PATHS = ["css/tokens.css", "css/layout.css", "css/components.css", "css/report-legacy.css"]
LEGACY_SCRIPT_PATHS = ["plotly/plotly.min.js", "js/charts.js"]

CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
# The sandbox gives the inline scripts an origin of their own, so that they cannot act as the logged-in user.
LEGACY_CONTENT_SECURITY_POLICY = (
    f"{CONTENT_SECURITY_POLICY}; script-src 'unsafe-inline'; img-src data:; sandbox allow-scripts allow-modals"
)

FIRST_PAGE_ROW_COUNT = 15
"""How many one-line rows fit on the first page of US Letter, beside a one-line title, no note and every warning."""
MIN_FIRST_PAGE_ROW_COUNT = 3
NOTE_LINE_CHARS = 85
TITLE_LINE_CHARS = 55
EXAMPLE_RADIUS_CHARS = 140


class OutcomeSegment(NamedTuple):
    """One outcome's part of the summary bar. `start` and `width` are in percent of all terms."""

    outcome: str
    start: float
    width: float


def build_report(selection: ReportSelection, author: User, name: str = "", note: str = "") -> Report:
    """Return an unsaved report on `selection`. An empty `name` gives one with the selection and the time.

    Raises `UserError` unless the selection is fully scored.
    """
    figures = load_report_figures(selection)
    now = timezone.localtime()
    report = Report(name=name or _build_default_name(selection, f"{now:%Y-%m-%d %H:%M}"), note=note)
    site_settings = SiteSettings.load()
    policy = get_policy(site_settings)
    context = {
        "report": report,
        "stylesheets": [_read_static_file(path) for path in STYLESHEET_PATHS],
        "author_name": author.get_full_name() or author.username,
        "created_at": now,
        "selection": selection,
        "figures": figures,
        "has_demo": site_settings.has_demo,
        "policy": policy,
        "pending_term_count": policy.count_pending_terms().total_count,
        "examples": [
            (example, extract_window(example.context, EXAMPLE_RADIUS_CHARS)) for example in figures.error_examples
        ],
    }
    context |= _summarize_verdicts(figures.verdicts)
    context |= _build_table_context(figures.verdicts, _count_first_page_rows(report))
    report.body = render_to_string("evaluation/report_file.html", context)
    return report


def _build_default_name(selection: ReportSelection, timestamp: str) -> str:
    subjects = [str(value) for value in (selection.test_set, selection.category, selection.language) if value]
    title = ", ".join(["Accuracy report", *subjects])
    suffix = f", {timestamp}"
    return title[: MAX_REPORT_NAME_LENGTH - len(suffix)] + suffix


def _count_first_page_rows(report: Report) -> int:
    """Return how many one-line rows fit on the first printed page beside the name and the note of `report`."""
    note_line_count = sum(ceil(len(line) / NOTE_LINE_CHARS) or 1 for line in report.note.splitlines())
    note_row_count = ceil(note_line_count * 0.7) + 1 if report.note else 0  # a line of text is lower than a row
    title_row_count = ceil(len(report.name) / TITLE_LINE_CHARS) - 1
    return max(FIRST_PAGE_ROW_COUNT - note_row_count - title_row_count, MIN_FIRST_PAGE_ROW_COUNT)


def _summarize_verdicts(verdicts: Sequence[TermVerdict]) -> dict[str, Any]:
    """Return the template variables that describe `verdicts` as a whole."""
    outcome_counts = Counter(verdict.outcome.value for verdict in verdicts)
    segments = []
    start = 0.0
    for outcome, count in outcome_counts.items():
        width = 100 * count / len(verdicts)
        segments.append(OutcomeSegment(outcome, start, width))
        start += width
    targets = {verdict.target_accuracy for verdict in verdicts}
    test_sets = [verdict.test_set for verdict in verdicts if verdict.test_set]
    return {
        "term_count": len(verdicts),
        "outcome_counts": outcome_counts,
        "outcome_segments": segments,
        "shared_target_percent": f"{100 * targets.pop():g}" if len(targets) == 1 else None,
        "term_counts_by_test_set": Counter(test_sets).most_common(),
        "seed_term_count": sum(test_set.kind == TestSet.Kind.SEEDS for test_set in test_sets),
        "untrained_term_count": sum(not verdict.is_trained for verdict in verdicts),
        "withheld_term_count": sum(verdict.is_withheld for verdict in verdicts),
        "judged_count": sum(verdict.n for verdict in verdicts),
        "abstained_count": sum(verdict.abstained for verdict in verdicts),
    }


def _build_table_context(verdicts: Sequence[TermVerdict], max_line_count: int) -> dict[str, Any]:
    """Return the template variables of the tables. `all_rows` is empty if the first page lists every term."""
    test_set_counts = Counter(verdict.test_set for verdict in verdicts if verdict.test_set)
    axis_start = select_axis_start(verdicts)
    rows = format_verdict_rows(verdicts, axis_start, [test_set for test_set, _ in test_set_counts.most_common()])
    first_page_row_count = count_fitting_rows(verdicts, max_line_count)
    return {
        "axis_start_percent": round(100 * axis_start),
        "first_page_rows": rows[:first_page_row_count],
        "all_rows": rows if len(rows) > first_page_row_count else [],
    }


def build_report_response(report: Report, as_attachment: bool = True) -> HttpResponse:
    """Return `report` as one HTML file: a download or, without `as_attachment`, a page for the browser to show."""
    if report.is_legacy:
        response = HttpResponse(_render_legacy_report(report))
        response["Content-Security-Policy"] = LEGACY_CONTENT_SECURITY_POLICY
    else:
        response = HttpResponse(report.body)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    if as_attachment:
        response["Content-Disposition"] = str(content_disposition_header(True, f"report-{report.pk}.html"))
    return response


def _render_legacy_report(report: Report) -> str:
    context = {
        "report": report,
        "stylesheets": [_read_static_file(path) for path in LEGACY_STYLESHEET_PATHS],
        "scripts": [_read_static_file(path) for path in LEGACY_SCRIPT_PATHS],
    }
    return render_to_string("evaluation/report_legacy.html", context)


def _read_static_file(path: str) -> str:
    return Path(str(finders.find(path))).read_text("utf-8")

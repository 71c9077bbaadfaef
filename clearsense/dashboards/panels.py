"""Panels, which dashboards are made of. A panel is a table with a title, an optional chart and a CSV download."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from clearsense.dashboards.charts import Chart
from labeling.evaluation.metrics import TableRow, TableRows
from labeling.formats.writers import WRITERS

MIN_ROUNDED_NUMBER = 10_000


def format_percentage(row: TableRow, key: str) -> str:
    """Format the share `row[key]` as "91.3%"."""
    return f"{row[key]:.1%}"


def format_with_interval(row: TableRow, key: str, interval_prefix: str = "") -> str:
    """Format the share `row[key]` and its interval as "91.3% [88.0, 93.8]".

    The bounds are in the columns `low` and `high`, whose names start with `interval_prefix` if it is given.
    """
    low = row[f"{interval_prefix}low"]
    high = row[f"{interval_prefix}high"]
    return f"{row[key]:.1%} [{100 * low:.1f}, {100 * high:.1f}]"


def format_integer(row: TableRow, key: str) -> str:
    """Format `row[key]` rounded to an integer, with thousands separators."""
    return f"{row[key]:,.0f}"


def format_number(row: TableRow, key: str) -> str:
    """Format `row[key]` with two decimals, or with none if it is whole or at least `MIN_ROUNDED_NUMBER`."""
    value = row[key]
    if value == int(value) or value >= MIN_ROUNDED_NUMBER:
        return format_integer(row, key)
    return f"{value:,.2f}"


class PanelColumn(NamedTuple):
    """A column of a panel's table, which shows the value under `key` in each row."""

    key: str
    heading: str
    formatter: Callable[[TableRow, str], str] | None = None
    """Formats a number, given the row and `key`. None for a text column."""
    missing_text: str = "undefined"
    """Shown for the value None."""

    @property
    def is_number(self) -> bool:
        return self.formatter is not None

    def format_cell(self, row: TableRow) -> str:
        """Return the text of this column's cell in `row`."""
        if row[self.key] is None:
            return self.missing_text
        return self.formatter(row, self.key) if self.formatter else row[self.key]


class PanelCell(NamedTuple):
    """A formatted cell of a panel's table."""

    text: str
    is_number: bool
    linked_term_id: int | None


@dataclass
class Panel:
    """A table that templates/evaluation/panel.html renders. Columns that are undefined in every row are dropped."""

    key: str
    """The id of the HTML element, and the value of the query parameter `csv` that downloads the rows."""
    title: str
    columns: Sequence[PanelColumn]
    rows: TableRows
    note: str = ""
    chart: Chart | None = None
    """With a chart, the table is collapsed by default."""
    max_visible_rows: int = 50
    svg: str = ""
    """A picture to show above the table, as safe markup."""
    missing_text: str = ""
    """Says which data the panel lacks, and how to get it."""

    def __post_init__(self) -> None:
        self.columns = [column for column in self.columns if self._has_values(column)]

    @property
    def hidden_row_count(self) -> int:
        return max(len(self.rows) - self.max_visible_rows, 0)

    def format_visible_rows(self) -> Iterator[list[PanelCell]]:
        """Yield the cells of each visible row. A cell in the column `term` links to that term."""
        for row in self.rows[: self.max_visible_rows]:
            cells = []
            for column in self.columns:
                linked_term_id = row.get("term_id") if column.key == "term" else None
                cells.append(PanelCell(column.format_cell(row), column.is_number, linked_term_id))
            yield cells

    def _has_values(self, column: PanelColumn) -> bool:
        return any(row[column.key] is not None for row in self.rows)


def build_csv_response(panel: Panel) -> HttpResponse:
    """Return all rows of `panel` as a CSV download, with every key of the rows and with unformatted values."""
    column_names = list(panel.rows[0]) if panel.rows else []
    content = WRITERS["csv"](column_names, panel.rows)
    disposition = content_disposition_header(as_attachment=True, filename=f"{panel.key}.csv")
    return HttpResponse(content, content_type="text/csv", headers={"Content-Disposition": disposition})

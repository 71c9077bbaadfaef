"""The report of what an import changed, or would change."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from labeling.formats.readers.rows import Row

ROWS_READ_LABEL = "Rows read"


@dataclass
class ImportSummary:
    """The counts and notes that an import or its preview reports to the user."""

    counts: Counter[str] = field(default_factory=Counter)
    """Counts by label, such as "New terms", in display order. The API returns the labels as keys."""
    notes: list[str] = field(default_factory=list)
    sample_rows: list[Row] = field(default_factory=list)
    """The first rows of the file, as the reader parsed them."""

    def __str__(self) -> str:
        counts_line = " ".join(f"{label}: {count:,}." for label, count in self.nonzero_counts)
        return "\n".join([counts_line, *self.notes])

    def add_list_note(self, heading: str, items: Iterable[object]) -> None:
        """Add a note that lists the first distinct `items` after `heading`, unless there are none."""
        texts = dict.fromkeys(str(item) for item in items)
        if texts:
            self.notes.append(f"{heading}: {format_list(texts)}.")

    @property
    def nonzero_counts(self) -> list[tuple[str, int]]:
        return [(label, count) for label, count in self.counts.items() if count]


def format_list(items: Iterable[object], max_items: int = 6) -> str:
    """Join the first `max_items` of `items` with commas, and count the rest, as in "a, b and 3 more"."""
    texts = [str(item) for item in items]
    joined_text = ", ".join(texts[:max_items])
    if len(texts) > max_items:
        return f"{joined_text} and {len(texts) - max_items:,} more"
    return joined_text

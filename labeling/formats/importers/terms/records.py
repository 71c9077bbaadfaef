"""The in-memory records that the rows of a terms file are parsed into.

Parsing fills in what the file says. `matching` then links each record to its stored row, and removes what that row
already has, so that only the changes remain.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labeling.formats.readers.rows import SourceLocation


class Cell(NamedTuple):
    """A value from the file, and the first row that gives it."""

    value: Any
    location: SourceLocation


class Status(NamedTuple):
    """The column `status` of a meaning that is retired or merged."""

    location: SourceLocation
    destination_name: str = ""
    """The meaning that it is merged into, or "" if it is only retired."""


@dataclass(kw_only=True, eq=False)
class ParsedDefinition:
    """What the rows of a file say about one term or meaning."""

    name: str
    key: str
    location: SourceLocation
    """The first row that names it."""
    cells: dict[str, Cell] = field(default_factory=dict)
    """The values of its single-valued fields, by field name."""
    lists: dict[str, dict[str, SourceLocation]] = field(default_factory=dict)
    """By column, the items to add, each with its row."""
    stored_id: int | None = None
    replaced_values: dict[str, Any] = field(default_factory=dict)
    """The stored values that `cells` replace, as they were at the time of matching."""

    def get_items(self, column: str) -> dict[str, SourceLocation]:
        """Return the items of the list `column`, each with its row."""
        return self.lists.get(column, {})


@dataclass(kw_only=True, eq=False)
class ParsedMeaning(ParsedDefinition):
    """What the rows of a file say about one meaning."""

    is_placeholder: bool = False
    """Whether its name may only stand for an empty cell, so that it must not create a meaning."""
    reuses_former_name: bool = False
    """Whether it is new although its name is a former name of a stored meaning, because the file lists both."""
    status: Status | None = None


@dataclass(kw_only=True, eq=False)
class ParsedTerm(ParsedDefinition):
    """What the rows of a file say about one term and its meanings."""

    meanings: dict[str, ParsedMeaning] = field(default_factory=dict)
    """By key, in the order of the file."""
    target: ParsedMeaning | None = None
    non_targets: list[ParsedMeaning] = field(default_factory=list)
    """The meanings whose column `target` is `no`."""
    replaced_target_id: int | None = None
    """The stored target at the time of matching."""

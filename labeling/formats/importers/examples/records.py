"""The in-memory records that the rows of an examples file are parsed into."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from labeling.corpus.models import Split, TestSet
from labeling.formats.importers.examples.judgment_details import RULING, SURPLUS, VOTE, JudgmentDetails
from labeling.formats.readers.rows import SourceLocation
from labeling.inventory.models import Meaning, Term
from labeling.judging.labels import Label, derive_label
from providers.text.mentions import MarkedContext

# Plain strings, not enum members, because they are passed to raw SQL and compared for every row.
TRAIN = Split.TRAIN.value
TEST = Split.TEST.value

type ExampleIdentity = str | tuple[MarkedContext, int]
"""The `id` of a row. For a row without one, its marked text and the number of earlier examples with the same one."""


class ExampleKey(NamedTuple):
    """Identifies a context within a test set or the training split, both in a file and in the database."""

    term_key: str
    split: str
    identity: ExampleIdentity

    @property
    def has_external_id(self) -> bool:
        return isinstance(self.identity, str)


class ParsedLabel(NamedTuple):
    """A label from a file. It holds `Meaning` instances, because new meanings have no ids until they are staged."""

    verdict: str
    meanings: tuple[Meaning, ...] = ()

    @property
    def meaning_ids(self) -> list[int]:
        """The sorted ids of `meanings`. An unsaved meaning gives 0, which equals the id of no stored meaning."""
        return sorted(meaning.pk or 0 for meaning in self.meanings)

    def to_label(self) -> Label:
        """Return this label in the form that is stored and compared: the verdict and the meaning ids."""
        return self.verdict, self.meaning_ids


class ParsedJudgment(NamedTuple):
    """One editor's judgment from a file."""

    editor_key: str
    """The case-folded username, which is a key of `ExampleParser.editors_by_key`."""
    label: ParsedLabel
    details: JudgmentDetails

    @property
    def is_ruling(self) -> bool:
        return self.details.kind == RULING


@dataclass(slots=True)
class ParsedExample:
    """One context from a file, with the labels and judgments of all rows that describe it."""

    source_location: SourceLocation
    """The first row that describes this context."""
    term: Term
    marked_text: MarkedContext
    external_id: str
    stated_label: ParsedLabel | None = None
    """The editorial label that a ruling or a row without an editor gives. It takes precedence over votes."""
    assumed_meaning: Meaning | None = None
    judgments_by_editor: dict[tuple[str, bool], ParsedJudgment] | None = None
    """By editor key and `is_ruling`, since an admin can both vote and rule. None, to save memory, if there are none."""
    stated_gold: bool | None = None
    """The value of the column `gold`, or None if it is blank."""
    is_withheld: bool = False
    """Whether the column `waiting` is `no`, so that the context is not offered to editors while it has no label."""
    fingerprint: int = 0
    """The fingerprint of the text. The importer computes it only for new contexts."""

    @property
    def judgments(self) -> Iterable[ParsedJudgment]:
        return self.judgments_by_editor.values() if self.judgments_by_editor else ()

    @property
    def is_gold(self) -> bool:
        """Whether the stated label is gold. By default it is, if it is one meaning and no editor judged the context."""
        if self.stated_label is None:
            return False
        if self.stated_gold is not None:
            return self.stated_gold
        return len(self.stated_label.meanings) == 1 and not self.judgments_by_editor

    @property
    def has_only_surplus_judgments(self) -> bool:
        """Whether no stated label or vote gives the label, so that a surplus judgment has to count as a vote."""
        kinds = {judgment.details.kind for judgment in self.judgments}
        return SURPLUS in kinds and VOTE not in kinds and not self.stated_label

    def derive_editorial_label(self) -> Label:
        """Return the stated label, or else the label that the votes give. The verdict is "" if there is neither."""
        if self.stated_label:
            return self.stated_label.to_label()
        return derive_label(judgment.label.to_label() for judgment in self.judgments if judgment.details.kind == VOTE)


class NewExamples(NamedTuple):
    """The examples that an import adds to `test_set`, or to the training split if `test_set` is None."""

    test_set: TestSet | None
    examples: list[ParsedExample]

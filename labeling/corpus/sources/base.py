"""The plugin interface for sources of documents."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import IntEnum
from typing import ClassVar, NamedTuple, Self

from labeling.core.progress import Progress
from labeling.corpus.models import MAX_DOCUMENT_CHARS, Document
from labeling.inventory.models import SeedPhrase, Term


class MatchLevel(IntEnum):
    """How a document matches a meaning. A higher level outranks a lower one, whatever their scores."""

    PARTIAL = 1
    """It has some words of a seed phrase."""
    FULL = 2
    ALIAS = 3
    LONG_FORM = 4
    """It spells out the abbreviation, and need not mention it."""


class Found(NamedTuple):
    """One search result: a stored document, and the meaning that the search suggests for it."""

    document_id: int
    meaning_id: int
    found_by: str
    """The text of the seed phrase that found the document, or a description such as "its own article"."""
    score: float
    """The relevance; higher is better. A document's scores for the same meaning are added up."""
    seed_phrase_id: int | None = None
    level: MatchLevel = MatchLevel.FULL

    @classmethod
    def by_seed(cls, document_id: int, phrase: SeedPhrase, score: float, level: MatchLevel = MatchLevel.FULL) -> Self:
        """Build the result for a document that a search for the seed phrase `phrase` found."""
        return cls(document_id, phrase.meaning_id, phrase.text, score, phrase.pk, level)


class Source(ABC):
    """Finds documents for a term. `name` is the entry-point name under which the subclass is registered.

    Each job creates its own instance, so a source may cache data on `self`. Its methods report failures by raising
    `UserError` with a message for the user.
    """

    summary: ClassVar[str]
    """One sentence that describes the source on the settings page."""
    is_web: ClassVar[bool] = True
    """Whether the source sends requests to other servers. If so, it is disabled until the operator sets a contact."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def check(self) -> str:
        """Test that the source works, and return one sentence on its status, such as its number of documents."""

    @abstractmethod
    def search(self, term: Term, seed_phrases: list[SeedPhrase], progress: Progress) -> Iterable[Found]:
        """Search for `term` together with each of `seed_phrases`, and return the results in any order."""

    @abstractmethod
    def mentioning(self, term: Term, progress: Progress) -> Iterable[int]:
        """Return the natural sample: the ids of the documents that a search for `term` without seed phrases finds."""

    def store(self, text: str, url: str, title: str = "", licence: str = "", side_by: str = "") -> int:
        """Save `text` as a document of this source, unless the same text is already stored, and return its id.

        Documents with the same `side_by`, such as the parts of one page, are all assigned to the training side or all
        to the test side.
        """
        # PostgreSQL rejects NUL characters in text.
        document = Document.from_text(
            text[:MAX_DOCUMENT_CHARS].replace("\0", ""),
            side_by,
            source=self.name,
            url=url,
            title=title.replace("\0", ""),
            licence=licence,
        )
        Document.all_objects.bulk_create([document], ignore_conflicts=True)
        return Document.all_objects.values_list("id", flat=True).get(digest=document.digest)

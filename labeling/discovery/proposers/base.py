"""The result type that all proposers share."""

from dataclasses import dataclass, field


@dataclass
class MeaningProposal:
    """A possible meaning of a term, before proposals are merged, ranked and saved as candidates."""

    name: str
    """Empty if the proposer has no name for the meaning. One is then generated from its keywords."""
    description: str
    related_text: str
    """Further text about the meaning, from which seed phrases are chosen."""
    origins: list[str]
    """The display names of the proposers that suggested it."""
    link: str = ""
    usage_count: int = 0
    """The number of pages that link to it, or of mentions in its cluster."""
    examples: list[str] = field(default_factory=list)

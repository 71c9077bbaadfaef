"""Choosing the seed phrases of candidates."""

from labeling.discovery.proposers.base import MeaningProposal
from labeling.discovery.ranking import build_candidates
from labeling.inventory.models import Term


def test_seed_phrases_have_no_reporting_verbs_handles_or_invisible_characters():
    text = "@user said ❤\ufe0f queen gui\u00adtar, @user told ❤\ufe0falbum"
    proposal = MeaningProposal(name="", description="", related_text=text, origins=[])
    [candidate] = build_candidates(Term(name="queen"), [proposal])
    assert candidate.seed_phrases == ["guitar", "album"]

"""Boosting, which section 7 of the ClearSense paper leaves to future work."""

from providers.algorithms.ensemble.features import create_unigram_selector, select_co_occurrences
from providers.algorithms.ensemble.learners import fit_boosted_trees
from providers.algorithms.ensemble.provider import EnsembleProvider, MemberDefinition


class BoostingProvider(EnsembleProvider):
    """The provider `boosting`: AdaBoost on unigrams and co-occurrences."""

    summary = "AdaBoost on small decision trees over words and the mention's neighbours."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_boosted_trees, [create_unigram_selector(min_count=2), select_co_occurrences])]

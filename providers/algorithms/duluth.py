"""The systems of the Duluth paper (section 5). For a Spanish term they are its Duluth6 to Duluth10 and DuluthY."""

from providers.algorithms.ensemble.features import create_unigram_selector, select_bigrams, select_co_occurrences
from providers.algorithms.ensemble.learners import fit_bagged_trees, fit_naive_bayes, fit_stump
from providers.algorithms.ensemble.provider import EnsembleProvider, MemberDefinition

MIN_UNIGRAM_COUNT = 5
MIN_SPANISH_DULUTH4_UNIGRAM_COUNT = 2
ALL_SELECTORS = (select_bigrams, create_unigram_selector(MIN_UNIGRAM_COUNT), select_co_occurrences)


class Duluth1Provider(EnsembleProvider):
    """The provider `duluth1`: one Naive Bayes classifier for each kind of feature."""

    summary = "Three Naive Bayes classifiers, on bigrams, unigrams and co-occurrences, with their probabilities summed."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_naive_bayes, [selector]) for selector in ALL_SELECTORS]


class Duluth2Provider(EnsembleProvider):
    """The provider `duluth2`: bagged trees on bigrams."""

    summary = "Ten bagged, pruned decision trees on bigrams."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_bagged_trees, [select_bigrams])]


class Duluth3Provider(EnsembleProvider):
    """The provider `duluth3`: one set of bagged trees for each kind of feature."""

    summary = "Three bagged ensembles of trees, on bigrams, unigrams and co-occurrences. The best Duluth system."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_bagged_trees, [selector]) for selector in ALL_SELECTORS]


class Duluth4Provider(EnsembleProvider):
    """The provider `duluth4`: Naive Bayes on unigrams, with the paper's lower frequency threshold for Spanish."""

    summary = "Naive Bayes on unigrams."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        min_count = MIN_SPANISH_DULUTH4_UNIGRAM_COUNT if language == "es" else MIN_UNIGRAM_COUNT
        return [MemberDefinition(fit_naive_bayes, [create_unigram_selector(min_count)])]


class Duluth5Provider(EnsembleProvider):
    """The provider `duluth5`: bagged trees on bigrams and co-occurrences together."""

    summary = "Ten bagged, pruned decision trees on bigrams and co-occurrences."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_bagged_trees, [select_bigrams, select_co_occurrences])]


class DuluthBProvider(EnsembleProvider):
    """The provider `duluth-b`: a decision stump on bigrams and co-occurrences."""

    summary = "A decision stump: the single most telling bigram or co-occurrence."

    @classmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        return [MemberDefinition(fit_stump, [select_bigrams, select_co_occurrences])]

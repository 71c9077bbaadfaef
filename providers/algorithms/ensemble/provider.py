"""The base class of providers that average the probabilities of one or more classifiers on binary features."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from providers.algorithms.ensemble.features import FeatureSelector, extract_features
from providers.algorithms.ensemble.learners import Classifier, Learner, create_classifier
from providers.algorithms.linear import DICT_ENTRY_BYTES, pack_vocabulary, require_examples, unpack_vocabulary
from providers.base import Provider, Scores, State
from providers.data import TrainingSet
from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, get_stop_words, split_words

_PLACEHOLDER_FEATURE = b"_"
"""Used if no feature is selected, because scikit-learn needs at least one. No context has it."""
_ARRAY_MEMORY_FACTOR = 5
"""Trees are also held as Python lists, so the memory use is estimated at this multiple of the arrays' size."""


class MemberDefinition(NamedTuple):
    """One classifier of an ensemble: its learner, and the selectors whose features it is trained on."""

    learner: Learner
    selectors: Sequence[FeatureSelector]

    def select_features(self, contexts: Sequence[MarkedContext], stop_list: Collection[Word]) -> list[Word]:
        """Return the union of the features that the selectors choose from `contexts`, sorted and never empty."""
        features: set[Word] = set()
        for selector in self.selectors:
            features.update(selector(contexts, stop_list))
        return sorted(features) or [_PLACEHOLDER_FEATURE]


class _FittedMember(NamedTuple):
    """A trained classifier of an ensemble, with the index of each feature that it knows."""

    feature_indices: dict[Word, int]
    classifier: Classifier


class EnsembleProvider(Provider):
    """Averages the probabilities of the classifiers that a subclass lists in `define_members`."""

    reach = 2000
    needs_stop_list = True

    def __init__(self, state: State) -> None:
        """Build the members from `state`, which has a part for each: its `features` and its learner's parameters."""
        self._state = state
        self._members = []
        for part_name in state.values:
            arrays = state.get_part(part_name).arrays
            features = unpack_vocabulary(arrays["features"])
            feature_indices = {feature: index for index, feature in enumerate(features)}
            self._members.append(_FittedMember(feature_indices, create_classifier(arrays)))

    @classmethod
    @abstractmethod
    def define_members(cls, language: str) -> list[MemberDefinition]:
        """Return the classifiers to train for a term in `language`."""

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Select each member's features from the examples in `data`, and train the member on them."""
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import, and prediction never needs it

        labelled_examples = list(data.labelled())
        require_examples(labelled_examples)
        stop_list = set(split_words(" ".join(data.settings.stop_list))) or get_stop_words(data.language)
        # An example with several meanings counts once in feature selection, but is one training row for each meaning.
        selection_contexts = [example.context for example in data.examples if example.meaning_ids]
        feature_rows = [extract_features(example.context) for example, _ in labelled_examples]
        labels = np.array([column for _, column in labelled_examples])

        parts = {}
        for member_index, member in enumerate(cls.define_members(data.language)):
            features = member.select_features(selection_contexts, stop_list)
            vectorizer = CountVectorizer(analyzer=list, vocabulary=features, dtype=np.float32)
            matrix = vectorizer.transform(feature_rows)  # (labelled examples, features)
            parameters = member.learner(matrix, labels, len(data.meanings))
            parts[str(member_index)] = State({}, parameters | {"features": pack_vocabulary(features)})
        return cls(State.from_parts(parts))

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Average the members' probabilities. There is evidence if a member knows a feature besides the mention."""
        probability_sums = []
        evidence = []
        for context in contexts:
            context_features = extract_features(context)
            mention_words = split_words(context.mention)
            member_probabilities = []
            has_evidence = False
            for feature_indices, classifier in self._members:
                known_features = feature_indices.keys() & context_features
                member_probabilities.append(classifier({feature_indices[feature] for feature in known_features}))
                has_evidence = has_evidence or not known_features.issubset(mention_words)
            probability_sums.append(sum(member_probabilities))
            evidence.append(has_evidence)
        return Scores(np.array(probability_sums) / len(self._members), np.array(evidence))

    @property
    def size_in_bytes(self) -> int:
        feature_count = sum(len(member.feature_indices) for member in self._members)
        return _ARRAY_MEMORY_FACTOR * super().size_in_bytes + DICT_ENTRY_BYTES * feature_count

    def state(self) -> State:
        return self._state

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state)

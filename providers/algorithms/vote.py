"""The mixture of experts of sections 5.7 and 7 of the ClearSense paper, and its filter for noisy documents."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from providers.base import MissingDependencyError, Provider, ProviderError, Scores, State
from providers.data import TrainingSet
from providers.model import Model
from providers.registry import get_provider_class
from providers.text.mentions import MarkedContext


class VoteProvider(Provider):
    """The provider `vote`: a majority vote among the providers named in `TrainingSettings.voters`."""

    summary = "Asks several providers, by default naive-bayes and lda, and abstains unless a majority agrees."
    reach = 2000
    needs_stop_list = True

    def __init__(self, voters: list[Model], meaning_ids: list[int]) -> None:
        """Take the fitted `voters`, and the `meaning_ids` in the order of this provider's columns."""
        self.voters = voters
        self.meaning_ids = meaning_ids

    @classmethod
    def fit(cls, data: TrainingSet) -> Self:
        """Train each voter on `data`."""
        voter_names = data.settings.voters
        if not voter_names or any(get_provider_class(name) is cls for name in voter_names):
            raise ProviderError("The vote needs at least one voter, and cannot be one itself.")
        voters = [Model.train(name, data) for name in voter_names]
        return cls(voters, [meaning.id for meaning in data.meanings])

    def predict(self, contexts: Sequence[MarkedContext]) -> Scores:
        """Score each meaning by its share of the votes, and abstain on the `contexts` where none has a majority."""
        voter_probabilities = []
        voter_evidence = []
        for voter in self.voters:
            scores = voter.predict(contexts)
            columns = [voter.meaning_ids.index(meaning_id) for meaning_id in self.meaning_ids]
            voter_probabilities.append(scores.probabilities[:, columns])
            voter_evidence.append(scores.evidence)

        probabilities = np.array(voter_probabilities)  # (voters, contexts, meanings)
        one_hot_votes = np.eye(len(self.meaning_ids))[probabilities.argmax(axis=2)]  # (voters, contexts, meanings)
        vote_counts = one_hot_votes.sum(axis=0)  # (contexts, meanings)
        # The mean probability counts as one extra, fractional vote. It breaks ties, but cannot overturn a majority.
        vote_shares = (vote_counts + probabilities.mean(axis=0)) / (len(self.voters) + 1)
        lacks_majority = vote_counts.max(axis=1) <= len(self.voters) / 2
        return Scores(vote_shares, np.logical_or.reduce(voter_evidence), abstained=lacks_majority)

    @property
    def size_in_bytes(self) -> int:
        return sum(voter.provider.size_in_bytes for voter in self.voters)

    def state(self) -> State:
        """Return a state whose arrays are the voters' saved models, as bytes."""
        arrays = {str(index): np.frombuffer(voter.to_bytes(), np.uint8) for index, voter in enumerate(self.voters)}
        return State({"meanings": self.meaning_ids}, arrays)

    @classmethod
    def restore(cls, state: State) -> Self:
        voters = [Model.from_bytes(array.tobytes()) for array in state.arrays.values()]
        return cls(voters, state.values["meanings"])


def drop_noisy_examples(data: TrainingSet) -> TrainingSet:
    """Return `data` without the examples that have an assumed label and on which Naive Bayes and LDA disagree."""
    assumed_examples = [example for example in data.examples if example.origin == "assumed"]
    if not assumed_examples:
        return data
    try:
        lda_model = Model.train("lda", data)
    except MissingDependencyError as error:
        advice = "Or switch the filter off, under Settings or with `clearsense train --no-drop-noisy`."
        raise MissingDependencyError(f"The noise filter uses LDA. {error} {advice}") from error
    naive_bayes_model = Model.train("naive-bayes", data)

    contexts = [example.context for example in assumed_examples]
    naive_bayes_ids = _classify_whole_texts(naive_bayes_model, contexts)
    lda_ids = _classify_whole_texts(lda_model, contexts)
    noisy_examples = set()
    for example, naive_bayes_id, lda_id in zip(assumed_examples, naive_bayes_ids, lda_ids, strict=True):
        if naive_bayes_id != lda_id:
            noisy_examples.add(example)
    return replace(data, examples=[example for example in data.examples if example not in noisy_examples])


def _classify_whole_texts(model: Model, contexts: list[MarkedContext]) -> list[int]:
    """Return the meaning id that `model` gives each of `contexts`, reading the whole text as it does in training."""
    scores = model.provider.predict(contexts)  # `Model.predict` would cut the texts to windows
    return model.select_meaning_ids(scores)

"""The training data that a provider is fitted on."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self
from zlib import crc32

from providers.labels import OTHER_MEANING_ID
from providers.text.abbreviations import is_long_form
from providers.text.mentions import MarkedContext, MentionFinder, extract_window, select_mentions

MAX_WINDOWS_PER_DOCUMENT = 5


@dataclass(frozen=True)
class MeaningDefinition:
    """One meaning of a term, as a provider sees it."""

    id: int
    """Positive. Only the training set of a binary model has a meaning with `OTHER_MEANING_ID`."""
    name: str
    description: str = ""
    seed_phrases: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """Spellings that always have this meaning."""
    merged_names: tuple[str, ...] = ()
    """The names of the meanings that were merged into it. In a glossary, they are long forms too."""


@dataclass(frozen=True)
class Example:
    """A context with its label."""

    context: MarkedContext
    meaning_ids: tuple[int, ...]
    """The correct meanings. `(OTHER_MEANING_ID,)` if the mention has a meaning that is not listed."""
    origin: Literal["assumed", "editorial"] = "editorial"
    """Whether the label was assumed from a seed phrase or given by editors."""
    is_document: bool = False
    """Whether the label holds for every mention in the text, and not only for the marked one."""


def _compute_context_sort_key(context: MarkedContext) -> tuple[int, MarkedContext]:
    """Order contexts by a hash of their text. Alphabetical order would group similar texts, and so bias folds."""
    return crc32(context.text.encode(errors="replace")), context


@dataclass(frozen=True)
class TrainingSettings:
    """The training options that admins can set."""

    lda_topics: int = 20
    lda_similarity: Literal["cosine", "kl"] = "cosine"
    voters: tuple[str, ...] = ("naive-bayes", "lda")
    """The names of the providers that `vote` combines."""
    stop_list: tuple[str, ...] = ()
    """For the Duluth systems. If it is empty, they use the language's stop words."""
    drop_noisy: bool = False
    """Whether to drop the assumed labels on which Naive Bayes and LDA disagree."""

    def to_dict(self) -> dict[str, Any]:
        """Return the settings under the keys that model versions store."""
        return {
            "lda_topics": self.lda_topics,
            "lda_similarity": self.lda_similarity,
            "voters": self.voters,
            "stop_list": self.stop_list,
            "drop_noisy": self.drop_noisy,
        }


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a provider may learn one term from. It is immutable: methods that change it return a copy."""

    term: str
    meanings: Sequence[MeaningDefinition]
    """In the order of the columns of a provider's probabilities."""
    examples: Sequence[Example] = ()
    unlabelled: Sequence[MarkedContext] = ()
    spellings: Sequence[str] = ()
    """The term's other spellings."""
    language: str = "en"
    settings: TrainingSettings = TrainingSettings()
    meanings_complete: bool = False
    """Whether the term has no meaning but those in `meanings`, so that no provider answers "other"."""
    excluded_phrases: Sequence[str] = ()

    @cached_property
    def finder(self) -> MentionFinder:
        """Finds mentions of the term in any of its spellings and aliases."""
        aliases = {alias: meaning.id for meaning in self.meanings for alias in meaning.aliases}
        return MentionFinder([self.term, *self.spellings], aliases, self.excluded_phrases)

    def labelled(self) -> Iterator[tuple[Example, int]]:
        """Yield each example with the column index of its meaning, once for each correct meaning.

        Examples that are labelled "other" are left out, unless `meanings` has a column for them.
        """
        columns_by_id = {meaning.id: column for column, meaning in enumerate(self.meanings)}
        for example in self.examples:
            for meaning_id in example.meaning_ids:
                if meaning_id in columns_by_id:
                    yield example, columns_by_id[meaning_id]

    def windows(self, example: Example, reach: int) -> list[MarkedContext]:
        """Cut `example` to windows of `reach` characters on each side of a mention.

        A context gives one window. A document gives one for each of its first mentions.
        """
        mentions = []
        if example.is_document:
            mentions = select_mentions(self.finder, example.context.text, MAX_WINDOWS_PER_DOCUMENT, reach)
        return [extract_window(mention, reach) for mention in mentions or [example.context]]

    def get_cached_result[Result](self, compute: Callable[[Self], Result]) -> Result:
        """Return `compute(self)`, calling it only the first time, so that providers and modes can share a fit.

        An exception is cached too, because a request to an unreachable model hub is slow to fail.
        """
        if compute not in self._result_cache:
            try:
                self._result_cache[compute] = (compute(self), None)
            except Exception as error:
                self._result_cache[compute] = (None, error)
        result, cached_error = self._result_cache[compute]
        if cached_error:
            raise cached_error
        return result

    @cached_property
    def _result_cache(self) -> dict[Callable[..., Any], tuple[Any, Exception | None]]:
        """The result and the exception of each function given to `get_cached_result`."""
        return {}

    def add_descriptions_as_examples(self) -> Self:
        """Return a copy with each meaning's description and seed phrases as one more example.

        It is for providers that learn only from examples. A meaning that has only a long form contributes that.
        """
        examples = list(self.examples)
        for meaning in self.meanings:
            text = " ".join([meaning.description, *sorted(meaning.seed_phrases)])
            if not text and is_long_form(self.term, meaning.name):
                text = meaning.name
            if text:
                examples.append(Example(MarkedContext(text), (meaning.id,), "assumed"))
        return replace(self, examples=examples)

    def sort_canonically(self) -> Self:
        """Return a copy in an order that depends only on its content, and not on the order or the ids of stored rows.

        The meanings are in the order that breaks ties: by descending example count, then by name.
        """
        example_counts: Counter[int] = Counter()
        for example in self.examples:
            example_counts.update(example.meaning_ids)
        meanings = [replace(meaning, seed_phrases=tuple(sorted(meaning.seed_phrases))) for meaning in self.meanings]
        meanings.sort(key=lambda meaning: (-example_counts[meaning.id], meaning.name))
        columns_by_id = {meaning.id: column for column, meaning in enumerate(meanings)}

        def get_column(meaning_id: int) -> int:
            return columns_by_id.get(meaning_id, len(meanings))

        def compute_example_sort_key(example: Example) -> tuple[Any, ...]:
            columns = [get_column(meaning_id) for meaning_id in example.meaning_ids]
            return _compute_context_sort_key(example.context), columns, example.origin, example.is_document

        examples = [
            replace(example, meaning_ids=tuple(sorted(example.meaning_ids, key=get_column)))
            for example in self.examples
        ]
        examples.sort(key=compute_example_sort_key)
        unlabelled = sorted(self.unlabelled, key=_compute_context_sort_key)
        return replace(self, meanings=meanings, examples=examples, unlabelled=unlabelled)

    def convert_to_binary(self, target_id: int) -> Self:
        """Return a copy with two meanings: `target_id`, and `OTHER_MEANING_ID` for all the rest."""
        meanings = [meaning for meaning in self.meanings if meaning.id == target_id]
        meanings.append(MeaningDefinition(OTHER_MEANING_ID, "other"))
        examples = []
        for example in self.examples:
            meaning_id = target_id if target_id in example.meaning_ids else OTHER_MEANING_ID
            examples.append(replace(example, meaning_ids=(meaning_id,)))
        return replace(self, meanings=meanings, examples=examples)

"""Converting a term's training set to short context windows with label and weight arrays."""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from providers.base import Array, NothingToLearnError
from providers.data import MeaningDefinition, TrainingSet
from providers.labels import OTHER_MEANING_ID
from providers.text.abbreviations import is_long_form
from providers.text.mentions import MarkedContext, extract_window

WINDOW_REACH_CHARS = 200
MAX_WINDOWS_PER_EXAMPLE = 2
MAX_WINDOWS_PER_MEANING = 800
"""This limit applies separately to editorial and to assumed labels."""
MAX_UNLABELLED_WINDOWS = 500
ASSUMED_LABEL_WEIGHT = 0.5
"""The sample weight of an assumed label, where an editorial label has 1."""

_THREE_LETTERS = re.compile(r"[^\W\d_]{3}")
_DIGIT = re.compile(r"\d")


class _LabelledWindow(NamedTuple):
    """A training window with the column of its meaning."""

    context: MarkedContext
    meaning_column: int
    """The column after the last meaning stands for "other"."""
    weight: float
    is_editorial: bool
    is_trusted: bool


class _Anchor(NamedTuple):
    """A synthetic context that is written from a meaning's name, description or seed phrases."""

    context: MarkedContext
    meaning_column: int
    weight: float


def _compute_sampling_key(context: MarkedContext) -> bytes:
    """Return a pseudo-random sort key for `context`. Changing the hashed text changes every trained model."""
    serialized = f"Context(text={context.text!a}, start={context.start}, end={context.end})"
    return hashlib.blake2b(serialized.encode()).digest()


def _sample_contexts(contexts: list[MarkedContext], max_count: int) -> list[MarkedContext]:
    """Return up to `max_count` of `contexts`, by consistent (bottom-k) sampling.

    The sample changes little when contexts are added or removed, so most of its embeddings are already cached.
    """
    return sorted(contexts, key=_compute_sampling_key)[:max_count]


def _collect_labelled_windows(data: TrainingSet) -> list[_LabelledWindow]:
    """Return a sample of the distinct windows of the examples in `data`, assumed labels first, then by meaning."""
    other_examples = [example for example in data.examples if example.meaning_ids == (OTHER_MEANING_ID,)]
    other_labels = [] if data.meanings_complete else [(example, len(data.meanings)) for example in other_examples]
    weights_by_group: dict[tuple[bool, int], dict[MarkedContext, float]] = defaultdict(dict)
    trusted_windows = set()
    for example, meaning_column in [*data.labelled(), *other_labels]:
        windows = data.windows(example, WINDOW_REACH_CHARS)[:MAX_WINDOWS_PER_EXAMPLE]
        is_editorial = example.origin == "editorial"
        label_weight = 1 if is_editorial else ASSUMED_LABEL_WEIGHT
        # The windows of one document are correlated, and an example with several meanings is divided among them.
        window_weight = label_weight / len(windows) ** 0.5 / len(example.meaning_ids)
        for window in windows:
            weights_by_group[is_editorial, meaning_column][window] = window_weight
        if is_editorial or not example.is_document:
            trusted_windows.update(windows)

    labelled_windows = []
    for is_editorial, meaning_column in sorted(weights_by_group):
        weights = weights_by_group[is_editorial, meaning_column]
        for window in _sample_contexts(list(weights), MAX_WINDOWS_PER_MEANING):
            is_trusted = window in trusted_windows
            labelled_windows.append(_LabelledWindow(window, meaning_column, weights[window], is_editorial, is_trusted))
    return labelled_windows


def _get_description(data: TrainingSet, meaning: MeaningDefinition) -> str:
    """Return the description of `meaning`. In a glossary, the long form of the abbreviation serves as one."""
    if not meaning.description and is_long_form(data.term, meaning.name):
        return meaning.name
    return meaning.description


def _build_anchor_texts(data: TrainingSet, meaning: MeaningDefinition) -> list[list[str]]:
    """Return short texts that mention the term in the sense `meaning`, in groups that each get the same total weight.

    A name that has a digit, or no run of three letters, is taken for a code and left out.
    """
    text_groups = []
    if _THREE_LETTERS.search(meaning.name) and not _DIGIT.search(meaning.name):
        name_mentions_term = bool(data.finder.find_first(meaning.name).mention)
        text_groups.append([meaning.name if name_mentions_term else f"{data.term} ({meaning.name})"])
    description = _get_description(data, meaning)
    if description:
        definition = f"{data.term} is {description}." if data.language == "en" else description
        text_groups.append([f"{data.term}: {description}"])
        text_groups.append([definition])
    if meaning.seed_phrases:
        text_groups.append([f"{data.term} {seed_phrase}" for seed_phrase in meaning.seed_phrases])
        text_groups.append([f"{data.term} {', '.join(meaning.seed_phrases)}"])
    return text_groups


def _build_anchors(data: TrainingSet) -> list[_Anchor]:
    """Return the anchors of all meanings in `data`."""
    anchors = []
    for meaning_column, meaning in enumerate(data.meanings):
        for text_group in _build_anchor_texts(data, meaning):
            for text in text_group:
                window = extract_window(data.finder.find_first(text), WINDOW_REACH_CHARS)
                anchors.append(_Anchor(window, meaning_column, weight=1 / len(text_group)))
    return anchors


@dataclass(frozen=True)
class WindowDataset:
    """A term's labelled windows, unlabelled windows and anchors."""

    contexts: list[MarkedContext]
    targets: Array
    """(contexts, meanings): the probability of each meaning, given that it is listed. Zero if that is unknown."""
    is_other: Array
    """(contexts,): whether the label is "other"."""
    sample_weights: Array
    """(contexts,)"""
    editorial_rows: Array
    """The indices of the contexts that have an editorial label."""
    trusted_rows: Array
    """Those, and the indices of assumed labels that were given for the context itself and not for a found document."""
    unlabelled_contexts: list[MarkedContext]
    anchor_contexts: list[MarkedContext]
    """Synthetic contexts that are written from the meanings' names, descriptions and seed phrases."""
    anchor_weights: Array
    """(meanings, anchors): the weight of each anchor in each meaning's mean anchor vector."""
    has_descriptions: bool
    """Whether any meaning has a description or seed phrases, and the labels do not contradict them."""

    @property
    def labelled_rows(self) -> Array:
        """The indices of the contexts that are labelled with a listed meaning."""
        return np.flatnonzero(self.targets.any(axis=1))

    @classmethod
    def from_training_set(cls, data: TrainingSet) -> Self:
        """Build the dataset from `data`. Raise `NothingToLearnError` if it has neither examples nor anchors."""
        labelled_windows = _collect_labelled_windows(data)
        anchors = _build_anchors(data)
        if not (labelled_windows or anchors):
            raise NothingToLearnError("There is nothing to learn from. Describe the meanings, or import examples.")

        has_descriptions = any(_get_description(data, meaning) or meaning.seed_phrases for meaning in data.meanings)
        meaning_count = len(data.meanings)
        one_hot = np.eye(meaning_count + 1, meaning_count, dtype=np.float32)  # the last row, for "other", is zero
        anchor_memberships = one_hot[[anchor.meaning_column for anchor in anchors]].T  # (meanings, anchors)
        unlabelled_windows = [extract_window(context, WINDOW_REACH_CHARS) for context in data.unlabelled]
        return cls(
            contexts=[window.context for window in labelled_windows],
            targets=one_hot[[window.meaning_column for window in labelled_windows]],
            is_other=np.array([window.meaning_column == meaning_count for window in labelled_windows], bool),
            sample_weights=np.array([window.weight for window in labelled_windows]),
            editorial_rows=np.flatnonzero([window.is_editorial for window in labelled_windows]),
            trusted_rows=np.flatnonzero([window.is_trusted for window in labelled_windows]),
            unlabelled_contexts=_sample_contexts(unlabelled_windows, MAX_UNLABELLED_WINDOWS),
            anchor_contexts=[anchor.context for anchor in anchors],
            anchor_weights=anchor_memberships * np.array([anchor.weight for anchor in anchors], np.float32),
            has_descriptions=has_descriptions,
        )

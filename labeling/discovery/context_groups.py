"""Grouping similar contexts of a term, and finding the words that are typical of each group."""

from collections.abc import Sequence
from typing import NamedTuple

from labeling.corpus.models import CONTEXT_WINDOW_CHARS, Context
from labeling.inventory.models import Term
from providers.clustering import cluster_vectors, embed_contexts, find_distinctive_words
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.text.mentions import MarkedContext, extract_window
from providers.text.tokenization import get_stop_words, split_words

MAX_GROUPED_CONTEXTS = 300
WORDS_PER_GROUP = 6


class ContextGroup(NamedTuple):
    """A cluster of similar contexts, most typical first, with the words that distinguish it."""

    words: list[str]
    contexts: list[Context]


def group_contexts(
    term: Term, contexts: Sequence[Context], background_contexts: Sequence[Context] = ()
) -> list[ContextGroup]:
    """Cluster `contexts` of `term`, and return the groups, largest first.

    A group's words distinguish it from `background_contexts` or, if there are none, from the other groups. With a
    background, a meaning that clustering splits in two keeps its most typical words in both groups.
    """
    if not contexts:
        return []
    windows = _extract_windows(contexts)
    with enable_embedding_cache():
        clusters = cluster_vectors(embed_contexts(windows, term.language))  # each is a list of indices

    ignored_words = set(get_stop_words(term.language))
    for form in term.mention_finder.forms:
        ignored_words.update(split_words(form))
    cluster_texts = []
    for cluster in clusters:
        cluster_texts.append(" ".join(windows[index].text for index in cluster))
    if background_contexts:
        background_text = " ".join(window.text for window in _extract_windows(background_contexts))
        words_by_cluster = [
            find_distinctive_words([text, background_text], ignored_words, WORDS_PER_GROUP)[0] for text in cluster_texts
        ]
    else:
        words_by_cluster = find_distinctive_words(cluster_texts, ignored_words, WORDS_PER_GROUP)

    groups = []
    for words, cluster in zip(words_by_cluster, clusters, strict=True):
        groups.append(ContextGroup(words, [contexts[index] for index in cluster]))
    return groups


def _extract_windows(contexts: Sequence[Context]) -> list[MarkedContext]:
    return [extract_window(context.marked_text, CONTEXT_WINDOW_CHARS) for context in contexts]

"""The binary features of the Duluth paper (section 3), and its rules for selecting them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from math import log

from providers.text.mentions import MarkedContext
from providers.text.tokenization import Word, split_words

MIN_PAIR_COUNT = 2
MIN_BIGRAM_LOG_LIKELIHOOD_RATIO = 6.635  # p = .01
MIN_CO_OCCURRENCE_LOG_LIKELIHOOD_RATIO = 2.706  # p = .10
MIN_STOP_WORD_COUNT = 10

WordPair = tuple[Word, Word]
FeatureSelector = Callable[[Sequence[MarkedContext], Collection[Word]], list[Word]]
"""Takes the training contexts and a stop list, and returns the features to keep, sorted."""

_join_pair = b"_".join


def _split_context(context: MarkedContext) -> list[Word]:
    """Return the words of `context`. The edges of the mention always separate words."""
    return split_words(context.before) + split_words(context.mention) + split_words(context.after)


def extract_features(context: MarkedContext) -> set[Word]:
    """Return every word of `context`, and every pair of adjacent words as `first_second`."""
    words = _split_context(context)
    features = set(words)
    features.update(map(_join_pair, pairwise(words)))
    return features


def compute_log_likelihood_ratio(pair_count: int, first_count: int, second_count: int, total_count: int) -> float:
    """Return the G² statistic for the association between two words.

    Of `total_count` bigrams, `first_count` begin with the first word, `second_count` end with the second word, and
    `pair_count` do both.
    """
    # The cells of the 2 x 2 contingency table: each one's observed count, and its row total times its column total.
    cells = [
        (pair_count, first_count * second_count),
        (first_count - pair_count, first_count * (total_count - second_count)),
        (second_count - pair_count, (total_count - first_count) * second_count),
        (
            total_count - first_count - second_count + pair_count,
            (total_count - first_count) * (total_count - second_count),
        ),
    ]
    return 2 * sum(observed * log(observed * total_count / marginals) for observed, marginals in cells if observed)


def _list_bigrams(contexts: Sequence[MarkedContext]) -> list[WordPair]:
    """Return every occurrence of two adjacent words in `contexts`."""
    bigrams: list[WordPair] = []
    for context in contexts:
        bigrams.extend(pairwise(_split_context(context)))
    return bigrams


def _select_associated_pairs(candidates: list[WordPair], bigrams: list[WordPair], min_ratio: float) -> list[Word]:
    """Return as features the pairs that occur `MIN_PAIR_COUNT` times in `candidates` and whose G² reaches `min_ratio`.

    `bigrams` holds all bigrams of the training contexts, which give the marginal counts.
    """
    first_counts = Counter(first for first, _ in bigrams)
    second_counts = Counter(second for _, second in bigrams)
    features = []
    for (first, second), pair_count in Counter(candidates).items():
        if pair_count < MIN_PAIR_COUNT:
            continue
        ratio = compute_log_likelihood_ratio(pair_count, first_counts[first], second_counts[second], len(bigrams))
        if ratio >= min_ratio:
            features.append(_join_pair((first, second)))
    return sorted(features)


def create_unigram_selector(min_count: int) -> FeatureSelector:
    """Return a selector of the words that occur at least `min_count` times and are not in the stop list."""

    def select_unigrams(contexts: Sequence[MarkedContext], stop_list: Collection[Word]) -> list[Word]:
        word_counts: Counter[Word] = Counter()
        for context in contexts:
            word_counts.update(_split_context(context))
        return sorted(word for word, count in word_counts.items() if count >= min_count and word not in stop_list)

    return select_unigrams


def select_bigrams(contexts: Sequence[MarkedContext], stop_list: Collection[Word]) -> list[Word]:
    """Return the associated pairs of adjacent words in `contexts`, except those with both words in `stop_list`."""
    bigrams = _list_bigrams(contexts)
    candidates = [(first, second) for first, second in bigrams if first not in stop_list or second not in stop_list]
    return _select_associated_pairs(candidates, bigrams, MIN_BIGRAM_LOG_LIKELIHOOD_RATIO)


def select_co_occurrences(contexts: Sequence[MarkedContext], stop_list: Collection[Word]) -> list[Word]:
    """Return the associated pairs of the mention and an adjacent word in `contexts`. `stop_list` does not apply."""
    candidates = []
    for context in contexts:
        mention_words = split_words(context.mention)
        if not mention_words:
            continue
        if words_before := split_words(context.before):
            candidates.append((words_before[-1], mention_words[0]))
        if words_after := split_words(context.after):
            candidates.append((mention_words[-1], words_after[0]))
    return _select_associated_pairs(candidates, _list_bigrams(contexts), MIN_CO_OCCURRENCE_LOG_LIKELIHOOD_RATIO)


def derive_stop_list(samples: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Return the words that occur at least `MIN_STOP_WORD_COUNT` times in every one of `samples`, sorted.

    A sample is one term's training texts.
    """
    frequent_words_by_sample = []
    for texts in samples:
        word_counts: Counter[Word] = Counter()
        for text in texts:
            word_counts.update(split_words(text))
        frequent_words_by_sample.append({word for word, count in word_counts.items() if count >= MIN_STOP_WORD_COUNT})
    common_words = set.intersection(*frequent_words_by_sample)
    return tuple(sorted(word.decode() for word in common_words))

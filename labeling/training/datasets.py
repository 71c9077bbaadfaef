"""Build a term's training set from the database. It includes no test context, and no collected copy of one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db.models import Count

from labeling.corpus.long_forms import LongFormFinder
from labeling.corpus.models import CONTEXT_WINDOW_CHARS, Context, Split, Verdict
from labeling.corpus.overlap import load_test_texts
from labeling.corpus.services.exclusions import ExclusionFilter
from labeling.inventory.models import Meaning, Term
from providers.algorithms.ensemble.features import derive_stop_list
from providers.algorithms.vote import drop_noisy_examples
from providers.data import Example, MeaningDefinition, TrainingSet, TrainingSettings
from providers.labels import OTHER_MEANING_ID
from providers.registry import get_provider_class
from providers.text.mentions import MarkedContext, extract_window, select_mentions
from providers.text.overlap import cut_words, cut_words_from_context, find_overlap

STOP_LIST_TERM_COUNT = 5
MAX_STOP_LIST_TEXTS_PER_TERM = 1000


def build_training_set(term: Term) -> TrainingSet:
    """Return `term`'s current meanings, labelled examples and unlabelled contexts, with the default settings."""
    current_meanings = term.meanings.filter(retired=False).prefetch_related("seed_phrases")
    merged_meanings = list(term.meanings.filter(merged_into__isnull=False))
    meanings = [_build_meaning_definition(meaning, merged_meanings) for meaning in current_meanings]
    exclusions = ExclusionFilter(term)
    test_texts = load_test_texts(term)
    meaning_ids = {meaning.id for meaning in meanings}
    context_examples, unlabelled_contexts = _load_contexts(term, meaning_ids, exclusions, test_texts)
    examples = context_examples + _load_document_examples(term, exclusions, test_texts)
    return TrainingSet(
        term.name,
        meanings,
        examples,
        unlabelled_contexts,
        term.spellings,
        term.language,
        meanings_complete=term.meanings_complete,
        excluded_phrases=term.excluded_phrases,
    )


def _build_meaning_definition(meaning: Meaning, merged_meanings: list[Meaning]) -> MeaningDefinition:
    seed_phrases = tuple(seed_phrase.text for seed_phrase in meaning.seed_phrases.all())
    merged_names = tuple(sorted(merged.name for merged in merged_meanings if merged.merged_into_id == meaning.pk))
    aliases = tuple(meaning.aliases)
    return MeaningDefinition(meaning.pk, meaning.name, meaning.description, seed_phrases, aliases, merged_names)


def _load_contexts(
    term: Term, current_meaning_ids: set[int], exclusions: ExclusionFilter, test_texts: Sequence[str]
) -> tuple[list[Example], list[MarkedContext]]:
    """Return `term`'s training and pool contexts as labelled examples and unlabelled contexts.

    `exclusions` does not apply to a judged context, because an editorial label is valid wherever the text came from.
    Overlap with `test_texts` is cut from collected contexts only: imported splits stay as they were given.
    """
    contexts = term.contexts.filter(split__in=[Split.TRAIN, Split.POOL]).order_by("id")
    rows = list(
        contexts.values_list("text", "start", "end", "verdict", "meanings", "assumed_id", "document", "document__url")
    )
    collected_texts = ["" if document_id is None else text for text, *_, document_id, _ in rows]
    shared_words = find_overlap(test_texts, collected_texts).shared_words

    examples = []
    unlabelled_contexts = []
    for index, (text, start, end, verdict, label_ids, assumed_id, document_id, url) in enumerate(rows):
        if not verdict and exclusions.is_excluded(document_id, url):
            continue
        whole_context = MarkedContext(text, start, end)
        context = cut_words_from_context(whole_context, shared_words[index]) if index in shared_words else whole_context
        if context is None:
            continue
        if verdict in (Verdict.MEANING, Verdict.OTHER):
            meaning_ids = tuple(meaning_id for meaning_id in label_ids if meaning_id in current_meaning_ids)
            examples.append(Example(context, meaning_ids or (OTHER_MEANING_ID,), "editorial"))
        elif not verdict and assumed_id in current_meaning_ids:
            examples.append(Example(context, (assumed_id,), "assumed"))
        else:
            unlabelled_contexts.append(context)
    return examples, unlabelled_contexts


def _load_document_examples(term: Term, exclusions: ExclusionFilter, test_texts: Sequence[str]) -> list[Example]:
    """Return the examples, with assumed labels, from the training documents of `term` without `test_texts`.

    A document with long forms gives contexts in which the abbreviation replaces them. Any other is one example.
    """
    hits = term.hits.filter(document__side=Split.TRAIN, meaning__retired=False)
    hits = hits.exclude(pk__in=_list_contradicted_hit_ids(term)).order_by("document_id")
    rows = hits.values_list("document", "document__url", "document__text", "meaning", "found_by")
    documents = [
        (text, hit_meaning_id)
        for document_id, url, text, hit_meaning_id, found_by in rows
        if not exclusions.is_excluded(document_id, url, found_by)
    ]
    shared_words = find_overlap(test_texts, [text for text, _ in documents]).shared_words

    long_forms = LongFormFinder(term)
    examples = []
    for index, (whole_text, hit_meaning_id) in enumerate(documents):
        text = cut_words(whole_text, shared_words[index]) if index in shared_words else whole_text
        if abbreviated_mentions := long_forms.abbreviate_text(text):
            for mention, meaning_id in abbreviated_mentions:
                examples.append(Example(extract_window(mention, CONTEXT_WINDOW_CHARS), (meaning_id,), "assumed"))
        elif mentions := select_mentions(term.mention_finder, text, max_count=1):
            examples.append(Example(mentions[0], (hit_meaning_id,), "assumed", is_document=True))
    return examples


def _list_contradicted_hit_ids(term: Term) -> list[int]:
    """Return the ids of `term`'s hits whose document has a context with an editorial label other than the hit's."""
    judged_contexts = term.contexts.filter(
        split=Split.TRAIN, verdict__in=[Verdict.MEANING, Verdict.OTHER], document__hits__term=term
    )
    rows = judged_contexts.values_list("document__hits", "document__hits__meaning", "meanings")
    return [hit_id for hit_id, assumed_id, label_ids in rows if assumed_id not in label_ids]


def apply_training_settings(
    training_set: TrainingSet, settings: TrainingSettings, provider_names: Iterable[str]
) -> TrainingSet:
    """Return a copy of `training_set` with `settings`, and without noisy examples if `settings.drop_noisy` is set.

    If one of `provider_names` needs a stop list and `settings` has none, it is derived from the training data.
    """
    if not settings.stop_list and any(get_provider_class(name).needs_stop_list for name in provider_names):
        settings = replace(settings, stop_list=_build_stop_list(training_set.language))
    training_set = replace(training_set, settings=settings)
    return drop_noisy_examples(training_set) if settings.drop_noisy else training_set


def _build_stop_list(language: str) -> tuple[str, ...]:
    """Derive a stop list from the training contexts of five terms in `language`. With fewer terms, it is empty.

    The Duluth paper uses five terms with about the same number of examples. Here they are the five around the median.
    """
    contexts = Context.objects.filter(split=Split.TRAIN, term__language=language)
    term_ids = list(
        contexts.values_list("term", flat=True)
        .annotate(context_count=Count("id"))
        .order_by("context_count", "term__key")
    )
    if len(term_ids) < STOP_LIST_TERM_COUNT:
        return ()
    first_index = len(term_ids) // 2 - STOP_LIST_TERM_COUNT // 2
    texts_by_term = []
    for term_id in term_ids[first_index : first_index + STOP_LIST_TERM_COUNT]:
        texts = contexts.filter(term=term_id).order_by("fingerprint").values_list("text", flat=True)
        texts_by_term.append(list(texts[:MAX_STOP_LIST_TEXTS_PER_TERM]))
    return derive_stop_list(texts_by_term)

"""Proposing meanings for a term that neither Wikipedia nor WordNet has, by clustering its mentions."""

from collections.abc import Iterator
from itertools import batched, islice

from labeling.core.progress import Progress
from labeling.corpus.models import CONTEXT_WINDOW_CHARS, Document, Split, compute_digest
from labeling.corpus.sources.registry import select_sources_to_search
from labeling.discovery.proposers.base import MeaningProposal
from labeling.inventory.models import Term
from providers.clustering import cluster_vectors, embed_contexts
from providers.text.mentions import MarkedContext, extract_window, select_mentions

CLUSTER_ORIGIN = "Similar mentions"
MIN_CLUSTERED_MENTIONS = 8
MAX_CLUSTERED_MENTIONS = 400
_EXAMPLES_PER_CLUSTER = 3


def propose_from_clusters(term: Term, progress: Progress) -> list[MeaningProposal]:
    """Return an unnamed proposal for each cluster of similar mentions of `term`, or none if it has too few mentions."""
    sampled_contexts = islice(_sample_mentions(term, progress), MAX_CLUSTERED_MENTIONS)
    contexts = list(dict.fromkeys(sampled_contexts))
    if len(contexts) < MIN_CLUSTERED_MENTIONS:
        return []

    progress.report("Grouping its mentions")
    proposals = []
    for member_indices in cluster_vectors(embed_contexts(contexts, term.language)):
        texts = [contexts[index].text for index in member_indices]
        proposal = MeaningProposal(
            name="",
            description="",
            related_text=" ".join(texts),
            origins=[CLUSTER_ORIGIN],
            usage_count=len(texts),
            examples=texts[:_EXAMPLES_PER_CLUSTER],
        )
        proposals.append(proposal)
    return proposals


def _sample_mentions(term: Term, progress: Progress) -> Iterator[MarkedContext]:
    """Yield mentions of `term`: its stored contexts, and then the first mention in documents of each enabled source.

    Test data is left out, because the clusters' keywords become seed phrases.
    """
    stored_contexts = term.contexts.exclude(split=Split.TEST).order_by("queue_sort_key")[:MAX_CLUSTERED_MENTIONS]
    for context in stored_contexts:
        yield extract_window(context.marked_text, CONTEXT_WINDOW_CHARS)

    for source in select_sources_to_search():
        # Sorting by hash gives a repeatable random sample.
        shuffled_ids = sorted(source.mentioning(term, progress), key=compute_digest)
        # One batch usually fills the limit, although some documents are on the test side or have no mention.
        for id_batch in batched(shuffled_ids, 2 * MAX_CLUSTERED_MENTIONS):
            documents = Document.objects.filter(pk__in=id_batch, side=Split.TRAIN)
            for text in documents.order_by("id").values_list("text", flat=True):
                for mention in select_mentions(term.mention_finder, text, max_count=1):
                    yield extract_window(mention, CONTEXT_WINDOW_CHARS)

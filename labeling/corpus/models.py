"""Documents, the search hits and contexts that are taken from them, and test sets."""

import hashlib
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any, Self

from django.db import models
from django.db.models import Count, F, Q

from labeling.batches.models import StagedModel
from labeling.corpus.search_words import build_extra_words
from labeling.inventory.models import CANNOT_TELL_NAME, OTHER_NAME, Meaning, NamedModel, SeedPhrase, Term
from providers.text.mentions import MarkedContext, extract_window
from providers.text.tokenization import compute_fingerprint

LOCAL_SOURCE_NAME = "local"
"""The `Document.source` of imported documents."""
TEST_PERCENT = 30
"""The percentage of documents that are assigned to the test side."""
MAX_DOCUMENT_CHARS = 2_000_000
MAX_CONTEXT_CHARS = 100_000
CONTEXT_WINDOW_CHARS = 200
"""Characters on each side of the mention in a context that is extracted from a document."""
_DOCUMENTS_PER_QUERY = 100


def compute_digest(*parts: object) -> str:
    """Return a hash of the string forms of `parts`, as 32 hexadecimal digits."""
    content = "\0".join(str(part) for part in parts)
    return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()


def generate_sort_key() -> int:
    """Return a random, non-negative 31-bit value for `Context.queue_sort_key`."""
    return random.getrandbits(31)


class Split(models.TextChoices):
    """The partition of the data that a context or a document belongs to. Documents are never in `POOL`."""

    TRAIN = "train"
    TEST = "test"
    POOL = "pool", "Unlabelled pool"


class Document(StagedModel):
    """An imported or fetched text, shared by all terms.

    `side` says whether it may be used for training or for testing, and never changes. `digest` is the hash of the
    exact text, so no text is stored twice.
    """

    source = models.CharField(max_length=60, default=LOCAL_SOURCE_NAME)
    title = models.TextField(blank=True)
    url = models.TextField(blank=True)
    licence = models.TextField(blank=True, db_default="")
    text = models.TextField()
    extra_words = models.TextField(
        blank=True, db_default="", editable=False, help_text="Indexed with the text, for the full-text search."
    )
    digest = models.CharField(max_length=32, unique=True, editable=False)
    fingerprint = models.BigIntegerField(editable=False, help_text="Shared by documents with the same words.")
    side = models.CharField(max_length=5, choices=Split, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        # Without this index, counting the published documents would read every text.
        indexes = [models.Index(fields=["batch"], name="document_batch")]

    def __str__(self) -> str:
        return self.title or self.text[:80]

    @classmethod
    def from_text(cls, text: str, side_by: str = "", **fields: Any) -> Self:
        """Build an unsaved document from `text` and the other `fields`, and assign it to the training or test side.

        The side depends only on the fingerprint of `side_by`, or of `text` if `side_by` is empty.
        """
        fingerprint = compute_fingerprint(text)
        side_hash = compute_fingerprint(side_by) if side_by else fingerprint
        side = Split.TEST if side_hash % 100 < TEST_PERCENT else Split.TRAIN
        digest = compute_digest(text)
        extra_words = build_extra_words(text)
        return cls(text=text, extra_words=extra_words, digest=digest, fingerprint=fingerprint, side=side, **fields)


def load_documents(documents: models.QuerySet[Document], document_ids: Iterable[int]) -> Iterator[Document]:
    """Yield those of `documents` that have one of `document_ids`, in that order, loading a few at a time."""
    for id_batch in batched(document_ids, _DOCUMENTS_PER_QUERY):
        documents_by_id = documents.in_bulk(id_batch)
        yield from (documents_by_id[document_id] for document_id in id_batch if document_id in documents_by_id)


class Hit(models.Model):
    """A document that a search found for a term, with the meaning that it is assumed to have.

    The hits whose document is on the training side are the term's training documents.
    """

    term = models.ForeignKey(Term, models.CASCADE, related_name="hits")
    document = models.ForeignKey(Document, models.CASCADE, related_name="hits")
    meaning = models.ForeignKey(Meaning, models.RESTRICT, related_name="hits")
    seed_phrase = models.ForeignKey(SeedPhrase, models.SET_NULL, null=True, related_name="hits")
    found_by = models.TextField(help_text="The seed phrase as it read at the time.")
    source = models.CharField(max_length=60)
    score = models.FloatField()
    is_natural = models.BooleanField(default=False, help_text="A search for the bare term found it too.")
    confirmed = models.BooleanField(null=True, help_text="Whether the default model agrees with the assumed label.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["term", "document"], name="hit_once")]
        indexes = [models.Index(fields=["-score", "id"], name="best_first")]


class Collection(models.Model):
    """What the last collection for a term searched, which tells whether a new one would find something else."""

    term = models.OneToOneField(Term, models.CASCADE, primary_key=True, related_name="collection")
    queries = models.JSONField(help_text="Pairs of a meaning's id and a seed phrase, alias or link.")
    sources = models.JSONField(help_text="The names of the sources that were enabled.")
    newest_document_id = models.BigIntegerField(default=0, help_text="Of the local documents that were searched.")


def get_newest_local_document_id() -> int:
    """Return the highest id of an imported document, or 0 if there is none."""
    return Document.objects.filter(source=LOCAL_SOURCE_NAME).order_by("-id").values_list("id", flat=True).first() or 0


class Exclusion(models.Model):
    """A document, site or seed phrase that a term must not learn from. Deleting this row undoes it."""

    class Kind(models.TextChoices):
        DOCUMENT = "document"
        SITE = "site"
        SEED = "seed", "Seed phrase"

    term = models.ForeignKey(Term, models.CASCADE, related_name="exclusions")
    kind = models.CharField(max_length=10, choices=Kind)
    value = models.CharField(max_length=300, help_text="The document's id, the site's name or the seed phrase.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["term", "kind", "value"], name="excluded_once")]


class TestSet(NamedModel):
    """A named set of test contexts, which can span many terms. `kind` says how its contexts were obtained."""

    class Kind(models.TextChoices):
        IMPORTED = "imported"
        SEEDS = "seeds", "Found by seed phrases"
        NATURAL = "natural", "Natural sample"

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.IMPORTED)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["key"], name="test_set_name")]

    def clean(self) -> None:
        self.validate_unique_name(TestSet.all_objects.all())


class Verdict(models.TextChoices):
    """The kind of an editorial label or of a judgment."""

    MEANING = "meaning"
    OTHER = OTHER_NAME
    CANNOT_TELL = CANNOT_TELL_NAME
    DISPUTED = "disputed"


class Context(StagedModel):
    """A text with one mention of a term at `text[start:end]`, and its labels.

    `assumed` is the assumed label: the meaning whose seed phrase found it. `verdict` and `meanings` together are the
    editorial label. A context has a `test_set` exactly if its `split` is `Split.TEST`.
    """

    term = models.ForeignKey(Term, models.CASCADE, related_name="contexts", db_index=False)
    split = models.CharField(max_length=5, choices=Split)
    test_set = models.ForeignKey(
        TestSet, models.PROTECT, null=True, blank=True, related_name="contexts", db_index=False
    )
    identity = models.CharField(max_length=32, editable=False, help_text="Unique within its term and split.")
    external_id = models.TextField(blank=True, help_text="The id in the imported file.")
    text = models.TextField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField(help_text="Equal to start if the term does not occur.")
    fingerprint = models.BigIntegerField(editable=False)
    document = models.ForeignKey(Document, models.RESTRICT, null=True, blank=True, related_name="contexts")
    assumed = models.ForeignKey(Meaning, models.RESTRICT, null=True, blank=True, related_name="+")
    verdict = models.CharField(max_length=12, choices=Verdict, blank=True, help_text="Blank until it is judged.")
    meanings = models.JSONField(default=list, blank=True, help_text="The editorial label: ids of the right meanings.")
    waiting = models.BooleanField(default=False, help_text="Whether editors are still to judge it.")
    ruled = models.BooleanField(default=False, help_text="An admin or an import set the label, so judgments do not.")
    gold = models.BooleanField(default=False, help_text="Its label is sure enough to test editors with.")
    queue_sort_key = models.IntegerField(
        default=generate_sort_key, editable=False, help_text="A random number that orders the editors' queue."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["term", "split", "identity"], name="context_once"),
            models.CheckConstraint(
                condition=Q(split=Split.TEST, test_set__isnull=False) | (~Q(split=Split.TEST) & Q(test_set=None)),
                name="test_context_in_set",
            ),
        ]
        indexes = [
            models.Index(
                fields=["term", "split", "queue_sort_key", "batch"], condition=Q(waiting=True), name="waiting"
            ),
            models.Index(fields=["term", "queue_sort_key"], condition=Q(gold=True), name="gold"),
            models.Index(fields=["term"], condition=Q(verdict=Verdict.DISPUTED), name="disputed"),
            # With an index on `test_set` alone, SQLite would scan the whole set to find a few terms' contexts.
            models.Index(fields=["test_set", "term", "split"], condition=Q(test_set__isnull=False), name="tested"),
        ]

    def __str__(self) -> str:
        return self.text[:80]

    @classmethod
    def from_marked_text(cls, marked_text: MarkedContext, **fields: Any) -> Self:
        """Build an unsaved context from the text and mention offsets of `marked_text` and the other `fields`."""
        text, start, end = marked_text
        return cls(text=text, start=start, end=end, fingerprint=compute_fingerprint(text), **fields)

    @classmethod
    def from_document_mention(cls, mention: MarkedContext, document: Document, term: Term, split: Split) -> Self:
        """Build an unsaved context from the window around `mention`. Equal windows get the same `identity`."""
        window = extract_window(mention, CONTEXT_WINDOW_CHARS)
        identity = compute_digest(window.text, window.start, window.end)
        return cls.from_marked_text(window, term=term, split=split, identity=identity, document_id=document.pk)

    @property
    def marked_text(self) -> MarkedContext:
        """The text with the offsets of its mention, in the form that providers take."""
        return MarkedContext(self.text, self.start, self.end)


class TestPart(models.Model):
    """The contexts of one term in one test set, with cached counts.

    `revision` increases whenever those contexts or their labels change. Stored evaluation results record the revision
    that they were computed from, and are stale if it differs.
    """

    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="parts")
    term = models.ForeignKey(Term, models.CASCADE, related_name="test_parts")
    size = models.PositiveIntegerField()
    overlap = models.PositiveIntegerField(default=0, help_text="Contexts that are training examples too.")
    label_counts = models.JSONField(default=dict, help_text="The number of contexts with each label.")
    counted_revision = models.IntegerField(default=-1, help_text="The revision at which label_counts was computed.")
    revision = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["test_set", "term"], name="test_part_once")]

    def get_contexts(self) -> models.QuerySet[Context]:
        """Return the contexts of this part's term in its test set."""
        return Context.objects.filter(term_id=self.term_id, split=Split.TEST, test_set_id=self.test_set_id)

    @classmethod
    def mark_stale(cls, term_ids: Sequence[int], is_resized: bool, **signal_arguments: Any) -> None:
        """Increment `revision` for the parts of `term_ids`. `invalidate_terms` calls this through a signal.

        If `is_resized`, also recompute `size`, and create and delete parts as needed.
        """
        parts = cls.objects.filter(term_id__in=term_ids)
        if not is_resized:
            parts.update(revision=F("revision") + 1)
            return
        parts.update(size=0, revision=F("revision") + 1)

        test_contexts = Context.objects.filter(term_id__in=term_ids, split=Split.TEST)
        size_rows = test_contexts.values("test_set_id", "term_id").annotate(size=Count("id"))
        TestPart.objects.bulk_create(
            [TestPart(**row) for row in size_rows],
            update_conflicts=True,
            update_fields=["size"],
            unique_fields=["test_set", "term"],
        )
        parts.filter(size=0).delete()

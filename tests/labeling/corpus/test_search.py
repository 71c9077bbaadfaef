"""The full-text index of documents."""

from labeling.batches.models import Batch
from labeling.corpus.models import Document
from labeling.corpus.search import search_documents
from tests.support import factories


def test_search_reflects_updates_and_deletions_and_hides_unfinished_imports(db):
    unchanged, updated, deleted, staged = factories.create_documents(["queen 1", "queen 2", "queen 3", "queen 4"])
    Document.objects.filter(pk=updated.pk).update(text="king")
    Document.objects.filter(pk=staged.pk).update(batch=Batch.objects.create().pk)
    deleted.delete()
    assert list(search_documents("local", [["queen"]])) == [unchanged.pk]
    assert list(search_documents("local", [["king"]])) == [updated.pk]

"""Matching the examples of a file with the contexts and test sets that are already stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from itertools import count
from typing import NamedTuple

from labeling.corpus.models import Context, TestSet
from labeling.formats.importers.examples.records import ExampleIdentity, ExampleKey, ParsedExample
from labeling.inventory.models import MAX_NAME_LENGTH, Term
from labeling.judging.labels import Label
from providers.text.mentions import MarkedContext
from providers.text.tokenization import normalize_name

MIN_SHARED_FRACTION = 0.5
"""A file extends the test set of the same name if they share this fraction of the contexts of the smaller one."""
MAX_FILE_STEM_LENGTH = MAX_NAME_LENGTH - 10  # leaves room for a numeric suffix


class StoredContext(NamedTuple):
    """The fields of a stored `Context` that an import compares with a file."""

    id: int
    marked_text: MarkedContext
    label: Label
    assumed_id: int | None
    is_ruled: bool
    is_gold: bool


class MatchedExample(NamedTuple):
    """An example from a file, and the stored context that has the same key."""

    example: ParsedExample
    stored: StoredContext
    split: str


type StoredContextIndex = dict[int | None, dict[ExampleKey, StoredContext]]
"""Stored contexts by test set id, or None for the training split, and then by key."""


def load_stored_contexts(terms: Iterable[Term], splits: Iterable[str]) -> StoredContextIndex:
    """Load the stored contexts of `terms` in `splits`.

    Keys are computed from content, not from `Context.identity`, so that collected contexts match their own export.
    """
    term_keys_by_id = {term.pk: term.key for term in terms if term.pk}
    contexts = Context.objects.filter(term__in=term_keys_by_id, split__in=splits).order_by("id")
    rows = contexts.values_list(
        "id",
        "term",
        "split",
        "test_set",
        "external_id",
        "text",
        "start",
        "end",
        "verdict",
        "meanings",
        "assumed",
        "ruled",
        "gold",
        named=True,
    )

    index: StoredContextIndex = defaultdict(dict)
    repeat_counts: dict[tuple[int, int | None, MarkedContext], int] = {}
    for row in rows.iterator():
        marked_text = MarkedContext(row.text, row.start, row.end)
        identity: ExampleIdentity = row.external_id
        if not row.external_id:
            repeat_key = (row.term, row.test_set, marked_text)
            repeat_index = repeat_counts.get(repeat_key, 0)
            repeat_counts[repeat_key] = repeat_index + 1
            identity = (marked_text, repeat_index)
        key = ExampleKey(term_keys_by_id[row.term], row.split, identity)
        label = (row.verdict, sorted(row.meanings))
        index[row.test_set][key] = StoredContext(row.id, marked_text, label, row.assumed, row.ruled, row.gold)
    return dict(index)


def get_contexts_in_test_set(index: StoredContextIndex, test_set: TestSet | None) -> dict[ExampleKey, StoredContext]:
    """Return the contexts of `index` that are in `test_set`, or in the training split if `test_set` is None."""
    if test_set is None:
        return index.get(None, {})
    if test_set.pk is None:  # an unsaved test set has no contexts
        return {}
    return index.get(test_set.pk, {})


class TestSetResolver:
    """Finds the test set that test examples belong to, or builds an unsaved one."""

    def __init__(self, stored_contexts: StoredContextIndex) -> None:
        self._stored_contexts = stored_contexts
        self._test_sets_by_key = {test_set.key: test_set for test_set in TestSet.objects.all()}

    def resolve_by_name(self, name: str, kind: str = TestSet.Kind.IMPORTED) -> TestSet:
        """Return the test set called `name`, or an unsaved one of `kind` if there is none."""
        test_set = TestSet(name=name, kind=kind)
        test_set.normalize_name()
        return self._test_sets_by_key.setdefault(test_set.key, test_set)

    def resolve_by_content(self, file_stem: str, example_keys: Set[ExampleKey], has_editors: bool) -> TestSet:
        """Return the test set for the examples `example_keys`, for which no test set was named.

        That is the set that they duplicate, whatever its name. Otherwise it is the first of `file_stem`,
        `file_stem 2`, and so on, that either is unused or shares `MIN_SHARED_FRACTION` of its contexts with them.
        A file that `has_editors` is a further opinion on the set that it shares that fraction with, whatever its name.
        """
        shared_fractions = {}
        for test_set in self._test_sets_by_key.values():
            stored_keys = get_contexts_in_test_set(self._stored_contexts, test_set).keys()
            if not stored_keys:
                continue
            shared_keys = stored_keys & example_keys
            if len(shared_keys) == len(example_keys):
                is_exact_copy = len(stored_keys) == len(example_keys)
                # Rows with ids are the same contexts, however few of them the file has.
                if is_exact_copy or has_editors or all(key.has_external_id for key in shared_keys):
                    return test_set
            shared_fractions[test_set.key] = len(shared_keys) / min(len(stored_keys), len(example_keys))

        if has_editors:
            for key in sorted(shared_fractions, key=shared_fractions.__getitem__, reverse=True):
                test_set = self._test_sets_by_key[key]
                # Further contexts must not enter a set that was drawn at random.
                if shared_fractions[key] >= MIN_SHARED_FRACTION and test_set.kind == TestSet.Kind.IMPORTED:
                    return test_set

        def is_usable_name(name: str) -> bool:
            key = normalize_name(name)
            return key not in self._test_sets_by_key or shared_fractions.get(key, 0) >= MIN_SHARED_FRACTION

        name = next(name for name in _generate_numbered_names(file_stem) if is_usable_name(name))
        return self.resolve_by_name(name)


def _generate_numbered_names(file_stem: str) -> Iterator[str]:
    """Yield the test set names `file_stem`, `file_stem 2`, `file_stem 3`, and so on without end."""
    base_name = file_stem.strip()[:MAX_FILE_STEM_LENGTH] or "test"
    yield base_name
    for number in count(2):
        yield f"{base_name} {number}"

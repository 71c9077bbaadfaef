"""Inserting the new contexts and judgments of an import, with raw multi-row INSERTs for speed."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import batched, chain
from typing import Any

from django.db import connection
from django.utils import timezone

from labeling.accounts.models import User
from labeling.batches.services import ROWS_PER_QUERY, build_row_inserter, write_in_transactions
from labeling.corpus.models import Context, TestSet, generate_sort_key
from labeling.formats.importers.examples.records import TEST, TRAIN, NewExamples, ParsedExample, ParsedJudgment
from labeling.judging.models import Judgment

IMPORTED_KEY_PREFIX = "import "
"""The start of the `Judgment.key` of an imported judgment."""

_CONTEXT_COLUMNS = (
    "term_id",
    "split",
    "test_set_id",
    "identity",
    "external_id",
    "text",
    "start",
    "end",
    "fingerprint",
    "assumed_id",
    "verdict",
    "meanings",
    "waiting",
    "ruled",
    "gold",
    "queue_sort_key",
)
_JUDGMENT_COLUMNS = (
    "context_id",
    "editor_id",
    "verdict",
    "meanings",
    "key",
    "kind",
    "note",
    "by_program",
    "seconds",
    "created_at",
    "current",
)


type NewJudgment = tuple[int, str, ParsedJudgment]
"""The id of a context, a token that no other context or import has, and a judgment of that context."""


class JudgmentInserter:
    """Inserts judgments by `editors_by_key`, as hidden rows if `batch_id` is an open batch."""

    def __init__(self, editors_by_key: dict[str, User], batch_id: int = 0) -> None:
        self._editors_by_key = editors_by_key
        self._insert_rows = build_row_inserter(Judgment, _JUDGMENT_COLUMNS, batch_id)
        self._import_time = timezone.now()

    def insert_judgments(self, judgments: Iterable[NewJudgment]) -> None:
        """Insert `judgments`. Their editors and meanings must have ids already."""
        self._insert_rows(self._build_row(*judgment) for judgment in judgments)

    def _build_row(self, context_id: int, token: str, judgment: ParsedJudgment) -> tuple[Any, ...]:
        """Return the values of `_JUDGMENT_COLUMNS` for a `NewJudgment`."""
        details = judgment.details
        is_current = not judgment.is_ruling
        return (
            context_id,
            self._editors_by_key[judgment.editor_key].id,
            judgment.label.verdict,
            _encode_meaning_ids(*judgment.label.meaning_ids),
            f"{IMPORTED_KEY_PREFIX}{token} {details.kind}",
            details.kind,
            details.note,
            details.by_program,
            details.seconds,
            connection.ops.adapt_datetimefield_value(details.created_at or self._import_time),
            is_current,
        )


def stage_contexts(new_groups: list[NewExamples], batch_id: int) -> None:
    """Stage a context for each example in `new_groups`. Their terms, meanings and test sets must have ids already."""
    row_batches = batched(_generate_context_rows(new_groups, batch_id), ROWS_PER_QUERY)
    write_in_transactions(row_batches, build_row_inserter(Context, _CONTEXT_COLUMNS, batch_id))


def stage_judgments(new_groups: list[NewExamples], editors_by_key: dict[str, User], batch_id: int) -> list[int]:
    """Stage the judgments of the examples in `new_groups`, after `stage_contexts` with the same `batch_id`.

    Returns the ids of the contexts that still need `relabel_contexts`, because they have only surplus judgments.
    """
    context_ids_by_identity = dict(Context.all_objects.filter(batch=batch_id).values_list("identity", "id"))
    inserter = JudgmentInserter(editors_by_key, batch_id)
    unlabelled_context_ids = []
    # A transaction holds all judgments of a context, because a concurrent merge derives its label from those it sees.
    judgments_by_context = []
    for identity, _, example in _assign_identities(new_groups, batch_id):
        context_id = context_ids_by_identity.get(identity)
        if context_id is None:
            continue  # its term has been deleted, which publishing reports
        judgments_by_context.append([(context_id, identity, judgment) for judgment in example.judgments])
        if example.has_only_surplus_judgments:
            unlabelled_context_ids.append(context_id)
    context_batches = batched(judgments_by_context, ROWS_PER_QUERY)
    write_in_transactions(map(chain.from_iterable, context_batches), inserter.insert_judgments)
    return unlabelled_context_ids


def _assign_identities(
    new_groups: list[NewExamples], batch_id: int
) -> Iterator[tuple[str, TestSet | None, ParsedExample]]:
    """Yield each example in `new_groups` with its `Context.identity` and its test set. The result is repeatable.

    Duplicates have already been removed, so the identity only has to be unique. It is `batch_id` and a counter,
    because ascending values are the fastest to index.
    """
    index = 0
    for test_set, examples in new_groups:
        for example in examples:
            yield f"{batch_id:016x}{index:016x}", test_set, example
            index += 1


def _generate_context_rows(new_groups: list[NewExamples], batch_id: int) -> Iterator[tuple[Any, ...]]:
    """Yield the values of `_CONTEXT_COLUMNS` for each example in `new_groups`."""
    for identity, test_set, example in _assign_identities(new_groups, batch_id):
        text, start, end = example.marked_text
        verdict, meaning_ids = example.derive_editorial_label()
        is_waiting = not verdict and not example.is_withheld
        is_ruled = example.stated_label is not None
        yield (
            example.term.id,
            TEST if test_set else TRAIN,
            test_set.id if test_set else None,
            identity,
            example.external_id,
            text,
            start,
            end,
            example.fingerprint,
            example.assumed_meaning.id if example.assumed_meaning else None,
            str(verdict),
            _encode_meaning_ids(*meaning_ids),
            is_waiting,
            is_ruled,
            example.is_gold,
            generate_sort_key(),
        )


@cache
def _encode_meaning_ids(*meaning_ids: int) -> str:
    """Return `meaning_ids` as a JSON array. The result is cached, because a file has few distinct labels."""
    return json.dumps(meaning_ids)

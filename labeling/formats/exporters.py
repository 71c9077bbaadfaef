"""Exporting terms, examples, judgments, labels and documents as files that can be imported again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from django.db.models import F, Q, QuerySet

from labeling.core.exceptions import UserError
from labeling.core.files import write_file_atomically
from labeling.core.progress import Progress
from labeling.corpus.models import Context, Document, Split, TestSet, Verdict, compute_digest
from labeling.formats.importers.documents import OPTIONAL_DOCUMENT_COLUMNS, REQUIRED_DOCUMENT_COLUMNS
from labeling.formats.importers.examples.judgment_details import RULING, VOTE
from labeling.formats.importers.names import quote_meaning_names
from labeling.formats.importers.summary import format_list
from labeling.formats.importers.terms import MENTION_RULE_COLUMNS, OPTIONAL_TERM_COLUMNS, REQUIRED_TERM_COLUMNS
from labeling.formats.importers.terms.drafts import MeaningDraft, TermDraft, load_term_drafts
from labeling.formats.readers.examples import JUDGMENT_COLUMNS, OPTIONAL_EXAMPLE_COLUMNS, REQUIRED_EXAMPLE_COLUMNS
from labeling.formats.writers import WRITERS, Record
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import Judgment
from providers.text.tokenization import normalize_name

EXPORT_DESCRIPTIONS = {
    "terms": (
        "Includes meanings with their former names, merges and retirements, seed phrases, spellings and query "
        "templates. Omits models."
    ),
    "examples": (
        "Includes training and test contexts, judged or not, with their labels and each editor's current judgment. "
        "Omits the unlabelled pool, collected training documents, replaced judgments and studies."
    ),
    "judgments": (
        "Includes each current judgment and ruling with its editor, note and time, and labels that were imported. "
        "Omits contexts with no judgment and no label, replaced judgments and studies."
    ),
    "labels": "Includes a row for each context with an editorial label. Omits disputed contexts and who judged what.",
    "documents": (
        "Includes each document's text, title, address, licence and time, and whether it is for training or testing. "
        "Omits its source and what found it."
    ),
}
"""The kinds of export, each with the description that users see."""
CONTEXT_EXPORT_KINDS = ("examples", "judgments", "labels")
"""The kinds of export whose rows describe contexts. Only these can be filtered by split and test set."""

DOCUMENTS_PER_PAGE = 100
CONTEXTS_PER_PAGE = 1000
ROWS_PER_PROGRESS_REPORT = 1000

_EXAMPLE_COLUMNS = (*REQUIRED_EXAMPLE_COLUMNS, *OPTIONAL_EXAMPLE_COLUMNS, "url", "licence", "fetched")
_TRAILING_COLUMNS = ("test_set_kind", "waiting", "train_or_test")
"""These are written last, so that the columns of release 0.1.0 keep their positions."""
_COLUMNS_BY_KIND = {
    "terms": (*REQUIRED_TERM_COLUMNS, *OPTIONAL_TERM_COLUMNS),
    "examples": _EXAMPLE_COLUMNS,
    "judgments": _EXAMPLE_COLUMNS,
    "labels": tuple(column for column in _EXAMPLE_COLUMNS if column not in ("editor", "waiting", *JUDGMENT_COLUMNS)),
    "documents": (*REQUIRED_DOCUMENT_COLUMNS, *OPTIONAL_DOCUMENT_COLUMNS, "fetched"),
}
_CONTEXT_FIELDS = (
    "id",
    "split",
    "external_id",
    "text",
    "start",
    "end",
    "verdict",
    "meanings",
    "ruled",
    "gold",
    "waiting",
    "document__url",
    "document__licence",
    "document__created_at",
    "term__name",
    "term__language",
    "test_set__name",
    "test_set__kind",
    "assumed__name",
)

type _ContextValues = dict[str, Any]
"""The `_CONTEXT_FIELDS` of one context."""


class Exporter:
    """An export of `kind` in the file format `suffix`. Iterating over it once yields the file in chunks of bytes.

    `split` and `test_set_name` filter the contexts. The constructor validates its arguments, and `row_count` counts
    the rows written so far.
    """

    def __init__(
        self, kind: str, suffix: str, split: str = "", test_set_name: str = "", progress: Progress | None = None
    ) -> None:
        if suffix not in WRITERS:
            supported_suffixes = ", ".join(f".{supported_suffix}" for supported_suffix in WRITERS)
            raise UserError(f"End the file's name with one of: {supported_suffixes}.")
        if kind in CONTEXT_EXPORT_KINDS:
            records = _generate_context_records(kind, _filter_contexts(split, test_set_name))
        elif split or test_set_name:
            raise UserError("A split and a test set can be given only for examples, judgments and labels.")
        elif kind == "terms":
            records = _generate_term_records()
        else:
            records = _generate_document_records()

        self.row_count = 0
        write_records = WRITERS[suffix]
        self._chunks = write_records(_select_columns(kind), self._count_records(records, progress or Progress()))

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks

    def _count_records(self, records: Iterable[Record], progress: Progress) -> Iterator[Record]:
        """Yield `records`, counting them in `row_count` and reporting the count to `progress`."""
        for record in records:
            if self.row_count % ROWS_PER_PROGRESS_REPORT == 0:
                progress.report(f"Wrote {self.row_count:,} rows")
            self.row_count += 1
            yield record


def export_path(
    kind: str, path: Path, split: str = "", test_set_name: str = "", progress: Progress | None = None
) -> int:
    """Write an export of `kind` to `path`, in the format that its suffix names, and return the row count.

    `split` and `test_set_name` filter the contexts. A failure leaves an existing file at `path` unchanged.
    """
    suffix = path.suffix.lower().removeprefix(".")
    exporter = Exporter(kind, suffix, split, test_set_name, progress)
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(exporter)
    return exporter.row_count


def _select_columns(kind: str) -> tuple[str, ...]:
    """Return the columns of an export of `kind`.

    A terms file has `MENTION_RULE_COLUMNS` only if a term uses one, so that other exports keep their released layout.
    """
    columns = sorted(_COLUMNS_BY_KIND[kind], key=lambda column: column in _TRAILING_COLUMNS)
    if kind == "terms" and not _has_mention_rules():
        return tuple(column for column in columns if column not in MENTION_RULE_COLUMNS)
    return tuple(columns)


def _has_mention_rules() -> bool:
    """Return whether any term has `meanings_complete`, an excluded phrase or a meaning with an alias."""
    terms = Term.objects.exclude(meanings_complete=False, excluded_phrases=[])
    meanings = Meaning.objects.exclude(aliases=[])
    return terms.exists() or meanings.exists()


def _iterate_pages(queryset: QuerySet[Any, Any], page_size: int) -> Iterator[list[Any]]:
    """Yield the rows of `queryset` in id order, in lists of about `page_size`.

    Each page is a separate query, so that no database cursor stays open while a slow client downloads.
    """
    all_ids = list(queryset.order_by("id").values_list("id", flat=True))
    for page_ids in batched(all_ids, page_size):
        yield list(queryset.filter(id__gte=page_ids[0], id__lte=page_ids[-1]).order_by("id"))


def _generate_term_records() -> Iterator[Record]:
    """Yield a record for each meaning, current or not, and one for each term that has no meaning."""
    term_ids = list(Term.objects.order_by("id").values_list("id", flat=True))
    for term in load_term_drafts("pk", term_ids):
        term_cells = {
            "term": term.instance.name,
            "category": term.instance.category,
            "language": term.instance.language,
            "spellings": term.instance.spellings,
            "query_templates": term.get_items("query_templates"),
            "excluded_phrases": term.instance.excluded_phrases,
            "meanings_complete": "yes" if term.instance.meanings_complete else "",
        }
        if not term.meanings:
            yield term_cells
        for meaning in term.meanings:
            yield term_cells | _build_meaning_cells(term, meaning)


def _build_meaning_cells(term: TermDraft, meaning: MeaningDraft) -> Record:
    """Return the cells of `meaning` of `term`."""
    instance = meaning.instance
    # Importing a merge copies its seed phrases, which would bring back those that the destination has lost since.
    kept_seed_phrases = meaning.successor.get_items("seed_phrases")
    return {
        "meaning": _format_meaning_names([instance.name]),
        "description": instance.description,
        "seed_phrases": [text for text in meaning.get_items("seed_phrases") if text in kept_seed_phrases],
        "target": "yes" if meaning is term.target else "",
        "link": instance.link,
        "aliases": instance.aliases,
        "status": instance.status,
        "former_names": quote_meaning_names(instance.former_names) or instance.former_names,
    }


def _format_meaning_names(names: list[str]) -> str | list[str]:
    """Return the cell for the meanings called `names`: one name or a list, quoted if importing would misread it."""
    return quote_meaning_names(names) or (names[0] if len(names) == 1 else names)


def _generate_document_records() -> Iterator[Record]:
    """Yield a record for each document."""
    documents = Document.objects.values("text", "title", "url", "licence", "created_at", train_or_test=F("side"))
    for page in _iterate_pages(documents, DOCUMENTS_PER_PAGE):
        for document in page:
            yield document | {"fetched": document["created_at"].isoformat(timespec="seconds")}


def _filter_contexts(split: str, test_set_name: str) -> QuerySet[Context]:
    """Return the training and test contexts, limited to `split` and `test_set_name` where those are not empty."""
    splits = [split] if split else [Split.TRAIN, Split.TEST]
    contexts = Context.objects.filter(split__in=splits)
    if not test_set_name:
        return contexts
    if split == Split.TRAIN:
        raise UserError("A test set holds test contexts. Choose the test split, or name no test set.")
    test_set = TestSet.objects.filter(key=normalize_name(test_set_name)).first()
    if test_set is None:
        available_names = format_list(TestSet.objects.all(), max_items=20) or "none"
        raise UserError(f"There is no test set “{test_set_name}”. Test sets: {available_names}.")
    return contexts.filter(test_set=test_set)


def _generate_context_records(kind: str, contexts: QuerySet[Context]) -> Iterator[Record]:
    """Yield the records of `contexts` for an export of `kind`: one for each judgment or label that it includes."""
    label_formatter = _LabelFormatter()
    repeat_counts: Counter[str] = Counter()
    for page in _iterate_pages(contexts.values(*_CONTEXT_FIELDS), CONTEXTS_PER_PAGE):
        judgments_by_context = {} if kind == "labels" else _load_judgment_records([context["id"] for context in page])
        for context in page:
            context_cells = _build_context_cells(context)
            if not context["external_id"]:
                # Number the equal contexts that have no id, so that importing keeps them separate.
                digest = compute_digest(
                    context_cells["term"],
                    context_cells["test_set"],
                    context_cells["context"],
                    context_cells.get("start"),
                    context_cells.get("end"),
                )
                context_cells["repeat"] = repeat_counts[digest] or None
                repeat_counts[digest] += 1

            judgments = judgments_by_context.get(context["id"], [])
            for label_record in _select_label_records(kind, context, judgments):
                meaning_cell = label_formatter.format_label(label_record["verdict"], label_record["meanings"])
                yield context_cells | label_record | {"meaning": meaning_cell}


def _build_context_cells(context: _ContextValues) -> Record:
    """Return the cells that all records of `context` share."""
    cells = {
        "term": context["term__name"],
        "context": context["text"],
        "id": context["external_id"],
        "split": context["split"],
        "test_set": context["test_set__name"],
        "test_set_kind": context["test_set__kind"],
        "language": context["term__language"],
    }
    if context["assumed__name"]:
        cells["assumed"] = _format_meaning_names([context["assumed__name"]])
    if not context["verdict"] and not context["waiting"]:
        cells["waiting"] = "no"
    if context["document__url"]:
        cells["url"] = context["document__url"]
        cells["licence"] = context["document__licence"]
        cells["fetched"] = context["document__created_at"].isoformat(timespec="seconds")
    if context["end"] > context["start"]:
        cells["start"] = context["start"]
        cells["end"] = context["end"]
    return cells


def _load_judgment_records(context_ids: list[int]) -> dict[int, list[Record]]:
    """Return the current judgments and all rulings of `context_ids`, oldest first, by context id.

    A record has the judgment's cells, and its label under the keys `verdict` and `meanings`.
    """
    is_exported = Q(current=True) | Q(kind=RULING)
    judgments = Judgment.objects.filter(is_exported, context__in=context_ids).order_by("id")
    rows = judgments.values_list(
        "context", "editor__username", "verdict", "meanings", "kind", "note", "by_program", "seconds", "created_at"
    )
    records_by_context = defaultdict(list)
    for context_id, username, verdict, meaning_ids, kind, note, by_program, seconds, created_at in rows:
        records_by_context[context_id].append(
            {
                "editor": username,
                "verdict": verdict,
                "meanings": meaning_ids,
                "kind": kind,
                "note": note,
                "by_program": "yes" if by_program else "",
                "seconds": seconds,
                "time": created_at.isoformat(),
            }
        )
    return records_by_context


def _select_label_records(kind: str, context: _ContextValues, judgments: list[Record]) -> list[Record]:
    """Return the `judgments` and the editorial label that an export of `kind` writes for `context`, as records.

    The editorial label gets a record of its own, without an editor, only if it comes from neither a ruling nor
    votes.
    """
    verdict = context["verdict"]
    meaning_ids = sorted(context["meanings"])
    has_label = verdict not in ("", Verdict.DISPUTED)
    label_record = {"verdict": verdict, "meanings": meaning_ids}
    if has_label:
        label_record["gold"] = "yes" if context["gold"] else "no"
    if kind == "labels":
        return [label_record] if has_label else []

    rulings = [judgment for judgment in judgments if judgment["kind"] == RULING]
    other_judgments = [judgment for judgment in judgments if judgment["kind"] != RULING]
    if context["ruled"] and rulings:
        latest_ruling = rulings[-1]
        if latest_ruling["verdict"] == verdict and latest_ruling["meanings"] == meaning_ids:
            return [*other_judgments, latest_ruling | label_record]

    has_votes = any(judgment["kind"] == VOTE for judgment in judgments)
    if has_label and (context["ruled"] or not has_votes):
        return [*other_judgments, label_record]
    if not other_judgments and kind == "examples":
        return [label_record]  # a context with no judgment and no label still gets a row
    return other_judgments


class _LabelFormatter:
    """Formats labels for the column `meaning`, with a cache of the meaning names."""

    def __init__(self) -> None:
        self._names_by_id: dict[int, str] = {}

    def format_label(self, verdict: str, meaning_ids: list[int]) -> str | list[str]:
        """Return the cell for the label `verdict` with `meaning_ids`: a name, a list of names, or the verdict."""
        if verdict == Verdict.DISPUTED:
            return ""
        if verdict != Verdict.MEANING:
            return verdict
        if not self._names_by_id.keys() >= set(meaning_ids):  # the first call, or a meaning added during the export
            self._names_by_id.update(Meaning.objects.values_list("id", "name"))
        return _format_meaning_names([self._names_by_id[meaning_id] for meaning_id in meaning_ids])

"""Updating the labels and judgments of the stored contexts that an examples file describes again."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple
from uuid import uuid4

from django.db.models import Q

from labeling.accounts.models import User
from labeling.batches.services import ROWS_PER_QUERY
from labeling.corpus.models import Context, Verdict
from labeling.formats.importers.examples.judgment_details import RULING, VOTE
from labeling.formats.importers.examples.matching import MatchedExample, StoredContext
from labeling.formats.importers.examples.records import TEST, ParsedExample, ParsedJudgment
from labeling.formats.importers.examples.staging import IMPORTED_KEY_PREFIX, JudgmentInserter
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.readers.rows import SourceLocation
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Meaning
from labeling.judging.labels import Label, derive_label, load_context_labels, relabel_contexts, set_ruled_label
from labeling.judging.models import Judgment, Lease


class _StoredJudgment(NamedTuple):
    """The fields of a `Judgment` in the database that an import compares with a file."""

    id: int
    kind: str
    label: Label
    is_imported: bool


type _JudgmentsByEditor = dict[tuple[int, bool], _StoredJudgment]
"""The stored judgments of one context, by editor id and whether the judgment is a ruling."""


class _PendingJudgment(NamedTuple):
    """A judgment from the file that is to be added to a stored context."""

    editor: User
    judgment: ParsedJudgment
    replaced_id: int | None
    """The editor's stored judgment that it corrects, if any."""


@dataclass(slots=True)
class _ContextUpdate:
    """The planned changes to the stored context of `match`."""

    match: MatchedExample
    sets_stated_label: bool = False
    assumed_meaning: Meaning | None = None
    judgments: list[_PendingJudgment] = field(default_factory=list)

    @property
    def context_id(self) -> int:
        return self.match.stored.id

    @property
    def affects_label(self) -> bool:
        return self.sets_stated_label or bool(self.judgments)


class LabelUpdater:
    """Plans and applies an import's changes to stored contexts.

    It never overwrites a judgment, except those that an earlier import stored for the editor `corrected_editor_key`.
    """

    def __init__(self, editors_by_key: dict[str, User], corrected_editor_key: str = "") -> None:
        self.changed_answer_locations: list[SourceLocation] = []
        """The rows whose judgment is not applied, because the same editor has given another answer."""
        self._editors_by_key = editors_by_key
        self._corrected_editor_key = corrected_editor_key
        self._updates: list[_ContextUpdate] = []
        self._conflict_locations: list[SourceLocation] = []
        """The rows whose stated label is not applied, because it conflicts with a stored judgment."""
        self._overruled_locations: list[SourceLocation] = []
        """The rows whose vote differs from a stated label or a ruling that stays."""
        self._lost_label_counts: Counter[int] = Counter()
        """By meaning id, how many contexts lose it from their label."""
        self._new_dispute_count = 0

    def plan_changes(self, matches: list[MatchedExample]) -> None:
        """Compare each example in `matches` with its stored context, and record the changes without writing them."""
        relabelled_ids = {stored.id for example, stored, _ in matches if _has_new_stated_label(example, stored)}
        judged_ids = {stored.id for example, stored, _ in matches if example.judgments_by_editor}
        judgments_by_context = _load_effective_judgments(relabelled_ids | judged_ids)

        for match in matches:
            example, stored, _ = match
            update = _ContextUpdate(match)
            if example.assumed_meaning and (example.assumed_meaning.pk or 0) != stored.assumed_id:
                update.assumed_meaning = example.assumed_meaning
            stored_judgments = judgments_by_context.get(stored.id, {})
            if stored.id in relabelled_ids:
                self._plan_stated_label(update, stored_judgments)
            self._plan_judgments(update, stored_judgments)
            if update.affects_label:
                self._count_label_change(update, stored_judgments)
            if update.affects_label or update.assumed_meaning:
                self._updates.append(update)

    def _plan_stated_label(self, update: _ContextUpdate, stored_judgments: _JudgmentsByEditor) -> None:
        """Record in `update` that the stated label is to replace the stored one, if `stored_judgments` allow it."""
        example, stored, _ = update.match
        update.sets_stated_label = _can_override_label(example, stored_judgments)
        if not update.sets_stated_label and example.derive_editorial_label() != stored.label:
            self._conflict_locations.append(example.source_location)

    def _plan_judgments(self, update: _ContextUpdate, stored_judgments: _JudgmentsByEditor) -> None:
        """Record in `update` the judgments of its example that are new to `stored_judgments`, or may correct one."""
        example = update.match.example
        for judgment in example.judgments:
            editor = self._editors_by_key[judgment.editor_key]
            stored_judgment = stored_judgments.get((editor.pk, judgment.is_ruling))
            if stored_judgment is None:
                if not judgment.is_ruling or _can_override_label(example, stored_judgments):
                    update.judgments.append(_PendingJudgment(editor, judgment, replaced_id=None))
            elif stored_judgment.label != judgment.label.to_label():
                is_correction = stored_judgment.is_imported and judgment.editor_key == self._corrected_editor_key
                if is_correction and not judgment.is_ruling:
                    update.judgments.append(_PendingJudgment(editor, judgment, stored_judgment.id))
                else:
                    self.changed_answer_locations.append(example.source_location)

    def _count_label_change(self, update: _ContextUpdate, stored_judgments: _JudgmentsByEditor) -> None:
        """Record for the summary how `update` changes the label of a context that has `stored_judgments`."""
        example, stored, _ = update.match
        new_votes = [
            pending.judgment.label.to_label() for pending in update.judgments if pending.judgment.details.kind == VOTE
        ]
        if update.sets_stated_label:
            verdict, meaning_ids = example.derive_editorial_label()
        elif stored.is_ruled:
            if any(vote != stored.label for vote in new_votes):
                self._overruled_locations.append(example.source_location)
            return
        else:
            replaced_ids = {pending.replaced_id for pending in update.judgments}
            kept_judgments = [judgment for judgment in stored_judgments.values() if judgment.id not in replaced_ids]
            kept_votes = [judgment.label for judgment in kept_judgments if judgment.kind == VOTE]
            verdict, meaning_ids = derive_label([*kept_votes, *new_votes])

        old_verdict, old_meaning_ids = stored.label
        self._lost_label_counts.update(set(old_meaning_ids).difference(meaning_ids))
        self._new_dispute_count += verdict == Verdict.DISPUTED and old_verdict != Verdict.DISPUTED

    def add_to_summary(self, summary: ImportSummary) -> None:
        """Add the counts of the planned changes, the meanings that lose labels, and the conflicts to `summary`."""
        judgments = [pending for update in self._updates for pending in update.judgments]
        corrected_count = sum(pending.replaced_id is not None for pending in judgments)
        summary.counts["New judgments"] += len(judgments) - corrected_count
        summary.counts["Corrected judgments"] = corrected_count
        summary.counts["Labels filled in or changed"] = sum(
            update.sets_stated_label or update.assumed_meaning is not None for update in self._updates
        )
        summary.counts["Newly disputed"] = self._new_dispute_count

        meanings_by_id = Meaning.objects.select_related("term").in_bulk(self._lost_label_counts)
        losses = [
            f"“{meanings_by_id[meaning_id]}” ({meanings_by_id[meaning_id].term}) loses {count:,}"
            for meaning_id, count in self._lost_label_counts.most_common()
            if meaning_id in meanings_by_id  # its term may have been deleted just now
        ]
        summary.add_list_note("Stored labels change", losses)
        if losses and not self._editors_by_key:
            summary.notes.append(
                "A file with no editor corrects the stored labels. To keep a second opinion beside them, "
                "name its editor."
            )
        summary.add_list_note(
            "Editors have judged otherwise, and their judgments stand, in rows",
            [*self._conflict_locations, *self.changed_answer_locations],
        )
        summary.add_list_note(
            "A stated label or a ruling differs from the new judgments, and stands, in rows", self._overruled_locations
        )

    def apply_changes(self, summary: ImportSummary) -> None:
        """Write the planned judgments, labels and assumed meanings. The terms must be locked.

        A judgment or ruling that was saved since `plan_changes` takes precedence, and gets a note in `summary`.
        """
        # Sorted by term, so that the contexts of one query have few distinct labels.
        self._updates.sort(key=lambda update: update.match.example.term.pk)
        label_updates = [update for update in self._updates if update.affects_label]
        context_ids = [update.context_id for update in label_updates]
        existing_ids = _select_existing_ids(context_ids)
        label_updates = [update for update in label_updates if update.context_id in existing_ids]

        judgments_by_context = _load_effective_judgments(context_ids)
        superseded_locations = [
            update.match.example.source_location
            for update in label_updates
            if _remove_superseded_changes(update, judgments_by_context[update.context_id])
        ]
        summary.add_list_note(
            "Someone judged the same contexts during the import, and their judgments stand, in rows",
            superseded_locations,
        )

        self._save_judgments(label_updates)
        _save_stated_labels([update for update in label_updates if update.sets_stated_label])
        relabel_contexts(update.context_id for update in label_updates if update.judgments)
        for id_batch in batched(context_ids, ROWS_PER_QUERY):
            Lease.objects.filter(context__in=id_batch).delete()
        _save_assumed_meanings(self._updates)

    def _save_judgments(self, updates: list[_ContextUpdate]) -> None:
        """Insert the judgments of `updates`. Those that they correct stay in the history."""
        replaced_ids = [
            pending.replaced_id for update in updates for pending in update.judgments if pending.replaced_id
        ]
        for id_batch in batched(replaced_ids, ROWS_PER_QUERY):
            Judgment.objects.filter(pk__in=id_batch).update(current=False)

        import_id = uuid4().hex
        JudgmentInserter(self._editors_by_key).insert_judgments(
            (update.context_id, f"{import_id} {update.context_id}", pending.judgment)
            for update in updates
            for pending in update.judgments
        )
        # The counts of a test set depend on who judged, even where a ruling keeps the label.
        test_updates = [update for update in updates if update.judgments and update.match.split == TEST]
        invalidate_terms({update.match.example.term.pk for update in test_updates}, Change.TEST_LABELS)


def _has_new_stated_label(example: ParsedExample, stored: StoredContext) -> bool:
    """Return whether `example` has a stated label that would change the label, `ruled` or `gold` of `stored`."""
    if not example.stated_label:
        return False
    changes_gold = example.stated_gold is not None and example.stated_gold != stored.is_gold
    return example.stated_label.to_label() != stored.label or not stored.is_ruled or changes_gold


def _can_override_label(example: ParsedExample, stored_judgments: _JudgmentsByEditor) -> bool:
    """Return whether the stated label of `example` can replace the label of a context that has `stored_judgments`.

    A ruling in the file overrides everything but a stored ruling. A label without an editor overrides no judgment,
    except answers on a gold context: those only tested the editor, and must not prevent correcting a wrong label.
    """
    stored_kinds = {judgment.kind for judgment in stored_judgments.values()}
    if any(judgment.is_ruling for judgment in example.judgments):
        return RULING not in stored_kinds
    return stored_kinds <= {Judgment.Kind.GOLD}


def _remove_superseded_changes(update: _ContextUpdate, stored_judgments: _JudgmentsByEditor) -> bool:
    """Remove the changes of `update` that `stored_judgments` no longer allow, and return whether there were any."""
    example = update.match.example
    allowed_judgments = []
    for pending in update.judgments:
        stored_judgment = stored_judgments.get((pending.editor.pk, pending.judgment.is_ruling))
        is_unchanged = (stored_judgment.id if stored_judgment else None) == pending.replaced_id
        if is_unchanged and (not pending.judgment.is_ruling or _can_override_label(example, stored_judgments)):
            allowed_judgments.append(pending)
    sets_stated_label = update.sets_stated_label and _can_override_label(example, stored_judgments)

    is_superseded = (sets_stated_label, len(allowed_judgments)) != (update.sets_stated_label, len(update.judgments))
    update.sets_stated_label = sets_stated_label
    update.judgments = allowed_judgments
    return is_superseded


def _load_effective_judgments(context_ids: Iterable[int]) -> dict[int, _JudgmentsByEditor]:
    """Load the current judgments of `context_ids`, and the rulings of those that are ruled, by context id."""
    judgments_by_context: dict[int, _JudgmentsByEditor] = defaultdict(dict)
    judgments = Judgment.objects.filter(Q(current=True) | Q(kind=RULING, context__ruled=True)).order_by("id")
    rows = judgments.values_list("id", "context", "editor", "kind", "verdict", "meanings", "key")
    for id_batch in batched(context_ids, ROWS_PER_QUERY):
        for judgment_id, context_id, editor_id, kind, verdict, meaning_ids, key in rows.filter(context__in=id_batch):
            label = (verdict, sorted(meaning_ids))
            judgment = _StoredJudgment(judgment_id, kind, label, is_imported=key.startswith(IMPORTED_KEY_PREFIX))
            judgments_by_context[context_id][editor_id, kind == RULING] = judgment
    return judgments_by_context


def _select_existing_ids(context_ids: Iterable[int]) -> set[int]:
    """Return those of `context_ids` whose contexts have not been deleted."""
    existing_ids: set[int] = set()
    for id_batch in batched(context_ids, ROWS_PER_QUERY):
        existing_ids.update(Context.all_objects.filter(pk__in=id_batch).values_list("pk", flat=True))
    return existing_ids


def _save_stated_labels(updates: list[_ContextUpdate]) -> None:
    """Give the context of each of `updates` the stated label of its example."""
    context_ids_by_label = defaultdict(list)
    for update in updates:
        verdict, meaning_ids = update.match.example.derive_editorial_label()
        context_ids_by_label[verdict, tuple(meaning_ids), update.match.example.is_gold].append(update.context_id)
    for (verdict, label_ids, is_gold), context_ids in context_ids_by_label.items():
        set_ruled_label(load_context_labels(context_ids), (verdict, list(label_ids)), is_gold)


def _save_assumed_meanings(updates: list[_ContextUpdate]) -> None:
    """Write the assumed meanings of those of `updates` that have one."""
    context_ids_by_meaning = defaultdict(list)
    term_ids_by_change = defaultdict(set)
    for update in updates:
        if update.assumed_meaning:
            context_ids_by_meaning[update.assumed_meaning.pk].append(update.context_id)
            change = Change.TEST_LABELS if update.match.split == TEST else Change.TRAINING_DATA
            term_ids_by_change[change].add(update.match.example.term.pk)
    for meaning_id, context_ids in context_ids_by_meaning.items():
        for id_batch in batched(context_ids, ROWS_PER_QUERY):
            Context.objects.filter(pk__in=id_batch).update(assumed=meaning_id)
    for change, term_ids in term_ids_by_change.items():
        invalidate_terms(term_ids, change)

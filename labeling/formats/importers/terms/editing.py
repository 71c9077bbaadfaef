"""Applying the changes of a terms file to the draft of a term, and checking the result."""

from collections.abc import Mapping

from labeling.core.exceptions import UserError
from labeling.formats.importers.names import build_name_clash_error, build_placeholder_error
from labeling.formats.importers.summary import format_list
from labeling.formats.importers.terms.drafts import MeaningDraft, TermDraft
from labeling.formats.importers.terms.records import ParsedDefinition, ParsedMeaning, ParsedTerm, Status
from labeling.formats.readers.rows import SourceLocation, format_row_error, quote_value
from labeling.inventory.mention_rules import find_rule_conflicts
from labeling.inventory.models import MAX_SPELLINGS, Meaning, index_meanings_by_key
from labeling.inventory.services import MAX_TEXTS_PER_FIELD
from providers.text.tokenization import normalize_name

_MERGED_COLUMNS = ("seed_phrases", "aliases")
"""The lists that a merge adds to those of its destination."""
_MAX_ITEM_COUNTS = {
    "spellings": MAX_SPELLINGS,
    "excluded_phrases": MAX_SPELLINGS,
    "aliases": MAX_SPELLINGS,
    "seed_phrases": MAX_TEXTS_PER_FIELD,
    "query_templates": MAX_TEXTS_PER_FIELD,
}


class TermEditor:
    """Applies the matched record `parsed` to the unedited draft `term`, in memory.

    The draft may have been loaded later than the one that `parsed` was matched with. An edit made in between stays.
    """

    def __init__(self, parsed: ParsedTerm, term: TermDraft) -> None:
        self.row_errors: list[str] = []
        self.skipped_locations: list[SourceLocation] = []
        """The rows with a value that is not applied, because someone has edited the same field since matching."""
        self._parsed = parsed
        self._term = term
        self._stored_meanings_by_key = index_meanings_by_key(meaning.instance for meaning in term.meanings)
        self._drafts: dict[ParsedMeaning, MeaningDraft] = {}

    def apply_changes(self) -> None:
        """Edit the draft, and add a message to `row_errors` for each change that is not possible."""
        self._apply_cells(self._parsed, self._term)
        for column, items in self._parsed.lists.items():
            self._add_items(self._term, column, items)
        for parsed in self._parsed.meanings.values():
            self._apply_meaning(parsed)
        self._apply_statuses()
        self._apply_target()
        self._check_mention_rules()

    def _add_error(self, location: SourceLocation, error: str | UserError) -> None:
        self.row_errors.append(format_row_error(location, error))

    def _apply_cells(self, parsed: ParsedDefinition, draft: TermDraft | MeaningDraft) -> None:
        """Set the single-valued fields of `draft` to the cells of `parsed`, unless they have changed since matching."""
        for field_name, cell in parsed.cells.items():
            stored_value = getattr(draft.instance, field_name)
            if draft.is_new or stored_value in (parsed.replaced_values[field_name], cell.value):
                draft.set_field(field_name, cell.value)
            else:
                self.skipped_locations.append(cell.location)

    def _add_items(self, draft: TermDraft | MeaningDraft, column: str, items: Mapping[str, SourceLocation]) -> None:
        """Add those of `items` that it lacks to the list `column` of `draft`. Each item maps to its row."""
        known_items = set(draft.get_items(column))
        new_items = [item for item in items if item not in known_items]
        item_count = len(known_items) + len(new_items)
        if new_items and item_count > _MAX_ITEM_COUNTS[column]:
            self._add_error(
                items[new_items[-1]],
                f"“{draft}” would have {item_count} {column.replace('_', ' ')}, "
                f"and the limit is {_MAX_ITEM_COUNTS[column]}.",
            )
            return
        for item in new_items:
            draft.add_item(column, item)
            self._term.added_item_locations[column, item] = items[item]

    def _apply_meaning(self, parsed: ParsedMeaning) -> None:
        """Create or edit the meaning of `parsed`, apart from its status."""
        if parsed.stored_id is None:
            meaning = MeaningDraft(Meaning(term=self._term.instance, name=parsed.name, key=parsed.key))
            self._term.meanings.append(meaning)
        else:
            meaning = self._term.stored_meanings_by_id[parsed.stored_id]
        self._drafts[parsed] = meaning
        if meaning.is_new or "name" in parsed.cells:
            self._check_new_name(parsed, meaning)

        old_name = meaning.instance.name
        self._apply_cells(parsed, meaning)
        _update_names(meaning, [*parsed.get_items("former_names"), old_name])
        for column in _MERGED_COLUMNS:
            self._add_items(meaning.successor, column, parsed.get_items(column))

    def _check_new_name(self, parsed: ParsedMeaning, meaning: MeaningDraft) -> None:
        """Check that `meaning` can be given the name of `parsed`."""
        namesake = self._stored_meanings_by_key.get(parsed.key)
        is_taken = namesake is not None and namesake is not meaning.instance
        if namesake and parsed.reuses_former_name:
            is_taken = namesake.key == parsed.key
        if is_taken:
            raise build_name_clash_error(self._term.instance, parsed.name)
        if parsed.is_placeholder:
            self._add_error(parsed.location, build_placeholder_error(parsed.name))

    def _apply_statuses(self) -> None:
        """Merge and retire the meanings that have a status. A merged meaning stays merged."""
        statuses = [(self._drafts[parsed], parsed.status) for parsed in self._drafts if parsed.status]
        retired_by_file = {meaning for meaning, status in statuses if not status.destination_name}
        merges = []
        for meaning, status in statuses:
            if status.destination_name and (destination := self._find_destination(status)):
                merges.append((meaning, destination, status))

        # All links come first, so that the result does not depend on the order of the rows.
        linked_merges = [merge for merge in merges if self._link_merge(*merge)]
        for meaning, destination, status in linked_merges:
            successor = meaning.successor
            if destination.successor is not successor:
                self._add_error(status.location, f"“{meaning}” is already merged into “{successor}”.")
            elif meaning.is_newly_merged:
                is_retired_here_only = successor.instance.retired and successor not in retired_by_file
                if is_retired_here_only and not (meaning.is_new or meaning.instance.retired):
                    self._add_error(status.location, f"“{successor}” is retired. Restore it before merging into it.")
                self._move_lists(meaning, status.location)
        for meaning, _ in statuses:
            meaning.set_field("retired", True)

    def _find_destination(self, status: Status) -> MeaningDraft | None:
        """Return the meaning, in the file or stored, that `status` merges into. If there is none, add an error."""
        key = normalize_name(status.destination_name)
        if key in self._parsed.meanings:
            return self._drafts[self._parsed.meanings[key]]
        if key in self._stored_meanings_by_key:
            return self._term.stored_meanings_by_id[self._stored_meanings_by_key[key].pk]
        for meaning in self._term.meanings:
            if key in map(normalize_name, meaning.instance.former_names):
                return meaning
        names = [f"“{meaning}”" for meaning in self._term.meanings if not meaning.instance.retired]
        self._add_error(
            status.location,
            f"“{self._term}” has no meaning {quote_value(status.destination_name)} to merge into. "
            f"Its meanings: {format_list(names) or 'none'}.",
        )
        return None

    def _link_merge(self, meaning: MeaningDraft, destination: MeaningDraft, status: Status) -> bool:
        """Point `meaning` at `destination`, unless it is merged already. Return False if that would create a cycle."""
        if meaning.merged_into:
            return True
        if destination.successor is meaning:
            name = status.destination_name
            is_own_name = normalize_name(name) == meaning.instance.key
            reason = "itself" if is_own_name else f"“{name}”, which stands for “{meaning}”"
            self._add_error(status.location, f"“{meaning}” cannot be merged into {reason}.")
            return False
        meaning.merged_into = destination
        return True

    def _move_lists(self, meaning: MeaningDraft, location: SourceLocation) -> None:
        """Give the seed phrases and aliases of the merged `meaning` to its successor, on behalf of row `location`."""
        for column in _MERGED_COLUMNS:
            self._add_items(meaning.successor, column, dict.fromkeys(meaning.get_items(column), location))
        meaning.set_field("aliases", [])

    def _apply_target(self) -> None:
        """Set or clear the target, unless it has changed since matching. It is never a retired or merged meaning."""
        target = _get_successor(self._term.target)
        replaced_target = _get_successor(self._term.stored_meanings_by_id.get(self._parsed.replaced_target_id))
        new_target = replaced_target
        if any(self._drafts[parsed] is replaced_target for parsed in self._parsed.non_targets):
            new_target = None
        if self._parsed.target and not self._drafts[self._parsed.target].successor.instance.retired:
            new_target = self._drafts[self._parsed.target].successor

        if _omit_retired(target) is _omit_retired(replaced_target):
            target = new_target
        elif new_target not in (replaced_target, target) and self._parsed.target:
            self.skipped_locations.append(self._parsed.target.location)
        self._term.target = _omit_retired(target)

    def _check_mention_rules(self) -> None:
        """Add an error for each contradiction that an added spelling, alias or excluded phrase causes.

        It runs last, because an excluded phrase may contain a spelling that a later row adds.
        """
        locations = self._term.added_item_locations
        if not locations:
            return
        current_meanings = [meaning.instance for meaning in self._term.meanings if not meaning.instance.retired]
        for conflict in find_rule_conflicts(self._term.instance, current_meanings):
            keys = [("aliases", alias) for alias in conflict.aliases]
            keys.append((conflict.term_field, conflict.term_value))
            if added_keys := [key for key in keys if key in locations]:
                self._add_error(locations[added_keys[0]], conflict.message)


def _get_successor(meaning: MeaningDraft | None) -> MeaningDraft | None:
    return meaning.successor if meaning else None


def _omit_retired(meaning: MeaningDraft | None) -> MeaningDraft | None:
    return meaning if meaning and not meaning.instance.retired else None


def _update_names(meaning: MeaningDraft, former_names: list[str]) -> None:
    """Derive the key of `meaning` from its name, and add those of `former_names` that differ from its names."""
    meaning.set_field("key", normalize_name(meaning.instance.name))
    names_by_key: dict[str, str] = {}
    for name in [*meaning.instance.former_names, *former_names]:
        names_by_key.setdefault(normalize_name(name), name)
    names_by_key.pop(meaning.instance.key, None)
    meaning.set_field("former_names", list(names_by_key.values()))

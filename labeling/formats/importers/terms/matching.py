"""Matching the records of a terms file with the stored term and meanings, which reduces them to the changes."""

from collections.abc import Collection

from labeling.formats.importers.names import NameReport
from labeling.formats.importers.terms.drafts import MeaningDraft, TermDraft
from labeling.formats.importers.terms.records import Cell, ParsedDefinition, ParsedMeaning, ParsedTerm
from labeling.inventory.models import Meaning, index_meanings_by_key
from providers.text.tokenization import normalize_name


class TermMatcher:
    """Matches the record `parsed` with the unedited `term`. It reports what names were read as to `report`."""

    def __init__(self, parsed: ParsedTerm, term: TermDraft, report: NameReport) -> None:
        self.protected_meanings: list[MeaningDraft] = []
        """Those whose description or link stays, because the file is older than a merge into them."""
        self._parsed = parsed
        self._term = term
        self._report = report
        self._successors_by_key = index_meanings_by_key(meaning.instance for meaning in term.meanings)

    def reduce_to_changes(self) -> None:
        """Set `stored_id` on the records, and remove the values and items that are stored already or outdated."""
        self._parsed.stored_id = self._term.instance.pk
        self._parsed.replaced_target_id = self._term.instance.target_id
        _remove_stored_values(self._parsed, self._term)

        matches = self._match_meanings()
        # A file that lists a merged meaning as current was written before the merge.
        outdated_destinations = {
            meaning.successor for parsed, meaning in matches.items() if meaning.merged_into and not parsed.status
        }
        for parsed, meaning in matches.items():
            parsed.stored_id = meaning.instance.pk
            if not parsed.status and "name" not in parsed.cells:
                self._report.add_name(self._term.instance, parsed.name, meaning.successor.instance)
            has_newer_row = parsed.key != meaning.instance.key and meaning.instance.key in self._parsed.meanings
            if meaning.merged_into or has_newer_row:
                parsed.cells.clear()
            _remove_stored_values(parsed, meaning)
            if meaning in outdated_destinations:
                self._protect_filled_fields(parsed, meaning)

    def _match_meanings(self) -> dict[ParsedMeaning, MeaningDraft]:
        """Return the stored meaning of each record that has one, by its name or else by one of its former names."""
        matches = {}
        for parsed in self._parsed.meanings.values():
            if meaning := self._find_meaning(parsed.key):
                matches[parsed] = meaning

        # A name that has its own row, and is also listed as a former name, has been reused for another meaning.
        for parsed, meaning in list(matches.items()):
            for key in _list_former_keys(parsed):
                namesake = self._parsed.meanings.get(key)
                if namesake and key not in (parsed.key, meaning.instance.key) and matches.get(namesake) is meaning:
                    namesake.reuses_former_name = True
                    del matches[namesake]

        for parsed in self._parsed.meanings.values():
            if parsed not in matches and (meaning := self._find_renamed_meaning(parsed, matches.values())):
                matches[parsed] = meaning
        return matches

    def _find_meaning(self, key: str) -> MeaningDraft | None:
        """Return the stored meaning that has or had the name `key`. It can be a merged one."""
        successor = self._successors_by_key.get(key)
        if successor is None:
            return None
        candidates = [meaning for meaning in self._term.meanings if meaning.successor.instance is successor]
        namesakes = [meaning for meaning in candidates if meaning.instance.key == key]
        namesakes += [meaning for meaning in candidates if _has_former_key(meaning.instance, key)]
        return namesakes[0]

    def _find_renamed_meaning(
        self, parsed: ParsedMeaning, matched_meanings: Collection[MeaningDraft]
    ) -> MeaningDraft | None:
        """Return the stored meaning that a former name of `parsed` stands for, unless it is in `matched_meanings`.

        The name of `parsed` is its new name or, if it has been given another name since, one more former name.
        """
        for key in reversed(_list_former_keys(parsed)):
            meaning = self._find_meaning(key)
            if meaning is None or meaning in matched_meanings:
                continue
            if meaning.instance.key in _list_former_keys(parsed) and not meaning.merged_into:
                parsed.cells["name"] = Cell(parsed.name, parsed.location)
            else:
                parsed.lists["former_names"][parsed.name] = parsed.location
            return meaning
        return None

    def _protect_filled_fields(self, parsed: ParsedMeaning, meaning: MeaningDraft) -> None:
        """Remove the cells of `parsed` that would replace a description or a link of `meaning`."""
        field_names = [name for name in ("description", "link") if parsed.replaced_values.get(name)]
        for field_name in field_names:
            del parsed.cells[field_name]
        if field_names:
            self.protected_meanings.append(meaning)


def _list_former_keys(parsed: ParsedMeaning) -> list[str]:
    return [normalize_name(name) for name in parsed.get_items("former_names")]


def _has_former_key(meaning: Meaning, key: str) -> bool:
    return key in map(normalize_name, meaning.former_names)


def _remove_stored_values(parsed: ParsedDefinition, draft: TermDraft | MeaningDraft) -> None:
    """Remove the cells and list items of `parsed` that `draft` has, and record the values that the others replace."""
    for field_name, cell in list(parsed.cells.items()):
        stored_value = getattr(draft.instance, field_name)
        if cell.value == stored_value:
            del parsed.cells[field_name]
        else:
            parsed.replaced_values[field_name] = stored_value

    for column, items in parsed.lists.items():
        stored_items = draft.get_items(column)
        if isinstance(draft, MeaningDraft) and column != "former_names":
            stored_items = [*stored_items, *draft.successor.get_items(column)]
        for item in stored_items:
            items.pop(item, None)

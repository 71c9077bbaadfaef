"""Parsing the rows of an examples file into `ParsedExample` records."""

from collections import defaultdict
from typing import NamedTuple

from django.core.exceptions import ValidationError

from labeling.accounts.models import Role, User
from labeling.accounts.services import build_user_without_password
from labeling.core.exceptions import UserError
from labeling.corpus.models import MAX_CONTEXT_CHARS, TestSet, Verdict
from labeling.formats.importers.examples.judgment_details import parse_judgment_details
from labeling.formats.importers.examples.records import (
    TEST,
    TRAIN,
    ExampleIdentity,
    ExampleKey,
    ParsedExample,
    ParsedJudgment,
    ParsedLabel,
)
from labeling.formats.importers.names import NameResolver, parse_meaning_name
from labeling.formats.importers.options import ImportOptions
from labeling.formats.readers.rows import Row, SourceLocation, quote_value
from labeling.inventory.models import CANNOT_TELL_NAME, MAX_NAME_LENGTH, OTHER_NAME, Term
from providers.text.mentions import MarkedContext
from providers.text.tokenization import normalize_name

_CANNOT_TELL_SPELLINGS = {"can't tell", "can’t tell", "cannot_tell", "cannot-tell"}
_TEST_SET_KINDS = TestSet.Kind.values


class Destination(NamedTuple):
    """The split and test set that a row is imported into."""

    split: str
    test_set_key: str = ""
    """The normalized name of the test set. Empty for training rows, and for test rows that name no test set."""


class ExampleParser:
    """Validates the rows of one examples file against `options`, and merges the rows that describe the same context.

    It reads the database but never writes to it: new terms, meanings and editors stay unsaved.
    """

    def __init__(self, options: ImportOptions) -> None:
        self.default_term_name = options.term_name.strip()
        self._default_editor_name = " ".join(options.editor_name.split())
        self._required_test_set_name = options.test_set_name.strip()
        self._required_language = options.language.strip().lower()
        if self._required_test_set_name and options.split == TRAIN:
            raise UserError("A test set holds test contexts. Choose the test split, or name no test set.")
        if self._required_language:
            Term(name="-", language=self._required_language).clean_fields(exclude={"name", "key"})
        self.required_split = TEST if self._required_test_set_name else options.split
        """The split that all rows must have, or "" if each row chooses its own."""

        self.examples_by_destination: dict[Destination, dict[ExampleKey, ParsedExample]] = defaultdict(dict)
        self.test_set_names_by_key: dict[str, str] = {}
        """In the order of their first rows."""
        self.test_set_kinds_by_key: dict[str, str] = {}
        self.name_resolver = NameResolver()
        self.terms_by_key: dict[str, Term] = {}
        """The terms that occur in the file."""
        self.editors_by_key: dict[str, User] = {}
        """The editors that occur in the file, by case-folded username."""
        self.new_editors: list[User] = []
        self.partial_word_locations: list[SourceLocation] = []
        """The rows whose mention starts or ends inside a word, which suggests wrong offsets."""

        self._labels_by_cell: dict[tuple[str, str], ParsedLabel] = {}
        self._interned_labels: dict[tuple[str, ...], ParsedLabel] = {}
        self._repeat_counts: dict[tuple[object, ...], int] = {}

    def parse_row(self, row: Row) -> None:
        """Validate `row`, and add it to the example that it describes in `examples_by_destination`."""
        term = self._parse_term(row)
        destination = self._parse_destination(row)
        marked_text = self._parse_marked_text(row, term)
        label = self._parse_label(row, term)
        editor_key = self._parse_editor(row)
        judgment = None
        if label and editor_key:
            judgment = ParsedJudgment(editor_key, label, parse_judgment_details(row))

        external_id = row.get_identifier("id")
        identity: ExampleIdentity = external_id
        if not external_id:
            # Rows with the same text are one context if their editors differ, and separate contexts otherwise.
            is_ruling = judgment is not None and judgment.is_ruling
            repeat_key = (term.key, destination, marked_text, editor_key, is_ruling)
            repeat_index = row.get_integer("repeat") or self._repeat_counts.get(repeat_key, 0)
            self._repeat_counts[repeat_key] = repeat_index + 1
            identity = (marked_text, repeat_index)

        example = self.examples_by_destination[destination].setdefault(
            ExampleKey(term.key, destination.split, identity),
            ParsedExample(row.source_location, term, marked_text, external_id),
        )
        if example.marked_text != marked_text:
            raise UserError(
                f"The id {quote_value(external_id)} has another text or mention in row {example.source_location}."
            )
        self._merge_labels(row, example, label, judgment)
        if "waiting" in row.cells:
            example.is_withheld = not row.get_boolean("waiting")

    def clear_repeat_counts(self) -> None:
        """Free the repeat counts, which take memory for each row, after the last call of `parse_row`."""
        self._repeat_counts.clear()

    def _merge_labels(
        self, row: Row, example: ParsedExample, label: ParsedLabel | None, judgment: ParsedJudgment | None
    ) -> None:
        """Add the `label` or `judgment` of `row`, and its `gold` and `assumed` cells, to `example`.

        Raise `UserError` if an earlier row gave `example` a different label. Labels and meanings are interned, so
        they are compared by identity.
        """
        has_conflict = False
        if judgment:
            if example.judgments_by_editor is None:
                example.judgments_by_editor = {}
            first_judgment = example.judgments_by_editor.setdefault((judgment.editor_key, judgment.is_ruling), judgment)
            has_conflict |= first_judgment.label is not label

        if label and (judgment is None or judgment.is_ruling):
            example.stated_label = example.stated_label or label
            has_conflict |= example.stated_label is not label
            if "gold" in row.cells:
                example.stated_gold = row.get_boolean("gold")
        elif "gold" in row.cells and row.get_boolean("gold"):
            raise UserError("Only a row that has a meaning and no editor, or a ruling, can be gold.")

        assumed_name = parse_meaning_name(row, "assumed")
        if assumed_name:
            assumed_meaning = self.name_resolver.resolve_meaning(example.term, assumed_name, row, "assumed")
            example.assumed_meaning = example.assumed_meaning or assumed_meaning
            has_conflict |= example.assumed_meaning is not assumed_meaning

        if has_conflict:
            raise UserError(
                f"This is the context of row {example.source_location} again, with another label. Keep one of them."
            )

    def _parse_term(self, row: Row) -> Term:
        """Return the term of `row`. Raise `UserError` if the row, the term and the options disagree on the language."""
        language = row.get_trimmed_text("language").lower() or self._required_language
        if self._required_language and language != self._required_language:
            raise UserError(
                f"The language is {quote_value(language)}, but the import is for {self._required_language}."
            )
        term_name = row.get_text("term") or self.default_term_name
        if not term_name:
            raise UserError("The term is empty.")
        term = self.name_resolver.resolve_term(term_name, language)
        if language and term.language != language:
            raise UserError(f"The language of “{term}” is {term.language}, not {language}. Change one of them.")
        self.terms_by_key[term.key] = term
        return term

    def _parse_destination(self, row: Row) -> Destination:
        """Return the split and test set of `row`, from its cells `split` and `test_set` and from the options."""
        row_test_set_name = row.get_trimmed_text("test_set")
        default_split = TEST if row_test_set_name else (self.required_split or TRAIN)
        split = row.get_trimmed_text("split").lower() or default_split
        if split not in (TRAIN, TEST):
            raise UserError(f"The split must be train or test, not {quote_value(split)}.")
        if self.required_split and split != self.required_split:
            raise UserError(
                f"This is a {split} row, but the import is for {self.required_split}. Choose no split to keep both."
            )
        if row_test_set_name and split == TRAIN:
            raise UserError("A training row cannot be in a test set.")

        test_set_name = self._required_test_set_name or row_test_set_name
        if not test_set_name:
            return Destination(split)
        if len(test_set_name) > MAX_NAME_LENGTH:
            raise UserError(f"A test set's name can have at most {MAX_NAME_LENGTH} characters.")
        test_set_key = normalize_name(test_set_name)
        self.test_set_names_by_key.setdefault(test_set_key, test_set_name)
        # The option can pool the rows of several test sets, so their kinds do not describe the result.
        if "test_set_kind" in row.cells and not self._required_test_set_name:
            self._parse_test_set_kind(row, test_set_key)
        return Destination(split, test_set_key)

    def _parse_test_set_kind(self, row: Row, test_set_key: str) -> None:
        """Record the kind that `row` gives to the test set `test_set_key`. It must agree with earlier rows."""
        kind = row.get_trimmed_text("test_set_kind").lower()
        if kind not in _TEST_SET_KINDS:
            raise UserError(f"The test_set_kind must be one of {', '.join(_TEST_SET_KINDS)}, not {quote_value(kind)}.")
        first_kind = self.test_set_kinds_by_key.setdefault(test_set_key, kind)
        if kind != first_kind:
            raise UserError(f"The test_set_kind is “{kind}” here, but “{first_kind}” in an earlier row of the set.")

    def _parse_marked_text(self, row: Row, term: Term) -> MarkedContext:
        """Return the context of `row`, marked at its `start` and `end`, or else at the first mention of `term`."""
        text = row.get_required_text("context", MAX_CONTEXT_CHARS)
        try:
            marked_text = term.mention_finder.locate_mention(text, row.get_integer("start"), row.get_integer("end"))
        except ValueError as error:
            raise UserError(str(error)) from None
        if _is_inside_word(text, marked_text.start) or _is_inside_word(text, marked_text.end):
            self.partial_word_locations.append(row.source_location)
        return marked_text

    def _parse_label(self, row: Row, term: Term) -> ParsedLabel | None:
        """Return the label of `term` in the cell `meaning` of `row`, or None if it is blank. Results are cached."""
        cache_key = (term.key, repr(row.cells.get("meaning")))  # the cell can be a list, which is not hashable
        if cache_key not in self._labels_by_cell:
            meaning_names = row.get_list("meaning")
            if not meaning_names:
                return None
            self._labels_by_cell[cache_key] = self._resolve_label(row, term, meaning_names)
        return self._labels_by_cell[cache_key]

    def _resolve_label(self, row: Row, term: Term, meaning_names: list[str]) -> ParsedLabel:
        """Return the label of `term` that consists of the `meaning_names` of `row`. Equal labels are one object."""
        names_by_key: dict[str, str] = {}
        for name in meaning_names:
            key = normalize_name(name)
            if key in _CANNOT_TELL_SPELLINGS and not self.name_resolver.find_meaning(term, name):
                key = CANNOT_TELL_NAME
            names_by_key.setdefault(key, name)

        if OTHER_NAME in names_by_key or CANNOT_TELL_NAME in names_by_key:
            if len(names_by_key) > 1:
                raise UserError(f"“{OTHER_NAME}” and “{CANNOT_TELL_NAME}” cannot be one of several meanings.")
            [verdict] = names_by_key
            return self._interned_labels.setdefault((term.key, verdict), ParsedLabel(verdict))

        # Two names resolve to the same meaning if one was merged into the other, so deduplicate again.
        names = [names_by_key[key] for key in sorted(names_by_key)]
        meanings = [self.name_resolver.resolve_meaning(term, name, row, "meaning") for name in names]
        meanings_by_key = {meaning.key: meaning for meaning in meanings}
        meaning_keys = sorted(meanings_by_key)
        label = ParsedLabel(Verdict.MEANING.value, tuple(meanings_by_key[key] for key in meaning_keys))
        return self._interned_labels.setdefault((term.key, *meaning_keys), label)

    def _parse_editor(self, row: Row) -> str:
        """Return the key in `editors_by_key` of the editor of `row`, or "" if the row has no editor or no meaning."""
        editor_name = row.get_trimmed_text("editor") or self._default_editor_name
        if not editor_name or "meaning" not in row.cells:
            return ""
        editor_key = build_editor_key(editor_name)
        if editor_key not in self.editors_by_key:
            self.editors_by_key[editor_key] = self._resolve_editor(_build_username(editor_name))
        return editor_key

    def _resolve_editor(self, username: str) -> User:
        """Return the user called `username`, preferring the exact case. If there is none, add one to `new_editors`."""
        users = User.objects.order_by("id")
        user = users.filter(username=username).first() or users.filter(username__iexact=username).first()
        if user is not None:
            return user
        try:
            new_editor = build_user_without_password(username, Role.EDITOR)
        except ValidationError as error:
            raise UserError(f"The editor {quote_value(username)}: {' '.join(error.messages)}") from None
        self.new_editors.append(new_editor)
        return new_editor


def _build_username(editor_name: str) -> str:
    return User.normalize_username("-".join(editor_name.split()))


def build_editor_key(editor_name: str) -> str:
    """Return the key of `editor_name` in `ExampleParser.editors_by_key`."""
    return _build_username(editor_name).casefold()


def _is_inside_word(text: str, offset: int) -> bool:
    """Return whether `offset` lies between two letters of `text`."""
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalpha()

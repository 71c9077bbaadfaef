"""Converting the JSON exports of the annotation tools Label Studio and doccano to rows of an examples file."""

import re
from collections import defaultdict
from typing import Any

import msgspec

from labeling.core.exceptions import UserError
from labeling.formats.readers.rows import Row, SourceLocation, quote_value
from providers.text.mentions import MentionFinder

type JsonObject = dict[str, Any]
type Span = tuple[int, int]
"""The start and end offsets of a mention, in code points."""
type LabelsBySpan = dict[Span | None, list[str]]
"""One annotator's labels for one text. The key None holds the labels of the whole text."""

_DOCCANO_LABEL_KEYS = ("label", "labels", "cats", "entities")
_NON_USERNAME_PATTERN = re.compile(r"[^\w.@+]+")
_MAX_FILE_STEM_CHARS = 100


class _LabelStudioValue(msgspec.Struct):
    """The `value` of a Label Studio result: `labels` or `choices`, for a span or for the whole text."""

    start: int | None = None
    end: int | None = None
    text: str | None = None
    labels: list[str] = []
    choices: list[str] = []


class _LabelStudioUser(msgspec.Struct):
    """An annotator, in the exports that give more than the id."""

    id: int = 0
    email: str = ""


class _LabelStudioAnnotation(msgspec.Struct):
    """One annotator's submission for a Label Studio task."""

    results: list[JsonObject] = msgspec.field(name="result", default_factory=list)
    was_cancelled: bool = False
    completed_by: int | str | _LabelStudioUser | None = None
    lead_time_seconds: float | None = msgspec.field(name="lead_time", default=None)
    created_at: str | None = None

    @property
    def annotator(self) -> int | str:
        """The annotator's email address or name, or else the id, or "" if the annotator is not given."""
        if isinstance(self.completed_by, _LabelStudioUser):
            return self.completed_by.email or self.completed_by.id
        return "" if self.completed_by is None else self.completed_by


class _LabelStudioTask(msgspec.Struct):
    """One record of a Label Studio export: the imported `data`, which holds the text, and its annotations."""

    data: JsonObject
    annotations: list[_LabelStudioAnnotation] = []


class _DoccanoEntity(msgspec.Struct):
    """A labelled span in a doccano export, in its object form. The other form is `[start, end, label]`."""

    start_offset: int
    end_offset: int
    label: str


class AnnotationToolConverter:
    """Converts the Label Studio or doccano records of one file to rows, and counts what it skips or repairs.

    `default_term` is the term of records that have neither a `term` field nor a marked span. Every label is a
    judgment. If the file does not name its annotator, the editor is `editor_name`, or else gets a name that is
    generated from the annotator's id or from `file_stem`.
    """

    def __init__(self, default_term: str = "", file_stem: str = "", editor_name: str = "") -> None:
        self.generated_editor_names: set[str] = set()
        self._file_token = _NON_USERNAME_PATTERN.sub("-", file_stem[:_MAX_FILE_STEM_CHARS]).strip("-") or "unnamed"
        self._editor_name = editor_name.strip()
        self._default_term = default_term
        self._default_term_finder = MentionFinder([default_term]) if default_term else None
        self._tool_name = ""
        self._cancelled_annotation_count = 0
        self._repaired_span_count = 0

    def build_notes(self) -> list[str]:
        """Return notes on the records converted so far, for the import summary."""
        notes = []
        if self._tool_name:
            notes.append(f"Read as an export of {self._tool_name}.")
        if self._cancelled_annotation_count:
            notes.append(f"Cancelled annotations left out: {self._cancelled_annotation_count:,}.")
        if self._repaired_span_count:
            notes.append(f"Spans whose offsets counted UTF-16 units, and were repaired: {self._repaired_span_count:,}.")
        return notes

    def convert_record(self, line_number: int, record: JsonObject) -> list[Row] | None:
        """Return a row for each span and annotator in `record`, or None if it is in neither tool's format.

        An invalid record gives one row with an error.
        """
        if "context" in record and "annotation_id" not in record:  # fast path for a plain row
            return None
        source_location: SourceLocation = line_number
        try:
            if isinstance(record.get("data"), dict):
                self._tool_name = "Label Studio"
                source_location = f"Task {record.get('id', line_number)}"
                cells_by_row = self._convert_task(msgspec.convert(record, _LabelStudioTask))
            elif "annotation_id" in record:
                raise UserError("This is Label Studio's JSON-MIN, which leaves things out. Export as JSON instead.")
            elif "text" in record and not record.keys().isdisjoint(_DOCCANO_LABEL_KEYS):
                self._tool_name = "doccano"
                cells_by_row = self._convert_doccano_record(record)
            else:
                return None
        except msgspec.ValidationError as error:
            message = f"This is not what {self._tool_name} exports for spans or classes. {error}."
            return [Row(source_location, {}, message)]
        except UserError as error:
            return [Row(source_location, {}, str(error))]
        return [Row(source_location, _omit_blank_cells(cells)) for cells in cells_by_row]

    def _name_editor(self, generated_name: str) -> str:
        """Return the editor for an annotator whom the file does not name, and who is known as `generated_name`."""
        self.generated_editor_names.add(generated_name)
        if self._editor_name and len(self.generated_editor_names) > 1:
            raise UserError("The file has several annotators, so one editor cannot stand for them. Name no editor.")
        return self._editor_name or generated_name

    def _convert_doccano_record(self, record: JsonObject) -> list[JsonObject]:
        """Return the cells of a row for each span of `record`. doccano exports a file for each annotator."""
        text = msgspec.convert(record["text"], str)
        span_cells = self._build_span_cells(record, text, _parse_doccano_labels(record))
        editor_name = self._name_editor(f"doccano-{self._file_token}")
        return [cells | {"editor": editor_name} for cells in span_cells]

    def _convert_task(self, task: _LabelStudioTask) -> list[JsonObject]:
        """Return the cells of a row for each span and annotator of `task`, or of one unlabelled row if it has none."""
        text = _get_task_text(task.data)
        cells_by_row = []
        for editor_name, annotation in self._select_latest_annotations(task).items():
            labels_by_span = self._parse_annotation_labels(text, annotation)
            if not labels_by_span:
                continue
            span_cells = self._build_span_cells(task.data, text, labels_by_span)
            seconds_per_span = annotation.lead_time_seconds
            if seconds_per_span:
                seconds_per_span /= len(span_cells)
            judgment_cells = {"editor": editor_name, "seconds": seconds_per_span, "time": annotation.created_at}
            cells_by_row += [cells | judgment_cells for cells in span_cells]
        return cells_by_row or self._build_span_cells(task.data, text, {})

    def _select_latest_annotations(self, task: _LabelStudioTask) -> dict[str, _LabelStudioAnnotation]:
        """Return each annotator's last annotation of `task` that was not cancelled, by editor name."""
        annotations = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        self._cancelled_annotation_count += len(task.annotations) - len(annotations)
        latest_annotations = {}
        for number, annotation in enumerate(annotations, 1):
            annotator = annotation.annotator
            if isinstance(annotator, int):
                editor_name = self._name_editor(f"label-studio-{annotator}")
            elif annotator:
                editor_name = annotator
            elif len(annotations) > 1:
                editor_name = self._name_editor(f"label-studio-unnamed-{number}")
            else:
                editor_name = self._name_editor(f"label-studio-{self._file_token}")
            latest_annotations[editor_name] = annotation
        return latest_annotations

    def _parse_annotation_labels(self, text: str, annotation: _LabelStudioAnnotation) -> LabelsBySpan:
        """Return the labels that `annotation` gives to `text`, from its results of type `labels` and `choices`."""
        labels_by_span: LabelsBySpan = defaultdict(list)
        choices_by_span: LabelsBySpan = {}
        for result in annotation.results:
            if result.get("type") not in ("labels", "choices"):
                continue
            value = msgspec.convert(result.get("value"), _LabelStudioValue)
            span = self._resolve_span(text, value)
            if value.choices:
                first_choices = choices_by_span.setdefault(span, value.choices)
                if value.choices != first_choices:
                    raise UserError("An annotation answers several questions. Keep only the one about the meaning.")
            if value.labels:
                labels_by_span[span] += value.labels
        # If a span has both, the choice is the meaning, and the label only marked the span.
        return labels_by_span | choices_by_span

    def _resolve_span(self, text: str, value: _LabelStudioValue) -> Span | None:
        """Return the span that `value` marks in `text`, or None if it has no offsets.

        Offsets that do not select `value.text` are converted from UTF-16 code units, which JavaScript counts.
        """
        if value.start is None or value.end is None:
            return None
        selected_text = text[value.start : value.end]
        escaped_text = selected_text.replace("\n", "\\n")  # Label Studio escapes line breaks inside a span
        if value.text in (None, selected_text, escaped_text):
            return value.start, value.end

        start = _convert_utf16_offset(text, value.start)
        end = _convert_utf16_offset(text, value.end)
        if text[start:end] != value.text:
            raise UserError(
                f"The span {value.start} to {value.end} should be {quote_value(value.text)} "
                f"but is {quote_value(selected_text)}. Correct the offsets, or label the text again."
            )
        self._repaired_span_count += 1
        return start, end

    def _build_span_cells(self, fields: JsonObject, text: str, labels_by_span: LabelsBySpan) -> list[JsonObject]:
        """Return the cells of a row for each span of `text` in `labels_by_span`, or of one row if there is no span.

        `fields` are the record's own fields, which can include `term`, `start` and `end`.
        """
        whole_text_labels = labels_by_span.get(None)
        spans = [span for span in labels_by_span if span is not None]
        if whole_text_labels is not None and len(spans) > 1:
            raise UserError("There are several spans and a class for the whole text. Keep only the meanings.")
        if not spans:
            return [
                {
                    "term": self._resolve_term(fields, span_text=""),
                    "context": text,
                    "start": fields.get("start"),
                    "end": fields.get("end"),
                    "meaning": whole_text_labels,
                }
            ]
        return [
            {
                "term": self._resolve_term(fields, span_text=text[start:end]),
                "context": text,
                "start": start,
                "end": end,
                "meaning": whole_text_labels or labels_by_span[start, end],
            }
            for start, end in spans
        ]

    def _resolve_term(self, fields: JsonObject, span_text: str) -> Any:
        """Return the `term` in `fields`, or else `span_text`, or else the default term."""
        span_text = span_text.strip()
        finder = self._default_term_finder
        if finder and finder.find_first(span_text).mention == span_text:
            span_text = self._default_term  # an inflected form, such as a plural, is not a separate term
        term = fields.get("term") or span_text or self._default_term
        if not term:
            raise UserError(
                "The term cannot be told: there is no field “term” and no marked span. "
                "Name it with --term, or under “Term” on the page."
            )
        return term


def _get_task_text(task_data: JsonObject) -> str:
    """Return the annotated text in `task_data`: the field `text`, or `context`, or the only string except `term`."""
    string_fields = {key: value for key, value in task_data.items() if isinstance(value, str) and key != "term"}
    text = string_fields.get("text") or string_fields.get("context")
    if text:
        return text
    if len(string_fields) != 1:
        raise UserError("The text cannot be told from the task's data. Name its field “text”.")
    [text] = string_fields.values()
    return text


def _parse_doccano_labels(record: JsonObject) -> LabelsBySpan:
    """Return the span labels and whole-text classes of the doccano `record`."""
    labels_by_span: LabelsBySpan = defaultdict(list)
    for key in _DOCCANO_LABEL_KEYS:
        items = record.get(key) or []
        if isinstance(items, str):
            items = [items]
        for item in msgspec.convert(items, list[str | tuple[int, int, str] | _DoccanoEntity]):
            if isinstance(item, str):
                labels_by_span[None].append(item)
            elif isinstance(item, _DoccanoEntity):
                labels_by_span[item.start_offset, item.end_offset].append(item.label)
            else:
                start, end, label = item
                labels_by_span[start, end].append(label)
    return labels_by_span


def _convert_utf16_offset(text: str, utf16_offset: int) -> int:
    """Convert `utf16_offset`, an offset into `text` in UTF-16 code units, to an offset in code points."""
    prefix_bytes = text.encode("utf-16-le")[: 2 * utf16_offset]
    return len(prefix_bytes.decode("utf-16-le", "ignore"))


def _omit_blank_cells(cells: JsonObject) -> JsonObject:
    return {column: value for column, value in cells.items() if value not in (None, "")}

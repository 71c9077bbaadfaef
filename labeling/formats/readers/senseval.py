"""Reading Senseval's lexical-sample XML, and its key and answer files.

A lexical sample groups instances (contexts) under `lexelt` elements (terms), and marks each mention with `head`.
A key or answer file has a line for each instance: `WORD INSTANCE_ID SENSE[/WEIGHT]... [!! COMMENT]`.
"""

import html
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from labeling.core.exceptions import UserError
from labeling.core.limits import MAX_ROW_BYTES, MAX_VALUES, MEGABYTE, TooLargeError, check_row_count, check_xml_limits
from labeling.formats.readers.rows import Row, quote_value
from labeling.formats.readers.text import count_line_breaks, iterate_lines
from providers.text.tokenization import normalize_name

MAX_ANSWER_LINE_CHARS = 10_000
LANGUAGE_CODES = {"english": "en", "sp": "es", "spanish": "es", "italian": "it", "basque": "eu", "swedish": "sv"}
_DETECTION_PREFIX_CHARS = 100_000
_WEIGHT_PATTERN = re.compile(r"\d{1,20}\.?\d*|\.\d+")
_ENTITY_PATTERN = re.compile(r"&(\w+);|&(?!#)")
"""A named entity, or an ampersand that does not start a numeric character reference."""

# The English sample comes from the British National Corpus (BNC), which has its own entities and bracketed markup.
_BNC_ENTITIES = {"bquo": "“", "equo": "”", "rehy": "-", "ft": "ft", "ins": "in"}
_BNC_MARKUP_PATTERN = re.compile(
    r"\[/?(p|hi|ptr|caption|div\d?|head|item|list|label|note|quote|poem"
    r"|l|lb|lg|pb|gap|sp|spkr|stage|salute|bibl|text|reg|sic)\]"
)

type InstanceKey = tuple[str, str]
"""The normalized word and the instance id. See `build_instance_key`."""
type SenseWeights = dict[str, float]
"""The weight of each sense in the answer for one instance, as a fraction of the total."""


def is_lexical_sample(text: str) -> bool:
    """Return whether `text` is XML with a `lexelt` element near its start."""
    return text.lstrip().startswith("<") and "<lexelt" in text[:_DETECTION_PREFIX_CHARS]


def read_lexical_sample_rows(text: str) -> Iterator[Row]:
    """Yield a row of an examples file for each instance in the lexical-sample XML `text`."""
    corpus = _parse_corpus(text)
    language = _get_language_code(corpus)
    for lexelt in corpus.iter("lexelt"):
        item_name = lexelt.get("item", "")
        term_name = _remove_part_of_speech(item_name)
        for instance in lexelt.iter("instance"):
            cells: dict[str, Any] = {
                "term": term_name,
                "lexelt": item_name,
                "language": language,
                "id": instance.get("id"),
                "meaning": _get_senses(instance),
            }
            context = instance.find("context")
            if context is not None:
                cells |= _build_context_cells(context)
            non_blank_cells = {column: value for column, value in cells.items() if value not in (None, "", [])}
            yield Row(f"Instance {instance.get('id')}", non_blank_cells)


def is_lexical_sample_row(row: Row) -> bool:
    """Return whether `row` comes from `read_lexical_sample_rows`. No other reader gives the cell `lexelt`."""
    return "lexelt" in row.cells


def _parse_corpus(text: str) -> ElementTree.Element:
    """Parse the lexical-sample XML `text`, and return its `corpus` element.

    The document type declaration is removed before parsing, so no entity is ever defined or fetched.
    """
    if "<corpus" in text:
        body = text[text.find("<corpus") :]
    else:
        lexelts = text[text.find("<lexelt") :]
        body = f"<corpus>{lexelts}</corpus>"
    if body.count("&") > MAX_VALUES:
        raise TooLargeError(f"The Senseval file has more than the limit of {MAX_VALUES:,} entities. Split it.")

    xml = _ENTITY_PATTERN.sub(_replace_entity, body)
    check_xml_limits([xml])
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        prolog = text[: len(text) - len(body)]
        body_line_number, _ = error.position
        line_number = prolog.count("\n") + body_line_number
        raise UserError(f"The Senseval file is not well-formed XML near line {line_number}.") from None


def _replace_entity(match: re.Match[str]) -> str:
    """Return valid XML for `match`, a match of `_ENTITY_PATTERN`. An unknown entity becomes a space."""
    entity_name = match[1]
    if not entity_name:
        return "&amp;"
    replacement = _BNC_ENTITIES.get(entity_name) or html.unescape(match[0])
    is_unknown = replacement.endswith(";") and len(replacement) > 1  # `html.unescape` left the reference in place
    return " " if is_unknown else html.escape(replacement)


def _get_language_code(corpus: ElementTree.Element) -> str:
    """Return the two-letter code for the `lang` attribute of `corpus`, or "" if the language is unknown."""
    language = corpus.get("lang", "").lower()
    if language in LANGUAGE_CODES:
        return LANGUAGE_CODES[language]
    return language if len(language) == 2 else ""


def _remove_part_of_speech(item_name: str) -> str:
    """Return `item_name` without its part-of-speech suffix. Keys have `art` where samples have `art.n`."""
    return re.sub(r"[.-][nvarp]$", "", item_name)


def _get_senses(instance: ElementTree.Element) -> list[str]:
    """Return the sense ids in the `answer` elements of `instance`. One `senseid` can hold several, as in `1/2`."""
    senses = []
    for answer in instance.iter("answer"):
        senses += answer.get("senseid", "").split("/")
    return [sense for sense in senses if sense]


def _build_context_cells(context: ElementTree.Element) -> dict[str, Any]:
    """Return the cell `context` for the element `context`, with `start` and `end` if it has a non-blank `head`."""
    if sum(len(text) for text in context.itertext()) > MAX_ROW_BYTES:
        raise TooLargeError(f"A context is longer than the limit of {MAX_ROW_BYTES // MEGABYTE} MB.")
    before, head, after = _split_at_head(context)
    if not head.strip():
        return {"context": _remove_markup(before + head + after).strip()}

    before = _remove_markup(before).lstrip()
    head = _remove_markup(head).strip()
    after = _remove_markup(after).rstrip()
    # Some samples have no space between the head and an adjacent word.
    if before[-1:].isalnum():
        before += " "
    if after[:1].isalnum():
        after = " " + after
    return {"context": before + head + after, "start": len(before), "end": len(before) + len(head)}


def _split_at_head(context: ElementTree.Element) -> tuple[str, str, str]:
    """Return the text of `context` before, inside and after its first `head`. With no `head`, all of it is before."""
    before = context.text or ""
    head = None
    after = ""
    for child in context:
        child_text = "".join(child.itertext())
        tail = child.tail or ""
        if head is not None:
            after += child_text + tail
        elif child.tag == "head":
            head = child_text
            after = tail
        else:
            before += child_text + tail
    return before, head or "", after


def _remove_markup(text: str) -> str:
    """Return `text` without BNC markup, and with each run of whitespace replaced by one space."""
    return re.sub(r"\s+", " ", _BNC_MARKUP_PATTERN.sub(" ", text))


def build_instance_key(word: str, instance_id: str) -> InstanceKey:
    """Return the key that identifies the instance `instance_id` of `word` in samples, keys and answer files.

    An id such as `colorless.40001` contains its word, so `word` is ignored: the sample may spell it `colourless`.
    """
    if re.match(r"[^\W\d][^.]*\.", instance_id):
        return "", instance_id
    return normalize_name(_remove_part_of_speech(word)), instance_id


def parse_answer_file(text: str) -> dict[InstanceKey, SenseWeights]:
    """Parse the key or answer file `text`. If an instance has several lines, the first one is used."""
    check_row_count(count_line_breaks(text))
    answers: dict[InstanceKey, SenseWeights] = {}
    for line_number, raw_line in enumerate(iterate_lines(text), 1):
        line = raw_line.rstrip()
        if len(line) > MAX_ANSWER_LINE_CHARS:
            raise TooLargeError(f"Line {line_number} is longer than the limit of {MAX_ANSWER_LINE_CHARS:,} characters.")
        line_without_comment, _, _ = line.partition("!!")
        fields = line_without_comment.split()
        if not fields:
            continue
        if len(fields) < 2:
            raise UserError(
                f"Line {line_number}: Expected a word, an instance id and senses, but found {quote_value(line)}."
            )

        word, instance_id, *sense_fields = fields
        try:
            sense_weights = _parse_sense_weights(sense_fields)
        except ValueError:
            raise UserError(f"Line {line_number}: A weight in {quote_value(line)} is not a positive number.") from None
        answers.setdefault(build_instance_key(word, instance_id), sense_weights)
    return answers


def _parse_sense_weights(sense_fields: list[str]) -> SenseWeights:
    """Parse `sense_fields`, each `SENSE` or `SENSE/WEIGHT`. Raise `ValueError` for an invalid weight.

    Unless every sense has a weight, all senses get equal weights.
    """
    senses = []
    weights = []
    for sense_field in sense_fields:
        sense, _, weight_text = sense_field.partition("/")
        senses.append(sense)
        if weight_text:
            if not _WEIGHT_PATTERN.fullmatch(weight_text):
                raise ValueError(f"invalid weight: {weight_text!r}")
            weights.append(float(weight_text))
    if len(weights) < len(senses):
        weights = [1.0] * len(senses)

    total_weight = sum(weights) or 1
    sense_weights: SenseWeights = {}
    for sense, weight in zip(senses, weights, strict=True):
        sense_weights[sense] = sense_weights.get(sense, 0) + weight / total_weight
    return sense_weights


def apply_answer_key(rows: Iterator[Row], key_text: str) -> Iterator[Row]:
    """Yield `rows`, with the cell `meaning` set to the senses that the key file `key_text` gives for each.

    Raise `UserError` at the end if the key has an instance that is not among `rows`.
    """
    unmatched_answers = parse_answer_file(key_text)
    for row in rows:
        instance_key = build_instance_key(row.get_trimmed_text("term"), row.get_trimmed_text("id"))
        sense_weights = unmatched_answers.pop(instance_key, None)
        if sense_weights:
            yield row._replace(cells=row.cells | {"meaning": list(sense_weights)})
        else:
            yield row
    if unmatched_answers:
        _, instance_id = next(iter(unmatched_answers))
        raise UserError(f"The key answers {instance_id}, which is not in the file. Is it this file's key?")

"""Extracting prose, links and disambiguation entries from wikitext, the markup of MediaWiki pages."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import mwparserfromhell
from mwparserfromhell.definitions import is_single_only
from mwparserfromhell.nodes import Heading, Node, Tag, Template, Wikilink
from mwparserfromhell.wikicode import Wikicode

from labeling.core.limits import MAX_NESTING_DEPTH

MAX_UNCLOSED_MARKUP = 500
"""The parser scans to the end of the page for each unclosed tag or bracket, so more could take minutes."""
MIN_PARAGRAPH_WORDS = 4

# An opening or closing tag that is not self-closing. Captures the slash, if any, and the name.
_TAG_PATTERN = re.compile(r"<(/?)([a-z]\w*+)(?![^<>]*/>)", re.IGNORECASE)
_SEE_ALSO_HEADING_PATTERN = re.compile(
    r"^=+\s*(see also|véase también|voir aussi|siehe auch|ver também|voci correlate|zie ook)\s*=+",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT_OR_FOOTNOTE_PATTERN = re.compile(
    r"<!--.*?(?:-->|\Z)|<ref[^<>]*/>|<ref\b(?:(?!<ref\b).)*?</ref>", re.DOTALL | re.IGNORECASE
)
# A template, table or <div> with no other one nested inside it.
_INNERMOST_CONTAINER_PATTERN = re.compile(
    r"\{\{[^{}]*\}\}|\{\|[^{}]*\|\}|<div\b(?:(?!<div\b).){0,5000}?</div>", re.DOTALL
)
# The targets of links that are not displayed as text.
_HIDDEN_LINK_TARGET_PATTERN = re.compile(
    r"""
    [^\s:]+:(?!\s).*\.\w{3,4}$            # a file in any language: Archivo:Grúa.jpg
    | (cat\w+|kat\w+|[a-z]{2,3}):(?!\s)   # a category in most languages, or the article in another language: de:Kran
    | (file|image|category):
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NON_PROSE_TAGS = {"table", "gallery", "math", "div", "syntaxhighlight", "source", "timeline", "score", "imagemap"}
_LINK_TEMPLATE_NAMES = ("annotated link", "anl", "anli")
_LIST_MARKERS = ("*", "#", ":", ";")
_NON_PROSE_LINE_PREFIXES = (*_LIST_MARKERS, "|", "!", "{", "}")

# While markup is converted to text, a link is kept as START target SEPARATOR anchor END, with private-use characters.
_LINK_START = "\ue000"
_LINK_SEPARATOR = "\ue001"
_LINK_END = "\ue002"
# Captures the target, the anchor, and the letters after the link that extend its anchor, such as the s of [[crane]]s.
_ENCODED_LINK_PATTERN = re.compile(
    f"{_LINK_START}([^{_LINK_SEPARATOR}{_LINK_START}]*){_LINK_SEPARATOR}([^{_LINK_END}{_LINK_START}]*){_LINK_END}([a-z]*)"
)
# Stray link delimiters, switches such as __NOTOC__, and parentheses that held only a removed template.
_MARKUP_RESIDUE_PATTERN = re.compile(rf"[{_LINK_START}-{_LINK_END}]|__[A-Z]+__|\(\W{{0,50}}\)")

logger = logging.getLogger(__name__)


class WikiLink(NamedTuple):
    """A link to the article whose normalized title is `target`, displayed as the text `anchor`."""

    target: str
    anchor: str


class WikiLine(NamedTuple):
    """A paragraph or a list item as plain text, with the links in it."""

    text: str
    links: list[WikiLink]


def normalize_title(link_target: str) -> str:
    """Return the page title that `link_target` refers to: no fragment, spaces for underscores, and a capital first."""
    title = link_target.partition("#")[0].replace("_", " ")
    title = " ".join(title.split())
    return title[:1].upper() + title[1:]


def extract_paragraphs(wikitext: str) -> list[WikiLine]:
    """Return the prose paragraphs of `wikitext`, without headings, lists, tables, templates, captions and footnotes."""
    return [
        line
        for line in _parse_lines(wikitext)
        if not line.text.startswith(_NON_PROSE_LINE_PREFIXES) and len(line.text.split()) >= MIN_PARAGRAPH_WORDS
    ]


def extract_matching_paragraphs(wikitext: str, predicate: Callable[[str], object]) -> list[WikiLine]:
    """Return the prose paragraphs of `wikitext` whose text satisfies `predicate`.

    Parsing is slow, so a block between blank lines is parsed only if its markup satisfies `predicate` too.
    """
    # Footnotes, templates and tables can contain blank lines, so they are removed before splitting.
    wikitext = _remove_containers(_COMMENT_OR_FOOTNOTE_PATTERN.sub("", wikitext))
    paragraphs = []
    for block in wikitext.split("\n\n"):
        if predicate(block):
            paragraphs += [paragraph for paragraph in extract_paragraphs(block) if predicate(paragraph.text)]
    return paragraphs


def extract_disambiguation_entries(wikitext: str) -> list[WikiLine]:
    """Return the list items in `wikitext` that link to an article, up to its "See also" section."""
    main_sections = _SEE_ALSO_HEADING_PATTERN.split(wikitext)[0]
    return [
        WikiLine(line.text.lstrip("*#: "), line.links)
        for line in _parse_lines(main_sections)
        if line.text.startswith(("*", "#")) and line.links
    ]


def _remove_containers(wikitext: str) -> str:
    """Remove the templates, tables and <div> elements from `wikitext`, from the innermost outwards."""
    for _ in range(MAX_NESTING_DEPTH):
        wikitext, removed_count = _INNERMOST_CONTAINER_PATTERN.subn("", wikitext)
        if not removed_count:
            break
    return wikitext


def _parse_lines(wikitext: str) -> Iterator[WikiLine]:
    """Yield the non-empty lines of `wikitext` as plain text. Yields nothing if it exceeds `MAX_UNCLOSED_MARKUP`."""
    wikitext = _COMMENT_OR_FOOTNOTE_PATTERN.sub("", wikitext)
    if _count_unclosed_tags(wikitext) + _measure_bracket_depth(wikitext) > MAX_UNCLOSED_MARKUP:
        logger.warning(
            "Wikitext with more than the limit of %s tags and brackets open is left out.", MAX_UNCLOSED_MARKUP
        )
        return
    # The apostrophes for bold and italics are often unbalanced, which would make the parser fail on a whole paragraph.
    wikicode = mwparserfromhell.parse(re.sub("''+", "", wikitext), skip_style_tags=True)
    for encoded_line in _render_nodes(wikicode).splitlines():
        line = _decode_line(encoded_line)
        if line.text:
            yield line


def _decode_line(encoded_line: str) -> WikiLine:
    """Separate `encoded_line`, a line from `_render_nodes`, into its plain text and its links."""
    links = [
        WikiLink(normalize_title(target), anchor + anchor_suffix)
        for target, anchor, anchor_suffix in _ENCODED_LINK_PATTERN.findall(encoded_line)
    ]
    text = _ENCODED_LINK_PATTERN.sub(r"\2\3", encoded_line)
    text = _MARKUP_RESIDUE_PATTERN.sub("", text)
    return WikiLine(" ".join(text.split()), links)


def _count_unclosed_tags(wikitext: str) -> int:
    """Count the opening tags in `wikitext` that need a closing tag and have none."""
    balance_by_name: Counter[str] = Counter()
    for closing_slash, name in _TAG_PATTERN.findall(wikitext):
        if closing_slash:
            balance_by_name[name.lower()] -= 1
        elif not is_single_only(name):  # tags such as <br> are never closed
            balance_by_name[name.lower()] += 1
    return sum(balance for balance in balance_by_name.values() if balance > 0)


def _measure_bracket_depth(wikitext: str) -> int:
    """Return the maximum number of square brackets and braces that are open at once in `wikitext`."""
    depth = 0
    max_depth = 0
    for bracket in re.findall(r"[\[\]{}]", wikitext):
        if bracket in "[{":
            depth += 1
            max_depth = max(max_depth, depth)
        elif depth:
            depth -= 1
    return max_depth


def _render_nodes(wikicode: Wikicode) -> str:
    """Return the displayed text of `wikicode`, with each link to an article encoded for `_decode_line`."""
    return "".join([_render_node(node) for node in wikicode.nodes])


def _render_node(node: Node) -> str:
    """Return the displayed text of `node`, or "" if it is not prose."""
    match node:
        case Wikilink():
            return _render_link(node)
        case Template():
            is_link = node.name.strip().lower() in _LINK_TEMPLATE_NAMES and node.has(1)
            return _render_link(Wikilink(node.get(1).value)) if is_link else ""
        case Tag():
            return _render_tag(node)
        case Heading():
            return ""
        case _:
            return mwparserfromhell.parse(node).strip_code(collapse=False)


def _render_link(link: Wikilink) -> str:
    """Return `link` in encoded form, or "" if it is to a file, a category or another language."""
    target = link.title.strip_code().strip()
    if _HIDDEN_LINK_TARGET_PATTERN.match(target):
        return ""
    anchor = (link.text or link.title).strip_code()
    return f"{_LINK_START}{target}{_LINK_SEPARATOR}{anchor}{_LINK_END}"


def _render_tag(tag: Tag) -> str:
    """Return the displayed text of `tag`. The parser treats list markers as tags too, and those are kept."""
    if tag.tag == "br":
        return " "
    if tag.wiki_markup in _LIST_MARKERS:
        return tag.wiki_markup
    if str(tag.tag).lower() in _NON_PROSE_TAGS:
        return ""
    return _render_nodes(tag.contents)

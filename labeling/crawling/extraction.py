"""Extracting the main text, the title and the licence link from HTML."""

import re
from typing import NamedTuple

from labeling.crawling.exceptions import FetchError

MAX_TAGS = 200_000
"""Extraction needs kilobytes of memory for each tag."""
MAX_ATTRIBUTES_PER_TAG = 10_000
"""The parser compares each attribute with all earlier ones of its tag, which takes quadratic time."""

# A start tag with `MAX_ATTRIBUTES_PER_TAG` runs of whitespace outside quotes. Possessive quantifiers keep it linear.
_TOO_MANY_ATTRIBUTES_PATTERN = re.compile(
    rf"""<[a-zA-Z](?:(?:[^\s<>"']|"[^"<]*"|'[^'<]*')*+\s++){{{MAX_ATTRIBUTES_PER_TAG}}}"""
)
_LICENCE_LINK_XPATH = "//*[self::a or self::link][contains(concat(' ', normalize-space(@rel), ' '), ' license ')]/@href"


class PageContent(NamedTuple):
    """The parts of a web page that are stored."""

    text: str
    title: str = ""
    licence: str = ""
    """The `href` of the first `rel="license"` link, which may be relative."""


def extract_content(html: str) -> PageContent:
    """Return the content of `html`, without navigation and comments. Raises `FetchError` if it exceeds a limit."""
    import trafilatura  # deferred, because it is slow to import

    if html.count("<") > MAX_TAGS:
        raise FetchError(f"has more than the limit of {MAX_TAGS:,} tags")
    if _TOO_MANY_ATTRIBUTES_PATTERN.search(html):
        raise FetchError(f"has a tag with more than the limit of {MAX_ATTRIBUTES_PER_TAG:,} attributes")
    tree = trafilatura.load_html(html)
    if tree is None:
        return PageContent(text="")
    title = " ".join(tree.findtext(".//title", "").split())
    licence = str(tree.xpath(f"string({_LICENCE_LINK_XPATH})")).strip()
    text = trafilatura.extract(tree, include_comments=False) or ""
    return PageContent(text, title, licence)

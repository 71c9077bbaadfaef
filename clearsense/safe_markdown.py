"""Renders Markdown that users wrote, such as guidelines, as HTML that is safe to embed in a page."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

FIRST_HEADING_LEVEL = 3
"""The level of a `#` heading. The page has its own h1, and the card around the text its h2."""
_TEXT_BLOCK_TAGS = {"p", "ul", "ol", "li", "blockquote", "table", "h1", "h2", "h3", "h4", "h5", "h6"}


def _adapt_tokens_to_page(state: StateCore) -> None:
    """Lower the headings, let each block choose its text direction, and make links open in a new tab."""
    for token in state.tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the content security policy would block.
        if token.nesting == 1 and token.tag in _TEXT_BLOCK_TAGS:
            token.attrSet("dir", "auto")
        if token.type in ("heading_open", "heading_close"):
            level = int(token.tag.removeprefix("h")) + FIRST_HEADING_LEVEL - 1
            token.tag = f"h{min(level, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrSet("target", "_blank")
                child.attrSet("rel", "noopener noreferrer")


# `breaks` keeps the lines of text that was not written as Markdown. An image would be loaded from another host.
_parser = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
_parser.core.ruler.push("adapt_to_page", _adapt_tokens_to_page)


@lru_cache(maxsize=256)
def render_markdown(text: str) -> str:
    """Return `text` as HTML. Any HTML in `text` is escaped, and `javascript:` links stay text."""
    return _parser.render(text)

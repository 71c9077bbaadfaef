"""The query syntax of full-text search: FTS5 on SQLite, `tsquery` on PostgreSQL."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db import connection


class _QuerySyntax(NamedTuple):
    """The tokens of one database's full-text query language."""

    quote: str
    or_operator: str
    and_operator: str


_SYNTAX_BY_VENDOR = {
    "sqlite": _QuerySyntax(quote='"', or_operator=" OR ", and_operator=" AND "),
    "postgresql": _QuerySyntax(quote="'", or_operator=" | ", and_operator=" & "),
}


def quote_phrase(phrase: str) -> str:
    """Return a query for `phrase`. It is not escaped, so the caller must remove quotes and backslashes from it."""
    quote = _SYNTAX_BY_VENDOR[connection.vendor].quote
    return f"{quote}{phrase}{quote}"


def build_or_query(queries: Iterable[str]) -> str:
    """Return a query that matches the texts that at least one of `queries` matches."""
    return f"({_SYNTAX_BY_VENDOR[connection.vendor].or_operator.join(queries)})"


def build_and_query(queries: Iterable[str]) -> str:
    """Return a query that matches the texts that all of `queries` match."""
    return f"({_SYNTAX_BY_VENDOR[connection.vendor].and_operator.join(queries)})"


def build_search_query(phrase_groups: Iterable[Iterable[str]]) -> str:
    """Return a query that matches the texts that contain at least one phrase of every group in `phrase_groups`."""
    return build_and_query(build_or_query(map(quote_phrase, phrases)) for phrases in phrase_groups)

"""Full-text search of documents. On both databases, the index ignores case and accents and stems English words."""

from collections.abc import Iterable, Sequence

from django.db import connection

from labeling.core.full_text import build_and_query, build_or_query, quote_phrase
from labeling.corpus.search_words import split_search_words

MAX_REQUIRED_WORDS = 6
"""Only the first words of a longer phrase are required, which bounds the size of its query."""

# SQLite keeps the table order of a CROSS JOIN, so the full-text index is the outer loop.
_SQLITE_SEARCH_SQL = """
    SELECT document.id, -bm25(corpus_search) FROM corpus_search
    CROSS JOIN corpus_document document ON document.id = corpus_search.rowid
    WHERE corpus_search MATCH %s
"""
_POSTGRESQL_PARSE_SQL = """
    SELECT to_tsquery('clearsense', corpus_unaccent(%s))::text, to_tsquery('clearsense', corpus_unaccent(%s))::text
"""
# The normalization option 1 of `ts_rank` divides the rank by the logarithm of the document's length.
_POSTGRESQL_SEARCH_SQL = """
    SELECT document.id, ts_rank(document.search, %s::tsquery, 1) FROM corpus_document document
    WHERE document.search @@ %s::tsquery
"""
_SQLITE_NEWER_SQL = """
    SELECT 1 FROM corpus_search CROSS JOIN corpus_document document ON document.id = corpus_search.rowid
    WHERE corpus_search MATCH %s AND corpus_search.rowid > %s
"""
_POSTGRESQL_NEWER_SQL = """
    SELECT 1 FROM corpus_document document
    WHERE document.search @@ to_tsquery('clearsense', corpus_unaccent(%s)) AND document.id > %s
"""
# Limits a search to one source, and hides the documents of unfinished imports.
_DOCUMENT_FILTER_SQL = " AND document.source = %s AND document.batch NOT IN (SELECT id FROM batches_batch)"


def _build_phrase_query(words: list[str]) -> str:
    """Return a query that requires each of `words`, alone or joined to its neighbours, as in "CocaCola".

    The order of the words is not required, because PostgreSQL's index keeps only the first positions in a long text.
    """
    word_queries = []
    for index in range(min(len(words), MAX_REQUIRED_WORDS)):
        compounds = []
        for start in range(index + 1):
            compounds += ["".join(words[start:end]) for end in range(index + 1, len(words) + 1)]
        word_queries.append(build_or_query(map(quote_phrase, compounds)))
    return build_and_query(word_queries)


def search_documents(source_name: str, phrase_groups: Sequence[Iterable[str]]) -> dict[int, float]:
    """Find the documents of `source_name` that have the words of at least one phrase of every group in `phrase_groups`.

    The words may be anywhere in the document, so a caller that needs the phrase itself must check the text.
    Returns relevance scores by document id; higher is better. On PostgreSQL, only the last group affects the score.
    """
    group_queries = [_build_group_query(phrases) for phrases in phrase_groups]
    if not all(group_queries):
        return {}
    if connection.vendor == "sqlite":
        return _search_sqlite(source_name, group_queries)
    return _search_postgresql(source_name, group_queries)


def has_newer_document(source_name: str, phrases: Iterable[str], document_id: int) -> bool:
    """Return whether a document of `source_name` with an id above `document_id` has the words of one of `phrases`."""
    query = _build_group_query(phrases)
    if not query:
        return False
    sql = _SQLITE_NEWER_SQL if connection.vendor == "sqlite" else _POSTGRESQL_NEWER_SQL
    with connection.cursor() as cursor:
        cursor.execute(f"{sql}{_DOCUMENT_FILTER_SQL} LIMIT 1", [query, document_id, source_name])
        return cursor.fetchone() is not None


def _build_group_query(phrases: Iterable[str]) -> str:
    """Return a query for any of `phrases`, or "" if none of them has a word."""
    phrase_queries = [_build_phrase_query(words) for phrase in phrases if (words := split_search_words(phrase))]
    return build_or_query(phrase_queries) if phrase_queries else ""


def _search_sqlite(source_name: str, group_queries: list[str]) -> dict[int, float]:
    """Run the search on the FTS5 table, and return BM25 scores by document id."""
    with connection.cursor() as cursor:
        cursor.execute(_SQLITE_SEARCH_SQL + _DOCUMENT_FILTER_SQL, [build_and_query(group_queries), source_name])
        return dict(cursor.fetchall())


def _search_postgresql(source_name: str, group_queries: list[str]) -> dict[int, float]:
    """Run the search on the `tsvector` column, and return `ts_rank` scores by document id."""
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRESQL_PARSE_SQL, [group_queries[-1], build_and_query(group_queries)])
        rank_query, match_query = cursor.fetchone()
        cursor.execute(_POSTGRESQL_SEARCH_SQL + _DOCUMENT_FILTER_SQL, [rank_query, match_query, source_name])
        return dict(cursor.fetchall())

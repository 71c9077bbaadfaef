"""The configuration of the `corpus` app."""

from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate

_INDEX_NEW_ROW_SQL = "INSERT INTO corpus_search (rowid, text, extra_words) VALUES (new.id, new.text, new.extra_words);"
_UNINDEX_OLD_ROW_SQL = """
    INSERT INTO corpus_search (corpus_search, rowid, text, extra_words)
    VALUES ('delete', old.id, old.text, old.extra_words);
"""
_SEARCH_TRIGGERS = [
    # name, event, body
    ("corpus_search_insert", "INSERT", _INDEX_NEW_ROW_SQL),
    ("corpus_search_delete", "DELETE", _UNINDEX_OLD_ROW_SQL),
    ("corpus_search_update", "UPDATE OF text, extra_words", _UNINDEX_OLD_ROW_SQL + _INDEX_NEW_ROW_SQL),
]


def _create_search_triggers(**signal_arguments: Any) -> None:
    """Create the SQLite triggers that keep the full-text index `corpus_search` in sync with the documents.

    This runs after every `migrate`, because Django rebuilds an SQLite table to alter it, which drops its triggers.
    """
    if connection.vendor != "sqlite" or "corpus_search" not in connection.introspection.table_names():
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pragma_table_info('corpus_search') WHERE name = 'extra_words'")
        if not cursor.fetchone():  # an old backup is being restored, and a later migration rebuilds the index
            return
        for name, event, body in _SEARCH_TRIGGERS:
            cursor.execute(f"CREATE TRIGGER IF NOT EXISTS {name} AFTER {event} ON corpus_document BEGIN {body} END")


class CorpusConfig(AppConfig):
    """The `corpus` app, which restores its full-text triggers after migrations, and keeps `TestPart` up to date."""

    name = "labeling.corpus"

    def ready(self) -> None:
        # Models can be imported only once the apps are loaded.
        from labeling.corpus.models import TestPart
        from labeling.inventory.changes import test_data_changed

        post_migrate.connect(_create_search_triggers, sender=self)
        test_data_changed.connect(TestPart.mark_stale)

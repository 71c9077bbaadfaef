"""The full-text index of the directory. On SQLite, a migration that alters `Listing` must create the triggers again."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE crawling_search USING fts5(
            text, content=crawling_listing, content_rowid=id, tokenize='porter unicode61 remove_diacritics 0')""",
        """CREATE TRIGGER crawling_search_insert AFTER INSERT ON crawling_listing BEGIN
            INSERT INTO crawling_search (rowid, text) VALUES (new.id, new.text); END""",
        """CREATE TRIGGER crawling_search_delete AFTER DELETE ON crawling_listing BEGIN
            INSERT INTO crawling_search (crawling_search, rowid, text) VALUES ('delete', old.id, old.text); END""",
    ],
    "postgresql": [
        # The built-in English configuration drops stop words, and a term can be one.
        "CREATE TEXT SEARCH DICTIONARY crawling_stem (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION crawling (COPY = simple)",
        "ALTER TEXT SEARCH CONFIGURATION crawling ALTER MAPPING FOR asciiword, word, numword WITH crawling_stem",
        "CREATE INDEX crawling_listing_search ON crawling_listing USING gin (to_tsvector('crawling', text))",
    ],
}


def create_index(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("crawling", "0001_initial")]
    operations = [migrations.RunPython(create_index)]

"""The full-text index of documents. On SQLite, apps.py adds the triggers that keep it up to date."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE corpus_search USING fts5(
            text, content=corpus_document, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2')""",
    ],
    "postgresql": [
        # The built-in English configuration drops stop words, and a term can be one ("The Who").
        "CREATE TEXT SEARCH DICTIONARY clearsense_stem (TEMPLATE = snowball, LANGUAGE = english)",
        "CREATE TEXT SEARCH CONFIGURATION clearsense (COPY = simple)",
        "ALTER TEXT SEARCH CONFIGURATION clearsense ALTER MAPPING FOR asciiword, word, numword WITH clearsense_stem",
        r"""CREATE FUNCTION corpus_unaccent(text) RETURNS text IMMUTABLE LANGUAGE sql
            RETURN regexp_replace(normalize($1, NFKD), '[\u0300-\u036f]', '', 'g')""",
        # Punctuation becomes spaces, or the parser would keep "amazon.com" and "queen/king" whole.
        # A tsvector holds at most a megabyte, hence the cut.
        r"""ALTER TABLE corpus_document ADD COLUMN search tsvector GENERATED ALWAYS AS (to_tsvector('clearsense',
            regexp_replace(corpus_unaccent(left(text, 700000)), '[!-/:-@[-`{-~\u00a1\u00ab\u00bb\u00bf\u2010-\u2027]', ' ', 'g'))) STORED""",
        "CREATE INDEX corpus_document_search ON corpus_document USING gin (search)",
    ],
}


def create_index(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0001_initial")]
    operations = [migrations.RunPython(create_index)]

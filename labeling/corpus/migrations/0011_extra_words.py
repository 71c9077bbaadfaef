"""Adds `Document.extra_words`, and rebuilds the full-text index with it. On SQLite, apps.py adds the triggers."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from labeling.corpus.search_words import build_extra_words

DOCUMENTS_PER_QUERY = 200
DROP_STATEMENTS = {
    "sqlite": [
        "DROP TRIGGER IF EXISTS corpus_search_insert",
        "DROP TRIGGER IF EXISTS corpus_search_delete",
        "DROP TRIGGER IF EXISTS corpus_search_update",
        "DROP TABLE corpus_search",
    ],
    "postgresql": ["ALTER TABLE corpus_document DROP COLUMN search"],
}
CREATE_STATEMENTS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE corpus_search USING fts5(text, extra_words,
            content=corpus_document, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2')""",
        "INSERT INTO corpus_search (corpus_search) VALUES ('rebuild')",
    ],
    "postgresql": [
        # Punctuation becomes spaces, or the parser would keep "amazon.com" and "queen/king" whole.
        # A tsvector holds at most a megabyte, so a text with too many distinct words is halved until it fits.
        r"""CREATE OR REPLACE FUNCTION corpus_vector(content text) RETURNS tsvector
            IMMUTABLE LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
            BEGIN
                RETURN to_tsvector('clearsense', regexp_replace(
                    corpus_unaccent(content), '[!-/:-@[-`{-~\u00a1\u00ab\u00bb\u00bf\u2010-\u2027]', ' ', 'g'));
            EXCEPTION WHEN program_limit_exceeded THEN
                RETURN corpus_vector(left(content, length(content) / 2));
            END $$""",
        """ALTER TABLE corpus_document ADD COLUMN search tsvector
            GENERATED ALWAYS AS (corpus_vector(extra_words || ' ' || text)) STORED""",
        "CREATE INDEX corpus_document_search ON corpus_document USING gin (search)",
    ],
}


def drop_index(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in DROP_STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement, params=None)


def fill_extra_words(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    documents = apps.get_model("corpus", "Document")._base_manager.order_by("id")
    last_id = 0
    while rows := list(documents.filter(id__gt=last_id).values_list("id", "text")[:DOCUMENTS_PER_QUERY]):
        updates = [(words, document_id) for document_id, text in rows if (words := build_extra_words(text))]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE corpus_document SET extra_words = %s WHERE id = %s", updates)
        last_id = rows[-1][0]


def create_index(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE_STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0010_rename_sort_key_and_label_counts")]
    operations = [
        migrations.RunPython(drop_index),
        migrations.AddField(
            model_name="document",
            name="extra_words",
            field=models.TextField(
                blank=True, db_default="", editable=False, help_text="Indexed with the text, for the full-text search."
            ),
        ),
        migrations.RunPython(fill_extra_words),
        migrations.RunPython(create_index),
    ]

"""Upgrading the full-text index of an existing database."""

import subprocess

from tests.support.installation import PYTHON

UPGRADE_SCRIPT = """
import django
django.setup()
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from labeling.corpus.models import Document
from labeling.corpus.search import search_documents

old_migration = ("corpus", "0010_rename_sort_key_and_label_counts")
call_command("migrate", *old_migration, verbosity=0)
old_model = MigrationLoader(connection).project_state(old_migration).apps.get_model("corpus", "Document")
for text in ["A jaguar", "#LoveMyJaguar", "A puma"]:
    old_model._base_manager.create(text=text, digest=text, fingerprint=0, side="train")
call_command("migrate", verbosity=0)
Document.from_text("jag&shy;uar").save()
print(sorted(search_documents("local", [["jaguar"]])))
"""


def test_old_and_new_documents_are_found_after_the_upgrade(installation):
    result = subprocess.run([PYTHON, "-c", UPGRADE_SCRIPT], env=installation.env, capture_output=True, text=True)
    assert result.stdout == "[1, 2, 4]\n", result.stderr

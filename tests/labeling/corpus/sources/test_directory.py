"""The source `directory`, with a generated Curlie dump whose sites are on a loopback server."""

import io

import pytest
from django.core.management import call_command

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.corpus.models import Document
from labeling.corpus.sources.registry import create_source
from labeling.inventory.models import SeedPhrase
from tests.support.crawling import PLAIN_TEXT_HEADERS, write_curlie_dump
from tests.support.http_server import run_http_server


def test_sites_are_matched_by_title_description_and_category_and_then_fetched(queen, settings, tmp_path):
    settings.CONTACT = "ops@example.org"
    source = create_source("directory")
    command_output = io.StringIO()
    with run_http_server(lambda request: (200, PLAIN_TEXT_HEADERS, f"queen {request.path}")) as base_url:
        settings.FETCHABLE_PRIVATE_HOSTS = [base_url.removeprefix("http://")]
        call_command("import", "directory", write_curlie_dump(tmp_path, base_url), stdout=command_output)
        results = list(source.search(queen, list(SeedPhrase.objects.all()), Progress()))
        natural_document_ids = set(source.mentioning(queen, Progress()))

    assert natural_document_ids == {result.document_id for result in results}
    text_by_seed_phrase = {result.found_by: Document.objects.get(pk=result.document_id).text for result in results}
    assert text_by_seed_phrase == {"tour": "queen /band", "pawn": "queen /chess"}
    assert command_output.getvalue() == "Sites in the directory: 3.\n"
    assert source.check().startswith("Sites to search: 3")


def test_check_without_an_import_names_the_import_command(db):
    with pytest.raises(UserError, match="clearsense import directory FILE"):
        create_source("directory").check()

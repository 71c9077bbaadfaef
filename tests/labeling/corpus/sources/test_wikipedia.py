"""The source `wikipedia`, against the fake wiki."""

import pytest

from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.corpus.models import Document, Split
from labeling.corpus.sources.registry import create_source
from labeling.formats.exporters import Exporter
from labeling.inventory.models import Term
from labeling.inventory.services import get_or_create_terms
from labeling.workflows.meanings import merge_meanings
from tests.support import factories
from tests.support.fake_wiki import ARTICLE_WORDS
from tests.support.jobs import run_job_inline


def run_learn_job():
    """Create the term "crane", run its "learn" job, and return the job."""
    [term] = get_or_create_terms(["crane"])
    return run_job_inline("learn", term)


def learn_crane():
    """Run the "learn" job for the term "crane", assert that it succeeds, and return the term."""
    job = run_learn_job()
    assert job.state == "done", job.message
    return job.term


@pytest.mark.parametrize(("has_cirrus_search", "api_path"), [(False, "/api.php"), (True, "/w/api.php")])
@pytest.mark.slow
def test_term_is_learned_from_its_name_alone(wiki, has_cirrus_search, api_path):
    wiki.has_cirrus_search = has_cirrus_search
    wiki.path = api_path
    term = learn_crane()
    assert {meaning.name for meaning in term.get_current_meanings()} == set(ARTICLE_WORDS)
    for hit in term.hits.exclude(found_by="its own article"):
        assert any(word in hit.document.text for word in ARTICLE_WORDS[hit.meaning.name])
    assert term.hits.filter(found_by="a link to the article", meaning__name="Crane (bird)").count() > 10
    assert not Document.objects.filter(title="Crane").exists()  # the disambiguation page
    assert term.contexts.filter(test_set__kind="natural", assumed=None, waiting=True).exists()
    assert 0.5 <= term.baseline.share < 0.7
    assert all("ops@example.org" in request.headers["User-Agent"] for request in wiki.requests)


@pytest.mark.slow
def test_exports_include_the_url_licence_and_fetch_time(wiki):
    learn_crane()
    for export_kind in ("documents", "examples"):
        exported_text = b"".join(Exporter(export_kind, "jsonl")).decode()
        assert '"url":"http://wiki.example/wiki/' in exported_text
        assert '"licence":"CC0"' in exported_text
        assert '"fetched":"20' in exported_text


def test_documents_from_one_page_share_a_side(db):
    source = create_source("wikipedia")
    document_ids = [source.store(f"part {index}", "url", side_by="url") for index in range(20)]
    sides = set(Document.objects.filter(pk__in=document_ids).values_list("side", flat=True))
    assert sides in ({Split.TRAIN}, {Split.TEST})


def test_transient_errors_are_retried(wiki):
    wiki.queued_responses = [(429, {"Retry-After": "1"}, "slow down"), {"error": {"code": "maxlag", "info": "Lagging"}}]
    assert create_source("wikipedia").check() == "Reached Test wiki."


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ({"error": {"code": "readapidenied", "info": "You need read permission"}}, "read permission"),
        ({"a": 1}, "MediaWiki"),
    ],
)
def test_error_in_a_200_response_is_reported(wiki, response, expected_message):
    wiki.queued_responses = [response]
    with pytest.raises(UserError, match=expected_message):
        create_source("wikipedia").check()


def test_web_sources_are_disabled_without_a_contact(wiki, settings):
    settings.CONTACT = ""
    job = run_learn_job()
    assert job.state == "failed"
    assert "give a contact" in job.message
    assert wiki.requests == []


def test_search_operators_are_removed_from_seed_phrases(db):
    term = factories.create_term("C++", {})
    assert term.build_queries('!!g -x linksto:"Y" OR z*') == ['"C++" g x linksto Y or z']


@pytest.mark.slow
def test_the_article_of_a_merged_meaning_is_still_collected_and_is_not_proposed_again(wiki):
    term = learn_crane()
    first_meaning, second_meaning, *_ = term.get_current_meanings()
    linked_hits = term.hits.filter(found_by__in=["its own article", "a link to the article"])
    merged_document_ids = set(linked_hits.filter(meaning=first_meaning).values_list("document", flat=True))
    merge_meanings(first_meaning, second_meaning)

    update_site_settings(training_documents=100)
    assert run_job_inline("collect", Term.objects.get()).state == "done"
    assert run_job_inline("find meanings", Term.objects.get()).state == "done"

    assert merged_document_ids <= set(linked_hits.filter(meaning=second_meaning).values_list("document", flat=True))
    assert first_meaning.name not in term.candidates.values_list("name", flat=True)

"""A collection that finds less than the previous one."""

import pytest

from labeling.corpus.models import Split
from labeling.corpus.sources.local import LocalSource
from labeling.inventory.services import update_meaning
from tests.support import factories
from tests.support.jobs import run_job_inline


@pytest.fixture
def term(queen):
    factories.create_queen_documents()
    assert run_job_inline("collect", queen).state == "done"
    return queen


def list_training_hits(term):
    return sorted(term.hits.filter(document__side=Split.TRAIN).values_list("document", "meaning"))


def test_a_search_that_finds_nothing_fails_and_keeps_the_training_documents(term):
    hits = list_training_hits(term)
    for meaning in term.meanings.all():
        update_meaning(meaning, {"seed_phrases": ["zeppelin"]})

    job = run_job_inline("collect", term)

    assert job.state == "failed"
    assert f"earlier ({len(hits)}) were kept" in job.message
    assert list_training_hits(term) == hits


def test_a_meaning_for_which_the_same_phrases_now_find_nothing_keeps_its_documents(term, monkeypatch):
    hits = list_training_hits(term)
    search = LocalSource.search

    def search_without_target(source, *arguments):
        return [result for result in search(source, *arguments) if result.meaning_id != term.target_id]

    monkeypatch.setattr(LocalSource, "search", search_without_target)

    assert run_job_inline("collect", term).state == "done"
    assert list_training_hits(term) == hits


def test_removing_all_seed_phrases_removes_their_documents(term):
    for meaning in term.meanings.all():
        update_meaning(meaning, {"seed_phrases": []})

    assert run_job_inline("collect", term).state == "done"
    assert list_training_hits(term) == []

"""Proposing meanings from Wikipedia, WordNet and clusters of mentions."""

import pytest

from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.discovery.models import Candidate
from labeling.discovery.proposers import wordnet
from labeling.discovery.services import adopt_candidates
from labeling.inventory.services import get_or_create_terms
from tests.support import factories
from tests.support.jobs import run_job_inline

DEFINITION_BY_SENSE = {
    "bird": "large long-necked bird that wades in marshes",
    "device": "a device that lifts and moves heavy objects",
    "writer": "American writer of war novels",
}


@pytest.fixture
def installed_wordnet(tmp_path, monkeypatch):
    """An installed lexicon whose only word, "crane", has the senses in `DEFINITION_BY_SENSE`."""
    senses_xml = "".join(f'<Sense id="t-crane-{sense}" synset="t-{sense}"/>' for sense in DEFINITION_BY_SENSE)
    synsets_xml = "".join(
        f'<Synset id="t-{sense}" ili="" partOfSpeech="n"><Definition>{definition}</Definition></Synset>'
        for sense, definition in DEFINITION_BY_SENSE.items()
    )
    lexicon_path = tmp_path / "lexicon.xml"
    lexicon_path.write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.0.dtd">
<LexicalResource xmlns:dc="http://purl.org/dc/elements/1.1/">
<Lexicon id="t" label="Tiny" language="en" email="t@example.org" license="CC0" version="1">
<LexicalEntry id="t-crane"><Lemma writtenForm="crane" partOfSpeech="n"/>{senses_xml}</LexicalEntry>{synsets_xml}
</Lexicon></LexicalResource>""")
    monkeypatch.setattr(wordnet, "WORDNET_DIRECTORY", tmp_path / "wordnet")
    assert "Tiny (en)" in wordnet.install_wordnet(lexicon_path, Progress())


def run_job_for_new_term(job_kind, term_name):
    [term] = get_or_create_terms([term_name])
    return run_job_inline(job_kind, term)


def find_candidates(term_name):
    """Run the "find meanings" job for a new term `term_name`, assert that it succeeds, and return the candidates."""
    job = run_job_for_new_term("find meanings", term_name)
    assert job.state == "done", job.message
    return list(job.term.candidates.all())


def list_matching_topics(candidate):
    """Return the sorted names of the generated topics that share a word with the seed phrases of `candidate`."""
    seed_words = set(" ".join(candidate.seed_phrases).split())
    return sorted(topic for topic, words in factories.TOPIC_WORDS.items() if seed_words.intersection(words))


def test_wikipedia_candidates_are_deduplicated_ranked_and_recommended(wiki):
    candidates = find_candidates("crane")
    summaries = [(candidate.name, candidate.uses, candidate.ticked) for candidate in candidates]
    assert sorted(summaries[:2]) == [("Crane (bird)", 36, True), ("Crane (machine)", 36, True)]
    assert summaries[2:] == [("Crane (surname)", 1, False)]
    [bird] = [candidate for candidate in candidates if candidate.name == "Crane (bird)"]
    assert bird.description == "a tall wading bird"
    assert bird.link == "http://wiki.example/wiki/Crane_(bird)"
    assert "bird" in bird.seed_phrases[0]


@pytest.mark.slow
def test_wordnet_sense_is_merged_into_the_matching_article(wiki, installed_wordnet):
    origins_by_name = {candidate.name: candidate.origins for candidate in find_candidates("crane")}
    assert origins_by_name["Crane (bird)"] == origins_by_name["Crane (machine)"] == ["Wikipedia", "WordNet"]
    assert list(origins_by_name.values())[2:] == [["Wikipedia"], ["WordNet"]]


@pytest.mark.slow
def test_term_is_learned_from_wordnet_alone(db, installed_wordnet):
    job = run_job_for_new_term("learn", "crane")
    assert job.state == "done"
    descriptions = [meaning.description for meaning in job.term.get_current_meanings()]
    assert descriptions == list(DEFINITION_BY_SENSE.values())


@pytest.mark.slow
def test_mentions_are_clustered_if_neither_wikipedia_nor_wordnet_has_the_term(db):
    factories.create_queen_documents()
    candidates = find_candidates("queen")
    assert sorted(list_matching_topics(candidate) for candidate in candidates) == [["Band"], ["Chess"]]
    assert all(candidate.ticked and len(candidate.examples) == 3 for candidate in candidates)


@pytest.mark.slow
def test_learn_job_adopts_neither_a_single_meaning_nor_clusters(wiki):
    wiki.pages["Heron"] = "The heron is a wading bird of marshes."
    factories.create_queen_documents()

    heron_job = run_job_for_new_term("learn", "heron")
    assert "Only one meaning" in heron_job.message

    queen_job = run_job_for_new_term("learn", "queen")
    assert queen_job.state == "failed"
    assert queen_job.term.candidates.count() == 2
    assert queen_job.term.meanings.count() == 0


def test_candidates_that_were_adopted_meanwhile_are_not_adopted_twice(db):
    term = factories.create_term("crane", {})
    candidate = Candidate.objects.create(term=term, name="Bird")
    adopt_candidates(term, [candidate])

    with pytest.raises(UserError, match="changed meanwhile"):
        adopt_candidates(term, [candidate])

    assert [meaning.name for meaning in term.meanings.all()] == ["Bird"]

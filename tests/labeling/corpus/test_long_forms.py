"""Collecting and training for glossaries, whose meanings are named by long forms."""

import pytest
from django.core.management import call_command

from labeling.accounts.models import SiteSettings
from labeling.corpus.long_forms import LongFormFinder
from labeling.corpus.models import Document, Split
from labeling.corpus.services.exclusions import set_excluded
from labeling.training.datasets import build_training_set
from labeling.workflows.jobs import start_needed_training
from tests.support import factories
from tests.support.jobs import run_job_inline

pytestmark = pytest.mark.django_db


@pytest.fixture
def glossary_term():
    return factories.create_term("MS", {"mitral stenosis": [], "multiple sclerosis": []})


def create_training_documents(*texts):
    factories.create_documents(texts)
    Document.objects.update(side=Split.TRAIN)


def collect_examples(term):
    assert run_job_inline("collect", term).state == "done"
    return build_training_set(term).examples


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("Severe mitral stenosis was found.", "Severe MS was found."),
        ("Severe Mitral-Stenosis (MS) was found.", "Severe MS was found."),
        ("Severe mitral stenosis ( MS ) was found.", "Severe MS was found."),
        ("Severe MS (mitral stenosis) was found.", "Severe MS was found."),
        ("Severe mitral stenosis (MS, n = 3).", "Severe MS (MS, n = 3)."),
    ],
)
def test_abbreviation_replaces_the_long_form(glossary_term, text, expected_text):
    create_training_documents(text, "Stenosis of the mitral valve.")
    [example] = collect_examples(glossary_term)
    assert example.context == (expected_text, 7, 9)
    assert example.meaning_ids == (glossary_term.meanings.get(name="mitral stenosis").pk,)
    assert (example.origin, example.is_document) == ("assumed", False)


def test_each_long_form_of_a_document_gets_its_own_meaning(glossary_term):
    text = "Multiple sclerosis, not mitral stenosis, mitral stenosis or mitral stenosis."
    stenosis_id, sclerosis_id = glossary_term.meanings.values_list("id", flat=True)
    mentions = LongFormFinder(glossary_term).abbreviate_text(text)
    assert {mention.text for mention, _ in mentions} == {"MS, not MS, MS or MS."}
    assert [(mention.start, pk) for mention, pk in mentions] == [(0, sclerosis_id), (8, stenosis_id), (12, stenosis_id)]


def test_longest_long_form_gets_the_document():
    term = factories.create_term("NN", {"neural network": [], "neural network node": []})
    create_training_documents("Each neural network node fires.")
    collect_examples(term)
    assert term.hits.get().meaning.name == "neural network node"


def test_frequent_long_form_exceeds_the_quota_and_only_the_training_side_is_used(glossary_term):
    factories.create_documents(f"Case a{index} b{index}: mitral stenosis (MS) c{index}." for index in range(100))
    examples = collect_examples(glossary_term)
    assert len(examples) == Document.objects.filter(side=Split.TRAIN).count() > SiteSettings.load().training_documents
    assert not glossary_term.contexts.exists()
    assert not glossary_term.hits.filter(document__side=Split.TEST).exists()


def test_excluded_long_form_gives_no_example(glossary_term):
    create_training_documents("Severe mitral stenosis.")
    assert collect_examples(glossary_term)
    set_excluded(glossary_term, "seed", "mitral stenosis", excluded=True)
    assert build_training_set(glossary_term).examples == []


def test_alias_needs_no_seed_phrase():
    term = factories.create_term("Apple", {"Company": []})
    term.meanings.update(aliases=["AAPL"])
    create_training_documents("AAPL rose today.", "An apple a day.")
    [example] = collect_examples(term)
    assert example.context.mention == "AAPL"
    assert [context.text for context in term.contexts.all()] == ["An apple a day."]


def test_term_without_documents_is_no_failure(glossary_term):
    create_training_documents("Nothing relevant.")
    call_command("collect")
    assert "No document in the source local mentions “MS”" in glossary_term.jobs.get().message


@pytest.mark.slow
def test_glossary_trains_without_collecting(glossary_term):
    call_command("train")
    assert glossary_term.versions.filter_served().exists()


@pytest.mark.parametrize(
    ("label", "expected_origins"),
    [("mitral stenosis", ["editorial", "assumed"]), ("multiple sclerosis", ["editorial"]), ("other", ["editorial"])],
)
def test_editorial_label_overrides_the_assumed_label_of_its_document(glossary_term, label, expected_origins):
    create_training_documents("MS and mitral stenosis.")
    collect_examples(glossary_term)
    context = factories.create_context(glossary_term, "MS and mitral stenosis.", label)
    glossary_term.contexts.filter(pk=context.pk).update(document=Document.objects.get())
    assert [example.origin for example in build_training_set(glossary_term).examples] == expected_origins


def test_training_all_terms_skips_only_those_without_meanings(glossary_term):
    factories.create_term("mole", {})
    assert [job.term_id for job in start_needed_training()] == [glossary_term.pk]


def test_document_pages_highlight_the_long_form(glossary_term, admin_client):
    create_training_documents("Severe mitral stenosis was found.")
    collect_examples(glossary_term)
    list_url = f"/terms/{glossary_term.pk}/documents"
    for url in (list_url, f"{list_url}/{Document.objects.get().pk}"):
        assert ">mitral stenosis</mark>" in admin_client.get(url).text

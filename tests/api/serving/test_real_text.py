"""Terms that list only some of their meanings, from the import of a terms file to the answers of the API."""

import json

import pytest
from django.core.management import call_command

from labeling.inventory.models import Term
from labeling.judging.services.judgments import save_judgment
from labeling.serving.predictor import predict_batch
from labeling.tagging.chunks import Chunk, tag_chunk
from labeling.training.datasets import build_training_set
from providers.bundle import Bundle
from providers.labels import OTHER_MEANING_ID
from tests.support import unlisted_meanings as samples

pytestmark = pytest.mark.slow

TERMS_CSV = """\
term,meaning,description,seed_phrases,target
Jaguar,Jaguar Cars,the British maker of luxury cars,luxury car; sedan engine,yes
Visa,Visa card company,the payment card network,credit card; debit payments,yes
WHO,World Health Organization,the United Nations agency for public health,health guidelines; pandemic vaccine,yes
MS,multiple sclerosis,a disease of the nervous system,relapsing remitting; myelin lesions,
MS,mitral stenosis,a narrowing of a heart valve,heart valve; rheumatic fever,
Beyoncé,The singer,the American pop singer,album tour; singer concert,
"""
FILLER = "The ward was quiet that week, and the notes record little else. " * 7
EXPECTED_MENTIONS_BY_TEXT = {
    "A jaguar crept through the rainforest and killed a capybara.": [("jaguar", "other")],
    "Jaguar unveiled an electric sedan at the motor show.": [("Jaguar", "Jaguar Cars")],
    "The nurse who treated us said it was a first aid measure that took 20 ms.": [],
    "The WHO issued new guidelines on vaccines.": [("WHO", "World Health Organization")],
    f"Mitral stenosis (MS) was found. {FILLER}Her MS has slowly progressed.": [("MS", "mitral stenosis")] * 2,
    f"Metabolic syndrome (MS) is common. {FILLER}Patients with MS were followed for a year.": [("MS", "other")] * 2,
    "Visa said that card payments rose. Separately, the embassy said that a tourist visa now takes six weeks.": [
        ("Visa", "Visa card company"),
        ("visa", "other"),
    ],
    "Beyonce announced an album and a world tour.": [("Beyonce", "The singer")],
    "Test drove the new sedan today, what an engine #LoveMyJaguar": [("Jaguar", "Jaguar Cars")],
    "Recipes are at https://example.org/visa/art or from visa@example.org today.": [],
}


@pytest.fixture
def jaguar(db):
    """The trained term "Jaguar", which has one meaning, an alias and an excluded phrase."""
    term = samples.create_jaguar()
    samples.train_terms(term)
    return term


def test_imported_terms_are_trained_and_annotate_real_text(admin_api):
    preview = admin_api.upload_file("imports", "terms.csv", TERMS_CSV.encode(), expected_status=201, kind="terms")
    admin_api.post(f"imports/{preview['id']}/confirm")
    samples.train_terms(*Term.objects.all())

    mentions_by_text = {}
    for text in EXPECTED_MENTIONS_BY_TEXT:
        answers = admin_api.post("annotate", {"text": text})["mentions"]
        mentions_by_text[text] = [(text[answer["start"] : answer["end"]], answer["meaning"]) for answer in answers]

    assert mentions_by_text == EXPECTED_MENTIONS_BY_TEXT


def test_other_has_no_meaning_id_and_is_not_a_target(admin_api, jaguar):
    [answer] = admin_api.post("annotate", {"text": samples.ANIMAL_TEXT})["mentions"]
    assert (answer["meaning"], answer["meaning_id"]) == ("other", None)

    for text, expected_count in [(samples.ANIMAL_TEXT, 0), (samples.CAR_TEXT, 1), (samples.ALIAS_TEXT, 1)]:
        assert len(admin_api.post("annotate", {"text": text, "targets_only": True})["mentions"]) == expected_count


def test_rewrite_adds_keywords_only_for_a_listed_meaning(admin_api, jaguar):
    for query, context, expected_keywords in [
        ("jaguar", samples.ANIMAL_TEXT, []),
        ("jaguar habitat rainforest", "", []),
        ("jaguar", "", []),
        ("jaguar speed", "", []),
        ("jaguar", samples.CAR_TEXT, ["car", "maker"]),
        ("jaguar sedan dealer", "", ["car", "maker"]),
        ("jaguar price", samples.CAR_TEXT, ["car", "maker"]),
        ("JLR", "Monkeys live in the jungle.", ["car", "maker"]),
    ]:
        result = admin_api.post("rewrite", {"query": query, "context": context})
        assert result["rewritten"] == " ".join([query, *expected_keywords]), result


def test_tagging_writes_other_as_json_and_in_the_senseval_format(jaguar):
    chunk = Chunk(parsed_rows=[{"id": "j1", "term": "Jaguar", "context": samples.ANIMAL_TEXT}])

    answer = json.loads(tag_chunk(chunk, {}).output)

    assert (answer["meaning"], answer["meaning_id"]) == ("other", None)
    assert tag_chunk(chunk, {}, as_senseval=True).output == b"Jaguar j1 other\n"


def test_feedback_of_other_becomes_a_training_example_of_other(admin_api, editor, jaguar):
    answer = admin_api.post("predict", {"term": "Jaguar", "context": samples.ANIMAL_TEXT})
    feedback = {"term": "Jaguar", "context": samples.ANIMAL_TEXT, "meaning": answer["meaning"]}
    admin_api.post("feedback", feedback)
    assert admin_api.list_values("feedback", "suggestion") == ["other"]

    save_judgment(editor, jaguar.contexts.get().pk, "other", key="first")

    assert [example.meaning_ids for example in build_training_set(jaguar).examples] == [(OTHER_MEANING_ID,)]


def test_a_bundle_applies_aliases_excluded_phrases_and_definitions_as_the_server_does(jaguar, tmp_path):
    samples.train_terms(samples.create_abbreviation())
    call_command("export", "models", tmp_path / "models.zip")
    items = [
        {"term": "Jaguar", "context": samples.ANIMAL_TEXT, "explain": True},
        {"term": "Jaguar", "context": samples.ALIAS_TEXT},
        {"term": "Jaguar", "context": samples.EXCLUDED_TEXT, "mode": "binary"},
        {"term": "MS", "context": samples.LISTED_DEFINITION_TEXT},
        {"term": "MS", "context": samples.UNLISTED_DEFINITION_TEXT},
    ]

    answers = Bundle.load(tmp_path / "models.zip").predict_batch(items)

    assert answers == predict_batch(items)
    assert [answer["meaning"] for answer in answers] == ["other", "Car maker", "other", "mitral stenosis", "other"]
    assert ["decided_by_rule" in answer["flags"] for answer in answers] == [False, True, True, True, True]

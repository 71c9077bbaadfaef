"""The page that adds and learns terms, and the buttons that train one term or all."""

import pytest
from django.urls import reverse

from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.crawling import transport
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning
from labeling.jobs.models import Job
from labeling.term_status.stages import TermStage, get_term_statuses
from labeling.workflows.meanings import adopt_candidates_and_learn
from tests.support import factories
from tests.support.jobs import run_job_inline, run_queued_jobs

NO_MEANINGS = {"meanings-TOTAL_FORMS": 0, "meanings-INITIAL_FORMS": 0}


@pytest.fixture(autouse=True)
def _use_a_quick_provider(db):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])


def list_queued_jobs():
    return sorted(Job.objects.filter(state="queued").values_list("term__name", "kind"))


def create_term_with_examples(name):
    term = factories.create_term(name, {"Band": [], "Chess": []})
    factories.create_context(term, f"{name} album", "Band")
    factories.create_context(term, f"{name} rook", "Chess")
    return term


@pytest.mark.parametrize(
    ("form_data", "expected_jobs"),
    [
        ({"name": "crane"}, [("crane", "find meanings")]),
        ({"name": "crane", "category": "Birds"}, [("crane", "find meanings")]),
        ({"name": "crane\r\nmole"}, [("crane", "learn"), ("mole", "learn")]),
        ({"name": "crane", "meanings-TOTAL_FORMS": 1, "meanings-0-name": "Bird"}, [("crane", "train")]),
    ],
)
def test_one_button_adds_terms_and_starts_to_learn_them(admin_client, form_data, expected_jobs):
    assert admin_client.post("/terms/new", NO_MEANINGS | form_data).status_code == 302
    assert list_queued_jobs() == expected_jobs
    assert {term.language for term in Term.objects.all()} == {"en"}


@pytest.mark.parametrize(
    ("form_data", "expected_field"),
    [
        ({"name": ""}, "name"),
        ({"name": "a\nb", "category": "Birds"}, "name"),
        ({"name": "a", "language": "1"}, "language"),
    ],
)
def test_a_refused_submission_adds_nothing(admin_client, form_data, expected_field):
    response = admin_client.post("/terms/new", NO_MEANINGS | form_data)
    assert list(response.context["form"].errors) == [expected_field]
    assert not Term.objects.exists()


def test_another_language_for_an_existing_term_is_refused(admin_client, queen):
    response = admin_client.post("/terms/new", NO_MEANINGS | {"name": "Queen", "language": "es"})
    assert "“queen” exists with the language en" in response.context["form"].errors["language"][0]
    assert list_queued_jobs() == []

    response = admin_client.post("/terms/new", NO_MEANINGS | {"name": "Queen"}, follow=True)
    assert "There is already a term “queen”" in response.text
    assert list_queued_jobs() == [("queen", "find meanings")]


def test_a_search_that_finds_no_new_meaning_says_so(admin_client, wiki):
    term = factories.create_term("crane", {})
    run_job_inline("find meanings", term)
    adopt_candidates_and_learn(term, list(term.candidates.all()))
    Job.objects.all().delete()
    assert "No new meaning" not in admin_client.get(f"/terms/{term.pk}").text

    run_job_inline("find meanings", term)

    assert "No new meaning was found" in admin_client.get(f"/terms/{term.pk}").text


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"form-0-name": ""}, "This field is required"),
        ({"form-0-name": "other"}, "an answer that editors always have"),
        ({"form-0-ticked": ""}, "Tick at least one meaning"),
    ],
)
def test_a_refused_choice_of_meanings_keeps_what_was_typed(admin_client, changes, expected_error):
    term = factories.create_term("crane", {})
    candidate = term.candidates.create(name="Bird")
    form_data = {"form-TOTAL_FORMS": 1, "form-INITIAL_FORMS": 1, "form-0-id": candidate.pk, "form-0-ticked": "on"}
    form_data |= {"form-0-name": "Wader", "form-0-seed_phrases": "marsh nest"}
    url = f"/terms/{term.pk}/adopt"

    html = admin_client.post(url, form_data | changes).text

    assert expected_error in html.partition("Nothing was saved.")[2]
    assert "marsh nest</textarea>" in html
    assert not term.meanings.exists()

    admin_client.post(url, form_data)
    assert [meaning.name for meaning in term.meanings.all()] == ["Wader"]
    assert "have changed meanwhile" in admin_client.post(url, form_data, follow=True).text


def test_the_missing_contact_error_names_the_page_with_that_field(admin_client):
    with pytest.raises(UserError, match="under Sources"):
        transport.build_user_agent()
    assert 'name="contact"' in admin_client.get(reverse("sources")).text


def test_train_all_queues_only_the_terms_that_need_it(admin_client):
    run_job_inline("train", create_term_with_examples("current"))
    outdated_term = create_term_with_examples("outdated")
    run_job_inline("train", outdated_term)
    save_meaning(Meaning(term=outdated_term, name="Insect"))
    create_term_with_examples("untrained")
    factories.create_term("empty", {})

    assert "Queued the training of 2 terms" in admin_client.post("/jobs/start", follow=True).text
    assert list_queued_jobs() == [("outdated", "train"), ("untrained", "train")]

    run_queued_jobs()
    assert "No term needs training" in admin_client.post("/jobs/start", follow=True).text


def test_train_all_collects_from_imported_documents_and_trains_terms_that_none_mentions(admin_client, queen):
    factories.create_queen_documents()
    unmentioned_term = create_term_with_examples("rook")
    save_meaning(unmentioned_term.meanings.first(), ["zeppelin"])
    Term.objects.filter(pk=unmentioned_term.pk).update(name="zugzwang", key="zugzwang")

    admin_client.post("/jobs/start")
    run_queued_jobs()

    statuses = get_term_statuses([queen.pk, unmentioned_term.pk])
    assert [(status.stage, status.has_hits) for status in statuses] == [
        (TermStage.TRAINED, True),
        (TermStage.TRAINED, False),
    ]


@pytest.mark.slow
def test_a_term_with_only_descriptions_and_no_source_is_trained(admin_client):
    update_site_settings(chosen_provider="fast", sources=[])
    term = factories.create_term("crane", {})
    save_meaning(Meaning(term=term, name="Bird", description="A tall wading bird."))

    admin_client.post(f"/terms/{term.pk}/train")
    run_queued_jobs()

    assert get_term_statuses([term.pk])[0].stage == TermStage.NO_EXAMPLES


def test_retry_repeats_the_failed_job(admin_client, queen):
    factories.create_documents(["Nothing of interest."])
    assert run_job_inline("collect", queen).state == "failed"
    assert f"/terms/{queen.pk}/retry" in admin_client.get("/terms").text

    admin_client.post(f"/terms/{queen.pk}/retry")

    assert list_queued_jobs() == [("queen", "collect")]

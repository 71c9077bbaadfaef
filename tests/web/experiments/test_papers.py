"""Tests of the papers' page: its tables, and the button that trains and runs what they need."""

import sys

import pytest
from django.urls import reverse

from labeling.accounts.models import SiteSettings
from labeling.accounts.services import update_site_settings
from labeling.experiments import trials
from labeling.experiments.paper_providers import DULUTH_PROVIDERS, PAPER_PROVIDERS
from labeling.inventory.services import save_term
from labeling.jobs.models import Job
from labeling.serving.models import ModelVersion
from tests.support import factories
from tests.support.evaluation import CHESS_WORDS, CORRECTLY_PREDICTED, ContextSpec, create_scored_term
from tests.support.jobs import run_queued_jobs
from tests.support.panels import load_panel
from tests.support.predictions import store_predictions

CHESS = ("Chess", 0.9)
BAND = ("Band", 0.9)
NUMBERED_TITLES = [f"Table 5.{number}" for number in range(1, 6)] + [f"Figure 5.{number}" for number in range(1, 5)]


@pytest.fixture(autouse=True)
def _serve_naive_bayes(db, monkeypatch):
    update_site_settings(chosen_provider="naive-bayes")
    monkeypatch.setattr(trials, "TOPIC_COUNTS", (5,))


@pytest.fixture
def disagreeing_term():
    """A term with 8 judged contexts and 9 assumed labels. Naive Bayes and LDA disagree on the last four contexts."""
    contexts = [ContextSpec(CHESS_WORDS, "Chess", "Chess")] * 7
    contexts += [ContextSpec(CHESS_WORDS, "Band", "Chess"), ContextSpec(CHESS_WORDS, None, "Band")]
    term = create_scored_term(contexts)
    store_predictions(term, "lda", [CHESS] * 4 + [BAND] + [BAND, BAND, BAND, BAND])
    store_predictions(term, "naive-bayes", [CHESS] * 4 + [BAND] + [CHESS, CHESS, CHESS, CHESS])
    return term


def list_cells(admin_client, key):
    return [[cell.text for cell in cells] for cells in load_panel(admin_client, key).format_visible_rows()]


def press_run_button(admin_client):
    return admin_client.post(reverse("papers-run"), follow=True)


def list_active_versions():
    return list(ModelVersion.objects.filter_active().values_list("pk", "digest", "trained_at"))


def test_tables_5_1_to_5_4(admin_client, disagreeing_term):
    assert list_cells(admin_client, "table-5-1") == [
        ["M-way", "assumed", "9", "77.8%", "55.6%", "77.8%"],
        ["M-way", "editorial", "8", "75.0%", "62.5%", "75.0%"],
    ]
    assert list_cells(admin_client, "table-5-2")[0] == ["2", "1", "8", "75.0%", "62.5%", "75.0%"]
    assert list_cells(admin_client, "table-5-3")[1][3] == "75.0% [40.9, 92.9]"
    assert list_cells(admin_client, "table-5-4")[-1] == ["all", "8", "87.5%", "-12.5", "-25.0", "-12.5"]


def test_table_5_5_and_figure_5_4(admin_client, disagreeing_term):
    assert list_cells(admin_client, "table-5-5") == [
        ["assumed", "9", "4", "1", "3", "80.0% [37.6, 96.4]"],
        ["editorial", "8", "3", "1", "2", "80.0% [37.6, 96.4]"],
    ]
    assert list_cells(admin_client, "figure-5-4") == [["Naive Bayes", "6", "2", "0"], ["Vote", "4", "1", "3"]]
    assert "Crossover at 2.0" in load_panel(admin_client, "figure-5-4").svg


def test_a_table_has_only_the_terms_that_both_providers_have(admin_client, disagreeing_term):
    create_scored_term([CORRECTLY_PREDICTED], name="rook")
    panel = load_panel(admin_client, "table-5-2")
    assert panel.rows[-1]["n"] == 8
    assert panel.missing_text == "Only 1 of 2 judged terms have all these models."


def test_every_table_and_figure_says_what_it_lacks(admin_client):
    create_scored_term([ContextSpec(CHESS_WORDS)])

    sections = admin_client.get(reverse("papers")).context["numbered_sections"]

    missing_texts = {section.short_title: section.panel.missing_text for section in sections}
    assert list(missing_texts) == NUMBERED_TITLES
    assert all(missing_texts.values())
    assert missing_texts["Figure 5.4"] == "Needs lda to be trained. Needs judged contexts."


def test_one_button_fills_the_page_and_keeps_the_active_models(admin_client):
    term = create_scored_term([ContextSpec(CHESS_WORDS, "Chess", "Chess")], examples_per_meaning=6)
    term.target = term.meanings.get(name="Chess")
    save_term(term)
    factories.create_context(term, "the queen signed a new record deal", "Band")  # retraining would change the model
    active_versions = list_active_versions()

    assert "0% done" in press_run_button(admin_client).text
    press_run_button(admin_client)
    assert Job.objects.filter(state="queued").count() == 5
    run_queued_jobs()
    response = press_run_button(admin_client)

    assert not Job.objects.exclude(state="done").exists()
    assert "All training and experiments have run" in response.text
    assert [section.panel.missing_text for section in response.context["numbered_sections"]] == [""] * 9
    assert response.context["overlap"]["selected_providers"] == sorted(DULUTH_PROVIDERS)
    assert [row["best_topics"] for row in load_panel(admin_client, "table-5-1").rows] == [5] * 4
    assert set(SiteSettings.load().enabled_providers) == set(PAPER_PROVIDERS)
    assert list_active_versions() == active_versions


def test_the_button_does_not_train_a_default_provider_that_would_take_over(admin_client, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)  # skips the experiments, which are slow
    create_scored_term([CORRECTLY_PREDICTED])
    update_site_settings(chosen_provider="duluth4")
    active_versions = list_active_versions()

    press_run_button(admin_client)
    run_queued_jobs()

    assert ModelVersion.objects.filter(provider="duluth1").exists()
    assert list_active_versions() == active_versions


def test_the_button_resumes_after_a_cancellation(admin_client):
    create_scored_term([CORRECTLY_PREDICTED])
    press_run_button(admin_client)

    response = admin_client.post(reverse("papers-run"), {"action": "cancel"}, follow=True)
    assert "Some of it is missing" in response.text
    assert not Job.objects.filter(state="queued").exists()

    press_run_button(admin_client)
    assert Job.objects.filter(state="queued").count() == 5


def test_without_gensim_the_page_names_the_install_command_and_trains_the_rest(admin_client, monkeypatch):
    create_scored_term([CORRECTLY_PREDICTED])
    monkeypatch.setitem(sys.modules, "gensim", None)

    assert "-m providers.install_gensim" in press_run_button(admin_client).text
    run_queued_jobs()

    assert not Job.objects.exclude(state="done").exists()
    assert set(SiteSettings.load().enabled_providers) == {"naive-bayes", *DULUTH_PROVIDERS}


def test_the_old_route_redirects_with_its_filters(admin_client):
    response = admin_client.get("/dashboard/fix/experiments?language=en")
    assert response.url == "/dashboard/papers?language=en"

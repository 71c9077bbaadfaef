"""The headline figures are what callers get, and say when they are incomplete or could mislead."""

import json
from collections import Counter

import pytest
from django.core.management import call_command
from django.urls import reverse

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Context, Split, TestSet
from labeling.evaluation.comparison import compare_versions
from labeling.evaluation.data_quality import check_data_quality
from labeling.evaluation.metrics import EvaluationFilter
from labeling.evaluation.models import Baseline, Report, Snapshot
from labeling.evaluation.services import save_snapshots
from labeling.inventory.models import Term
from labeling.serving.policy import Policy, get_policy, set_policy
from labeling.serving.predictor import predict_batch
from labeling.workflows.jobs import find_unscored_terms
from labeling.workflows.meanings import merge_meanings, restore_meaning, retire_meaning
from providers.algorithms.embedding.providers import CascadeProvider
from providers.base import NoEncoderError
from tests.support import factories
from tests.support.evaluation import (
    BAND_WORDS,
    CHESS_WORDS,
    CORRECTLY_PREDICTED,
    WRONGLY_PREDICTED,
    ContextSpec,
    create_scored_term,
)
from tests.support.jobs import run_job_inline

pytestmark = pytest.mark.django_db

CORRECT_BAND = ContextSpec(BAND_WORDS, label="Band")
UNCERTAIN = ContextSpec("unseen", label="Band")
"""The model gives it a confidence of one half, and the tie goes to Band."""


@pytest.fixture
def get_dashboard(create_api_client, admin):
    """A function that returns the JSON of the API's route `dashboard/PATH`."""
    api_client = create_api_client(admin)
    return lambda path="accuracy", **parameters: api_client.get(f"/api/v1/dashboard/{path}", parameters).json()


@pytest.fixture
def get_text(admin_client):
    """A function that returns the HTML of a named page, with runs of whitespace collapsed."""
    return lambda name, **parameters: " ".join(admin_client.get(reverse(name), parameters).text.split())


def count_api_answers():
    """Return the numbers of all, correct and withheld answers that the API gives to the test contexts."""
    counts = Counter()
    for context in Context.objects.filter(split=Split.TEST):
        [answer] = predict_batch([{"term": context.term.name, "context": context.text}])
        is_withheld = "abstained" in answer["flags"]
        label_ids = [
            None if meaning.retired else meaning.pk for meaning in context.term.meanings.filter(pk__in=context.meanings)
        ]
        counts.update(n=1, correct=not is_withheld and answer["meaning_id"] in label_ids, abstained=is_withheld)
    return counts["n"], counts["correct"], counts["abstained"]


def get_headline(dashboard):
    editorial = dashboard["summary"]["editorial"]
    return editorial["n"], editorial["correct"], editorial["abstained"]


def test_every_headline_counts_the_abstentions_of_the_policy(admin_client, get_dashboard, get_text, capsys):
    term = create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED, UNCERTAIN, UNCERTAIN, UNCERTAIN])
    assert get_headline(get_dashboard()) == count_api_answers() == (5, 4, 0)

    set_policy(Policy("confident", "naive-bayes", 3))

    dashboard = get_dashboard()
    assert get_headline(dashboard) == count_api_answers() == (5, 1, 3)
    assert [(row["accuracy"], row["abstained"]) for row in dashboard["terms"]] == [(0.2, 3)]
    assert get_headline(get_dashboard(provider="naive-bayes")) == (5, 4, 0)
    [ranked_term] = get_dashboard("fix")["terms"]
    assert (ranked_term["errors"], ranked_term["action"]) == (4, "review the policy")
    wrong_answers = [row["answer"] for row in get_dashboard(f"fix/terms/{term.pk}")["wrong"]]
    assert wrong_answers == ["Chess", "no answer", "no answer", "no answer"]
    save_snapshots()
    assert Snapshot.objects.values_list("n", "correct").get() == (5, 1)
    assert "in 1 of 5 judged contexts. It abstains on 3" in get_text("papers")
    admin_client.post(reverse("reports"))
    assert "It gave no answer to 3 of 5 judged examples" in Report.objects.get().body
    call_command("evaluate", "--active", "--json")
    assert [(row["correct"], row["abstained"]) for row in json.loads(capsys.readouterr().out)] == [(1, 3)]

    set_policy(Policy("always", "naive-bayes", 3))
    assert get_headline(get_dashboard()) == (5, 4, 0)


def test_terms_with_different_active_providers_each_count_with_their_own(get_dashboard, get_text):
    create_scored_term([CORRECTLY_PREDICTED, UNCERTAIN])
    rook = create_scored_term([CORRECTLY_PREDICTED, UNCERTAIN], name="rook")
    set_policy(Policy("confident", "naive-bayes", 3))
    run_job_inline("train", rook, provider="logistic")

    set_policy(Policy("always", "logistic", 1))

    dashboard = get_dashboard()
    assert get_headline(dashboard) == count_api_answers()
    assert dashboard["provider"] == "logistic, naive-bayes"
    term_rows = {row["term"]: (row["provider"], row["abstained"]) for row in dashboard["terms"]}
    assert term_rows == {"queen": ("naive-bayes", 1), "rook": ("logistic", 0)}
    assert "Terms here by active provider: logistic 1; naive-bayes 1." in get_text("papers")
    assert "<dt>With no model</dt><dd>2</dd>" in get_text("papers", provider="logistic")


def test_a_retired_meaning_counts_as_other_until_it_is_restored(get_dashboard, get_text):
    term = create_scored_term([CORRECTLY_PREDICTED, CORRECTLY_PREDICTED, CORRECT_BAND, WRONGLY_PREDICTED])
    chess = term.meanings.get(name="Chess")

    retire_meaning(chess)
    assert not get_dashboard()["is_complete"]
    run_job_inline("score", term)

    dashboard = get_dashboard()
    assert get_headline(dashboard) == count_api_answers() == (4, 3, 0)
    assert (dashboard["is_complete"], dashboard["coverage"]["other"], dashboard["coverage"]["retired"]) == (True, 2, 2)
    assert "2 contexts are labelled with a retired meaning" in get_text("papers")
    [error] = get_dashboard(f"fix/terms/{term.pk}")["wrong"]
    assert (error["label"], error["answer"]) == ("Band", "other")
    version = term.versions.filter_active().get()
    assert compare_versions(version, version).correct_after == 3

    restore_meaning(chess)
    assert find_unscored_terms() == [term]
    assert get_dashboard()["coverage"]["other"] == 0


def test_a_model_from_before_a_merge_is_scored_with_its_summed_confidence(get_dashboard):
    term = create_scored_term([UNCERTAIN])
    set_policy(Policy("confident", "naive-bayes", 3))

    merge_meanings(*term.meanings.all())
    run_job_inline("score", term)

    assert get_headline(get_dashboard()) == count_api_answers() == (1, 1, 0)


def test_a_new_spelling_makes_the_runs_stale():
    term = create_scored_term([CORRECTLY_PREDICTED])
    Term.objects.update(spellings=["qween"])
    assert find_unscored_terms() == [term]


def test_a_fallback_is_named_wherever_its_provider_is_evaluated(get_dashboard, get_text, monkeypatch, capsys):
    def raise_no_encoder(data):
        raise NoEncoderError("There is no encoder.")

    monkeypatch.setattr(CascadeProvider, "fit", raise_no_encoder)
    term = create_scored_term([CORRECTLY_PREDICTED])
    run_job_inline("train", term, provider="cascade")

    dashboard = get_dashboard()
    assert (dashboard["provider"], dashboard["fallback"]) == ("cascade", "naive-bayes for 1 term")
    fallbacks = {row["provider"]: row["fallback"] for row in dashboard["providers"]}
    assert fallbacks == {"cascade": "naive-bayes for 1 term", "naive-bayes": None}
    for page_name in ("papers", "dashboard-fix", "dashboard-serve"):
        assert "measure a fallback: naive-bayes for 1 term" in get_text(page_name)
    call_command("evaluate")
    assert "cascade is naive-bayes for 1 term" in " ".join(capsys.readouterr().out.split())


def test_incomplete_figures_say_so_and_are_not_saved(admin_client, admin, create_api_client, get_dashboard, get_text):
    create_scored_term([CORRECTLY_PREDICTED])
    rook = create_scored_term([WRONGLY_PREDICTED], name="rook")
    rook.test_parts.get().runs.all().delete()

    assert get_dashboard("fix")["coverage"]["unscored_terms"] == 1
    for page_name in ("dashboard", "dashboard-fix", "dashboard-serve", "papers", "reports"):
        assert "1 term has contexts that are not scored yet" in get_text(page_name)
    assert "No errors so far" not in get_text("dashboard-fix")
    assert "Scoring is incomplete" in admin_client.post(reverse("reports"), follow=True).text
    assert create_api_client(admin).post("/api/v1/reports", {"name": "Early"}).status_code == 409
    save_snapshots()
    assert not Report.objects.exists()
    assert not Snapshot.objects.exists()


@pytest.mark.parametrize(
    ("judged_counts", "expected_kind"),
    [
        ({"imported": 1, "seeds": 0}, "imported"),
        ({"natural": 10, "seeds": 12}, "natural"),
        ({"seeds": 10, "natural": 1}, "seeds"),
        ({"imported": 3, "natural": 2}, "imported"),
        ({"seeds": 0, "natural": 0}, "seeds"),
    ],
)
def test_the_default_test_set_is_the_best_judged_and_not_the_newest(queen, judged_counts, expected_kind):
    for kind, judged_count in judged_counts.items():
        TestSet.objects.create(name=kind, kind=kind)
        for label in [None, *["Chess"] * judged_count]:
            factories.create_context(queen, "queen", label, test_set=kind)
    TestSet.objects.create(name="empty")
    assert EvaluationFilter().test_set.name == expected_kind


def test_links_to_judging_name_the_selected_test_set(get_text):
    create_scored_term([ContextSpec(CHESS_WORDS)])
    link = f'href="{reverse("judge")}?test_set={TestSet.objects.get().pk}"'
    for page_name in ("dashboard-fix", "dashboard-serve", "papers"):
        assert link in get_text(page_name)


def test_a_tie_in_training_or_in_the_natural_sample_does_not_choose_the_baseline(get_dashboard):
    term = create_scored_term([CORRECT_BAND, *[CORRECTLY_PREDICTED] * 3])
    texts = [f"queen {words} {index}" for words in (BAND_WORDS, CHESS_WORDS) for index in range(5)]
    for document in factories.create_documents(texts):
        context = factories.create_context(term, document.text)
        Context.objects.filter(pk=context.pk).update(split=Split.POOL, document=document)
    run_job_inline("train", term, provider="naive-bayes")

    dashboard = get_dashboard()

    assert not Baseline.objects.exists()
    assert dashboard["terms"][0]["baseline_meaning"] == "Chess"
    assert dashboard["improvement"][-1]["improvement"] == 0.25


def test_assumed_labels_of_a_term_with_one_meaning_give_no_accuracy(get_dashboard, get_text):
    term = factories.create_term("queen", {"Band": ["album"]})
    [document] = factories.create_documents([f"queen {BAND_WORDS}"])
    term.hits.create(document=document, meaning=term.meanings.get(), score=1)
    factories.create_context(term, f"queen {BAND_WORDS}", assumed="Band")
    factories.create_context(term, "a queen album", assumed="Band", test_set="first")
    run_job_inline("train", term, provider="naive-bayes")

    assert get_dashboard()["summary"]["assumed"]["n"] == 0
    assert get_dashboard(f"fix/terms/{term.pk}")["n"] == 0
    assert "leave out 1 term with one meaning" in get_text("papers")
    assert "No errors so far" not in get_text("dashboard-fix")
    assert "With one meaning" in check_data_quality(term).problems[-1].message


def test_a_vote_that_only_some_terms_have_is_compared_on_those(get_dashboard, get_text):
    term = create_scored_term([CORRECTLY_PREDICTED])
    create_scored_term([WRONGLY_PREDICTED], name="rook")
    update_site_settings(voters=["naive-bayes"])
    run_job_inline("train", term, provider="vote")

    dashboard = get_dashboard("serving")

    def count_outcomes(rows):
        return {row["policy"]: (row["right"], row["wrong"]) for row in rows if row["cost"] == 0}

    assert count_outcomes(dashboard["utility"]) == {"always": (1, 1), "confident": (1, 1)}
    assert count_outcomes(dashboard["partial_vote"]) == {"always": (1, 0), "confident": (1, 0), "vote": (1, 0)}
    assert "Left out, because too few terms have it" in get_text("dashboard-serve")
    assert "vote (1/2 terms)" in get_text("papers")


def test_a_filtered_dashboard_does_not_offer_to_set_the_policy(get_text):
    create_scored_term([CORRECTLY_PREDICTED])
    assert "Use this policy" in get_text("dashboard-serve")
    html = get_text("dashboard-serve", language="en")
    assert "Use this policy" not in html
    assert "A policy applies to all terms" in html


def test_a_policy_from_a_stale_page_is_refused(admin_client):
    create_scored_term([CORRECTLY_PREDICTED])
    loaded_values = admin_client.get(reverse("dashboard-serve")).context["form"]["loaded_values"].value()
    policy = Policy("confident", "naive-bayes", 3)
    set_policy(policy)

    data = {"policy": "always", "provider": "naive-bayes", "cost": 1, "loaded_values": loaded_values}
    response = admin_client.post(reverse("policy"), data, follow=True)

    assert "The policy is now “naive-bayes, abstaining below 75.0% confidence" in response.text
    assert get_policy() == policy

"""The accuracy on one test set, on the papers' page and as CSV."""

import pytest

from labeling.corpus.models import TestSet
from labeling.inventory.services import save_term
from labeling.judging.services.judgments import save_judgment
from labeling.workflows.jobs import claim_and_run_job
from tests.support import factories
from tests.support.jobs import run_job_inline


def test_dashboard_without_results_names_the_next_step(admin_client, queen):
    assert "Nothing to measure yet" in admin_client.get("/dashboard/papers").text
    factories.create_context(queen, "queen rook", "Chess", test_set="held out")
    assert "Train their terms" in admin_client.get("/dashboard/papers").text


def test_editorial_accuracy_is_undefined_without_judgments(admin_client, trained_queen):
    html = admin_client.get("/dashboard/papers").text
    assert "Not known yet" in html
    assert "Against assumed labels" in html


def test_dashboard_shows_only_the_selected_test_set_with_its_coverage(admin_client, trained_queen):
    text = "The queen takes rook, bishop and pawn"
    for label in ("Chess", "Chess", "Band", "other", "cannot tell", None):
        context = factories.create_context(trained_queen, text, label, test_set="held out")
    url = f"/dashboard/papers?set={context.test_set_id}&provider=naive-bayes"
    assert "not scored yet" in admin_client.get(url).text

    run_job_inline("score", trained_queen)
    html = admin_client.get(url).text
    assert "<strong>naive-bayes</strong> names the right meaning in 2 of 4 judged contexts" in html
    assert "<dt>Cannot tell</dt><dd>1</dd>" in html
    assert "<dt>Not judged yet</dt><dd>1</dd>" in html
    assert "not scored yet" not in html
    assert "Against assumed labels" not in html


def test_new_test_set_is_empty_until_its_job_collects_new_documents(admin_client, trained_queen):
    assert "Collecting for “natural sample" in admin_client.post("/dashboard/test-sets", follow=True).text
    factories.create_documents(factories.generate_sentences("Band", 30, seed=1))
    claim_and_run_job(trained_queen.jobs.first().pk)
    assert TestSet.objects.get(name="seed phrases 2").contexts.exists()


@pytest.mark.parametrize("url", ["/dashboard", "/dashboard/serve", "/dashboard/reports"])
def test_pages_render_with_zero_judgments_and_with_one(admin_client, trained_queen, editor, url):
    assert admin_client.get(url).status_code == 200
    context = trained_queen.contexts.filter(waiting=True).first()
    save_judgment(editor, context.pk, "other", key="a")
    assert admin_client.get(url).status_code == 200


def test_category_filter_applies_to_the_page_and_the_csv_download(admin_client, judged_queen):
    judged_queen.category = "Music"
    save_term(judged_queen)
    assert "No scored term matches" in admin_client.get("/dashboard/papers?category=Birds").text
    header, row = admin_client.get("/dashboard?category=Music&csv=terms").text.splitlines()
    assert "baseline_meaning" in header
    assert '"queen",2,"editorial",24' in row

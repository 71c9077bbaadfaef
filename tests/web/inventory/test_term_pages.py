"""The list of terms and a term's own page."""

import pytest

from labeling.accounts.models import SiteSettings
from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.term_status.counts import count_meaning_data
from labeling.workflows.jobs import claim_and_run_job
from tests.support import factories
from tests.support.jobs import run_job_inline

UNSAFE_HTML = "<b onmouseover=x>queen</b>"


def fetch_next_step_html(admin_client, term):
    """Return the HTML of the "Next step" card on `term`'s page."""
    page_html = admin_client.get(f"/terms/{term.pk}").text
    _, _, html_after_label = page_html.partition('aria-label="Next step"')
    card_html, _, _ = html_after_label.partition("</section>")
    return card_html


@pytest.mark.slow
def test_next_step_follows_the_term_from_empty_to_trained(admin_client):
    term = factories.create_term("queen", {})
    assert "Add a meaning" in fetch_next_step_html(admin_client, term)

    band = save_meaning(Meaning(term=term, name="Band"))
    chess = save_meaning(Meaning(term=term, name="Chess"))
    assert "Ready to train" in fetch_next_step_html(admin_client, term)

    save_meaning(band, ["album"])
    save_meaning(chess, ["rook"])
    assert "Import documents" in fetch_next_step_html(admin_client, term)

    factories.create_documents(["Nothing of interest."])
    run_job_inline("collect and train", term)
    failure_html = fetch_next_step_html(admin_client, term)
    assert "No document in the source local mentions" in failure_html
    assert "Import documents" in failure_html

    factories.create_queen_documents()
    assert f"/terms/{term.pk}/train" in fetch_next_step_html(admin_client, term)

    admin_client.post(f"/terms/{term.pk}/train")
    assert "No worker is running" in fetch_next_step_html(admin_client, term)
    assert "queued" in admin_client.get(f"/terms/{term.pk}/progress").text

    claim_and_run_job(term.jobs.first().pk)
    assert "finished" in admin_client.get(f"/terms/{term.pk}/progress")["HX-Trigger"]
    assert f"/judge?term={term.pk}" in fetch_next_step_html(admin_client, term)

    save_meaning(band, ["album", "tour"])
    assert "out of date" in fetch_next_step_html(admin_client, term)


def test_term_with_only_examples_is_offered_training_without_collecting(admin_client, queen):
    factories.create_context(queen, "queen album", "Band")
    factories.create_context(queen, "queen rook", assumed="Chess")
    factories.create_context(queen, "queen pawn", "Chess", assumed="Band", test_set="held out")

    assert admin_client.get(f"/terms/{queen.pk}").context["status"].training_job_kind == "train"
    assert [
        (counts.document_count, counts.example_count, counts.test_context_count) for counts in count_meaning_data(queen)
    ] == [(0, 1, 0), (0, 1, 1)]


@pytest.mark.parametrize(
    ("url_template", "expected_query_count"),
    [("/terms", 26), ("/jobs", 9), ("/dashboard", 35), ("/terms/{term_id}", 57), ("/terms/{term_id}/documents", 28)],
)
def test_list_pages_take_a_constant_number_of_queries(
    admin_client, trained_queen, django_assert_num_queries, url_template, expected_query_count
):
    url = url_template.format(term_id=trained_queen.pk)
    for added_term_count in (0, 30):
        for index in range(added_term_count):
            term = factories.create_term(f"term {index}", {"A": ["a"]})
            factories.create_context(term, "text", test_set="seed phrases")
            run_job_inline("train", term)
            save_meaning(Meaning(term=trained_queen, name=f"meaning {index}"), ["seed"])
        with django_assert_num_queries(expected_query_count):
            assert admin_client.get(url).status_code == 200


def test_term_list_is_searched_and_paginated(admin_client, queen):
    for index in range(30):
        factories.create_term(f"term {index:02}", {}, category="Birds")

    assert list(admin_client.get("/terms?q=chess").context["page"]) == [queen.pk]
    assert "?q=birds&amp;page=2" in admin_client.get("/terms?q=birds").text
    assert "26–30 of 30" in admin_client.get("/terms?q=birds&page=99").text
    assert "Nothing matches" in admin_client.get("/terms?q=%25").text


def test_term_list_accepts_the_filters_of_the_api(admin_client, queen):
    crane = factories.create_term("crane", {}, category="Birds")

    assert list(admin_client.get("/terms?category=Birds").context["page"]) == [crane.pk]
    assert "Nothing matches" in admin_client.get("/terms?language=es").text
    assert admin_client.get("/terms?study=none").status_code == 404
    assert admin_client.get("/terms?q=%00").status_code == 404


@pytest.mark.slow
def test_html_in_user_input_is_escaped(admin_client, queen):
    save_meaning(Meaning(term=queen, name=UNSAFE_HTML, description=UNSAFE_HTML), ["onmouseover"])
    documents = factories.create_documents(f"{UNSAFE_HTML} {index} of {index} by {index}" for index in range(30))
    run_job_inline("collect and train", queen)
    term_url = f"/terms/{queen.pk}"

    responses = [
        admin_client.get("/terms"),
        admin_client.get(term_url),
        admin_client.get(f"{term_url}/documents"),
        admin_client.get(f"{term_url}/documents/{documents[0].pk}"),
        admin_client.post(f"{term_url}/try", {"context": UNSAFE_HTML}),
    ]

    for response in responses:
        assert "&lt;b onmouseover=x&gt;" in response.text
        assert "<b onmouseover" not in response.text


def test_pages_state_that_the_demo_data_is_model_written(admin_client, queen):
    assert "model-written" not in admin_client.get("/terms").text

    SiteSettings.objects.update(has_demo=True)

    for url in ("/terms", f"/terms/{queen.pk}", "/dashboard"):
        assert "model-written" in admin_client.get(url).text


@pytest.mark.parametrize(
    ("query", "expected_names"),
    [
        ("éducation", ["école"]),
        ("EDUCATION", ["école"]),
        ("ecole", ["école"]),
        ("lycée", ["école"]),
        ("[", []),
        ('"', []),
    ],
)
def test_search_ignores_accents_and_the_syntax_of_stored_lists(admin_client, queen, query, expected_names):
    factories.create_term("école", {"Building": []}, category="Éducation", spellings=["Lycée"])

    rows = admin_client.get("/terms", {"q": query}).context["rows"]

    assert [row.verdict.term_name for row in rows] == expected_names


def test_a_trailing_slash_leads_to_the_same_page(admin_client, queen):
    assert admin_client.get("/terms/?q=band").url == "/terms?q=band"
    assert admin_client.get(f"/terms/{queen.pk}/").url == f"/terms/{queen.pk}"


def test_guidelines_and_examples_are_edited_and_shown(admin_client, queen):
    term_url = f"/terms/{queen.pk}"
    admin_client.post(f"{term_url}/edit", {"name": "queen", "language": "en", "guidelines": "Tributes are **Band**."})
    admin_client.post(f"{term_url}/meanings/{queen.target_id}", {"name": "Band", "examples": "Queen played.\r\nTwo"})

    assert queen.meanings.get(name="Band").examples == ["Queen played.", "Two"]
    page_html = admin_client.get(term_url).text
    assert "Tributes are <strong>Band</strong>." in page_html
    assert "“Queen played.”" in page_html

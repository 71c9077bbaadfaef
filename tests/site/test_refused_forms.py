"""Every form on the site, found by reading its pages, explains a refusal at its top and keeps what was typed."""

import re
from urllib.parse import urljoin, urlsplit

import pytest
from bs4 import BeautifulSoup
from django.db import transaction
from django.urls import resolve

from clearsense.web.urls import urlpatterns
from labeling.discovery.models import Candidate
from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.judging.models import Study
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.routes import list_routes

TAKEN_NAME = "taken"
INVALID_TEXT = "in\0valid"  # no text field accepts NUL, which PostgreSQL cannot store
INVALID_NUMBER = "-99"
DATABASE_WORDING = re.compile(
    r"constraint|with this \w+ already exists|unique set|\bpk\b|IntegrityError", re.IGNORECASE
)
TYPED_FIELD_SELECTOR = "textarea, input:is(:not([type]), [type=text], [type=url], [type=number], [type=password])"


@pytest.fixture
def page_urls(trained_queen, admin):
    """The URL of every page, for a term with "other" contexts and for one with proposed meanings."""
    factories.create_context(trained_queen, "The queen bee left the hive.", "other")
    save_meaning(Meaning(term=trained_queen, name=TAKEN_NAME))
    new_term = factories.create_term(TAKEN_NAME, {})
    for name in ("Bird", "Machine"):
        Candidate.objects.create(term=new_term, name=name, ticked=True)
    save_study(Study(name=TAKEN_NAME), [], [])
    arguments = {
        "term_id": trained_queen.pk,
        "meaning_id": trained_queen.meanings.get(name="Band").pk,
        "study_id": save_study(Study(name="first"), [trained_queen], []).pk,
    }
    urls = [url for _, url in list_routes(urlpatterns, arguments)]
    urls += [url for _, url in list_routes(urlpatterns, {"term_id": new_term.pk}) if url.startswith("/terms/")]
    return list(dict.fromkeys(urls))


def parse_html(response):
    return BeautifulSoup(response.text, "html.parser")


def select_typed_fields(element):
    """Return the fields in `element` that a user types into, except those in a formset's blank template."""
    fields = element.select(TYPED_FIELD_SELECTOR)
    return [
        field
        for field in fields
        if field.get("name") and not field.has_attr("disabled") and not field.find_parent("template")
    ]


def read_value(field):
    if field.name == "textarea":
        return field.text.strip()
    return field.get("value", "")


def read_form_data(form):
    """Return what a browser would submit for the untouched `form`."""
    data = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "select":
            options = field.select("option[selected]") or field.select("option")[:1]
            values = [option.get("value", option.text) for option in options]
        elif field.get("type") in ("checkbox", "radio"):
            values = [field.get("value", "on")] if field.has_attr("checked") else []
        else:
            values = [read_value(field)]
        if field.get("type") != "file" and not field.find_parent("template"):
            data.setdefault(field["name"], []).extend(values)
    return data


def find_forms(client, page_urls):
    """Return the action's URL and the element of each distinct POST form with a field to type into, by route name."""
    forms = {}
    for url in page_urls:
        response = client.get(url)
        if response.status_code != 200 or response.streaming:
            continue
        for form in parse_html(response).select("form[method=post]"):
            if select_typed_fields(form):
                action_url = urljoin(url, form.get("action", ""))
                forms.setdefault(resolve(urlsplit(action_url).path).url_name, (action_url, form))
    return forms


@transaction.atomic
def submit_form(client, action_url, form, typed_values):
    """Submit `form` with `typed_values`, and return the page that follows. Any write is rolled back."""
    response = client.post(action_url, read_form_data(form) | typed_values, follow=True)
    transaction.set_rollback(True)
    return parse_html(response)


def list_summary_problems(page):
    """Return what is wrong with the summary of errors on `page`."""
    summaries = page.select(".error-summary[autofocus]")
    if len(summaries) != 1:
        return [f"has {len(summaries)} summaries"]
    [summary] = summaries
    problems = []
    if any(field.sourceline < summary.sourceline for field in select_typed_fields(summary.find_parent("form") or page)):
        problems.append("has its summary below a field")
    for link in summary.select("a"):
        if not page.find(id=link["href"].removeprefix("#")):
            problems.append(f"links to the missing {link['href']}")
    for error in page.select(".errorlist li"):
        if error.text not in summary.text:
            problems.append(f"does not summarize “{error.text}”")
    return problems


def list_refusal_problems(client, action_url, form, invalid_field):
    """Submit `form` with an invalid value in `invalid_field` and new text in the others, and return what goes wrong."""
    text_fields = [field for field in select_typed_fields(form) if field.get("type") not in ("number", "password")]
    kept_values = {field["name"]: f"t{index}" for index, field in enumerate(text_fields) if field is not invalid_field}
    invalid_value = INVALID_NUMBER if invalid_field.get("type") == "number" else INVALID_TEXT
    page = submit_form(client, action_url, form, kept_values | {invalid_field["name"]: invalid_value})

    if len(select_typed_fields(form)) == 1 and page.select("main > .notice.error:not([hidden])"):
        return []  # with one field, a message at the top is enough; site.js focuses it

    problems = list_summary_problems(page)
    if invalid_field.get("type") != "password":
        kept_values[invalid_field["name"]] = invalid_value
    shown_values = {(field["name"], read_value(field)) for field in select_typed_fields(page)}
    if not shown_values.issuperset(kept_values.items()):
        problems.append("loses what was typed")
    return problems


def test_every_form_summarizes_its_errors_and_keeps_what_was_typed(admin_client, page_urls):
    forms = find_forms(admin_client, page_urls)
    assert {"term-add", "term-adopt", "term-others", "settings", "study-add", "reports", "tokens"} <= forms.keys()
    problems = []
    for route_name, (action_url, form) in forms.items():
        for field in select_typed_fields(form):
            for problem in list_refusal_problems(admin_client, action_url, form, field):
                problems.append(f"{route_name}, with an invalid {field['name']}, {problem}")
    assert not problems, "\n".join(problems)


def test_no_form_refuses_a_duplicate_name_in_database_wording(admin_client, page_urls):
    problems = []
    for route_name, (action_url, form) in find_forms(admin_client, page_urls).items():
        names = {field["name"]: TAKEN_NAME for field in select_typed_fields(form) if field["name"].endswith("name")}
        page = submit_form(admin_client, action_url, form, names)
        messages = [" ".join(element.text.split()) for element in page.select(".notice, .errorlist")]
        problems += [f"{route_name}: {message}" for message in messages if DATABASE_WORDING.search(message)]
    assert not problems, "\n".join(problems)


def test_the_api_refuses_a_duplicate_name_in_the_pages_words(create_api_client, admin, queen):
    api_client = create_api_client(admin)
    band = queen.meanings.get(name="Band")
    rook = factories.create_term("rook", {})
    for method, path, body, expected_message in [
        ("post", "terms", {"name": "Queen"}, "There is already a term “queen”."),
        ("patch", f"terms/{rook.pk}", {"name": "Queen"}, "There is already a term “queen”."),
        ("post", "meanings", {"term": queen.pk, "name": "chess"}, "There is already a meaning “Chess”."),
        ("patch", f"meanings/{band.pk}", {"name": "chess"}, "There is already a meaning “Chess”."),
    ]:
        response = getattr(api_client, method)(f"/api/v1/{path}", body)
        assert response.json()["error"]["message"] == f"name: {expected_message}"

"""The OpenAPI document is complete, and the API conforms to it whatever it is sent."""

import re
from contextlib import contextmanager
from io import BytesIO

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from labeling.accounts.cache import process_cache
from labeling.accounts.models import Token
from labeling.corpus.models import Exclusion
from labeling.discovery.models import Candidate
from labeling.evaluation.models import Report
from labeling.formats.services import preview_upload
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_judgment
from labeling.judging.services.studies import save_study
from tests.support import factories

RESPONSE_CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
CASES_PER_OPERATION = 8
"""Raise it for a thorough search."""
PATH_PARAMETER = re.compile(r"\{(\w+)\}")


@pytest.fixture
def openapi_document(client):
    return client.get("/api/v1/openapi.json").json()


@pytest.fixture
def existing_ids(trained_queen, admin, editor):
    """The id of a real row for each resource and named path parameter, so that requests get further than a 404."""
    term = trained_queen
    context = factories.create_context(term, "The queen took the rook.")
    judgment = save_judgment(admin, context.pk, term.target_id, key="first")
    upload, _ = preview_upload(admin, "terms", "terms.csv", BytesIO(b"term,meaning\ncrane,Bird\n"))
    rows = {
        "terms": term,
        "term_id": term,
        "meanings": term.target,
        "contexts": context,
        "context_id": context,
        "judgments": judgment,
        "jobs": term.jobs.first(),
        "versions": term.versions.first(),
        "documents": term.hits.first().document,
        "people": editor,
        "imports": upload,
        "studies": save_study(Study(name="First"), [term], []),
        "exclusions": Exclusion.objects.create(term=term, kind="site", value="example.org"),
        "reports": Report.objects.create(name="First"),
        "candidates": Candidate.objects.create(term=term, name="Bee"),
    }
    return {name: row.pk for name, row in rows.items()}


@pytest.fixture
def schemathesis_schema(db, wiki, settings):
    """The API as Schemathesis sees it, served in this process.

    The web sources are fixed to a server on loopback, so no generated setting can send a request anywhere else.
    """
    settings.SEARXNG_URL = settings.WIKIPEDIA_URL
    for signal in (request_started, request_finished):  # as Django's test client does, to keep the test's transaction
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler())
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def list_operations(openapi_document):
    """Yield the method, the path and the definition of each operation in `openapi_document`."""
    for path, operations_by_method in openapi_document["paths"].items():
        for method, operation in operations_by_method.items():
            yield method, path, operation


def get_request_bodies(operation):
    """Return the definitions of the request body of `operation`, by media type."""
    return operation.get("requestBody", {}).get("content", {})


def find_existing_id(existing_ids, path, parameter_name):
    """Return the id of a real row for `parameter_name` in `path`, which begins `/api/v1/RESOURCE`, or None."""
    resource_name = path.split("/")[3]
    return existing_ids.get(parameter_name) or existing_ids.get(resource_name)


@contextmanager
def roll_back_afterwards():
    """Undo the block's writes and expire what it cached, so that every request runs on the same data."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    process_cache.force_revision_check()


def fuzz_operation(operation, existing_ids, headers):
    """Send generated requests, valid and invalid, to `operation`. Return the status codes and the failure messages."""
    status_codes = set()
    failure_messages = []
    existing_path_arguments = {}
    for parameter in operation.path_parameters:
        if row_id := find_existing_id(existing_ids, operation.path, parameter.name):
            existing_path_arguments[parameter.name] = row_id
    cases = st.one_of([operation.as_strategy(mode) for mode in GenerationMode])

    @settings(max_examples=CASES_PER_OPERATION, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases, st.booleans())
    def send_case(case, keeps_generated_ids):
        if not keeps_generated_ids:
            case.path_parameters.update(existing_path_arguments)
        with roll_back_afterwards():
            try:
                response = case.call_and_validate(headers=headers, checks=RESPONSE_CHECKS)
                status_codes.add(response.status_code)
            except schemathesis.errors.FailureGroup as failures:
                failure_messages.append(f"{operation.label}: {failures.message}")

    send_case()
    return status_codes, failure_messages


def list_corrupted_copies(value):
    """Return copies of the JSON `value`, each with one string or number replaced by an extreme one.

    Random generation rarely does that to a request that is otherwise valid.
    """
    if isinstance(value, dict):
        copies = []
        for key, item in value.items():
            copies += [value | {key: corrupted_item} for corrupted_item in list_corrupted_copies(item)]
        return copies
    if isinstance(value, list):
        if not value:
            return []
        first_item, *other_items = value
        return [[corrupted_item, *other_items] for corrupted_item in list_corrupted_copies(first_item)]
    if isinstance(value, str):
        return [value + "\0", value + "x" * 3000]
    return [2**63, 10**30, -(2**63) - 1]


def generate_extreme_requests(path, operation, existing_ids):
    """Yield the URL and the body of requests to `operation` with one extreme value in the body, query or path."""
    valid_url = PATH_PARAMETER.sub(lambda match: str(find_existing_id(existing_ids, path, match[1]) or 1), path)
    examples = get_request_bodies(operation).get("application/json", {}).get("examples", {})
    for example in examples.values():
        for body in list_corrupted_copies(example["value"]):
            yield valid_url, body
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query":
            for value in ("a%00", 10**30):
                yield f"{valid_url}?{parameter['name']}={value}", None
    if PATH_PARAMETER.search(path):
        for value in ("%00", "9" * 30):
            yield PATH_PARAMETER.sub(value, path), None


def test_the_document_is_valid_and_generated_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=str(tmp_path / "openapi.yml"))


def test_every_operation_has_a_description_error_responses_and_body_examples(openapi_document):
    incomplete_operations = []
    for method, path, operation in list_operations(openapi_document):
        has_examples = all(body.get("examples") for body in get_request_bodies(operation).values())
        if not (operation.get("description") and "4XX" in operation["responses"] and has_examples):
            incomplete_operations.append(f"{method} {path}")
    assert incomplete_operations == []


def test_every_operation_passes_schemathesis(schemathesis_schema, existing_ids, admin):
    headers = {"Authorization": f"Bearer {Token.issue_for_user(admin)}"}
    status_codes_by_operation = []
    first_failures = []
    for operation_result in schemathesis_schema.get_all_operations():
        status_codes, failure_messages = fuzz_operation(operation_result.ok(), existing_ids, headers)
        status_codes_by_operation.append(status_codes)
        first_failures += failure_messages[:1]
    assert not first_failures, "\n".join(first_failures)

    # An API that rejected every request would conform too.
    assert not any(status_codes & {401, 429} for status_codes in status_codes_by_operation)
    successful_operation_count = sum(min(status_codes) < 300 for status_codes in status_codes_by_operation)
    assert successful_operation_count > len(status_codes_by_operation) / 2


def test_extreme_values_cause_no_server_error(openapi_document, existing_ids, create_api_client, admin):
    client = create_api_client(admin)
    failed_requests = []
    for method, path, operation in list_operations(openapi_document):
        send_request = getattr(client, method)
        for url, body in generate_extreme_requests(path, operation, existing_ids):
            with roll_back_afterwards():
                if send_request(url, body).status_code >= 500:
                    failed_requests.append(f"{method} {url} {str(body)[:200]}")
    assert not failed_requests, "\n".join(failed_requests)

"""The OpenAPI document still promises all that release 0.1.0 promised, and requires nothing more of callers."""

import json

import pytest

from tests.releases.recordings import RELEASE_DIRECTORY

RELEASED = json.loads((RELEASE_DIRECTORY / "openapi.json").read_text(encoding="utf-8"))
UNPINNED_KEYWORDS = {"description", "summary", "title", "examples", "minLength", "x-spec-enum-id"}
"""Prose may change. DRF writes `minLength` on every string of a request, whether or not the server checks it."""
SQLITE_COLUMN_LIMITS = {("format", '"int64"'), ("maximum", str(2**63 - 1)), ("minimum", str(-(2**63)))}
"""DRF derives these from the database's integer type, and the document was recorded on SQLite."""


def flatten_document(node, path=()):
    """Yield each leaf as a tuple of its keys and its value. The order of lists is ignored."""
    if isinstance(node, dict) and node:
        holds_field_names = path[-1:] == ("properties",)
        for key, value in node.items():
            if holds_field_names or key not in UNPINNED_KEYWORDS:
                yield from flatten_document(value, (*path, key))
    elif isinstance(node, list):
        for item in node:
            is_parameter = path[-1] == "parameters"
            yield from flatten_document(item, (*path, item["name"]) if is_parameter else path)
    else:
        yield (*path, json.dumps(node))


@pytest.fixture
def current_leaves(client):
    return set(flatten_document(client.get("/api/v1/openapi.json").json()))


def test_no_released_operation_parameter_or_field_has_changed(current_leaves):
    released_leaves = {leaf for leaf in flatten_document(RELEASED) if leaf[-2:] not in SQLITE_COLUMN_LIMITS}
    assert sorted(released_leaves - current_leaves) == []


def test_released_requests_have_no_new_required_input(current_leaves):
    released_leaves = set(flatten_document(RELEASED))
    released_owners = {leaf[:3] for leaf in released_leaves}  # an operation or a component
    new_leaves = [leaf for leaf in current_leaves - released_leaves if leaf[:3] in released_owners]
    required_parameters = [leaf for leaf in new_leaves if leaf[-2:] == ("required", "true")]
    required_fields = [leaf for leaf in new_leaves if leaf[2].endswith("Request") and leaf[3] == "required"]
    assert required_parameters + required_fields == []

"""The admin API rejects other roles. tests/site/test_roles.py checks every route, but on an empty database."""

import pytest


@pytest.mark.parametrize(
    ("method", "path_template"),
    [
        ("patch", "settings"),
        ("delete", "terms/{term_id}?confirm=queen"),
        ("get", "terms/{term_id}/health"),
        ("patch", "studies/1"),
        ("delete", "studies/1"),
        ("delete", "exclusions/1"),
    ],
)
def test_clients_and_editors_are_forbidden(create_api_client, client_user, editor, queen, method, path_template):
    url = "/api/v1/" + path_template.format(term_id=queen.pk)
    for user in (client_user, editor):
        send_request = getattr(create_api_client(user), method)
        assert send_request(url).status_code == 403

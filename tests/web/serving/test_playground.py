"""The playground page, and the curl command that it shows."""

import json
import shlex

from hypothesis import given
from hypothesis import strategies as st

from clearsense.web.views.serving import build_curl_command

SHELL_AND_CONTROL_CHARACTERS = "'\"$`\\!@\n\x1b\x9b "


@given(st.text() | st.text(SHELL_AND_CONTROL_CHARACTERS))
def test_curl_command_passes_any_text_as_one_shell_argument(text):
    command = build_curl_command("http://localhost/api/v1/annotate", {"text": text})

    option, body_json = shlex.split(command)[-2:]
    assert option == "--data-raw"
    assert json.loads(body_json) == {"text": text}
    assert "\x1b" not in command
    assert "\x9b" not in command


def test_playground_says_when_no_term_is_trained(client, client_user):
    client.force_login(client_user)
    assert "No term is trained yet" in client.get("/playground").text


def test_playground_escapes_html_and_reports_errors(client, client_user, trained_queen):
    client.force_login(client_user)

    def fetch_result_html(**form_data):
        return client.post("/playground", form_data).text

    result_html = fetch_result_html(text="<script>alert(1)</script> The queen took a rook")
    assert "<mark>queen</mark>" in result_html
    assert "<script>" not in result_html
    assert "mentions no trained term" in fetch_result_html(text="A king.")
    assert "not been trained with duluth1" in fetch_result_html(text="queen", provider="duluth1")
    assert "in parts" in fetch_result_html(text="queen " * 201)

"""The page that creates, lists and revokes API tokens."""

from labeling.accounts.models import Token

TOKEN_FIELDS = {"username": "search", "role": "client", "scopes": ["read"], "rate_limit": 50_000}


def test_a_secret_is_shown_once_and_works_until_it_is_revoked(admin_client, client):
    response = admin_client.post("/settings/tokens", TOKEN_FIELDS)
    secret = response.context["secret"]
    assert secret in response.text
    assert "no-store" in response["Cache-Control"]
    token = Token.objects.get()
    assert token.scopes == ["read"]
    assert token.rate_limit == 50_000

    list_html = admin_client.get("/settings/tokens").text
    assert secret not in list_html
    assert token.prefix in list_html

    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/terms", headers=headers).status_code == 200
    admin_client.post(f"/settings/tokens/{token.pk}/revoke")
    assert client.get("/api/v1/terms", headers=headers).status_code == 401


def test_an_invalid_form_creates_no_token(admin_client):
    for invalid_fields, expected_error in [
        ({"username": "admin"}, "already has the role admin"),
        ({"username": "two words"}, "Enter a valid username"),
        ({"scopes": []}, "required"),
        ({"rate_limit": 0}, "greater than or equal to 1"),
    ]:
        assert expected_error in admin_client.post("/settings/tokens", TOKEN_FIELDS | invalid_fields).text
    assert not Token.objects.exists()


def test_reloading_the_page_of_a_new_token_creates_no_second_one(admin_client):
    def load_form_fields():
        form = admin_client.get("/settings/tokens").context["form"]
        return TOKEN_FIELDS | {"submission_key": form["submission_key"].value()}

    fields = load_form_fields()
    assert "required" in admin_client.post("/settings/tokens", fields | {"scopes": []}).text  # does not use up the key
    secret = admin_client.post("/settings/tokens", fields).context["secret"]

    reloaded_html = admin_client.post("/settings/tokens", fields, follow=True).text

    assert Token.objects.count() == 1
    assert "That token exists already" in reloaded_html
    assert secret not in reloaded_html
    admin_client.post("/settings/tokens", load_form_fields())
    assert Token.objects.count() == 2


def test_reloading_the_page_of_an_invitation_is_not_an_error(admin_client):
    fields = {"username": "ana", "role": "editor", "submission_key": "key"}
    admin_client.post("/settings/people", fields)
    assert "has been invited already" in admin_client.post("/settings/people", fields, follow=True).text

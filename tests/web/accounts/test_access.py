"""Access to pages by role, the first admin's setup link, and changing a password."""

from django.test import Client
from django.urls import reverse

from labeling.accounts.models import Role, User
from labeling.accounts.services import create_setup_key
from tests.support.factories import PASSWORD

FIRST_ADMIN_FIELDS = {"username": "lead", "password1": PASSWORD, "password2": PASSWORD}


def test_an_admin_page_redirects_anonymous_users_and_rejects_editors(client, editor):
    assert client.get("/terms").url == "/login?next=/terms"
    client.force_login(editor)
    assert "not for your role" in client.get("/terms").text


def test_each_role_has_its_own_start_page(client, admin_client, editor, client_user):
    assert admin_client.get("/").url == "/terms"

    client.force_login(editor)
    assert client.get("/").url == "/judge"
    assert "/dashboard" not in client.get("/judge").text

    client.force_login(client_user)
    assert "for the API" in client.get("/").text


def test_an_htmx_request_without_a_session_reloads_the_page(client):
    response = client.get("/jobs", headers={"HX-Request": "true"})
    assert response["HX-Refresh"] == "true"


def test_the_setup_link_creates_exactly_one_admin(client, db):
    setup_url = reverse("setup", args=[create_setup_key()])
    weak_password_fields = FIRST_ADMIN_FIELDS | {"password1": "password", "password2": "password"}
    assert "too common" in client.post(setup_url, weak_password_fields).text
    assert "Add your first term" in client.post(setup_url, FIRST_ADMIN_FIELDS, follow=True).text
    assert Client().post(setup_url, FIRST_ADMIN_FIELDS | {"username": "second"}).status_code == 410
    assert list(User.objects.values_list("username", "role")) == [("lead", Role.ADMIN)]


def test_a_truncated_setup_link_creates_no_user(client, db):
    truncated_key = create_setup_key()[:-1]
    assert client.post(reverse("setup", args=[truncated_key]), FIRST_ADMIN_FIELDS).status_code == 410
    assert not User.objects.exists()


def test_a_user_can_change_the_password_and_log_out(client, editor):
    new_password = "quite another one"
    assert client.post("/login", {"username": "editor", "password": PASSWORD}).url == "/"
    fields = {"old_password": PASSWORD, "new_password1": new_password, "new_password2": new_password}
    assert "has been changed" in client.post("/password", fields, follow=True).text

    client.post("/logout")
    assert client.get("/judge").status_code == 302
    assert client.login(username="editor", password=new_password)

"""A form that is sent after the login has ended, and a form's action that is opened as a page."""

from clearsense.web.urls import urlpatterns
from tests.support.factories import PASSWORD
from tests.support.routes import list_routes

PUBLIC_ROUTES = {"login", "logout", "setup", "join"}
FORM_PAGE_URL = "http://testserver/jobs?page=1"


def test_every_post_says_that_nothing_was_saved_and_returns_to_the_form(client, admin):
    for route_name, url in list_routes(urlpatterns):
        if route_name not in PUBLIC_ROUTES:
            login_page = client.post(url, headers={"Referer": FORM_PAGE_URL}, follow=True)
            assert "Your login had ended, so nothing was saved." in login_page.text, route_name
            assert login_page.context["next"] == FORM_PAGE_URL, route_name

    credentials = {"username": admin.username, "password": PASSWORD, "next": FORM_PAGE_URL}
    assert client.post("/login", credentials).url == FORM_PAGE_URL


def test_without_a_referer_the_login_leads_to_the_start_page(client):
    assert client.post("/jobs/start").url == "/login?next=/"


def test_opening_the_action_of_a_form_explains_the_405(admin_client):
    response = admin_client.get("/jobs/start")
    assert response.status_code == 405
    assert "That address is not a page" in response.text

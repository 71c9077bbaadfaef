"""The responses to invalid requests and to a database outage."""

from django.db import OperationalError, connection
from django.test import Client


def test_client_errors_have_their_own_pages(admin_client):
    assert "no such page" in admin_client.get("/terms/999999999999999999999").text
    assert "no such page" in admin_client.get("/judge?term=queen").text
    assert "could not be read" in admin_client.post("/dashboard/policy", {"policy": "dance"}).text
    assert "form has expired" in Client(enforce_csrf_checks=True).post("/login").text


def test_a_database_outage_gives_503_without_the_host_name(admin_client):
    def fail_query(*query_arguments):
        raise OperationalError('connection to server at "db.internal" failed')

    with connection.execute_wrapper(fail_query):
        responses = [admin_client.get(url) for url in ("/terms", "/api/v1/terms")]
    for response in responses:
        assert response.status_code == 503
        assert "not available" in response.text
        assert "db.internal" not in response.text

"""The single-use links with which a user sets a password."""

from django.test import Client

from labeling.accounts.models import User

NEW_PASSWORD_FORM = {"new_password1": "a brand new phrase", "new_password2": "a brand new phrase"}


def assert_link_works_once(link):
    """Assert that `link` sets a password and logs the editor in, and that it is gone afterwards."""
    response = Client().post(link, NEW_PASSWORD_FORM, follow=True)
    final_url, _ = response.redirect_chain[-1]
    assert final_url == "/judge"
    assert Client().get(link).status_code == 410


def test_an_invitation_link_and_a_reset_link_each_work_once(admin_client):
    invitation_response = admin_client.post("/settings/people", {"username": "ann", "role": "editor"})
    assert_link_works_once(invitation_response.context["link"])

    user = User.objects.get(username="ann")
    reset_response = admin_client.post(f"/settings/people/{user.pk}", {"link": ""})
    assert_link_works_once(reset_response.context["link"])

    assert "already exists" in admin_client.post("/settings/people", {"username": "ann", "role": "editor"}).text

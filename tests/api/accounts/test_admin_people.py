"""Managing users through the API."""

from rest_framework.test import APIClient


def test_a_user_is_invited_deactivated_and_restored(admin_api):
    anonymous_client = APIClient()
    invitation = admin_api.post("people", {"username": "night-shift"}, expected_status=201)
    user_path = f"people/{invitation['id']}"
    assert anonymous_client.get(invitation["link"]).status_code == 200
    admin_api.post("people", {"username": "night-shift"}, expected_status=400)  # the username is taken

    admin_api.post(f"{user_path}/deactivate")
    assert admin_api.list_values("people?is_active=false", "username") == ["night-shift"]

    assert admin_api.post(f"{user_path}/restore")["is_active"]
    new_link = admin_api.post(f"{user_path}/link")["link"]
    assert anonymous_client.get(new_link).status_code == 200


def test_admins_cannot_deactivate_themselves(admin_api, admin):
    admin_api.post(f"people/{admin.pk}/deactivate", expected_status=400)

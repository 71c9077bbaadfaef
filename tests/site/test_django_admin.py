"""Access to Django's admin site, and the pages of every model that is registered there."""

from clearsense.admin import site


def test_an_editor_is_redirected_from_the_admin_site(client, editor):
    client.force_login(editor)
    assert client.get("/admin/").status_code == 302


def test_an_admin_can_view_every_model_but_not_delete_what_labels_or_answers_depend_on(admin_client, trained_queen):
    for model in site._registry:
        list_url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert admin_client.get(list_url).status_code == 200
        if row := model.objects.first():
            assert admin_client.get(f"{list_url}{row.pk}/change/").status_code == 200

    for path in (
        f"inventory/term/{trained_queen.pk}",
        f"inventory/meaning/{trained_queen.target_id}",
        f"serving/modelversion/{trained_queen.versions.first().pk}",
        f"corpus/hit/{trained_queen.hits.first().pk}",
    ):
        assert admin_client.post(f"/admin/{path}/delete/", {"post": "yes"}).status_code == 403

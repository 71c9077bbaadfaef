"""The review page, and the form that rules on one context."""

from labeling.corpus.models import Context
from labeling.inventory.models import Meaning
from labeling.inventory.services import save_meaning
from labeling.judging.models import Judgment
from tests.support import factories
from tests.support.judging import judge_context


def test_the_review_page_takes_a_kind_and_filters(admin_client, queen):
    assert 'data-kind="disputes"' in admin_client.get("/studies/disputes", {"study": ""}).text
    html = admin_client.get("/studies/review", {"kind": "errors", "term": queen.pk}).text
    assert "can only move the accuracy up" in html
    assert f'data-term="{queen.pk}"' in html
    for query in ({"kind": "unknown"}, {"study": "not an id"}):
        assert admin_client.get("/studies/review", query).status_code == 404


def test_the_ruling_form_shows_whole_names_and_saves_a_reason(admin_client, queen, editor):
    long_name = "A female monarch who rules a kingdom in her own right"
    meaning = save_meaning(Meaning(term=queen, name=long_name))
    context = factories.create_context(queen, "queen")
    judge_context(editor, context, "other")
    assert f"{long_name}</label>" in admin_client.get("/studies/history").text

    url = f"/studies/contexts/{context.pk}"
    admin_client.post(url, {"choice": meaning.pk, "reason": "She reigns."})
    admin_client.post(url, {"choice": "keep", "gold": "on"})

    assert Context.objects.values_list("meanings", "gold").get() == ([meaning.pk], True)
    assert list(Judgment.objects.filter(kind="ruling").order_by("id").values_list("note", flat=True)) == [
        "She reigns.",
        "",
    ]


def test_a_ruling_after_the_login_has_ended_leads_back_to_its_page(client, admin, queen):
    url = f"/studies/contexts/{factories.create_context(queen, 'queen').pk}"
    login_url = client.post(url, {"choice": "other"}, headers={"Referer": "http://testserver/studies/history"}).url

    response = client.post(login_url, {"username": admin.username, "password": factories.PASSWORD}, follow=True)

    assert (response.status_code, response.request["PATH_INFO"]) == (200, "/studies/history")
    assert not Judgment.objects.exists()

"""The overview and the list of terms, in Chromium."""

import pytest
from playwright.sync_api import expect

from labeling.accounts.services import update_site_settings
from tests.support import factories
from tests.support.evaluation import CORRECTLY_PREDICTED, WRONGLY_PREDICTED, create_scored_term
from tests.support.pages import click_button

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def admin_page(page, live_server, admin_client):
    page.context.add_cookies([{"name": "sessionid", "value": admin_client.session.session_key, "url": live_server.url}])
    yield page
    page.context.close()  # a later request would race with the flush of the test database


def test_the_target_is_set_in_place_and_filters_apply_on_change(admin_page, live_server):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    create_scored_term([CORRECTLY_PREDICTED] * 20)
    create_scored_term([WRONGLY_PREDICTED] * 6, name="mole")
    admin_page.goto(f"{live_server.url}/dashboard")
    expect(admin_page.get_by_role("rowheader", name="queen")).to_be_in_viewport()

    admin_page.get_by_label("Target", exact=True).fill("70")
    click_button(admin_page, "Set the target")
    expect(admin_page.get_by_text("1 pass, 1 fail, 0 undecided")).to_be_visible()

    admin_page.get_by_label("Verdict").select_option("fail")
    expect(admin_page.get_by_role("rowheader")).to_have_text(["mole"])


def test_a_long_unbroken_name_does_not_widen_the_list_of_terms(admin_page, live_server):
    factories.create_term("W" * 200, {"M" * 200: []}, category="C" * 100)
    admin_page.goto(f"{live_server.url}/terms")

    table_width = admin_page.get_by_role("table").bounding_box()["width"]
    assert admin_page.get_by_role("rowheader").bounding_box()["width"] < table_width / 3
    expect(admin_page.get_by_role("button", name="Train", exact=True)).to_be_in_viewport(ratio=1)

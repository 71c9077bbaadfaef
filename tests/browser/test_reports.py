"""Previewing, saving, opening and printing reports in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from labeling.accounts.services import update_site_settings
from labeling.evaluation.models import MAX_REPORT_NAME_LENGTH, Report
from tests.support import factories
from tests.support.evaluation import CORRECTLY_PREDICTED, WRONGLY_PREDICTED, create_scored_term
from tests.support.pages import click_button, click_link, log_in

pytestmark = pytest.mark.django_db(transaction=True)

PIXELS_PER_MILLIMETRE = 96 / 25.4
# The area inside the margins of `@page` that both papers offer: the width of A4, and the height of US Letter.
PRINTABLE_SIZE = {"width": round(178 * PIXELS_PER_MILLIMETRE), "height": round(248 * PIXELS_PER_MILLIMETRE)}
LONGEST_NOTE = "\n".join(["Word went here " * 6 + "and then."] * 5 + ["Word went here " * 13])


def test_a_report_is_previewed_and_saved_at_once_and_then_opened(page, live_server, admin):
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    page.goto(f"{live_server.url}/dashboard/reports")
    log_in(page, admin.username)
    page.get_by_label("Your note").fill("Wait a week.")

    with page.expect_popup() as popup:
        click_button(page, "Preview")
    expect(popup.value.locator(".note")).to_have_text("Wait a week.")
    click_button(page, "Save the report")
    click_link(page, "Open it")

    expect(page.locator(".note")).to_have_text("Wait a week.")
    page.context.close()


@pytest.mark.parametrize("fields", [{}, {"name": ("Long Name " * 20)[:MAX_REPORT_NAME_LENGTH], "note": LONGEST_NOTE}])
def test_the_summary_fits_on_one_printed_page(page, admin_client, fields):
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    for number in range(20):
        factories.create_term(f"term {number}", {})
    update_site_settings(has_demo=True)
    page.set_content(admin_client.post("/dashboard/reports/preview", fields).text)
    page.set_viewport_size(PRINTABLE_SIZE)
    page.emulate_media(media="print")

    assert page.locator(".first-page").bounding_box()["height"] <= PRINTABLE_SIZE["height"]
    assert page.locator(".first-page .verdicts").bounding_box()["width"] <= PRINTABLE_SIZE["width"]


def test_a_report_stored_as_a_copy_of_the_dashboards_opens_with_its_charts(page, live_server, admin):
    figure = {"data": [{"type": "bar", "x": ["queen"], "y": [0.9]}], "layout": {}}
    body = f'<div data-chart role="img"></div>\n<script type="application/json">{json.dumps(figure)}</script>'
    report = Report.objects.create(name="Before the launch", body=body)

    page.goto(f"{live_server.url}/dashboard/reports/{report.pk}/view")
    log_in(page, admin.username)

    expect(page.get_by_role("heading")).to_have_text("Before the launch")
    expect(page.locator("[data-chart] .bars path")).to_be_visible()
    page.context.close()

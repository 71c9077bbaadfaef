"""Every page in the URL configuration fits the viewport and is accessible: narrow and wide, light and dark."""

from io import BytesIO

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.urls import reverse
from playwright.sync_api import expect

from clearsense.web.urls import urlpatterns
from labeling.accounts.models import Role, User
from labeling.accounts.services import create_password_key, issue_token
from labeling.evaluation.metrics import EvaluationFilter
from labeling.experiments.services import start_experiment
from labeling.jobs.models import Job
from labeling.judging.models import Study
from labeling.judging.services.feedback import submit_feedback
from labeling.judging.services.judgments import save_judgment, save_ruling
from labeling.serving.models import ModelVersion
from labeling.tagging.services import start_tagging
from labeling.workflows.jobs import claim_and_run_job
from labeling.workflows.studies import save_study_and_start_training
from tests.support import factories
from tests.support.jobs import run_job_inline
from tests.support.routes import list_routes

pytestmark = pytest.mark.django_db(transaction=True)

UNBREAKABLE_NAME = "a.name.with.nowhere.to.break.the.line@a.long.domain.example.org"
DESKTOP_WIDTH_PIXELS = 1280
MOBILE_WIDTH_PIXELS = 360
HEIGHT_PIXELS = 800
# A theme changes only colours, so two combinations of width and theme cover all four.
COLOR_SCHEMES_BY_WIDTH = {DESKTOP_WIDTH_PIXELS: "light", MOBILE_WIDTH_PIXELS: "dark"}
FILE_ROUTES = ("report", "report-view", "tagging-download")
AUTHENTICATION_ROUTES = ("login", "logout", "join", "setup")

LIST_VIOLATIONS_SCRIPT = """async (checkAllRules) => {
  const runOnly = checkAllRules ? ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] : "color-contrast";
  const { violations } = await axe.run({ resultTypes: ["violations"], selectors: false, preload: false, runOnly });
  const seriousViolations = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return seriousViolations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}"""
CHARTS_FIT_SCRIPT = "() => [...document.querySelectorAll('.main-svg')].every((chart) => chart.clientWidth < innerWidth)"
PAGE_FITS_SCRIPT = "document.documentElement.scrollWidth <= innerWidth"
RECORD_SUBMISSIONS_SCRIPT = """addEventListener("submit", (event) => {
  (window.submissionsAllowed ??= []).push(!event.defaultPrevented);
  event.preventDefault();  // the page stays, as it does while a slow server answers
})"""


@pytest.fixture
def url_arguments(trained_queen, admin, editor, client_user):
    """A value for each URL parameter. The fixture also creates the rows that give every page something to show."""
    term = trained_queen
    meaning = term.meanings.first()
    other_editor = User.objects.create_user(UNBREAKABLE_NAME, role=Role.EDITOR)
    new_study = Study(name=UNBREAKABLE_NAME, overlap=2, guidelines="Be brief.")
    study = save_study_and_start_training(new_study, [term], [editor, other_editor])

    contexts = list(term.contexts.filter(waiting=True, split="test")[:4])
    choice_pairs = [(meaning.pk, meaning.pk), (meaning.pk, "cannot tell"), ("other", "other"), ("other", meaning.pk)]
    for context, choices in zip(contexts, choice_pairs, strict=True):
        for user, choice in zip((editor, other_editor), choices, strict=True):
            save_judgment(user, context.pk, choice, key=str(context.pk), note=UNBREAKABLE_NAME, seconds=2)
    save_ruling(admin, contexts[-1].pk, meaning.pk, gold=True)
    submit_feedback(client_user, {"term": "queen", "context": f"The queen of {UNBREAKABLE_NAME}", "meaning": "other"})
    issue_token(UNBREAKABLE_NAME, role=None)

    run_job_inline("train", term, provider="naive-bayes")
    start_experiment(EvaluationFilter(), "noise")
    for job in Job.objects.filter(state="queued"):
        claim_and_run_job(job.pk)
    term_without_meanings = factories.create_term(UNBREAKABLE_NAME, {})
    assert run_job_inline("train", term_without_meanings).state == "failed"
    start_tagging(f"{UNBREAKABLE_NAME}.csv", BytesIO(b"term,context\nqueen,a pawn"))
    return {
        "term_id": term.pk,
        "meaning_id": meaning.pk,
        "document_id": term.hits.first().document_id,
        "context_id": contexts[0].pk,
        "study_id": study.pk,
    }


def copy_session_to_browser(client, page, live_server):
    """Log the browser of `page` in with the session of the Django test `client`."""
    page.context.add_cookies([{"name": "sessionid", "value": client.session.session_key, "url": live_server.url}])


def list_page_urls(client, url_arguments):
    """Return the URL of every route that gives `client` a whole HTML page, except `AUTHENTICATION_ROUTES`.

    Form actions, downloads and the fragments that htmx fetches are not pages.
    """
    first_version, second_version = ModelVersion.objects.filter(term=url_arguments["term_id"], mode="m-way")[:2]
    query_strings = {"version-compare": f"?before={first_version.pk}&after={second_version.pk}"}
    page_urls = []
    for route_name, path in list_routes(urlpatterns, url_arguments):
        if route_name in AUTHENTICATION_ROUTES:
            continue
        url = path + query_strings.get(route_name, "")
        response = client.get(url)
        # A 404 would mean that `url_arguments` lacks a value, and that a page goes unchecked.
        assert response.status_code in (200, 204, 301, 302, 405) or route_name in FILE_ROUTES, url
        if response.status_code == 200 and not response.has_header("Content-Disposition") and "<main" in response.text:
            page_urls.append(url)
    return page_urls


def find_layout_problems(page):
    """Return a description of each serious accessibility violation and horizontal overflow of `page`, at each width."""
    page.evaluate(AXE_SCRIPT)
    # Starting with the width at which the previous page ended saves a redraw.
    current_width = page.viewport_size["width"]
    widths = sorted(COLOR_SCHEMES_BY_WIDTH, key=lambda width: width != current_width)
    descriptions = []
    for width in widths:
        color_scheme = COLOR_SCHEMES_BY_WIDTH[width]
        page.set_viewport_size({"width": width, "height": HEIGHT_PIXELS})
        page.emulate_media(color_scheme=color_scheme)
        page.wait_for_function(CHARTS_FIT_SCRIPT)  # charts resize asynchronously
        check_all_rules = width == MOBILE_WIDTH_PIXELS
        problems = page.evaluate(LIST_VIOLATIONS_SCRIPT, check_all_rules)
        if not page.evaluate(PAGE_FITS_SCRIPT):
            problems.append("overflow")
        descriptions += [f"{page.url}, {width} px, {color_scheme}: {problem}" for problem in problems]
    return descriptions


def test_a_double_click_submits_a_form_once(page, live_server, admin_client):
    copy_session_to_browser(admin_client, page, live_server)
    page.goto(live_server.url + reverse("tokens"))
    page.get_by_label("Name").fill("search")
    page.evaluate(RECORD_SUBMISSIONS_SCRIPT)
    page.get_by_role("button", name="Create").dblclick()
    assert page.evaluate("submissionsAllowed") == [True, False]
    page.context.close()


def test_every_page_fits_and_is_accessible(page, live_server, url_arguments, admin_client, editor):
    admin_client.post(reverse("reports"))  # saves a report for the list of reports
    page_urls = list_page_urls(admin_client, url_arguments)
    assert {reverse("disputes"), reverse("dashboard-serve")} < set(page_urls)
    page_urls += [
        reverse("login"),
        reverse("join", args=[create_password_key(editor)]),
        reverse("setup", args=["invalid-key"]),
        "/no-such-page",
    ]

    copy_session_to_browser(admin_client, page, live_server)
    problems = []
    for url in page_urls:
        page.goto(live_server.url + url)
        expect(page.locator("#loading")).to_be_hidden()
        problems += find_layout_problems(page)

    # On a narrow screen, the navigation is behind a menu button.
    page.goto(live_server.url + reverse("terms"))
    page.set_viewport_size({"width": MOBILE_WIDTH_PIXELS, "height": HEIGHT_PIXELS})
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")
    page.context.close()  # a later request would race with the flush of the test database
    assert not problems, "\n".join(problems)

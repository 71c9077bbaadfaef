"""Tests of saved reports."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from bs4 import BeautifulSoup
from django.urls import reverse

from clearsense.dashboards import reports
from clearsense.templatetags.durations import format_duration
from labeling.accounts.services import update_site_settings
from labeling.corpus.models import TestSet
from labeling.evaluation import report_figures
from labeling.evaluation.models import Report, Run
from labeling.evaluation.report_figures import ReportSelection, load_report_figures
from labeling.inventory.models import Term
from labeling.judging.models import Judgment, Study
from labeling.judging.services.studies import save_study
from labeling.serving.policy import Policy, set_policy
from labeling.workflows.jobs import claim_and_run_job
from labeling.workflows.meanings import merge_meanings
from tests.support import factories
from tests.support.evaluation import (
    CHESS_WORDS,
    CORRECTLY_PREDICTED,
    WRONGLY_PREDICTED,
    ContextSpec,
    create_scored_term,
)
from tests.support.jobs import run_job_inline

REPORTS_URL = "/dashboard/reports"


def get_text(element):
    return " ".join(element.get_text(" ").split())


@pytest.fixture
def save_report(admin_client):
    """A function that saves a report with the given form fields, and returns its parsed download."""

    def save(**fields):
        assert admin_client.post(REPORTS_URL, fields).status_code == 302
        response = admin_client.get(reverse("report", args=[Report.objects.first().pk]))
        return BeautifulSoup(response.text, "html.parser")

    return save


def test_the_first_page_has_the_note_and_the_verdicts_with_the_weakest_first(save_report):
    create_scored_term([CORRECTLY_PREDICTED] * 45, name="bishop")
    create_scored_term([CORRECTLY_PREDICTED] * 2, name="king")
    create_scored_term([CORRECTLY_PREDICTED] + [WRONGLY_PREDICTED] * 9, name="rook")
    factories.create_term("<i>pawn", {})

    report = save_report(note="Ship <b>bishop</b>.")

    first_page = report.select_one(".first-page")
    rows = [[get_text(cell) for cell in row] for row in first_page.select("tbody tr")]
    assert [(row[0], row[1], row[3], row[6]) for row in rows] == [
        ("rook", "Fail", "10.0%", "10"),
        ("king", "Undecided", "100.0%", "2"),
        ("<i>pawn", "Undecided", "–", "0"),
        ("bishop", "Pass", "100.0%", "45"),
    ]
    for expected_text in ("1 of 4 terms is ready to ship", "By admin,", "Ship <b>bishop</b>.", "always answers"):
        assert expected_text in get_text(first_page)
    assert [path["d"] for path in first_page.select("tr.fail path")[1:]] == ["M90 0v2", "M10 1h0"]
    assert len(report.select("figure")) == report_figures.MAX_ERROR_EXAMPLES_PER_TERM
    assert "editors chose “Band”, and the model answered “Chess”" in get_text(report.figure)
    assert not report.select("script, link, img, [src], [href], .appendix")


def test_agreement_and_hours_count_people_and_the_overlap_of_the_study(editor, second_editor):
    term = create_scored_term([CORRECTLY_PREDICTED] * 4)
    band, chess = term.meanings.all()
    contexts = term.contexts.filter(split="test").order_by("id")
    answers = [(chess, False), (chess, False), (band, False), (band, True)]
    for context, (second_meaning, by_program) in zip(contexts, answers, strict=True):
        fields = {"context": context, "key": context.pk, "verdict": "meaning", "seconds": 36}
        Judgment.objects.create(editor=editor, meanings=[chess.pk], **fields)
        Judgment.objects.create(editor=second_editor, meanings=[second_meaning.pk], by_program=by_program, **fields)

    figures = load_report_figures(ReportSelection())
    save_study(Study(name="Pairs", overlap=2), [term], [])
    overlap_figures = load_report_figures(ReportSelection())

    assert figures.agreement == (3, 2)
    assert figures.spent_effort == (7, pytest.approx(0.07))
    judgment_count = figures.verdicts[0].judgments_needed / (1 - figures.pace.cannot_tell_share)
    assert figures.remaining_effort.hours == pytest.approx(judgment_count * figures.pace.seconds_per_judgment / 3600)
    assert overlap_figures.remaining_effort.judgment_count == pytest.approx(2 * judgment_count, abs=1)


def test_abstentions_are_stated_with_the_policy_and_are_not_examples_of_errors(save_report):
    create_scored_term([CORRECTLY_PREDICTED, ContextSpec("", label="Chess"), ContextSpec("", label="Band")])
    set_policy(Policy("confident", "naive-bayes", 3))
    report = save_report()
    assert "answers only if it is at least 75.0% sure" in get_text(report)
    assert "It gave no answer to 2 of 3 judged examples" in get_text(report)
    assert not report.select("figure")


def test_each_term_is_on_its_deciding_test_set_unless_one_is_chosen(save_report):
    queen = create_scored_term([CORRECTLY_PREDICTED])
    create_scored_term([CORRECTLY_PREDICTED], name="rook")
    for _ in range(2):
        factories.create_context(queen, f"queen {CHESS_WORDS}", "Band", test_set="second")
    run_job_inline("train", queen, provider="naive-bayes")
    Term.objects.filter(pk=queen.pk).update(category="Games")

    default_report = save_report()
    chosen_report = save_report(set=TestSet.objects.get(name="first").pk, category="Games", language="en")

    assert [get_text(name) for name in default_report.select("tbody th")] == ["queen 1", "rook 2"]
    assert get_text(default_report.select_one(".method li")).startswith("“second”, for 1 term")
    assert "test set “first” category “Games” language “en”" in get_text(chosen_report.header)
    assert chosen_report.h1.text.startswith("Accuracy report, first, Games, en, ")
    [row] = chosen_report.select("tbody tr")
    assert get_text(row).startswith("queen Undecided 100.0%")


def test_the_first_page_warns_of_the_demo_and_of_a_test_set_found_by_seed_phrases(save_report, judged_queen):
    update_site_settings(has_demo=True)
    text = get_text(save_report().select_one(".first-page"))
    assert "Figures on them say nothing about real text" in text
    assert "1 term is measured on examples that were found by their keywords" in text


def test_a_thousand_terms_are_summarized_and_stay_under_500_kilobytes(save_report, monkeypatch):
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])
    figures = load_report_figures(ReportSelection())
    verdicts = [replace(figures.verdicts[0], term_name=f"{number} {'語' * 190}") for number in range(1000)]
    monkeypatch.setattr(reports, "load_report_figures", lambda _: replace(figures, verdicts=verdicts))

    report = save_report()

    assert len(Report.objects.get().body.encode()) < 500_000
    assert len(report.select(".first-page tbody tr")) == 5
    assert len(report.select(".appendix tbody tr")) == 1000


def test_the_preview_is_what_is_saved_and_opens_in_the_browser(admin_client, monkeypatch):
    create_scored_term([WRONGLY_PREDICTED])
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2027, 1, 8, 9, 30, tzinfo=UTC))
    preview = admin_client.post(reverse("report-preview"), {"note": "Wait."})
    assert not Report.objects.exists()

    admin_client.post(REPORTS_URL, {"note": "Wait."})

    report = Report.objects.get()
    assert report.name == "Accuracy report, 2027-01-08 09:30"
    opened = admin_client.get(reverse("report-view", args=[report.pk]))
    downloaded = admin_client.get(reverse("report", args=[report.pk]))
    assert preview.text == opened.text == downloaded.text
    assert "Content-Disposition" not in opened
    assert opened["Content-Security-Policy"] == reports.CONTENT_SECURITY_POLICY
    assert downloaded["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize("route_name", ["reports", "report-preview"])
def test_incomplete_scoring_refuses_the_report_and_keeps_the_note(admin_client, route_name):
    create_scored_term([CORRECTLY_PREDICTED])
    Run.objects.all().delete()
    html = admin_client.post(reverse(route_name), {"note": "My note"}).text
    assert "Scoring is incomplete. Terms left: 1." in html
    assert "My note</textarea>" in html
    assert not Report.objects.exists()


def test_a_model_published_while_the_verdicts_are_read_refuses_the_report(admin_client, monkeypatch):
    create_scored_term([CORRECTLY_PREDICTED])
    Run.objects.all().delete()
    monkeypatch.setattr("labeling.evaluation.verdicts.filter_unscored_parts", lambda parts, only_active: parts.none())
    assert "Scoring is incomplete" in admin_client.post(REPORTS_URL).text


def test_the_api_takes_a_note_and_a_provider(create_api_client, admin):
    api_client = create_api_client(admin)
    assert api_client.post("/api/v1/reports", {"name": "Empty"}).status_code == 404
    create_scored_term([CORRECTLY_PREDICTED, WRONGLY_PREDICTED])

    saved = api_client.post(
        "/api/v1/reports?test_set=first&provider=naive-bayes", {"name": "A", "note": "Wait."}
    ).json()

    assert saved["note"] == "Wait."
    text = get_text(BeautifulSoup(api_client.get(f"/api/v1/reports/{saved['id']}").text, "html.parser"))
    assert "Wait." in text
    assert "“naive-bayes” is right on 1 of 2 judged examples of the test set “first”" in text
    assert api_client.post("/api/v1/reports?provider=lda", {"name": "B"}).status_code == 404
    for note in ("x" * 701, "x\n" * 7):
        assert "Shorten the note" in api_client.post("/api/v1/reports", {"name": "C", "note": note}).text


def test_deleting_a_report_keeps_the_others(admin_client):
    Report.objects.create(name="Kept")
    mistake = Report.objects.create(name="Mistake")
    admin_client.post(reverse("report-delete", args=[mistake.pk]))
    assert [report.name for report in admin_client.get(REPORTS_URL).context["page"]] == ["Kept"]


def test_a_report_is_unaffected_by_later_changes(admin_client, judged_queen):
    admin_client.post(REPORTS_URL, {"name": "<b>Week 1"})
    url = reverse("report", args=[Report.objects.get().pk])
    original_html = admin_client.get(url).text
    assert "&lt;b&gt;Week 1" in original_html

    band, chess = judged_queen.meanings.all()
    merge_meanings(band, into=chess)
    claim_and_run_job(judged_queen.jobs.first().pk)
    assert admin_client.get(url).text == original_html


@pytest.mark.parametrize(
    ("hours", "expected_text"),
    [(0, "0 minutes"), (0.001, "1 minute"), (0.999, "1 hour"), (1.54, "1.5 hours"), (1234.4, "1,234 hours")],
)
def test_durations_are_rounded_to_what_a_reader_needs(hours, expected_text):
    assert format_duration(hours) == expected_text

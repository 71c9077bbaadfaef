"""The overview, and the verdict and next action that it shares with the list of terms and each term's page."""

import csv
import io

import pytest

from labeling.accounts.models import SiteSettings
from labeling.accounts.services import update_site_settings
from labeling.corpus.models import TestSet, Verdict
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Term
from labeling.inventory.services import update_term
from labeling.judging.effort import ASSUMED_PACE, estimate_effort
from labeling.judging.models import Study
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.evaluation import (
    BAND_WORDS,
    CHESS_WORDS,
    CORRECTLY_PREDICTED,
    WRONGLY_PREDICTED,
    ContextSpec,
    create_scored_term,
)
from tests.support.jobs import run_job_inline, run_queued_jobs

UNJUDGED = ContextSpec(BAND_WORDS)
PASSING = [CORRECTLY_PREDICTED] * 40
FAILING = [WRONGLY_PREDICTED] * 6
UNDECIDED = [CORRECTLY_PREDICTED] * 5 + [UNJUDGED] * 3


@pytest.fixture(autouse=True)
def _use_a_quick_provider(db):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])


@pytest.fixture
def three_terms():
    """A passing, a failing and an undecided term."""
    return [
        create_scored_term(PASSING, name="apple"),
        create_scored_term(FAILING, name="mole"),
        create_scored_term(UNDECIDED, name="crane"),
    ]


def get_text(client, url, **parameters):
    return " ".join(client.get(url, parameters).text.split())


def get_next_step(client, term):
    """Return the next step of `term`, which must be the same on all three pages."""
    rows = [client.get(url).context["rows"][0] for url in ("/dashboard", "/terms")]
    rows.append(client.get(f"/terms/{term.pk}").context["row"])
    [next_step] = {row.next_step for row in rows}
    return next_step


def list_term_names(client, **parameters):
    return [row.verdict.term_name for row in client.get("/dashboard", parameters).context["rows"]]


def test_the_summary_totals_the_verdicts_and_the_remaining_work(admin_client, three_terms):
    response = admin_client.get("/dashboard")

    summary = response.context["summary"]
    assert (summary.pass_count, summary.fail_count, summary.undecided_count) == (1, 1, 1)
    judgments_needed = response.context["rows"][1].verdict.judgments_needed
    assert summary.remaining_effort == estimate_effort(judgments_needed, Study(), ASSUMED_PACE)
    assert "Callers get <strong>88.2%</strong> right: 45 of 51 in “first”" in get_text(admin_client, "/dashboard")
    assert list_term_names(admin_client) == ["mole", "crane", "apple"]
    assert "naive-bayes" not in response.text.partition("How to read this")[0]


def test_the_study_button_names_the_undecided_terms_that_are_in_no_study(admin_client, three_terms):
    crane = three_terms[2]
    assert admin_client.get("/dashboard").context["study_link"].url == f"/studies/new?goal=verdict&term={crane.pk}"

    save_study(Study(name="First"), [crane], [])

    assert admin_client.get("/dashboard").context["study_link"] == ("See the studies", "/studies")


def test_filters_apply_to_the_rows_and_the_download(admin_client, three_terms):
    apple, mole, _ = three_terms
    update_term(mole.pk, {"category": "Animals", "target": mole.meanings.get(name="Band")})
    second_set = factories.create_context(apple, f"apple {CHESS_WORDS}", "Band", test_set="second").test_set
    run_job_inline("score", apple)

    assert list_term_names(admin_client, verdict="pass") == ["apple"]
    assert list_term_names(admin_client, category="Animals") == ["mole"]
    assert list_term_names(admin_client, set=second_set.pk) == ["apple"]
    assert "0 of 1" in get_text(admin_client, f"/terms/{apple.pk}", set=second_set.pk)
    assert "No term matches" in get_text(admin_client, "/dashboard", category="Birds")
    for parameters in ({"verdict": "maybe"}, {"set": 10**30}, {"category": "\0"}):
        assert admin_client.get("/dashboard", parameters).status_code == 404

    download = admin_client.get("/dashboard", {"csv": "verdicts", "verdict": "fail"}).content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(download))
    assert row.items() >= {"term": "mole", "n": "6", "target_meaning": "Band", "precision": ""}.items()
    assert float(row["recall"]) == 0


def test_the_interval_is_drawn_on_a_scale_from_half_to_all(admin_client):
    term = create_scored_term([CORRECTLY_PREDICTED] * 3 + [WRONGLY_PREDICTED])
    for url in ("/dashboard", "/terms", f"/terms/{term.pk}"):
        html = get_text(admin_client, url)
        assert '<line class="target" x1="80.0%"' in html
        assert '<circle cx="50.0%"' in html
        assert "3 of 4" in html


def test_a_test_set_that_seed_phrases_chose_is_flagged(admin_client):
    create_scored_term(UNDECIDED)
    assert "Chosen by seed phrases" not in get_text(admin_client, "/dashboard")

    TestSet.objects.update(kind=TestSet.Kind.SEEDS)

    html = get_text(admin_client, "/dashboard")
    assert "Chosen by seed phrases" in html
    assert "real text is probably harder" in html


@pytest.mark.parametrize(
    ("test_contexts", "expected_action", "expected_html"),
    [
        (PASSING, None, "It passes"),
        (
            UNDECIDED,
            "judge more",
            '/judge?term={term_id}&amp;test_set={set_id}" aria-describedby="term-{term_id}">Judge 3',
        ),
        ([CORRECTLY_PREDICTED], "import test examples", "/import?kind=examples&amp;split=test&amp;test_set=first"),
        ([*FAILING, UNJUDGED], "import examples", "review?kind=errors&amp;term={term_id}&amp;test_set={set_id}"),
        ([ContextSpec(CHESS_WORDS, label="other")] * 6, "add a meaning", "Editors chose “other” for 6 of 6"),
    ],
)
def test_the_next_action_follows_the_verdict(admin_client, test_contexts, expected_action, expected_html):
    term = create_scored_term(test_contexts)

    assert get_next_step(admin_client, term).action == expected_action
    expected_html = expected_html.format(term_id=term.pk, set_id=TestSet.objects.get().pk)
    assert expected_html in get_text(admin_client, f"/terms/{term.pk}")


def test_an_untrained_term_is_offered_training(admin_client, queen):
    factories.create_context(queen, "queen rook", "Chess")
    assert get_next_step(admin_client, queen).action == "train"
    assert "Train all" in get_text(admin_client, "/dashboard")


def test_disputes_are_settled_when_nothing_is_left_to_judge(admin_client):
    term = create_scored_term(UNDECIDED)
    term.contexts.filter(split="test", verdict="").update(verdict=Verdict.DISPUTED, waiting=False)
    invalidate_terms([term.pk], Change.TEST_LABELS)

    assert get_next_step(admin_client, term).action == "settle disputes"
    assert ">Settle 3 disputes<" in get_text(admin_client, "/dashboard")


def test_judging_is_not_offered_if_the_study_does_not_offer_the_contexts(admin_client):
    term = create_scored_term(UNDECIDED)
    save_study(Study(name="Improving", work=Study.Work.IMPROVE), [term], [])
    assert get_next_step(admin_client, term).action == "review the study"


def test_contexts_are_added_until_the_documents_run_out(admin_client, queen):
    update_site_settings(natural_contexts=2)
    factories.create_queen_documents()
    run_job_inline("collect and train", queen)
    natural_contexts = queen.contexts.filter(test_set__kind=TestSet.Kind.NATURAL)

    def label_natural_contexts():
        natural_contexts.update(verdict=Verdict.CANNOT_TELL, waiting=False)
        invalidate_terms([queen.pk], Change.TEST_LABELS)

    def add_contexts(count):
        admin_client.post(f"/terms/{queen.pk}/contexts", {"count": count})
        run_queued_jobs()

    label_natural_contexts()
    assert get_next_step(admin_client, queen).action == "add contexts"

    add_contexts(3)
    assert natural_contexts.count() == 5
    assert get_next_step(admin_client, queen)[::2] == ("judge more", 3)

    for expected_state in ("done", "failed"):
        add_contexts(1000)
        label_natural_contexts()
        assert queen.jobs.first().state == expected_state
        assert get_next_step(admin_client, queen).action == "import documents"


def test_a_term_has_its_own_target_or_the_sites(admin_client):
    term = create_scored_term([CORRECTLY_PREDICTED] * 20)

    def get_target_and_outcome():
        verdict = admin_client.get("/dashboard").context["rows"][0].verdict
        return verdict.target_accuracy, verdict.outcome

    admin_client.post("/dashboard/target", {"target_percent": "70"})
    assert get_target_and_outcome() == (0.7, "pass")
    admin_client.post(f"/terms/{term.pk}/target", {"target_percent": "99.9"})
    assert get_target_and_outcome() == (0.999, "undecided")
    admin_client.post(f"/terms/{term.pk}/target", {"target_percent": ""})
    assert get_target_and_outcome() == (0.7, "pass")


@pytest.mark.parametrize("percent", ["", "0.9", "100", "nan", "high"])
def test_an_invalid_site_target_is_refused(admin_client, percent):
    response = admin_client.post("/dashboard/target", {"target_percent": percent}, follow=True)
    assert "Give a target accuracy from 50 to 99.9 percent." in response.text
    assert SiteSettings.load().target_accuracy == 0.9


def test_a_term_is_held_back_until_a_page_shows_that_it_passes(admin_client):
    term = create_scored_term(UNDECIDED)

    admin_client.post(f"/terms/{term.pk}/hold-back")
    for url in ("/dashboard", "/terms", f"/terms/{term.pk}"):
        assert "Held back from callers" in get_text(admin_client, url)
    assert admin_client.get("/dashboard").context["summary"].accuracies == []

    for number in range(35):
        factories.create_context(term, f"queen {CHESS_WORDS} {number}", "Chess", test_set="first")
    run_job_inline("score", term)
    assert "Held back from callers" not in get_text(admin_client, f"/terms/{term.pk}")
    assert not Term.objects.get().is_withheld


def test_a_held_back_term_can_be_served_at_once(admin_client, queen):
    admin_client.post(f"/terms/{queen.pk}/hold-back")
    admin_client.post(f"/terms/{queen.pk}/hold-back", {"serve": ""})
    assert not Term.objects.get().is_withheld


def test_empty_panels_are_hidden(admin_client):
    assert "Nothing to measure yet" in get_text(admin_client, "/dashboard")
    term = create_scored_term([UNJUDGED])
    html = get_text(admin_client, f"/terms/{term.pk}")
    assert "Each meaning" not in html
    assert "Wrong answers" not in html

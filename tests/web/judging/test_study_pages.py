"""The admins' pages for studies, quality, history and feedback."""

import re
from html import unescape

import pytest

from labeling.corpus.models import Context
from labeling.judging.models import Study
from labeling.judging.services.feedback import submit_feedback
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import retire_meaning
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context


@pytest.mark.slow
def test_an_admin_creates_a_study_and_rules_on_a_dispute(admin_client, queen, editor, second_editor):
    form_data = {
        "name": "Spring",
        "work": "measure",
        "terms": [queen.pk],
        "overlap": 2,
        "overlap_percent": 100,
        "gold_percent": 0,
    }
    assert "Saved “Spring”" in admin_client.post("/studies/new", form_data, follow=True).text
    assert "No second opinions yet" in admin_client.get("/studies/quality").text

    context = factories.create_context(queen, "<b>queen</b>", test_set="set")
    judge_context(editor, context, "other", note="a <bee>")
    judge_context(second_editor, context, queen.target_id)
    assert "editor and second-editor" in admin_client.get("/studies/quality", {"study": Study.objects.get().pk}).text
    for url in ("/studies/history?editor=editor", f"/terms/{queen.pk}/others"):
        html = admin_client.get(url).text
        assert "&lt;b&gt;<mark>queen</mark>" in html
        assert "a &lt;bee&gt;" in html

    admin_client.post(f"/studies/contexts/{context.pk}", {"choice": queen.target_id, "gold": "on"})
    assert Context.objects.values_list("meanings", "gold").get() == ([queen.target_id], True)


def test_the_study_form_selects_its_terms_and_escapes_their_names(admin_client, queen):
    other_term = factories.create_term("<b>king</b>", {})
    study = save_study(Study(name="Spring"), [queen], [])

    html = admin_client.get(f"/studies/{study.pk}/edit").text

    assert f'name="terms" value="{queen.pk}" checked> queen' in html
    assert f'name="terms" value="{other_term.pk}"> &lt;b&gt;king' in html
    assert "A study needs a term" not in html


def test_the_history_lists_the_meanings_that_each_judgment_was_offered(admin_client, queen, editor):
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    retire_meaning(queen.meanings.get(name="Chess"))
    judge_context(editor, context, "cannot tell")

    lines = admin_client.get("/studies/history").text.splitlines()

    assert [line.strip() for line in lines if "offered:" in line] == ["· offered: Band, Chess", "· offered: Band"]


def test_judged_contexts_are_filtered_by_study(admin_client, queen, editor, second_editor):
    url = "/studies/history"
    study = save_study(Study(name="Spring", overlap=2), [queen], [])
    study_without_terms = Study.objects.create(name="Autumn")
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    judge_context(second_editor, context, "cannot tell")

    assert "<mark>queen</mark>" in admin_client.get(url, {"study": study.pk}).text
    assert "<mark>queen</mark>" not in admin_client.get(url, {"study": study_without_terms.pk}).text
    assert admin_client.get(url, {"study": "not an id"}).status_code == 404


def test_the_feedback_page_shows_the_suggestion_and_the_label(admin_client, trained_queen, client_user, editor):
    assert "No feedback yet" in admin_client.get("/studies/feedback").text

    submit_feedback(client_user, {"term": "queen", "context": "<i>queen</i> of the hive", "meaning": "Chess"})
    html = admin_client.get("/studies/feedback").text
    assert "&lt;i&gt;<mark>queen</mark>" in html
    assert "Not judged" in html
    assert "program sent it and suggests <strong>Chess" in html

    judge_context(editor, client_user.feedback.get().context, "other")
    assert "Not judged" not in admin_client.get("/studies/feedback").text

    study_without_terms = Study.objects.create(name="Of no terms")
    html = admin_client.get("/studies/feedback", {"study": study_without_terms.pk}).text
    assert "No feedback yet" in html
    assert f"/studies/quality?study={study_without_terms.pk}" in html


def test_a_ruling_from_a_stale_page_is_refused_with_what_changed(admin_client, queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    judge_context(second_editor, context, queen.target_id)

    def load_values(url):
        return unescape(re.search(r'name="loaded_values" value="([^"]*)"', admin_client.get(url).text)[1])

    def post_ruling(choice, loaded_values):
        form_data = {"choice": choice, "loaded_values": loaded_values}
        return admin_client.post(f"/studies/contexts/{context.pk}", form_data, follow=True).text

    disputed_values = load_values("/studies/history")
    assert "Settled." in post_ruling(queen.target_id, disputed_values)
    assert "nothing was saved. The label is now “Band”." in post_ruling("other", disputed_values)
    assert Context.objects.get().meanings == [queen.target_id]

    assert "Settled." in post_ruling("other", load_values("/studies/history"))
    assert Context.objects.get().verdict == "other"


def test_quality_says_how_many_judged_contexts_it_omits_as_gold(admin_client, admin, queen, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    [context] = create_waiting_contexts(queen, 1)
    judge_context(editor, context, "other")
    judge_context(second_editor, context, queen.target_id)
    save_ruling(admin, context.pk, "other", gold=True)

    assert "Agreement leaves out 1 context\n" in admin_client.get("/studies/quality").text

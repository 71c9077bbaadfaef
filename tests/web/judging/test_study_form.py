"""The form for a study, its preview, and the study's page."""

import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from labeling.accounts.models import Role, User
from labeling.corpus.models import TestSet
from labeling.judging.models import Flag, Study
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.judging import create_waiting_contexts, judge_context
from tests.support.studies import add_scored_contexts, train_album_model


def get_text(response):
    return re.sub(r"\s+", " ", unescape(strip_tags(response.text)))


def load_form_data(client, url):
    """Return what a browser would post from the untouched form at `url`."""
    form = client.get(url).context["form"]
    return {field.name: field.value() for field in form if field.value() not in (None, False)} | {"gold_percent": 0}


def test_the_untouched_form_saves_a_verdict_study_of_the_free_undecided_terms(admin_client, queen):
    add_scored_contexts(train_album_model(queen), 40, label="Band")
    crane, mole = (factories.create_term(name, {"One": []}) for name in ("crane", "mole"))
    factories.create_term("meaningless", {})
    save_study(Study(name="Study 2"), [mole], [])
    assert "mole (moves from Study 2)" in admin_client.get("/studies/new").text

    response = admin_client.post("/studies/new", load_form_data(admin_client, "/studies/new"))

    study = Study.objects.get(name="Study 3")
    assert response.url == f"/studies/{study.pk}"
    assert (study.work, study.budget, study.include_seed_sets, list(study.terms)) == ("verdict", 200, False, [crane])


def test_the_query_prefills_the_goal_and_the_terms(admin_client, queen):
    factories.create_term("crane", {"Bird": []})

    form_data = load_form_data(admin_client, f"/studies/new?goal=improve&term={queen.pk}")

    assert (form_data["work"], form_data["terms"]) == ("improve", [queen.pk])
    assert load_form_data(admin_client, "/studies/new?goal=x&term=x")["work"] == "verdict"


def test_saving_a_stored_study_unchanged_keeps_its_settings(admin_client, queen):
    url = f"/studies/{save_study(Study(name='Spring'), [queen], []).pk}/edit"
    stored_values = Study.objects.values().get()

    assert admin_client.post(url, load_form_data(admin_client, url)).status_code == 302
    assert Study.objects.values().get() == stored_values


def test_a_study_stays_closed_when_its_only_editor_becomes_an_admin(
    admin_client, admin, create_api_client, queen, editor
):
    study = save_study(Study(name="Spring"), [queen], [editor])
    User.objects.filter(pk=editor.pk).update(role=Role.ADMIN)
    url = f"/studies/{study.pk}/edit"
    assert re.search(rf'value="{editor.pk}"[^>]* checked>\s*editor \(admin\)', admin_client.get(url).text)

    assert admin_client.post(url, load_form_data(admin_client, url)).status_code == 302
    response = create_api_client(admin).patch(f"/api/v1/studies/{study.pk}", {"editors": [editor.pk]})

    assert response.status_code == 200
    assert list(study.editors.all()) == [editor]


@pytest.mark.parametrize(
    ("changes", "is_active", "field_name", "expected_message"),
    [
        ({}, False, "editors", "None of the chosen editors can judge any more."),
        ({"overlap": 2}, True, "overlap", "A context needs 2 editors, but only 1 can judge."),
        ({"gold_percent": 10}, True, "gold_percent", "These terms have no gold contexts."),
    ],
)
def test_a_study_that_cannot_work_is_refused_by_the_form_and_flagged_by_the_api(
    admin_client, admin, create_api_client, queen, editor, changes, is_active, field_name, expected_message
):
    study = save_study(Study(name="Spring"), [queen], [editor])
    User.objects.filter(pk=editor.pk).update(is_active=is_active)
    url = f"/studies/{study.pk}/edit"

    errors = admin_client.post(url, load_form_data(admin_client, url) | changes).context["form"].errors
    [warning] = create_api_client(admin).patch(f"/api/v1/studies/{study.pk}", changes).json()["warnings"]

    assert errors == {field_name: [warning]}
    assert warning.startswith(expected_message)
    assert expected_message in admin_client.get(f"/studies/{study.pk}").text


def test_a_study_for_everyone_is_saved_with_a_warning_before_editors_are_invited(admin_client, queen):
    form_data = load_form_data(admin_client, "/studies/new") | {"overlap": 2}

    text = get_text(admin_client.post("/studies/new", form_data, follow=True))

    assert "Saved “Study 1”" in text
    assert "only 1 can judge. Invite more editors" in text


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({"budget": 18}, "About 18 judgments, 3 minutes"),
        ({"budget": 18, "overlap": 2}, "About 36 judgments, 7 minutes"),
        ({"budget": 2000}, "At most 2,000 judgments, 5.6 hours."),
        ({"work": "measure"}, "About 24 judgments, 4 minutes"),
        ({"work": "measure", "include_seed_sets": "on"}, "About 30 judgments, 5 minutes"),
        ({"work": "both"}, "About 54 judgments, 9 minutes"),
        ({"terms": []}, "Terms: Tick a term."),
    ],
)
def test_the_preview_gives_judgments_and_hours_and_saves_nothing(admin_client, queen, changes, expected_text):
    add_scored_contexts(train_album_model(queen), 24)
    add_scored_contexts(queen, 6, test_set="seeds")
    TestSet.objects.filter(name="seeds").update(kind=TestSet.Kind.SEEDS)

    response = admin_client.post("/studies/preview", load_form_data(admin_client, "/studies/new") | changes)

    assert expected_text in get_text(response)
    assert not Study.objects.exists()


def test_the_preview_includes_second_opinions_on_contexts_that_are_judged_already(admin_client, queen, editor):
    for context in create_waiting_contexts(queen, 5)[:3]:
        judge_context(editor, context, "other")
    form_data = load_form_data(admin_client, "/studies/new") | {"work": "measure", "overlap": 2}

    assert "About 7 judgments" in get_text(admin_client.post("/studies/preview", form_data))


def test_the_page_shows_progress_reviews_and_guidelines(admin_client, queen, editor, second_editor):
    add_scored_contexts(train_album_model(queen), 6)
    idle_editor = User.objects.create_user("idle")
    study = Study(name="Spring", work="verdict", budget=10, overlap=2, guidelines="Be **sure**")
    save_study(study, [queen], [editor, second_editor, idle_editor])
    flagged_context, *contexts = queen.contexts.filter(test_set__name="set")[:5]
    Flag.objects.create(context=flagged_context, editor=editor, question="Which?")
    for index, context in enumerate(contexts):
        judge_context(editor, context, queen.target_id, seconds=30)
        judge_context(second_editor, context, queen.target_id if index else "other", seconds=30)

    response = admin_client.get(f"/studies/{study.pk}")

    text = get_text(response)
    assert "Time spent 4 minutes 8 judgments Time left 2 minutes about 12 judgments" in text
    assert "Editors agree 75.0% on 4 shared contexts" in text
    assert "queen set Undecided 3 of 3 right 4 about 6 In progress Only 2 left. Import more examples" in text
    assert "editor 4 30.0 s none seen 75.0% of 4 idle 0 not timed" in text
    assert "Settle 1 dispute Answer 1 flag" in text
    for kind in ("disputes", "flags"):
        assert f"/studies/review?kind={kind}&amp;study={study.pk}" in response.text
    assert "Be <strong>sure</strong>" in response.text
    assert 'value="http://testserver/judge"' in response.text


def test_the_api_takes_a_budget_and_test_sets_and_keeps_its_defaults(admin, create_api_client, queen):
    api = create_api_client(admin)
    [context] = create_waiting_contexts(queen, 1)
    study = api.post("/api/v1/studies", {"name": "Spring", "terms": [queen.pk]}).json()
    assert study.items() >= {"work": "measure", "test_sets": [], "include_seed_sets": True, "warnings": []}.items()

    changes = {"work": "verdict", "budget": 50, "test_sets": [context.test_set_id]}
    api.patch(f"/api/v1/studies/{study['id']}", changes)

    assert api.patch(f"/api/v1/studies/{study['id']}", {"name": "Autumn"}).json().items() >= changes.items()
    assert api.patch(f"/api/v1/studies/{study['id']}", {"budget": 0}).status_code == 400


def test_the_page_of_a_large_study_samples_agreement_but_counts_all_judgments(
    admin_client, queen, editor, second_editor, monkeypatch
):
    monkeypatch.setattr("labeling.judging.study_activity.SAMPLE_SIZE", 2)
    study = save_study(Study(name="Spring", overlap=2), [queen], [])
    contexts = create_waiting_contexts(queen, 3)
    for context in contexts:
        judge_context(editor, context, "other")
    for context, choice in zip(contexts, ["other", "other", "cannot tell"], strict=True):
        judge_context(second_editor, context, choice)

    text = get_text(admin_client.get(f"/studies/{study.pk}"))

    assert "Editors agree 50.0% on 2 recent shared contexts" in text
    assert "second-editor 3 not timed" in text

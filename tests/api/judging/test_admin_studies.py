"""Running a study through the API, from its creation to a ruling on a dispute."""

from labeling.judging.services.judgments import save_judgment
from tests.support import factories


def test_a_study_leads_to_a_dispute_and_a_ruling(admin_api, queen, editor, second_editor):
    band, chess = queen.get_current_meanings()
    new_study = {"name": "Twice", "terms": [queen.pk], "editors": [editor.pk]}
    study_id = admin_api.post("studies", new_study, expected_status=201)["id"]
    assert admin_api.patch(f"studies/{study_id}", {"overlap": 2, "editors": []})["terms"] == [queen.pk]
    assert admin_api.list_values(f"studies?term={queen.pk}") == [study_id]

    context = factories.create_context(queen, "The queen played.", test_set="First")
    factories.create_context(queen, "The queen waits.", test_set="First")
    save_judgment(editor, context.pk, band.pk, key="a")
    save_judgment(second_editor, context.pk, chess.pk, key="b")
    [disputed_context] = admin_api.get(f"contexts?verdict=disputed&study={study_id}")["results"]
    assert [judgment["meanings"] for judgment in disputed_context["judgments"]] == [[band.pk], [chess.pk]]
    assert admin_api.get("studies/progress")["studies"][0]["disputed"] == 1
    quality_report = admin_api.get(f"studies/quality?study={study_id}")
    assert quality_report["terms"][0]["raw"] == 0
    assert len(quality_report["pairs"]) == 1
    assert len(quality_report["editors"]) == 2

    admin_api.post(f"contexts/{context.pk}/rule", {}, expected_status=400)
    ruled_context = admin_api.post(f"contexts/{context.pk}/rule", {"meaning": chess.pk, "gold": True})
    assert ruled_context["meanings"] == [chess.pk]
    assert ruled_context["gold"] is True
    assert admin_api.list_values("history?editor=admin", "kind") == ["ruling"]

    admin_api.delete(f"studies/{study_id}")
    assert admin_api.get("history?page_size=1")["count"] == 3  # the judgments outlive their study

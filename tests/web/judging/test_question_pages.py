"""The pages of a term's ten questions when there is nothing to ask, or training fails or is held back."""

from labeling.jobs.models import Job
from labeling.workflows.questions import start_round
from tests.support.jobs import run_queued_jobs
from tests.support.questions import answer_open_questions


def test_without_candidates_the_page_says_what_to_do(admin_client, trained_queen):
    trained_queen.hits.all().delete()
    trained_queen.contexts.filter(split="pool").delete()
    response = admin_client.post(f"/terms/{trained_queen.pk}/questions/start", follow=True)
    assert "has no unlabelled context left to ask about. Import documents" in response.text
    assert 'href="/import?kind=documents"' in response.text


def test_the_page_reports_a_failed_training_and_a_held_back_model(admin_client, admin, trained_queen, monkeypatch):
    question_round, _ = start_round(trained_queen)
    answer_open_questions(question_round, admin)
    Job.objects.filter(pk=question_round.job_id).update(state="failed", message="The disk is full.")
    url = f"/terms/{trained_queen.pk}/questions"
    page_text = admin_client.get(url).text
    assert "Training failed" in page_text
    assert "The disk is full." in page_text
    assert "The training after your answers did not finish" in admin_client.get(f"/terms/{trained_queen.pk}").text

    assert "Retraining with your 10 answers" in admin_client.post(f"{url}/finish", follow=True).text
    monkeypatch.setattr("labeling.training.services.get_rejection_reason", lambda *_, **__: "It is worse.")
    run_queued_jobs()
    assert "held back, so the old one still answers.</strong> It is worse." in admin_client.get(url).text

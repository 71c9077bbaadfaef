"""Starting, listing, cancelling and retrying jobs on the site."""

from django.utils import timezone

from labeling.jobs.models import Job, Worker
from labeling.workflows.jobs import start_jobs
from tests.support.jobs import run_job_inline


def test_a_job_can_be_retried_only_after_it_is_cancelled(admin_client, queen):
    [job] = start_jobs("train", [queen])
    assert "Only a failed or cancelled job" in admin_client.post(f"/jobs/{job.pk}/retry", follow=True).text

    referring_url = f"http://testserver/terms/{queen.pk}/jobs"
    assert admin_client.post(f"/jobs/{job.pk}/cancel", headers={"Referer": referring_url}).url == referring_url

    admin_client.post(f"/jobs/{job.pk}/retry")
    assert list(Job.objects.values_list("state", flat=True)) == ["queued", "cancelled"]


def test_a_failed_job_is_listed_with_its_message_only_under_failed(admin_client, queen):
    run_job_inline("collect", queen)
    assert "Import documents that do" in admin_client.get("/jobs?show=failed").text
    assert "Nothing is under way" in admin_client.get("/jobs?show=active").text


def test_pages_with_jobs_warn_once_when_no_worker_is_running(admin_client, queen):
    start_jobs("train", [queen])
    urls = ["/jobs", "/terms", f"/terms/{queen.pk}/jobs", "/dashboard"]
    for url in urls:
        assert admin_client.get(url).text.count("No worker is running") == 1, url

    Worker.objects.create(queues=["crawl", "train"], name="one", alive_at=timezone.now())
    for url in urls:
        assert "No worker is running" not in admin_client.get(url).text, url

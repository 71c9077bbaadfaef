"""Workers that are killed during a job, and task messages that are delivered more than once."""

from collections import Counter

import pytest
from celery import Celery

from labeling.jobs.models import Job
from labeling.tagging.models import Part
from tests.support import factories
from tests.support.cluster import kill_processes
from tests.support.polling import wait_until

MODEL_VERSIONS_SQL = """
    SELECT provider, live
    FROM serving_modelversion JOIN inventory_term ON inventory_term.id = term_id
    WHERE name = %s
"""


def get_broker_url(deployment):
    if deployment.redis:
        return deployment.redis.url
    return f"sqla+sqlite:///{deployment.data_directory}/broker.sqlite3"


def test_a_crawl_does_not_block_training_and_resumes_after_its_worker_is_killed(deployment, fake_web):
    meanings = [{"name": name, "seed_phrases": [words[0]]} for name, words in factories.TOPIC_WORDS.items()]
    assert deployment.send_request("terms", {"name": "queen", "meanings": meanings}).status_code == 201
    assert deployment.send_request("settings", {"sources": ["searxng"]}, method="PATCH").ok
    fake_web.block_at_page_count = 15
    crawl_job_id = deployment.enqueue_job("collect and train", "queen")
    assert fake_web.blocked.wait(timeout=90)
    blocked_path = fake_web.fetched_paths[14]
    deployment.create_trained_term("unblocked")
    assert deployment.get_job(crawl_job_id)["state"] == "running"

    kill_processes(deployment.find_job_processes(crawl_job_id))
    fake_web.released.set()
    assert deployment.wait_for_job(crawl_job_id)["state"] == "done"
    assert wait_until(lambda: deployment.get_served_version_id("queen"))
    assert deployment.execute_sql("SELECT count(*), count(DISTINCT url) FROM corpus_document") == [(40, 40)]
    refetched_paths = {path for path, count in Counter(fake_web.fetched_paths).items() if count > 1}
    assert refetched_paths == {blocked_path}
    assert deployment.get_metric('source_up{source="searxng"}') == 1


def test_the_previous_model_is_served_while_a_killed_training_job_is_retried(deployment):
    term = "killed"
    old_version_id = deployment.create_trained_term(term)
    deployment.import_examples(term, count_per_meaning=400, seed=1)
    job_id = deployment.enqueue_job("train", term)
    wait_until(lambda: deployment.get_job(job_id)["message"].startswith("Reading contexts"))
    _, *pool_processes = deployment.find_job_processes(job_id)
    kill_processes(pool_processes)  # as the out-of-memory killer would, leaving the worker's main process alive
    assert deployment.get_served_version_id(term) == old_version_id

    assert deployment.wait_for_job(job_id)["state"] == "done"
    assert deployment.execute_sql("SELECT attempts FROM jobs_job WHERE id = %s", job_id) == [(2,)]
    wait_until(lambda: deployment.get_served_version_id(term) not in (None, old_version_id))
    assert sorted(deployment.execute_sql(MODEL_VERSIONS_SQL, term)) == [
        ("cascade", False),
        ("cascade", True),
        ("naive-bayes", False),
        ("naive-bayes", True),
    ]


# kombu's SQLAlchemy transport, which the embedded broker uses, sets an option that SQLAlchemy 2.1 deprecates.
@pytest.mark.filterwarnings("ignore:The ``noload`` loader strategy is deprecated:DeprecationWarning")
def test_a_task_that_is_delivered_many_times_runs_once(deployment):
    term = "repeated"
    deployment.create_trained_term(term)
    with deployment.pause_workers():
        job_id = deployment.enqueue_job("train", term)
        csv_text = "term,context\n" + "repeated,The rook took the repeated.\n" * 50
        tagging_id = deployment.send_request("taggings", files={"file": ("rows.csv", csv_text)}).json()["id"]
        [(part_id,)] = deployment.execute_sql("SELECT id FROM tagging_part WHERE tagging_id = %s", tagging_id)
        with Celery(broker=get_broker_url(deployment), set_as_current=False) as celery_app:
            for _ in range(5):
                celery_app.send_task(Job.TASK_NAME, [job_id, "train"], queue="train")
                celery_app.send_task(Part.TASK_NAME, [part_id, "tag"], queue="tag")

    last_job_id = deployment.enqueue_job("score", term)  # queued behind all the duplicates
    assert deployment.wait_for_job(last_job_id)["state"] == "done"
    assert deployment.wait_for_job(job_id)["state"] == "done"
    wait_until(lambda: deployment.send_request(f"taggings/{tagging_id}").json()["state"] == "done")
    assert len(deployment.send_request(f"taggings/{tagging_id}/download").text.splitlines()) == 50
    assert deployment.execute_sql("SELECT attempts FROM jobs_job WHERE id = %s", job_id) == [(1,)]
    assert deployment.execute_sql("SELECT attempts FROM tagging_part WHERE id = %s", part_id) == [(1,)]

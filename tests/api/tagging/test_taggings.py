"""Tagging an uploaded file through the API. The tests process the parts themselves, in place of a worker."""

import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from labeling.serving.predictor import predict_batch
from labeling.tagging.models import Part, Tagging
from labeling.tagging.services import clean_up_taggings, process_part
from tests.support import factories

TAGGINGS_URL = "/api/v1/taggings"
CONTEXTS = [*factories.generate_sentences("Band", 3), *factories.generate_sentences("Chess", 3)]
ROWS = [{"term": "queen", "context": context} for context in CONTEXTS]
JSON_LINES = "\n".join(json.dumps(row) for row in ROWS)
CSV = "term,context\n" + "\n".join(f'queen,"{context}"' for context in CONTEXTS)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """Chunk sizes that split the sample files into several parts."""
    monkeypatch.setattr("labeling.tagging.chunks.INITIAL_READ_BYTES", 100)
    monkeypatch.setattr("labeling.tagging.chunks.ROWS_PER_CHUNK", 2)


@pytest.fixture
def api_client(create_api_client, admin):
    return create_api_client(admin)


def upload_file(api_client, text, **options):
    """Post a file that holds `text`, with the form fields `options`, and return the response."""
    file = SimpleUploadedFile("rows.txt", text.encode())
    return api_client.post(TAGGINGS_URL, {"file": file, **options}, format="multipart")


def create_tagging(api_client, text, **options):
    """Upload a file that holds `text`, and return the URL of its tagging."""
    tagging_id = upload_file(api_client, text, **options).json()["id"]
    return f"{TAGGINGS_URL}/{tagging_id}"


@pytest.mark.parametrize("text", [JSON_LINES, CSV], ids=["jsonl", "csv"])
def test_parts_processed_out_of_order_and_twice_give_each_prediction_once(api_client, trained_queen, text):
    url = create_tagging(api_client, text, provider="naive-bayes")
    last_part_id, *other_part_ids = Part.objects.order_by("-number").values_list("id", flat=True)
    process_part(last_part_id)
    assert 0 < api_client.get(url).json()["progress"] < 1
    assert api_client.get(f"{url}/download").status_code == 409

    for part_id in [last_part_id, *other_part_ids, *other_part_ids]:
        process_part(part_id)
    assert api_client.get(url).json().items() >= {"state": "done", "progress": 1, "rows": 6, "failed_rows": 0}.items()
    lines = b"".join(api_client.get(f"{url}/download").streaming_content).splitlines()
    expected_predictions = predict_batch([row | {"provider": "naive-bayes"} for row in ROWS])
    assert [json.loads(line) for line in lines] == expected_predictions

    assert api_client.post(f"{url}/cancel").status_code == 409
    assert api_client.delete(url).status_code == 204
    assert not Part.objects.exists()


def test_cancelling_deletes_the_parts(api_client):
    url = create_tagging(api_client, JSON_LINES)
    assert api_client.post(f"{url}/cancel").json()["state"] == "cancelled"
    assert not Part.objects.exists()


def test_clean_up_requeues_expired_claims_then_fails_the_tagging_then_deletes_it(
    api_client, django_capture_on_commit_callbacks
):
    upload_file(api_client, JSON_LINES)
    eight_days_ago = timezone.now() - timedelta(days=8)
    Part.objects.update(alive_at=eight_days_ago)
    Part.objects.filter(number=0).update(state="running", attempts=1)
    with django_capture_on_commit_callbacks() as task_messages:
        clean_up_taggings()
        Part.objects.all().resend_overdue_messages()
    assert len(task_messages) == Part.objects.filter(state="queued").count() == Part.objects.count()

    Part.objects.filter(number=0).update(state="running", attempts=3, alive_at=eight_days_ago)
    clean_up_taggings()
    assert api_client.get(TAGGINGS_URL, {"state": "failed"}).json()["count"] == 1

    Tagging.objects.update(finished_at=eight_days_ago)
    clean_up_taggings()
    assert not Tagging.objects.exists()


def test_invalid_uploads_are_rejected(api_client, monkeypatch):
    assert "no column" in upload_file(api_client, "word,text\na,b").json()["error"]["message"]
    assert "no rows" in upload_file(api_client, "term,context\n").json()["error"]["message"]
    assert upload_file(api_client, JSON_LINES, provider="magic").json()["error"]["code"] == "unknown_provider"
    monkeypatch.setattr("labeling.tagging.services.MAX_UPLOAD_BYTES", 10)
    assert upload_file(api_client, JSON_LINES).status_code == 413
    assert not Tagging.objects.exists()

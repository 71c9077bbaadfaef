"""Tests of the dashboard "What should we serve?"."""

from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from labeling.evaluation.models import Snapshot
from labeling.evaluation.services import save_snapshots


def classify_answer(answer, context):
    """Return the column of the utility table that counts the API's `answer` for `context`."""
    if "abstained" in answer["flags"]:
        return "abstained"
    return "right" if answer["meaning_id"] in context.meanings else "wrong"


@pytest.mark.parametrize(("policy", "cost"), [("always", 1), ("confident", 4), ("vote", 2)])
def test_predictions_under_a_policy_match_its_dashboard_counts(
    admin_client, create_api_client, admin, judged_queen, policy, cost
):
    api_client = create_api_client(admin)
    admin_client.post("/dashboard/policy", {"policy": policy, "provider": "cascade", "cost": cost})
    utility_rows = api_client.get("/api/v1/dashboard/serving", {"provider": "cascade"}).json()["utility"]
    [dashboard_row] = [row for row in utility_rows if row["policy"] == policy and row["cost"] == cost]

    contexts = list(judged_queen.contexts.filter(split="test"))
    items = [
        {"term": "queen", "context": context.text, "start": context.start, "end": context.end} for context in contexts
    ]
    answers = api_client.post("/api/v1/predict/batch", {"items": items}).json()["results"]
    counts = Counter(classify_answer(answer, context) for answer, context in zip(answers, contexts, strict=True))

    for column in ("right", "wrong", "abstained"):
        assert counts[column] == dashboard_row[column]
    if policy == "confident":
        assert dashboard_row["abstained"]


def test_history_ends_with_the_current_accuracy_without_saving_a_snapshot(create_api_client, admin, judged_queen):
    def get_history():
        rows = create_api_client(admin).get("/api/v1/dashboard/serving").json()["history"]
        return [(row["day"], row["n"]) for row in rows]

    today = timezone.localdate()
    yesterday = today - timedelta(days=1)
    assert get_history() == [(today.isoformat(), 24)]
    assert not Snapshot.objects.exists()

    save_snapshots()
    Snapshot.objects.update(day=yesterday, n=30)
    save_snapshots()
    Snapshot.objects.filter(day=today).update(n=31)
    assert get_history() == [(yesterday.isoformat(), 30), (today.isoformat(), 24)]
    assert Snapshot.objects.get(day=today).n == 31

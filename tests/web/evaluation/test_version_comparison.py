"""Tests of the check that a newly trained model must pass, and of the page that compares two versions."""

from tests.support import factories
from tests.support.jobs import run_job_inline


def test_an_insignificant_difference_is_not_called_unlikely_to_be_chance(admin_client, judged_queen):
    version = judged_queen.versions.get(provider="naive-bayes", mode="m-way")
    url = f"/terms/{judged_queen.pk}/models/compare"
    html = admin_client.get(url, {"before": version.pk, "after": version.pk}).text
    assert "could be chance" in html
    assert "unlikely to be chance" not in html


def test_worse_model_is_rejected_but_can_be_served_manually(admin_client, judged_queen):
    band, chess = judged_queen.meanings.all()
    versions = judged_queen.versions.filter(provider="naive-bayes", mode="m-way")
    good_version = versions.get()
    for meaning, wrong_label in (("Band", "Chess"), ("Chess", "Band")):
        for text in factories.generate_sentences(meaning, 80, seed=2):
            factories.create_context(judged_queen, text, wrong_label)

    job = run_job_inline("train", judged_queen, provider="naive-bayes", mode="m-way")
    assert "held back" in job.message
    bad_version = versions.get(live=False)

    models_url = f"/terms/{judged_queen.pk}/models"
    html = admin_client.get(f"{models_url}/compare", {"before": good_version.pk, "after": bad_version.pk}).text
    assert f"Version {bad_version.pk} is worse" in html
    assert f"{band} → {chess}" in html

    for version in (bad_version, good_version):
        admin_client.post(f"{models_url}/{version.pk}/serve")
        assert versions.get(live=True) == version

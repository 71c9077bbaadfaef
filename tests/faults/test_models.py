"""A damaged model file, and a model hub that is no longer available."""

from tests.support.cluster import kill_processes
from tests.support.polling import wait_until


def test_a_damaged_model_is_reported_and_retrained(deployment):
    term = "damaged"
    version_id = deployment.create_trained_term(term)
    deployment.execute_sql("UPDATE serving_modelfile SET content = %s WHERE version_id = %s", b"corrupt", version_id)
    assert deployment.get_served_version_id(term) == version_id  # from the web servers' caches

    with deployment.pause_workers():
        kill_processes(deployment.find_processes("granian"))
        wait_until(deployment.is_ready)
        for answer in deployment.predict_on_each_machine(term):
            assert answer["error"]["code"] == "model_unavailable"
            assert f"version {version_id} is damaged" in answer["error"]["message"]
        assert deployment.predict_on_each_machine(term, provider="naive-bayes")[0]["meaning"] == "Chess"
        assert deployment.get_metric("damaged_models") == 1

    assert wait_until(lambda: deployment.get_served_version_id(term))
    assert deployment.get_metric("damaged_models") == 0


def test_the_model_hub_is_not_needed_after_the_first_download(deployment, fake_web):
    term = "offline"
    version_id = deployment.create_trained_term(term)
    assert "encoder" in deployment.send_request(f"versions/{version_id}").json()["facts"]
    assert fake_web.hub_paths == []

    # A machine with an empty cache can neither predict nor replace the served model with a fallback.
    new_machine = deployment.create_machine("empty-cache")
    new_machine.env["CLEARSENSE_CACHE"] = str(new_machine.directory)
    new_machine.env["CLEARSENSE_HOME"] = str(deployment.data_directory)
    prediction_result = new_machine.run("predict", stdin='{"term": "offline", "context": "A rook."}', check=False)
    assert "could not be loaded" in prediction_result.stderr
    deployment.import_examples(term, seed=1)
    training_result = new_machine.run("train", term, check=False)
    assert "could not be loaded" in training_result.stderr
    assert deployment.send_request(f"versions/{version_id}").json()["live"]
    assert deployment.get_served_version_id(term) == version_id

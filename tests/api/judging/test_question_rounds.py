"""The endpoints for a term's ten questions, and for the groups among its model's "other" answers."""

from labeling.inventory.models import Term
from tests.support.jobs import run_job_inline, run_queued_jobs
from tests.support.questions import BEE_TEXTS, create_pool_context, get_correct_choice


def test_start_answer_and_read_the_result(admin_api, trained_queen):
    path = f"terms/{trained_queen.pk}/questions"
    admin_api.get(path, expected_status=404)
    started_round = admin_api.post(path, expected_status=201)
    assert admin_api.post(path) == started_round
    assert (started_round["state"], started_round["result"], len(started_round["contexts"])) == ("asking", None, 10)
    expected_keys = {"id", "term", "language", "before", "mention", "after", "choices", "guidelines"}
    expected_keys |= {"guidelines_html", "term_guidelines", "term_guidelines_html"}
    assert set(started_round["contexts"][0]) == expected_keys

    for context in started_round["contexts"][:4]:
        choice = get_correct_choice(trained_queen, context["before"])
        admin_api.post(f"{path}/answers", {"context": context["id"], "choice": choice, "key": str(context["id"])}, 201)
    assert admin_api.get(path)["contexts"] == started_round["contexts"][4:]
    assert admin_api.get(f"judgments?question_round={started_round['id']}")["count"] == 4
    assert admin_api.post(f"{path}/finish")["job"]["state"] == "queued"

    run_queued_jobs()
    finished_round = admin_api.get(path)
    assert (finished_round["state"], finished_round["result"]["labelled_count"]) == ("done", 4)


def test_only_a_question_can_be_answered(admin_api, trained_queen):
    test_context = trained_queen.contexts.filter(split="test").first()
    body = {"context": test_context.pk, "choice": "other", "key": "key"}
    admin_api.post(f"terms/{trained_queen.pk}/questions/answers", body, 404)


def test_an_untrained_term_has_no_questions_and_no_model_groups(admin_api, queen):
    assert admin_api.post(f"terms/{queen.pk}/questions", expected_status=409)["error"]["code"] == "not_trained"
    assert admin_api.get(f"terms/{queen.pk}/others") == {"groups": [], "model_groups": []}


def test_a_group_of_other_answers_becomes_a_meaning(admin_api, trained_queen):
    for text in BEE_TEXTS:
        create_pool_context(trained_queen, text)
    run_job_inline("train", trained_queen)
    path = f"terms/{trained_queen.pk}/others"
    others = admin_api.get(path)
    assert others["groups"] == []
    grouped_texts = {context["text"] for group in others["model_groups"] for context in group["contexts"]}
    assert "hive" in others["model_groups"][0]["words"]
    assert grouped_texts <= set(BEE_TEXTS)

    body = {"name": "Bee", "description": "the female bee of a hive", "seed_phrases": ["hive"], "retrain": True}
    assert admin_api.post(path, body, 201)["job"]["state"] == "queued"
    run_queued_jobs()
    assert admin_api.post("predict", {"term": "queen", "context": BEE_TEXTS[0]})["meaning"] == "Bee"
    assert Term.objects.get().jobs.first().state == "done"

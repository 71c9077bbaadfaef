"""The answer "other", aliases and excluded phrases in the figures, the diagnoses and the release check."""

import pytest
from django.core.management import call_command
from django.urls import reverse

from labeling.corpus.models import Context, Document, Split
from labeling.evaluation.accuracy import build_accuracy_tables
from labeling.evaluation.comparison import get_rejection_reason
from labeling.evaluation.error_analysis.ranking import rank_terms_by_errors
from labeling.evaluation.error_analysis.term_errors import analyze_term_errors, explain_prediction
from labeling.evaluation.metrics import EvaluationFilter, Scenario
from labeling.evaluation.models import Baseline
from labeling.evaluation.services import analyze_collected_documents
from labeling.inventory.models import Meaning, Term
from labeling.jobs.models import Job
from labeling.serving.predictor import predict_batch
from labeling.training.datasets import build_training_set
from labeling.workflows.jobs import claim_and_run_job, find_unscored_terms
from providers.model import Model
from tests.support import factories
from tests.support import unlisted_meanings as samples
from tests.support.evaluation import CHESS_WORDS, CORRECTLY_PREDICTED, ContextSpec, create_scored_term
from tests.support.jobs import run_job_inline

pytestmark = pytest.mark.django_db

BEE_WORDS = f"bee {CHESS_WORDS}"
"""After "queen", they form the phrase "queen bee". Without a rule, the model predicts Chess."""
CORRECT_OTHER = ContextSpec(BEE_WORDS, label="other")
WRONG_OTHER = ContextSpec(BEE_WORDS, label="Chess")
MISSED_OTHER = ContextSpec(CHESS_WORDS, label="other")


def create_term_that_answers_other(test_contexts, **fields):
    """Return a scored term whose model answers "other" for `BEE_WORDS`, because of an excluded phrase."""
    term = create_scored_term(test_contexts)
    Term.objects.update(excluded_phrases=["queen bee"], **fields)
    assert run_job_inline("score", term).state == "done"
    return term


def count_correct_answers(provider="naive-bayes", mode="m-way"):
    return EvaluationFilter().metrics.get_accuracy(Scenario(provider, mode)).correct


def get_noise_counts():
    return {row["figure"]: row["count"] for row in build_accuracy_tables(EvaluationFilter())["noise"]}


@pytest.mark.slow
def test_accuracy_equals_the_count_of_the_correct_answers_of_the_api():
    jaguar = samples.create_jaguar()
    abbreviation = samples.create_abbreviation()
    cases = [
        (jaguar, samples.CAR_TEXT, "Car maker"),
        (jaguar, samples.ANIMAL_TEXT, "other"),
        (jaguar, samples.ALIAS_TEXT, "Car maker"),
        (jaguar, samples.EXCLUDED_TEXT, "other"),
        (abbreviation, samples.LISTED_DEFINITION_TEXT, "mitral stenosis"),
        (abbreviation, samples.UNLISTED_DEFINITION_TEXT, "other"),
        (abbreviation, f"{samples.UNLISTED_DEFINITION_TEXT} Again.", "multiple sclerosis"),
    ]
    for term, text, label in cases:
        factories.create_context(term, text, label, test_set="first")
    samples.train_terms(jaguar, abbreviation)

    answers = predict_batch([{"term": term.name, "context": text} for term, text, _ in cases])

    is_correct = [answer["meaning"] == label for answer, (_, _, label) in zip(answers, cases, strict=True)]
    assert is_correct == [True] * 6 + [False]
    assert ["decided_by_rule" in answer["flags"] for answer in answers] == [False] * 2 + [True] * 5
    assert count_correct_answers("cascade") == 6
    assert count_correct_answers("cascade", "binary") == 4
    outcomes = EvaluationFilter().metrics.load_outcomes("cascade")
    assert sorted(outcomes["confidence"]) == pytest.approx(sorted(answer["confidence"] for answer in answers), abs=0.02)


def test_runs_are_scored_again_when_excluded_phrases_or_aliases_change():
    term = create_scored_term([CORRECT_OTHER, ContextSpec(f"live {CHESS_WORDS}", label="Band")])
    assert count_correct_answers() == 0

    for queryset, field_values, expected_correct_count in [
        (Term.objects.all(), {"excluded_phrases": ["queen bee"]}, 1),
        (Meaning.objects.filter(name="Band"), {"aliases": ["queen live"]}, 2),
        (Term.objects.all(), {"excluded_phrases": []}, 1),
        (Meaning.objects.all(), {"aliases": []}, 0),
    ]:
        assert find_unscored_terms() == []
        queryset.update(**field_values)
        assert find_unscored_terms() == [term]
        call_command("evaluate")
        assert count_correct_answers() == expected_correct_count


def test_other_lowers_the_ceiling_only_if_the_model_cannot_answer_it():
    term = create_scored_term([CORRECTLY_PREDICTED, CORRECT_OTHER, MISSED_OTHER])
    expected_counts = {"Cannot tell": 0, "Other": 2, "Noise: both together": 2, "Ceiling on M-way accuracy": 1}
    assert get_noise_counts() == expected_counts

    Term.objects.update(excluded_phrases=["queen bee"])
    run_job_inline("score", term)

    expected_counts = {"Cannot tell": 0, "Other": 2, "Noise for this provider": 0, "Ceiling on M-way accuracy": 3}
    assert get_noise_counts() == expected_counts


def test_other_has_precision_recall_and_confusion_cells():
    term = create_term_that_answers_other([CORRECTLY_PREDICTED, CORRECT_OTHER, WRONG_OTHER, *[MISSED_OTHER] * 3])

    errors = analyze_term_errors(EvaluationFilter(), term)

    figures = [(row["meaning"], row["precision"], row["recall"]) for row in errors.meaning_rows]
    assert figures == [("Chess", 0.25, 0.5), ("other", 0.5, 0.25)]
    cells = {(row["label"], row["answer"]): row["contexts"] for row in errors.confusion_rows}
    assert cells == {("Chess", "Chess"): 1, ("Chess", "other"): 1, ("other", "Chess"): 3, ("other", "other"): 1}
    assert len(errors.error_rows) == 4


@pytest.mark.parametrize(
    ("test_contexts", "is_complete", "expected_action", "expected_cause"),
    [
        ([WRONG_OTHER, CORRECTLY_PREDICTED], False, "mark the meanings complete", "“other” for 1 of 2 contexts with"),
        ([WRONG_OTHER, CORRECT_OTHER], False, "answer ten questions", "“other” for 1 of 1 contexts with"),
        ([WRONG_OTHER], True, "review the term", "Check the excluded phrases"),
        ([MISSED_OTHER, CORRECT_OTHER], False, "answer ten questions", "2 of 2 contexts, and it misses 1"),
        ([MISSED_OTHER], True, "review the term", "the meanings are marked complete"),
        ([CORRECT_OTHER, ContextSpec(CHESS_WORDS, label="Band")], False, "collect more", "fewer than collecting"),
    ],
)
def test_errors_about_other_are_diagnosed(admin_client, test_contexts, is_complete, expected_action, expected_cause):
    create_term_that_answers_other(test_contexts, meanings_complete=is_complete)

    [row] = rank_terms_by_errors(EvaluationFilter()).rows

    assert row["action"] == expected_action
    assert expected_cause in row["cause"]
    assert f">{expected_action.capitalize()}<" in admin_client.get(reverse("dashboard-fix")).text


def test_the_baseline_can_be_other():
    term = create_term_that_answers_other([CORRECTLY_PREDICTED, *[CORRECT_OTHER] * 3])
    texts = [f"queen bee {index}" for index in range(9)] + [f"queen {CHESS_WORDS}"]
    for document in factories.create_documents(texts):
        context = factories.create_context(term, document.text)
        Context.objects.filter(pk=context.pk).update(split=Split.POOL, document=document)

    assert run_job_inline("train", term, provider="naive-bayes").state == "done"

    assert Baseline.objects.get().meaning is None
    [row] = build_accuracy_tables(EvaluationFilter())["terms"]
    assert (row["baseline_meaning"], row["baseline"], row["natural_share"]) == ("other", 0.75, 0.9)


@pytest.mark.slow
@pytest.mark.parametrize(("was_complete", "label"), [(False, "other"), (True, "Car maker")])
def test_a_model_is_not_held_back_for_gaining_or_losing_other(was_complete, label):
    term = samples.create_jaguar()
    for day in range(8):
        factories.create_context(term, f"{samples.ANIMAL_TEXT} Day {day}.", label, test_set="first")
    Term.objects.update(meanings_complete=was_complete)
    samples.train_terms(term)
    assert count_correct_answers("cascade") == 8

    Term.objects.update(meanings_complete=not was_complete)
    samples.train_terms(term)

    assert not term.versions.exclude(rejection_reason="").exists()
    assert count_correct_answers("cascade") == count_correct_answers("cascade", "binary") == 0


@pytest.mark.slow
def test_a_model_that_loses_other_is_still_held_back_for_confusing_listed_meanings(queen):
    for meaning in ("Band", "Chess"):
        for sentence in factories.generate_sentences(meaning, 10):
            factories.create_context(queen, sentence, meaning)
        for sentence in factories.generate_sentences(meaning, 6, seed=1):
            factories.create_context(queen, sentence, meaning, test_set="first")
    samples.train_terms(queen)
    queen.meanings_complete = True

    model = Model.train("cascade", build_training_set(queen))
    model.meaning_ids.reverse()

    assert "judged contexts wrong" in get_rejection_reason(queen, "m-way", model)


def test_hits_are_verified_with_aliases_and_only_if_they_have_a_mention():
    term = create_scored_term([])
    band = term.meanings.get(name="Band")
    texts = [f"queen live {CHESS_WORDS}", f"queen {CHESS_WORDS}", CHESS_WORDS]
    for document in factories.create_documents(texts):
        term.hits.create(document=document, meaning=band, score=1)
    Document.objects.update(side=Split.TRAIN)
    Meaning.objects.filter(pk=band.pk).update(aliases=["queen live"])

    analyze_collected_documents(Term.objects.get())

    assert [term.hits.get(document__text=text).confirmed for text in texts] == [True, False, None]


def test_an_answer_that_a_rule_decides_has_no_deciding_words():
    term = create_term_that_answers_other([WRONG_OTHER, CORRECTLY_PREDICTED])
    excluded_context, chess_context = term.contexts.filter(split=Split.TEST).order_by("id")

    assert explain_prediction(Context.objects.get(pk=excluded_context.pk), "naive-bayes") == []
    assert explain_prediction(Context.objects.get(pk=chess_context.pk), "naive-bayes")


def test_experiments_score_other_as_the_dashboard_does(admin, create_api_client):
    create_term_that_answers_other([CORRECTLY_PREDICTED, CORRECT_OTHER, MISSED_OTHER])
    api_client = create_api_client(admin)
    url = reverse("api-experiment", args=["noise"])

    api_client.post(url)
    claim_and_run_job(Job.objects.get(state="queued").pk)

    rows = api_client.get(url).json()["rows"]
    [row] = [row for row in rows if (row["provider"], row["value"]) == ("naive-bayes", "off")]
    assert row["correct"] == count_correct_answers() == 2

"""Exports restore the same data and metrics when they are imported into an empty installation."""

import json

import pytest

from labeling.accounts.models import Role, User
from labeling.corpus.models import Context, Document, TestSet
from labeling.evaluation.metrics import EvaluationMetrics, Scenario
from labeling.formats.exporters import export_path
from labeling.formats.services import import_path
from labeling.inventory.models import Term
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Judgment, Study
from labeling.judging.services.judgments import save_judgment, save_ruling
from labeling.judging.services.studies import save_study
from tests.support import factories
from tests.support.import_samples import EXAMPLES_CSV, TERMS_CSV, get_meaning_names, snapshot_contexts
from tests.support.jobs import run_job_inline

pytestmark = pytest.mark.django_db


@pytest.fixture
def judged_study(queen, admin):
    """A study of `queen` with votes, a surplus judgment, disputes, two rulings and an answer on a gold context."""
    ann, bo, cy, robot = (User.objects.create_user(name, role=Role.EDITOR) for name in ("ann", "bo", "cy", "robot"))
    band_id, chess_id = queen.meanings.order_by("name").values_list("id", flat=True)
    factories.create_context(queen, "queen rook pawn", "Chess")
    factories.create_context(queen, "queen album tour", "Band")
    save_study(Study(name="Pilot", overlap=2), [queen], [])

    texts_and_choices = [
        ("=1+1 queen album", {ann: band_id, bo: band_id, cy: chess_id}),
        ("queen bee", {ann: "other", cy: "other"}),
        ("queen", {bo: "cannot tell", cy: "cannot tell"}),
        ("queen rook", {ann: band_id, admin: chess_id}),
        ("queen rook", {bo: chess_id, robot: chess_id}),
        ("queen pawn tour", {ann: chess_id, bo: band_id}),
        ("queen unseen", {}),
    ]
    for index, (text, choices_by_editor) in enumerate(texts_and_choices):
        context = factories.create_context(queen, text, test_set="Pilot")
        for editor, choice in choices_by_editor.items():
            note = "=an insect" if choice == "other" else ""
            save_judgment(
                editor, context.pk, choice, str(index), note=note, seconds=index + 0.25, by_program=editor == robot
            )

    ruled_context = Context.objects.filter(text="queen rook").earliest("id")
    save_ruling(admin, ruled_context.pk, band_id)
    save_ruling(admin, ruled_context.pk, chess_id, gold=True)
    save_judgment(cy, ruled_context.pk, band_id, "on gold")


def delete_all_rows(*models):
    for model in models:
        model.objects.all().delete()


def snapshot_labels():
    """Return the text, split and editorial label of each context that has a label."""
    contexts = Context.objects.exclude(verdict__in=["", "disputed"]).order_by("id")
    return [
        (context.text, context.split, context.verdict, get_meaning_names(context), context.gold) for context in contexts
    ]


def measure_accuracy():
    """Train naive Bayes on the only term, and return its correct and total counts on the only test set."""
    run_job_inline("train", Term.objects.get(), provider="naive-bayes")
    accuracy = EvaluationMetrics(TestSet.objects.get()).get_accuracy(Scenario("naive-bayes", "m-way", "editorial"))
    return accuracy.correct, accuracy.n


def snapshot_study_results():
    """Return the judgments, the labels, and the agreement and accuracy that follow from them."""
    judgments = Judgment.objects.filter(current=True).values_list(
        "context__text", "editor__username", "kind", "verdict", "note", "by_program", "seconds", "created_at"
    )
    judged_contexts = Context.objects.exclude(verdict="").values_list("text", "verdict", "ruled", "waiting")
    report = compute_quality_report()
    return {
        "judgments": sorted(judgments),
        "judged_contexts": sorted(judged_contexts),
        "agreement_by_term": report.terms,
        "agreement_by_pair": report.pairs,
        "editors": [(annotator, statistics.to_dict()) for annotator, statistics in report.editors],
        "labels": snapshot_labels(),
        "accuracy": measure_accuracy(),
    }


def snapshot_exported_data():
    """Return the contexts, judgments, terms and documents, in a form that does not depend on their ids."""
    terms = Term.objects.order_by("key", "meanings__key").values_list("name", "target__name", "meanings__name")
    return {
        "contexts": snapshot_contexts(),
        "judgments": sorted(Judgment.objects.values_list("context__text", "editor__username", "verdict")),
        "terms": list(terms),
        "documents": list(Document.objects.values_list("text", "url")),
    }


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
def test_exports_restore_terms_examples_and_documents(import_file, tmp_path, suffix):
    import_file("terms", TERMS_CSV)
    import_file("examples", EXAMPLES_CSV, split="test")
    import_file("examples", "term,context,meaning\nqueen,queen trains,Band")
    import_file("documents", "text,url\n@queen,https://example.org/")
    expected = snapshot_exported_data()

    kinds = ("terms", "examples", "documents")
    for kind in kinds:
        export_path(kind, tmp_path / f"{kind}.{suffix}")
    delete_all_rows(Term, TestSet, Document, User)
    for kind in kinds:
        import_path(kind, tmp_path / f"{kind}.{suffix}")
    assert snapshot_exported_data() == expected


def test_a_formula_is_escaped_in_csv_and_unchanged_in_json(import_file, tmp_path):
    import_file("examples", "term,context\nqueen,=1+1")
    export_path("examples", tmp_path / "out.csv")
    export_path("examples", tmp_path / "out.jsonl")
    assert '"\'=1+1"' in (tmp_path / "out.csv").read_text()
    assert json.loads((tmp_path / "out.jsonl").read_text())["context"] == "=1+1"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
@pytest.mark.parametrize("kind", ["judgments", "examples"])
def test_an_export_restores_editors_labels_and_metrics(judged_study, tmp_path, kind, suffix):
    expected = snapshot_study_results()
    assert {judgment_kind for _, _, judgment_kind, *_ in expected["judgments"]} == {"vote", "surplus", "gold"}
    assert expected["accuracy"] == (3, 4)

    path = tmp_path / f"out.{suffix}"
    export_path(kind, path)
    summary = import_path("examples", path)
    assert dict(summary.nonzero_counts).keys() == {"Rows read", "Already there"}

    delete_all_rows(Term, TestSet, Study, User)
    import_path("examples", path)
    import_path("examples", path)
    assert snapshot_study_results() == expected
    assert Judgment.objects.get(kind="ruling").editor.username == "admin"


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_labels_export_has_one_row_per_context_and_restores_accuracy(judged_study, tmp_path, suffix):
    expected_labels = snapshot_labels()
    expected_accuracy = measure_accuracy()
    path = tmp_path / f"out.{suffix}"
    assert export_path("labels", path) == 7

    delete_all_rows(Term, TestSet, Study, User)
    import_path("examples", path)
    assert snapshot_labels() == expected_labels
    assert measure_accuracy() == expected_accuracy

"""The quality report: accuracy on gold contexts, and agreement between annotators."""

from labeling.corpus.models import Context
from labeling.judging.agreement import compute_quality_report
from labeling.judging.models import Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import restore_meaning, retire_meaning
from tests.support.judging import create_waiting_contexts, judge_context, judge_whole_queue


def test_gold_contexts_are_leased_and_score_the_editor_without_changing_labels(queen, admin, editor):
    contexts = create_waiting_contexts(queen, 50)
    for context in contexts[:8]:
        save_ruling(admin, context.pk, queen.target_id, gold=True)
    for context in contexts[8:10]:
        save_ruling(admin, context.pk, "other", gold=True)
    save_study(Study(name="study", gold_percent=50), [queen], [])

    assert len(judge_whole_queue(editor, queen.target_id)) == 50

    [(_, statistics)] = compute_quality_report().editors
    assert len(statistics.gold_matches) == 10
    assert statistics.gold_accuracy == 0.8
    assert Context.objects.filter(verdict="other").count() == 2


def test_programs_are_reported_separately_from_people(queen, admin, editor, second_editor):
    save_study(Study(name="study", overlap=3), [queen], [])
    for context in create_waiting_contexts(queen, 2):
        judge_context(editor, context, "other", seconds=3)
        judge_context(second_editor, context, "other")
        judge_context(admin, context, queen.target_id, by_program=True)

    report = compute_quality_report()

    assert [(term_name, agreement.raw) for term_name, agreement in report.terms] == [("queen", 1)]
    agreement_and_seconds = {
        str(annotator): (statistics.peer_agreement, statistics.median_seconds)
        for annotator, statistics in report.editors
    }
    assert agreement_and_seconds == {"editor": (1, 3), "second-editor": (1, None), "admin (program)": (0, None)}


def create_gold_context(term, admin, choice):
    """Return a new gold context of `term` with the label `choice`."""
    [context] = create_waiting_contexts(term, 1)
    save_ruling(admin, context.pk, choice, gold=True)
    return context


def get_gold_matches():
    """Return the results of the only editor's gold checks."""
    [(_, statistics)] = compute_quality_report().editors
    return statistics.gold_matches


def test_a_dispute_leaves_the_agreement_only_while_it_is_gold(queen, admin, editor, second_editor):
    save_study(Study(name="study", overlap=2), [queen], [])
    agreed_context, disputed_context = create_waiting_contexts(queen, 2)
    for context, second_choice in ((agreed_context, "other"), (disputed_context, queen.target_id)):
        judge_context(editor, context, "other")
        judge_context(second_editor, context, second_choice)

    for gold, expected_figures in ((True, (1, 1.0, 1)), (False, (2, 0.5, 0))):
        save_ruling(admin, disputed_context.pk, "other", gold=gold)
        report = compute_quality_report()
        [(_, agreement)] = report.terms
        assert (agreement.n, agreement.raw, report.omitted_gold_count) == expected_figures


def test_a_context_that_is_no_longer_gold_does_not_score_editors(queen, admin, editor):
    context = create_gold_context(queen, admin, queen.target_id)
    judge_context(editor, context, "other")
    assert get_gold_matches() == [False]

    save_ruling(admin, context.pk, queen.target_id, gold=False)

    assert get_gold_matches() == []


def test_a_gold_label_of_a_retired_meaning_scores_nobody(queen, admin, editor):
    chess = queen.meanings.get(name="Chess")
    earlier_context = create_gold_context(queen, admin, chess.pk)
    later_context = create_gold_context(queen, admin, chess.pk)
    judge_context(editor, earlier_context, chess.pk)
    retire_meaning(chess)
    judge_context(editor, later_context, "other")
    assert get_gold_matches() == []

    restore_meaning(chess)

    assert get_gold_matches() == [True]  # The later answer could not have been "Chess".

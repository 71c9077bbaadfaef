"""Operations on one term that race in real threads, each with its own database connection."""

import itertools
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from labeling.accounts.models import Role, User
from labeling.accounts.services import update_site_settings
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Split
from labeling.formats.importers.options import ImportOptions
from labeling.formats.services import import_path
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import update_meaning
from labeling.judging.models import Judgment, Lease, Study
from labeling.judging.services.judgments import save_ruling
from labeling.judging.services.queue import lease_contexts
from labeling.judging.services.studies import save_study
from labeling.workflows.meanings import delete_term, merge_meanings, retire_meaning
from tests.support import factories
from tests.support.consistency import assert_state_is_consistent
from tests.support.jobs import run_job_inline
from tests.support.judging import create_waiting_contexts, judge_context

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

CONTEXT_COUNT = 12
IMPORTED_ROW_COUNT = 600
ROUND_COUNT = 3
RACING_PAIRS = [
    ("import_examples", "merge_chess"),
    ("import_examples", "retire_chess"),
    ("import_examples", "rename_chess"),
    ("import_examples", "judge_contexts"),
    ("import_examples", "delete_queen"),
    ("import_terms", "merge_chess"),
    ("import_terms", "rename_chess"),
    ("judge_contexts", "merge_chess"),
    ("judge_contexts", "rule_contexts"),
    ("judge_contexts", "raise_overlap"),
    ("judge_contexts", "delete_queen"),
    ("rename_chess", "merge_chess"),
    ("merge_chess", "merge_in_reverse"),
    ("collect_and_train", "merge_chess"),
    ("collect_and_train", "judge_contexts"),
    ("collect_and_train", "delete_queen"),
]


def run_in_threads(functions):
    """Call each of `functions` in its own thread, all released at once. Return their results, or raise an error."""
    barrier = threading.Barrier(len(functions))

    def run_function(function):
        try:
            barrier.wait()
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as executor:
        return list(executor.map(run_function, functions))


class Operations:
    """A new term with waiting contexts, and operations that use or change its meaning Chess."""

    def __init__(self, directory, admin, editor):
        self.directory = directory
        self.admin = admin
        self.editor = editor
        self.term = factories.create_queen()
        self.band, self.chess = self.term.meanings.all()
        self.judged_count = 0
        self.import_rows(f"queen,The queen number {number},,{number},test" for number in range(CONTEXT_COUNT))
        self.contexts = list(self.term.contexts.all())

    def import_rows(self, rows):
        path = self.directory / "examples.csv"
        path.write_text("\n".join(["term,context,meaning,id,split", *rows]))
        import_path("examples", path, options=ImportOptions())

    def import_examples(self):
        """Fill in the labels of the stored contexts, and add many new ones."""
        self.import_rows(f"queen,The queen number {number},Chess,{number},test" for number in range(IMPORTED_ROW_COUNT))

    def import_terms(self):
        path = self.directory / "terms.csv"
        path.write_text("term,meaning,seed_phrases,target\nqueen,Chess,castling,yes")
        import_path("terms", path)

    def judge_contexts(self):
        for context in self.contexts:
            judge_context(self.editor, context, self.chess.pk)
            self.judged_count += 1

    def rule_contexts(self):
        for context in reversed(self.contexts):
            save_ruling(self.admin, context.pk, self.band.pk)

    def raise_overlap(self):
        save_study(Study.objects.first() or Study(name="study", overlap=2), [self.term], [])

    def rename_chess(self):
        for number in range(5):
            update_meaning(self.chess, {"name": f"Piece {number}"})

    def merge_chess(self):
        merge_meanings(self.chess, self.band)

    def merge_in_reverse(self):
        merge_meanings(self.band, self.chess)

    def retire_chess(self):
        retire_meaning(self.chess)

    def delete_queen(self):
        delete_term(self.term)

    def collect_and_train(self):
        job = run_job_inline("collect and train", copy(self.term))
        assert job.state == "done" or not Term.objects.exists(), job.message


def stagger_functions(first_function, second_function, query_count):
    """Return both functions, changed so that the second starts at query `query_count` of the first, and its counter.

    That varies the interleaving without depending on the machine's speed.
    """
    has_started = threading.Event()
    query_numbers = itertools.count(1)

    def count_query(execute, *arguments):
        if next(query_numbers) >= query_count:
            has_started.set()
        return execute(*arguments)

    def run_first():
        try:
            with connection.execute_wrapper(count_query):
                return first_function()
        finally:
            has_started.set()

    def run_second():
        has_started.wait()
        return second_function()

    return [run_first, run_second], query_numbers


def ignore_refusal(function):
    """Return `function`, changed to return whether it succeeded. Only a message for the user counts as a refusal."""

    def call_function():
        with suppress(UserError):
            function()
            return True
        return False

    return call_function


@pytest.mark.parametrize(("first_name", "second_name"), RACING_PAIRS)
def test_racing_operations_lose_nothing_and_do_not_deadlock(first_name, second_name, tmp_path, admin, editor):
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_queen_documents()
    rng = random.Random(f"{first_name} {second_name}")
    start_query = 1
    for _ in range(ROUND_COUNT):
        operations = Operations(tmp_path, admin, editor)
        first_function = ignore_refusal(getattr(operations, first_name))
        second_function = ignore_refusal(getattr(operations, second_name))
        functions, query_numbers = stagger_functions(first_function, second_function, start_query)

        results = run_in_threads(functions)

        assert any(results)
        assert_state_is_consistent()
        if "delete_queen" not in (first_name, second_name):
            assert Judgment.objects.filter(current=True).count() == operations.judged_count
            assert Meaning.objects.count() == 2
            assert Meaning.objects.filter(retired=False).exists()
            assert results[0] or first_name not in ("judge_contexts", "import_examples")
        if first_name == "import_examples" and results[0] and Term.objects.exists():
            assert Context.objects.filter(verdict="meaning").count() >= IMPORTED_ROW_COUNT
        for term in Term.objects.all():
            delete_term(term)
        start_query = rng.randrange(1, next(query_numbers))


def test_concurrent_editors_with_expiring_leases_give_each_context_exactly_its_votes(queen):
    overlap = 2
    contexts = create_waiting_contexts(queen, 60)
    save_study(Study(name="study", overlap=overlap), [queen], [])
    editors = [User.objects.create_user(f"editor-{number}", role=Role.EDITOR) for number in range(4)]
    choices = [*queen.meanings.values_list("id", flat=True), "other"]

    def judge_queue(editor):
        """Judge until nothing is offered. Some leases expire first, so that other editors get the same contexts."""
        rng = random.Random(editor.username)
        answers = {}
        while batch := lease_contexts(editor):
            if rng.random() < 0.5:
                editor.leases.update(expires_at=timezone.now() - timedelta(seconds=1))
            for context in batch:
                assert context.pk not in answers
                answers[context.pk] = rng.choice(choices)
                judge_context(editor, context, answers[context.pk])
        return answers

    answers_by_editor = run_in_threads([lambda editor=editor: judge_queue(editor) for editor in editors])

    for editor, answers in zip(editors, answers_by_editor, strict=True):
        assert {judgment.context_id: judgment.choice for judgment in editor.judgments.filter(current=True)} == answers
    vote_counts = Counter(Judgment.objects.filter(current=True, kind="vote").values_list("context", flat=True))
    assert vote_counts == {context.pk: overlap for context in contexts}
    assert not Context.objects.filter(split=Split.TEST, waiting=True).exists()
    assert not Lease.objects.exists()
    assert_state_is_consistent()

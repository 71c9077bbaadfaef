"""A stateful property test: seeded random sequences of operations on a term, with invariants after each step."""

import csv
import itertools
import os
import random
from collections import Counter

import pytest
from django.db import transaction

from labeling.accounts.cache import process_cache
from labeling.accounts.models import Role, User
from labeling.accounts.services import update_site_settings
from labeling.corpus.models import Context, Document, Split, TestSet
from labeling.formats.exporters import export_path
from labeling.formats.importers.options import ImportOptions
from labeling.formats.services import import_path
from labeling.inventory.models import Meaning, Term
from labeling.judging.models import Judgment, Study
from labeling.judging.services.studies import save_study
from labeling.workflows.jobs import queue_scoring_jobs
from labeling.workflows.meanings import delete_term
from tests.support import factories
from tests.support.consistency import assert_state_is_consistent
from tests.support.jobs import run_queued_jobs

SEED_COUNT = int(os.environ.get("CLEARSENSE_TEST_SEEDS", "4"))
STEP_COUNT = 25
EXPORT_KINDS = ("terms", "examples")
TOPIC_WORDS = factories.TOPIC_WORDS | {
    "Bee": ["hive", "honey", "larvae", "swarm", "nectar", "drone", "wax", "pollen"],
    "Monarch": ["crown", "throne", "palace", "reign", "royal", "heir", "court", "sceptre"],
}
EXAMPLE_FILES = [("train", "first"), ("train", "second"), ("test", "third"), ("test", "fourth")]
OPERATION_WEIGHTS = {
    "import_examples": 3,
    "import_terms": 1,
    "judge_context": 5,
    "undo_judgment": 2,
    "rule_context": 2,
    "rename_meaning": 2,
    "merge_meanings": 1,
    "retire_meaning": 1,
    "restore_meaning": 1,
    "collect_documents": 1,
    "train_models": 3,
    "roll_back": 2,
    "set_policy": 2,
}


def generate_text(rng, topic):
    """Return a sentence on `topic` with one word of any topic, so that models are sometimes unsure or wrong."""
    words = [*rng.sample(TOPIC_WORDS[topic], 2), rng.choice(rng.choice(list(TOPIC_WORDS.values())))]
    numbers = rng.sample(range(10**6), 3)  # they keep the sentences from overlapping one another
    return f"Item {numbers[0]}: the {words[0]} of the queen {numbers[1]} had {words[1]} and {words[2]} {numbers[2]}."


def load_labels():
    return {row[0]: row[1:] for row in Context.objects.exclude(verdict="").values_list("id", "verdict", "meanings")}


def load_judgments():
    return {row[0]: row[1:] for row in Judgment.objects.values_list("id", "context", "current", "verdict", "meanings")}


def describe_state():
    """Return what an export must carry, with names in the place of ids."""
    names = dict(Meaning.objects.values_list("id", "name"))

    def describe_label(row):
        return row.verdict, tuple(sorted(names[meaning_id] for meaning_id in row.meanings))

    meanings = {
        (meaning.name, meaning.status, tuple(meaning.former_names), frozenset(map(str, meaning.seed_phrases.all())))
        for meaning in Meaning.objects.all()
    }
    contexts = Counter()
    for context in Context.objects.exclude(split=Split.POOL).select_related("test_set"):
        judgments = context.judgments.filter(current=True).select_related("editor")
        answers = frozenset((judgment.editor.username, describe_label(judgment)) for judgment in judgments)
        test_set = context.test_set and (context.test_set.name, context.test_set.kind)
        labels = (describe_label(context), names.get(context.assumed_id), context.ruled, context.gold, context.waiting)
        contexts[context.marked_text, test_set, labels, answers] += 1
    return {"target": names.get(Term.objects.get().target_id), "meanings": meanings, "contexts": contexts}


class TermMachine:
    """Applies operations to the term "queen" as its users would. An operation's name is that of its method.

    An operation returns the id of the one context whose label and judgments it may change, if there is one.
    """

    def __init__(self, seed, directory, admin, create_api_client):
        self.rng = random.Random(seed)
        self.directory = directory
        self.keys = map(str, itertools.count())
        self.api = create_api_client(admin)
        self.editors = [User.objects.create_user(name, role=Role.EDITOR) for name in ("ada", "bob")]
        self.editor_apis = {editor: create_api_client(editor) for editor in self.editors}
        self.write_files()
        update_site_settings(chosen_provider="naive-bayes", extra_providers=["logistic"], test_contexts=2)
        factories.create_documents(generate_text(self.rng, topic) for topic in list(TOPIC_WORDS) * 12)
        self.import_terms()
        self.term = Term.objects.get()
        self.save_study()
        for split, name in EXAMPLE_FILES[::2]:
            import_path("examples", directory / f"{name}.csv", options=ImportOptions(split=split))

    def write_files(self):
        term_rows = [("queen", topic, words[0], "yes" * (topic == "Band")) for topic, words in TOPIC_WORDS.items()]
        self.write_table("terms", ["term", "meaning", "seed_phrases", "target"], term_rows)
        for _, name in EXAMPLE_FILES:
            rows = [("queen", generate_text(self.rng, topic), topic) for topic in list(TOPIC_WORDS) * 2]
            rows += [("queen", generate_text(self.rng, topic), "") for topic in TOPIC_WORDS]
            self.write_table(name, ["term", "context", "meaning"], rows)

    def write_table(self, name, header, rows):
        with (self.directory / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])

    def save_study(self):
        study = Study.objects.first() or Study(name="study", overlap=2)
        save_study(study, Term.objects.all(), [])

    def call_api(self, method, path, body=None, api=None):
        response = getattr(api or self.api, method)(f"/api/v1/{path}", body)
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    def choose_context(self):
        contexts = list(Context.objects.exclude(split=Split.POOL).order_by("text", "start"))
        judged_contexts = [context for context in contexts if not context.ruled and context.verdict]
        unruled_contexts = [context for context in contexts if not context.ruled]
        return self.rng.choice(self.rng.choice([contexts, unruled_contexts, judged_contexts]) or contexts)

    def choose_meaning(self, **conditions):
        meanings = list(self.term.meanings.filter(**conditions))
        return self.rng.choice(meanings) if meanings else None

    def choose_answer(self):
        """Return any answer that an open page could still send, including a meaning that is no longer current."""
        return self.rng.choice([self.choose_meaning().pk, self.choose_meaning().pk, "other", "cannot tell"])

    # Operations

    def import_terms(self):
        import_path("terms", self.directory / "terms.csv")

    def import_examples(self):
        split, name = self.rng.choice(EXAMPLE_FILES)
        import_path("examples", self.directory / f"{name}.csv", options=ImportOptions(split=split))

    def judge_context(self):
        context = self.choose_context()
        editor = self.rng.choice(self.editors)
        choice = self.choose_answer()
        body = {"context": context.pk, "choice": choice, "key": next(self.keys)}
        self.call_api("post", "judgments", body, self.editor_apis[editor])
        judgment = context.judgments.get(editor=editor, current=True)
        merged_into_id = Meaning.objects.filter(pk=choice).get().merged_into_id if judgment.meanings else None
        assert judgment.choice == (merged_into_id or choice)
        return context.pk

    def undo_judgment(self):
        judgments = list(Judgment.objects.filter(current=True).order_by("id"))
        if not judgments:
            return None
        judgment = self.rng.choice(judgments)
        body = {"context": judgment.context_id, "choice": "undo", "key": next(self.keys)}
        self.call_api("post", "judgments", body, self.editor_apis[judgment.editor])
        assert not Judgment.objects.get(pk=judgment.pk).current
        return judgment.context_id

    def rule_context(self):
        context = self.choose_context()
        body = {"meaning": self.choose_meaning(retired=False).pk, "gold": self.rng.random() < 0.5}
        self.call_api("post", f"contexts/{context.pk}/rule", body)
        return context.pk

    def rename_meaning(self):
        self.call_api("patch", f"meanings/{self.choose_meaning(retired=False).pk}", {"name": f"Name {next(self.keys)}"})

    def merge_meanings(self):
        meanings = list(self.term.meanings.filter(retired=False))
        if len(meanings) > 2:
            meaning, into = self.rng.sample(meanings, 2)
            self.call_api("post", f"meanings/{meaning.pk}/merge", {"into": into.pk})

    def retire_meaning(self):
        if self.term.meanings.filter(retired=False).count() > 2:
            self.call_api("delete", f"meanings/{self.choose_meaning(retired=False).pk}")

    def restore_meaning(self):
        if meaning := self.choose_meaning(retired=True, merged_into=None):
            self.call_api("post", f"meanings/{meaning.pk}/restore")

    def collect_documents(self):
        self.call_api("post", "jobs", {"kind": "collect", "terms": ["queen"]})

    def train_models(self):
        self.call_api("post", "jobs", {"kind": "train", "terms": ["queen"]})

    def roll_back(self):
        if versions := list(self.term.versions.filter(mode="m-way").order_by("id")):
            self.call_api("post", f"versions/{self.rng.choice(versions).pk}/serve")

    def set_policy(self):
        policy = self.rng.choice(["always", "confident"])
        provider = self.rng.choice(["naive-bayes", "logistic"])
        self.call_api("put", "policy", {"policy": policy, "provider": provider, "cost": self.rng.choice([1, 4])})

    # Invariants

    def run_step(self, operation_name):
        """Apply the operation, and check that it changes no label or judgment but its own, except through a merge."""
        labels = load_labels()
        judgments = load_judgments()
        meaning_count = Meaning.objects.count()

        context_id = getattr(self, operation_name)()
        self.assert_only_current_meanings_are_answered()
        run_queued_jobs()
        queue_scoring_jobs()
        run_queued_jobs()

        successor_ids = dict(Meaning.objects.filter(merged_into__isnull=False).values_list("id", "merged_into"))

        def follow_merges(meaning_ids):
            return [successor_ids.get(meaning_id, meaning_id) for meaning_id in meaning_ids]

        new_judgments = load_judgments()
        for judgment_id, (judged_context_id, is_current, verdict, meaning_ids) in judgments.items():
            assert new_judgments[judgment_id][2:] == (verdict, follow_merges(meaning_ids))
            assert new_judgments[judgment_id][1] == is_current or judged_context_id == context_id
        new_labels = load_labels()
        for labelled_context_id, (verdict, meaning_ids) in labels.items():
            if labelled_context_id != context_id and verdict != "disputed":
                assert new_labels[labelled_context_id] == (verdict, follow_merges(meaning_ids))
        assert Meaning.objects.count() == meaning_count

    def predict_contexts(self, contexts):
        items = [{"term": "queen", "context": row.text, "start": row.start, "end": row.end} for row in contexts]
        return self.call_api("post", "predict/batch", {"items": items})["results"]

    def assert_only_current_meanings_are_answered(self):
        if self.term.versions.exists():
            allowed_names = {"other", *self.term.meanings.filter(retired=False).values_list("name", flat=True)}
            for answer in self.predict_contexts(Context.objects.filter(split=Split.TEST)):
                assert allowed_names.issuperset(answer["scores"])

    def assert_headline_counts_the_api_answers(self):
        if not self.term.versions.exists():
            return
        retired_ids = set(self.term.meanings.filter(retired=True).values_list("id", flat=True))
        for test_set in TestSet.objects.filter(contexts__verdict__in=["meaning", "other"]).distinct():
            contexts = list(test_set.contexts.filter(verdict__in=["meaning", "other"]))
            counts = Counter(n=len(contexts), correct=0, abstained=0)
            for context, answer in zip(contexts, self.predict_contexts(contexts), strict=True):
                right_ids = set(context.meanings) - retired_ids or {None}
                is_abstention = "abstained" in answer["flags"]
                counts["abstained"] += is_abstention
                counts["correct"] += not is_abstention and answer["meaning_id"] in right_ids
            dashboard = self.call_api("get", "dashboard/accuracy", {"test_set": test_set.name})
            headline = dashboard["summary"]["editorial"]
            assert {key: headline[key] for key in counts} == counts

    def assert_export_restores_the_state(self):
        """Export everything, import it into an emptied database, compare, and roll the database back."""
        state = describe_state()
        paths = {kind: self.directory / f"export-{kind}.{self.rng.choice(['csv', 'jsonl'])}" for kind in EXPORT_KINDS}
        for kind, path in paths.items():
            export_path(kind, path)
        with transaction.atomic():
            delete_term(self.term)
            TestSet.objects.all().delete()
            Document.objects.all().delete()
            import_path("terms", paths["terms"])
            import_path("examples", paths["examples"])
            self.save_study()
            assert describe_state() == state
            transaction.set_rollback(True)
        process_cache.force_revision_check()


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_random_operations_keep_the_state_consistent(seed, tmp_path, admin, create_api_client):
    machine = TermMachine(seed, tmp_path, admin, create_api_client)
    random_names = machine.rng.choices(list(OPERATION_WEIGHTS), list(OPERATION_WEIGHTS.values()), k=STEP_COUNT)
    for operation_name in ["train_models", *random_names]:
        print(operation_name)  # pytest shows the sequence if a step fails
        machine.run_step(operation_name)
        assert_state_is_consistent()
        machine.assert_headline_counts_the_api_answers()
        machine.assert_export_restores_the_state()

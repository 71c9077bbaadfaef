"""A synthetic study of the 2005 paper's size, or a multiple of it, generated from CoarseWSD-20's sentences.

Each synthetic term is a numbered copy of a CoarseWSD-20 term, such as `apple0`, with the original as its category.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import read_term_rows
from benchmarks.harness import JsonRow, read_json_lines

# isort: split
from django.db import transaction
from django.utils import timezone

from labeling.accounts.models import Role, User
from labeling.accounts.services import issue_token
from labeling.corpus.models import Context, Split, Verdict
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Term
from labeling.judging.labels import derive_label
from labeling.judging.models import Judgment, Study
from labeling.judging.services.studies import save_study
from labeling.serving.model_cache import load_model
from labeling.serving.services import publish_model
from providers.labels import OTHER_MEANING_ID

PAPER_TERM_COUNT = 108
PAPER_DOCUMENT_COUNT = 18_370
DOCUMENT_CHARS = 6000
MENTIONS_PER_DOCUMENT = 5
SITE_COUNT = 500
NATURAL_CONTEXTS_PER_TERM = 3
"""With ten test contexts for each meaning, this gives about the paper's 3,183 test contexts."""
EDITOR_COUNT = 5
JUDGED_FRACTION = 0.9
EDITOR_ERROR_RATE = 0.12


class _SyntheticMeaning(NamedTuple):
    """One meaning of a synthetic term."""

    term_name: str
    original_row: JsonRow
    """The meaning's row in CoarseWSD-20's `terms.csv`."""


class WorkloadGenerator:
    """Generates the rows of terms, documents and examples files, for `multiple` times the paper's size.

    It is not seeded, so that no code can be tuned to particular rows.
    """

    def __init__(self, data_directory: Path, multiple: int) -> None:
        self._multiple = multiple
        self._rng = random.Random()
        self._examples_by_meaning: dict[tuple[str, str], list[JsonRow]] = defaultdict(list)
        for example in read_json_lines(data_directory / "train.jsonl"):
            self._examples_by_meaning[example["term"], example["meaning"]].append(example)

        rows_by_original_term = defaultdict(list)
        for row in read_term_rows(data_directory):
            rows_by_original_term[row["term"]].append(row)
        original_terms = islice(cycle(rows_by_original_term), PAPER_TERM_COUNT * multiple)
        self._meanings: list[_SyntheticMeaning] = []
        for number, original_term in enumerate(original_terms):
            for row in rows_by_original_term[original_term]:
                self._meanings.append(_SyntheticMeaning(f"{original_term}{number}", row))

    @property
    def term_names(self) -> list[str]:
        return list(dict.fromkeys(meaning.term_name for meaning in self._meanings))

    def keep_first_terms(self, term_count: int) -> None:
        """Generate rows for only the first `term_count` terms from now on."""
        kept_names = set(self.term_names[:term_count])
        self._meanings = [meaning for meaning in self._meanings if meaning.term_name in kept_names]

    def _choose_example(self, meaning: _SyntheticMeaning) -> JsonRow:
        """Return a random CoarseWSD-20 training example of `meaning`. It mentions only the original term."""
        row = meaning.original_row
        return self._rng.choice(self._examples_by_meaning[row["term"], row["meaning"]])

    def _generate_mention_sentence(self, meaning: _SyntheticMeaning) -> str:
        """Return a random sentence of `meaning`, with the synthetic term instead of the original one."""
        example = self._choose_example(meaning)
        text = example["context"]
        return text[: example["start"]] + meaning.term_name + text[example["end"] :]

    def generate_terms(self) -> Iterator[JsonRow]:
        """Yield the rows of a terms file, one per meaning."""
        for term_name, original_row in self._meanings:
            yield original_row | {"term": term_name, "category": original_row["term"]}

    def generate_documents(self) -> Iterator[JsonRow]:
        """Yield the rows of a documents file. Each document is about one meaning, and the meanings alternate."""
        document_meanings = islice(cycle(self._meanings), PAPER_DOCUMENT_COUNT * self._multiple)
        for number, meaning in enumerate(document_meanings):
            sentences = [self._generate_mention_sentence(meaning) for _ in range(MENTIONS_PER_DOCUMENT)]
            while sum(len(sentence) + 1 for sentence in sentences) < DOCUMENT_CHARS:
                sentences.append(self._choose_example(meaning)["context"])
            self._rng.shuffle(sentences)
            url = f"https://site{self._rng.randrange(SITE_COUNT)}.example/{number}"
            yield {"text": " ".join(sentences), "url": url}

    def generate_examples(self, count: int) -> Iterator[JsonRow]:
        """Yield `count` distinct rows of an examples file, with the terms in random order."""
        for number, meaning in enumerate(self._rng.choices(self._meanings, k=count)):
            context = f"{self._generate_mention_sentence(meaning)} {number}"
            yield {"term": meaning.term_name, "context": context, "meaning": meaning.original_row["meaning"]}


def _simulate_judgment(context: Context, editor: User, rng: random.Random) -> Judgment:
    """Return an unsaved judgment of `context` by `editor`: its assumed label or, at `EDITOR_ERROR_RATE`, another."""
    meaning_ids = [meaning.pk for meaning in context.term.get_current_meanings()]
    label: tuple[Verdict, list[int]] = (Verdict.MEANING, [context.assumed_id or meaning_ids[0]])
    if rng.random() < EDITOR_ERROR_RATE:
        random_meaning_label = (Verdict.MEANING, [rng.choice(meaning_ids)])
        label = rng.choice([(Verdict.OTHER, []), (Verdict.CANNOT_TELL, []), random_meaning_label])
    verdict, chosen_ids = label
    return Judgment(
        context=context,
        editor=editor,
        key=str(context.pk),
        verdict=verdict,
        meanings=chosen_ids,
        offered=meaning_ids,
        seconds=rng.uniform(1, 9),
    )


def _judge_test_contexts(term: Term, editors: list[User], rng: random.Random) -> None:
    """Store simulated judgments, and the resulting labels, for `JUDGED_FRACTION` of the test contexts of `term`."""
    study = Study.get_for_term(term.pk)
    all_judgments = []
    context_ids_by_label = defaultdict(list)
    for context in term.contexts.filter(split=Split.TEST):
        if rng.random() >= JUDGED_FRACTION:
            continue
        chosen_editors = rng.sample(editors, study.get_required_judgment_count(context))
        judgments = [_simulate_judgment(context, editor, rng) for editor in chosen_editors]
        verdict, meaning_ids = derive_label([(judgment.verdict, judgment.meanings) for judgment in judgments])
        all_judgments += judgments
        context_ids_by_label[verdict, tuple(meaning_ids)].append(context.pk)

    Judgment.objects.bulk_create(all_judgments)
    for (verdict, label_ids), context_ids in context_ids_by_label.items():
        Context.objects.filter(pk__in=context_ids).update(verdict=verdict, meanings=list(label_ids), waiting=False)


@transaction.atomic
def create_users_and_judgments() -> None:
    """Create editors, a user of each role, two studies, and judgments for most test contexts.

    Half of the terms are in a study with two judgments per context, and a tenth in a study that improves their models.
    """
    rng = random.Random()
    terms = list(Term.objects.order_by("id").prefetch_related("meanings"))
    editors = [User.objects.create_user(f"editor-{number}", role=Role.EDITOR) for number in range(EDITOR_COUNT)]
    for role in Role.values:
        issue_token(username=role, role=role)
    save_study(Study(name="Second opinions", overlap=2), terms[::2], editors)
    save_study(Study(name="Improving", work=Study.Work.BOTH), terms[1::10], [])
    for term in terms:
        _judge_test_contexts(term, editors, rng)
    invalidate_terms([term.pk for term in terms], Change.TEST_CONTEXTS)


def _copy_models(source_term: Term, target_term: Term) -> None:
    """Publish the served models of `source_term` for `target_term`, whose meanings have the same names."""
    target_id_by_name = dict(target_term.meanings.values_list("name", "id"))
    new_ids = {OTHER_MEANING_ID: OTHER_MEANING_ID}
    for source_id, name in source_term.meanings.values_list("id", "name"):
        new_ids[source_id] = target_id_by_name[name]

    for version in source_term.versions.filter_served():
        model = load_model(version.pk, version.digest)
        model_copy = replace(model, meaning_ids=[new_ids[source_id] for source_id in model.meaning_ids])
        trained_on = version.trained_on | {"commonest": new_ids[version.trained_on["commonest"]]}
        publish_model(target_term, version.mode, model_copy, trained_on=trained_on, trained_at=timezone.now())


@transaction.atomic
def copy_trained_models(trained_names: Sequence[str]) -> None:
    """Give each untrained term the models of a term in `trained_names` with the same original, which saves time."""
    source_by_category = {term.category: term for term in Term.get_by_names(trained_names)}
    for category, source_term in source_by_category.items():
        for target_term in Term.objects.filter(category=category, versions=None):
            _copy_models(source_term, target_term)

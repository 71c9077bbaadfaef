"""Importing another system's predictions from a Senseval answer file, to score them beside the built-in providers."""

from collections import Counter
from collections.abc import Container
from functools import cache

import numpy as np
from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Split, TestPart, TestSet
from labeling.evaluation.metrics import find_test_sets
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import ANSWER_DTYPE, UNKNOWN_MEANING_ID
from labeling.formats.importers.names import NameReport
from labeling.formats.importers.summary import ImportSummary
from labeling.formats.readers.senseval import InstanceKey, SenseWeights, build_instance_key, parse_answer_file
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import MAX_NAME_LENGTH, OTHER_NAME, index_meanings_by_key
from providers.labels import ABSTAINED_ID, OTHER_MEANING_ID
from providers.registry import list_provider_names
from providers.text.tokenization import normalize_name

MAX_SYSTEM_NAME_LENGTH = MAX_NAME_LENGTH - 20  # leaves room for the suffix " (imported)"


def import_predictions(text: str, system_name: str, test_set_name: str = "") -> str:
    """Store the Senseval answer file `text` as the predictions of `system_name`, and return a summary message.

    They apply to the test set `test_set_name`, or by default to the one that they match best, and replace that
    system's earlier predictions on it. A context without an answer counts as an abstention.
    """
    answers = parse_answer_file(text)
    test_set = _find_best_matching_test_set(answers, test_set_name)
    system_name = system_name[:MAX_SYSTEM_NAME_LENGTH]
    if system_name in list_provider_names():
        system_name += " (imported)"

    name_report = NameReport()
    matched_count = _replace_runs(system_name, test_set, answers, name_report)

    message = f"Answers of {system_name} on the test set “{test_set}”: {matched_count:,}."
    if len(answers) > matched_count:
        message += f" Lines with no context or no sense: {len(answers) - matched_count:,}."
    summary = ImportSummary()
    name_report.add_to_summary(summary)
    return " ".join([message, *summary.notes])


@transaction.atomic
def _replace_runs(
    system_name: str, test_set: TestSet, answers: dict[InstanceKey, SenseWeights], name_report: NameReport
) -> int:
    """Save `answers` as the runs of `system_name` on `test_set`, and return how many contexts have an answer."""
    term_ids = set(test_set.parts.values_list("term", flat=True))
    lock_terms(term_ids)
    # Read under the lock, so that no answer names a merged meaning or a deleted context.
    parts = test_set.parts.select_related("term").prefetch_related("term__meanings")
    runs = []
    matched_count = 0
    for part in parts:
        if part.term_id in term_ids:
            run, part_matched_count = _build_run(system_name, part, answers, name_report)
            runs.append(run)
            matched_count += part_matched_count
    Run.objects.filter(system=system_name, part__test_set=test_set).delete()
    Run.objects.bulk_create(runs)
    return matched_count


def _find_best_matching_test_set(answered_instances: Container[InstanceKey], test_set_name: str) -> TestSet:
    """Return the test set that has the most of `answered_instances`. If `test_set_name` is given, only it can match."""
    contexts = Context.objects.filter(split=Split.TEST, test_set__in=find_test_sets(test_set_name or None))
    rows = contexts.exclude(external_id="").values_list("test_set", "term__key", "external_id")
    match_counts = Counter(
        test_set_id
        for test_set_id, term_key, external_id in rows.iterator()
        if build_instance_key(term_key, external_id) in answered_instances
    )
    if not match_counts:
        raise UserError("No test context has one of these ids. Import the test examples first.")
    [(best_test_set_id, _)] = match_counts.most_common(1)
    return TestSet.objects.get(pk=best_test_set_id)


def _build_run(
    system_name: str, part: TestPart, answers: dict[InstanceKey, SenseWeights], name_report: NameReport
) -> tuple[Run, int]:
    """Return an unsaved `Run` of `system_name` with the `answers` for `part`, and how many contexts have an answer."""
    meanings_by_key = index_meanings_by_key(part.term.meanings.all())

    @cache
    def resolve_sense(sense: str) -> int:
        key = normalize_name(sense)
        if key == OTHER_NAME:
            return OTHER_MEANING_ID
        if key not in meanings_by_key:
            return UNKNOWN_MEANING_ID
        name_report.add_name(part.term, sense, meanings_by_key[key])
        return meanings_by_key[key].pk

    records: list[tuple[int, int, float, float]] = []  # context id, meaning id, confidence, weight
    matched_count = 0
    for context_id, external_id in part.get_contexts().values_list("id", "external_id"):
        sense_weights = answers.get(build_instance_key(part.term.key, external_id))
        if not sense_weights:
            records.append((context_id, ABSTAINED_ID, 0, 1))
            continue
        matched_count += 1
        for sense, weight in sense_weights.items():
            records.append((context_id, resolve_sense(sense), 1, weight))

    run = Run(
        system=system_name,
        part=part,
        size=part.size,
        answers=np.array(records, ANSWER_DTYPE).tobytes(),
        can_answer_other=any(meaning_id == OTHER_MEANING_ID for _, meaning_id, _, _ in records),
    )
    return run, matched_count

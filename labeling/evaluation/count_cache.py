"""The stored counts that the metrics are computed from, and their refresh after labels change.

`TestPart.revision` increases whenever a label in the part changes. `TestPart.label_counts`, `Run.counts` and
`Run.outcomes` are stored with the revision that they reflect, and are stale when the two differ. The run of
an active model is also stale when its `min_confidence` is not the one that callers get.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
from django.db import connection, transaction
from django.db.models import Case, F, Q, QuerySet, When

from labeling.corpus.models import Context, Split, TestPart
from labeling.evaluation.models import Run
from labeling.evaluation.scoring import (
    ANSWER_DTYPE,
    LABEL_FIELDS,
    SCORED_VERDICTS,
    ContextLabels,
    ScoringResult,
    apply_min_confidence,
    load_replacements,
    score_predictions,
)
from labeling.inventory.changes import lock_terms
from labeling.judging.models import Judgment

PARTS_PER_BATCH = 100
STALE_REVISION = -1
"""A `Run.revision` that no part has, so the run's counts are recomputed."""

# Keys of `TestPart.label_counts`. Its other keys are the verdicts and the meaning ids.
UNJUDGED_KEY = ""
DOUBLE_LABELLED_KEY = "checked"
CONFIRMED_KEY = "confirmed"
PROGRAM_JUDGED_KEY = "by_programs"
RETIRED_KEY = "retired"

# Raw SQL, because the ORM takes longer to build an UPDATE than the counting takes.
_UPDATE_PART_SQL = f"UPDATE {TestPart._meta.db_table} SET label_counts = %s, counted_revision = %s WHERE id = %s"
# The conditions on `size` and `rules_digest` skip a run whose predictions were replaced after it was read.
_UPDATE_RUN_SQL = (
    f"UPDATE {Run._meta.db_table} SET counts = %s, policy_counts = %s, min_confidence = %s, outcomes = %s, "
    "revision = %s WHERE id = %s AND size = %s AND rules_digest = %s"
)


def refresh_counts(parts: QuerySet[TestPart]) -> None:
    """Recompute the stale counts of `parts` and of their runs.

    It reuses the stored predictions and loads no model, so it is fast enough to call during a request.
    """
    is_active = Q(version__provider=F("version__term__active_model__provider"))
    threshold = Case(When(is_active, then="version__term__active_model__min_confidence"), default=0.0)
    runs = Run.objects.exclude(version__live=False).annotate(threshold=threshold)
    stale_runs = runs.exclude(revision=F("part__revision"), min_confidence=F("threshold"))
    has_stale_run = Q(pk__in=stale_runs.filter(part__in=parts).values("part"))
    stale_parts = parts.filter(~Q(counted_revision=F("revision")) | has_stale_run)
    for batch in batched(stale_parts, PARTS_PER_BATCH):
        _refresh_batch(batch, stale_runs)


def _refresh_batch(parts: Sequence[TestPart], stale_runs: QuerySet[Any]) -> None:
    """Recompute the counts of `parts` and of those `stale_runs` that belong to them, in a fixed number of queries."""
    term_ids = [part.term_id for part in parts]
    test_set_ids = {part.test_set_id for part in parts}
    contexts = Context.objects.filter(term__in=term_ids, split=Split.TEST, test_set__in=test_set_ids)
    replacements = load_replacements(term_ids)
    labels_by_part = _load_labels_by_part(parts, contexts, replacements)
    program_judgments = Judgment.objects.filter(context__in=contexts, by_program=True, current=True)
    program_judged_ids = set(program_judgments.values_list("context", flat=True))

    part_updates = []
    for part in parts:
        label_counts = _count_labels(labels_by_part[part.pk], program_judged_ids)
        part_updates.append((json.dumps(label_counts), part.revision, part.pk))

    run_updates = []
    revisions = {part.pk: part.revision for part in parts}
    run_rows = stale_runs.filter(part__in=parts).values_list(
        "id", "part", "size", "rules_digest", "answers", "version__target", "threshold"
    )
    for run_id, part_id, size, rules_digest, packed_answers, target_id, min_confidence in run_rows:
        predictions = np.frombuffer(packed_answers, ANSWER_DTYPE)
        result = score_predictions(predictions, labels_by_part[part_id], target_id, replacements)
        policy_result = result
        if min_confidence:
            policy_predictions = apply_min_confidence(predictions, min_confidence)
            policy_result = score_predictions(policy_predictions, labels_by_part[part_id], target_id, replacements)
        new_values = (_encode_counts(result), _encode_counts(policy_result), min_confidence, result.outcomes.tobytes())
        run_updates.append((*new_values, revisions[part_id], run_id, size, rules_digest))

    with transaction.atomic(), connection.cursor() as cursor:
        lock_terms(term_ids)  # otherwise this could deadlock with a write that invalidates several of the parts
        cursor.executemany(_UPDATE_PART_SQL, part_updates)
        cursor.executemany(_UPDATE_RUN_SQL, run_updates)


def _encode_counts(result: ScoringResult) -> str:
    """Return the counts of `result` as the JSON that `Run.counts` holds."""
    return json.dumps({kind: [counts.n, counts.correct, counts.abstained] for kind, counts in result.counts.items()})


def _load_labels_by_part(
    parts: Sequence[TestPart], contexts: QuerySet[Context], replacements: Mapping[int, int]
) -> dict[int, list[ContextLabels]]:
    """Map the id of each of `parts` to the labels of its contexts. `contexts` must include all of them."""
    labels_by_term_and_set = defaultdict(list)
    for term_id, test_set_id, *label_values in contexts.values_list("term", "test_set", *LABEL_FIELDS):
        labels = ContextLabels(*label_values).replace_meanings(replacements)
        labels_by_term_and_set[term_id, test_set_id].append(labels)
    return {part.pk: labels_by_term_and_set[part.term_id, part.test_set_id] for part in parts}


def _count_labels(labels: Sequence[ContextLabels], program_judged_ids: set[int]) -> dict[str, int]:
    """Return `TestPart.label_counts` for a part whose contexts have these `labels`."""
    counts = Counter(context.verdict for context in labels)
    for context in labels:
        for meaning_id in context.meaning_ids:
            counts[str(meaning_id)] += 1
    double_labelled = [
        context for context in labels if context.verdict in SCORED_VERDICTS and context.assumed_meaning_id is not None
    ]
    counts[DOUBLE_LABELLED_KEY] = len(double_labelled)
    counts[CONFIRMED_KEY] = sum(context.assumed_meaning_id in context.meaning_ids for context in double_labelled)
    counts[PROGRAM_JUDGED_KEY] = sum(context.context_id in program_judged_ids for context in labels)
    counts[RETIRED_KEY] = sum(context.is_retired for context in labels)
    return counts

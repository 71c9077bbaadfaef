"""Derives the editorial labels of contexts from their judgments, and stores them.

Only this module writes the label of a stored context. Its callers must hold `lock_terms` on the contexts' terms.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from labeling.batches.services import ROWS_PER_QUERY
from labeling.corpus.models import Context, Split, Verdict
from labeling.inventory.changes import Change, invalidate_terms
from labeling.judging.models import Judgment, Study

CONTEXT_LABEL_FIELDS = ("term", "split", "verdict", "meanings", "waiting", "ruled", "gold", "queue_sort_key")
"""The fields of `Context` that the functions of this module read."""

type Label = tuple[str, list[int]]
"""A pair (verdict, meaning ids). The verdict is "" if the context has no label."""


class _LabelState(NamedTuple):
    """The values of the fields of `Context` that hold its label. Contexts with equal values share one UPDATE."""

    verdict: str
    meanings: tuple[int, ...]
    waiting: bool
    ruled: bool = False
    gold: bool = False


def derive_label(votes: Iterable[Label]) -> Label:
    """Return the label that all `votes` agree on: "disputed" if they differ, and no label if there are none."""
    labels = [(verdict, sorted(meaning_ids)) for verdict, meaning_ids in votes]
    if not labels:
        return "", []
    if any(label != labels[0] for label in labels):
        return Verdict.DISPUTED, []
    return labels[0]


def update_context_labels(
    contexts: Iterable[Context], judgments_by_context: Mapping[int, Sequence[Judgment]], study: Study
) -> None:
    """Give each of `contexts` that is not ruled the label of its votes, and set whether `study` needs more of them.

    `judgments_by_context` holds the current judgments by context id. If a context lacks votes, its oldest surplus
    judgments become votes, because the queue never shows a context twice to one editor.
    """
    contexts_by_state = defaultdict(list)
    promoted_judgments = []
    for context in contexts:
        if context.ruled:
            continue
        judgments = sorted(judgments_by_context.get(context.pk, ()), key=attrgetter("pk"))
        votes = [judgment for judgment in judgments if judgment.kind == Judgment.Kind.VOTE]
        surplus_judgments = [judgment for judgment in judgments if judgment.kind == Judgment.Kind.SURPLUS]
        missing_count = max(study.get_required_judgment_count(context) - len(votes), 0)
        new_votes = surplus_judgments[:missing_count]
        promoted_judgments += new_votes

        verdict, meaning_ids = derive_label((vote.verdict, vote.meanings) for vote in [*votes, *new_votes])
        state = _LabelState(verdict, tuple(meaning_ids), waiting=len(new_votes) < missing_count)
        contexts_by_state[state].append(context)

    for judgment_batch in batched(promoted_judgments, ROWS_PER_QUERY):
        Judgment.all_objects.filter(pk__in=[judgment.pk for judgment in judgment_batch]).update(kind=Judgment.Kind.VOTE)
    for state, grouped_contexts in contexts_by_state.items():
        _save_label_state(grouped_contexts, state)


def relabel_contexts(context_ids: Iterable[int]) -> None:
    """Call `update_context_labels` for the contexts `context_ids`, with their stored judgments and studies."""
    for id_batch in batched(context_ids, ROWS_PER_QUERY):
        judgments = Judgment.all_objects.filter(context__in=id_batch, current=True)
        judgments_by_context = defaultdict(list)
        for judgment in judgments.only("context", "kind", "verdict", "meanings"):
            judgments_by_context[judgment.context_id].append(judgment)

        contexts = load_context_labels(id_batch)
        studies_by_term = Study.get_by_term({context.term_id for context in contexts})
        contexts_by_study_id = defaultdict(list)
        for context in contexts:
            contexts_by_study_id[studies_by_term[context.term_id].pk].append(context)
        for study_contexts in contexts_by_study_id.values():
            update_context_labels(study_contexts, judgments_by_context, studies_by_term[study_contexts[0].term_id])


def load_context_labels(context_ids: Iterable[int]) -> list[Context]:
    """Return the contexts `context_ids` with only `CONTEXT_LABEL_FIELDS` loaded."""
    contexts: list[Context] = []
    for id_batch in batched(context_ids, ROWS_PER_QUERY):
        contexts += Context.all_objects.filter(pk__in=id_batch).only(*CONTEXT_LABEL_FIELDS)
    return contexts


def set_ruled_label(contexts: Sequence[Context], label: Label, gold: bool = False) -> None:
    """Give `contexts` the `label` of a ruling or an import, which votes do not change, and set their `gold`."""
    verdict, meaning_ids = label
    _save_label_state(contexts, _LabelState(verdict, tuple(sorted(meaning_ids)), waiting=False, ruled=True, gold=gold))


def clear_labels(contexts: Sequence[Context]) -> None:
    """Make `contexts` unjudged and waiting. Their judgments stay in the history, but no longer count."""
    for context_batch in batched(contexts, ROWS_PER_QUERY):
        Judgment.all_objects.filter(context__in=context_batch, current=True).update(current=False)
    _save_label_state(contexts, _LabelState(verdict="", meanings=(), waiting=True))


def replace_meaning_in_labels(term_id: int, old_id: int, new_id: int) -> None:
    """Replace the meaning `old_id` with `new_id` in the judgments and labels of the term `term_id`.

    Disputes whose votes then agree are settled. It includes the staged rows of an import.
    """
    contexts = Context.all_objects.filter(term=term_id)
    for rows in (Judgment.all_objects.filter(context__term=term_id), contexts):
        for meaning_ids in list(rows.values_list("meanings", flat=True).distinct()):  # one UPDATE per distinct list
            if old_id in meaning_ids:
                new_meaning_ids = (set(meaning_ids) - {old_id}) | {new_id}
                rows.filter(meanings=meaning_ids).update(meanings=sorted(new_meaning_ids))
    contexts.filter(assumed=old_id).update(assumed=new_id)
    disputed_contexts = contexts.filter(verdict=Verdict.DISPUTED, judgments__current=True)
    relabel_contexts(set(disputed_contexts.values_list("id", flat=True)))
    invalidate_terms([term_id], Change.TRAINING_DATA | Change.TEST_LABELS)


def _save_label_state(contexts: Sequence[Context], state: _LabelState) -> None:
    """Write `state` to `contexts`, and invalidate the models or scores of the terms in which a label changes."""
    field_values = state._asdict() | {"meanings": list(state.meanings)}
    for context_batch in batched(contexts, ROWS_PER_QUERY):
        Context.all_objects.filter(pk__in=[context.pk for context in context_batch]).update(**field_values)

    # The counts of a test set also depend on who judged, so any write invalidates them.
    test_term_ids = [context.term_id for context in contexts if context.split == Split.TEST]
    training_term_ids = [
        context.term_id
        for context in contexts
        if context.split != Split.TEST and (context.verdict, tuple(context.meanings)) != (state.verdict, state.meanings)
    ]
    invalidate_terms(test_term_ids, Change.TEST_LABELS)
    invalidate_terms(training_term_ids, Change.TRAINING_DATA)

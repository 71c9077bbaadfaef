"""Changes to terms and meanings that also update contexts, judgments or jobs.

Adopting, retiring, restoring and merging meanings keep every judgment. Only the `delete_` functions remove any.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from labeling.batches.services import acquire_import_lock
from labeling.core.exceptions import UserError
from labeling.corpus.models import Context, Document, Hit, Split
from labeling.discovery.models import Candidate
from labeling.discovery.services import adopt_candidates
from labeling.evaluation.models import Run
from labeling.inventory.changes import Change, invalidate_terms, load_locked_term, lock_terms
from labeling.inventory.models import MAX_SPELLINGS, Meaning, Term
from labeling.inventory.services import MAX_TEXTS_PER_FIELD, load_current_meaning, normalize_texts, save_meaning
from labeling.judging.services.merges import move_meaning_references, rescore_and_retrain
from labeling.workflows.jobs import start_jobs


@transaction.atomic
def adopt_candidates_and_learn(term: Term, candidates: Sequence[Candidate]) -> list[Meaning]:
    """Create meanings from `candidates`, delete all of `term`'s candidates, and queue a "learn" job.

    Returns the new meanings. If `candidates` is empty, there is nothing to learn and no job is queued.
    """
    meanings = adopt_candidates(term, candidates)
    if meanings:
        start_jobs("learn", [term])
    return meanings


@transaction.atomic
def retire_meaning(meaning: Meaning) -> None:
    """Stop offering `meaning` to editors, collecting for it and matching its aliases. `restore_meaning` undoes it.

    Its labels stay, and count as "other". So do the answers of the models that know it. If the term has been trained,
    this queues a "train" job.
    """
    meaning = load_current_meaning(meaning)
    meaning.was_target = bool(Term.objects.filter(target=meaning).update(target=None))
    meaning.retired = True
    save_meaning(meaning)
    rescore_and_retrain([meaning.term_id])


@transaction.atomic
def restore_meaning(meaning: Meaning) -> None:
    """Make the retired `meaning` current again, with its labels. Raise `UserError` if it was merged.

    It becomes the target again if it was that, unless the term has another one by now.
    """
    term = load_locked_term(meaning.term_id)
    meaning = term.meanings.get(pk=meaning.pk)
    if meaning.merged_into:
        raise UserError(f"“{meaning}” was {meaning.status}, which now has its labels. Add it again.", "conflict")
    if meaning.retired:
        if meaning.was_target and term.target_id is None:
            Term.objects.filter(pk=term.pk).update(target=meaning)
        meaning.retired = False
        meaning.was_target = False
        save_meaning(meaning)
        rescore_and_retrain([term.pk])


@transaction.atomic
def merge_meanings(meaning: Meaning, into: Meaning) -> Meaning:
    """Move the labels, judgments, hits, seed phrases and aliases of `meaning` to `into`, and retire `meaning`.

    Returns `into` as it is stored afterwards. If the term has been trained, this queues a "train" job.
    """
    if into.term_id != meaning.term_id or into == meaning:
        raise UserError("Choose another of this term's meanings to merge into.")
    meaning = load_current_meaning(meaning)
    into = load_current_meaning(into)
    aliases = normalize_texts([*into.aliases, *meaning.aliases])
    _check_merged_count(into, aliases, "aliases", MAX_SPELLINGS)
    seed_phrases = normalize_texts([phrase.text for phrase in [*into.seed_phrases.all(), *meaning.seed_phrases.all()]])
    _check_merged_count(into, seed_phrases, "seed phrases", MAX_TEXTS_PER_FIELD)

    move_meaning_references(meaning, into)
    # `meaning` is saved first, because two current meanings cannot have the same alias.
    meaning.retired = True
    meaning.merged_into = into
    meaning.aliases = []
    save_meaning(meaning)
    into.aliases = aliases
    save_meaning(into, seed_phrases)
    rescore_and_retrain([meaning.term_id])
    return into


def _check_merged_count(into: Meaning, texts: list[str], plural_name: str, max_count: int) -> None:
    """Raise `UserError` if a merge would give `into` more than `max_count` `texts`, which are its `plural_name`."""
    if len(texts) > max_count:
        raise UserError(
            f"“{into}” would have {len(texts)} {plural_name}, and the limit is {max_count}. "
            f"Remove {len(texts) - max_count} from the two meanings, then merge."
        )


def delete_term(term: Term) -> None:
    """Delete `term` with its meanings, contexts, judgments and model versions. Documents stay: terms share them.

    Raises `UserError` while an import is running, because its staged rows may refer to the term.
    """
    with acquire_import_lock(_raise_deletion_conflict), transaction.atomic():
        lock_terms([term.pk])
        Term.objects.filter(pk=term.pk).delete()


def _raise_deletion_conflict() -> None:
    raise UserError("An import is running, so nothing was deleted. Try again when it has finished.", "conflict")


@transaction.atomic
def delete_contexts(contexts: QuerySet[Context]) -> None:
    """Delete `contexts` with their judgments, and invalidate the models or the scores that they affected."""
    lock_terms(set(contexts.values_list("term", flat=True)))
    test_contexts = contexts.filter(split=Split.TEST)
    test_term_ids = set(test_contexts.values_list("term", flat=True))
    training_term_ids = set(contexts.exclude(split=Split.TEST).values_list("term", flat=True))
    # A run with the old number of answers would look current again after as many contexts are added.
    runs = Run.objects.filter(part__term__in=test_term_ids, part__test_set__in=test_contexts.values("test_set"))
    runs.filter(version__isnull=False).delete()
    contexts.delete()
    invalidate_terms(test_term_ids, Change.TEST_CONTEXTS)
    invalidate_terms(training_term_ids, Change.TRAINING_DATA)


@transaction.atomic
def delete_documents(documents: QuerySet[Document]) -> None:
    """Delete `documents` with their hits, and invalidate the models of the terms that they were found for."""
    term_ids = set(Hit.objects.filter(document__in=documents).values_list("term", flat=True))
    lock_terms(term_ids)
    documents.delete()
    invalidate_terms(term_ids, Change.TRAINING_DATA)

"""Terms, documents and contexts for tests."""

import itertools
import random

from labeling.corpus.models import Context, Document, Split, TestSet, Verdict
from labeling.inventory.changes import Change, invalidate_terms
from labeling.inventory.models import Meaning, Term
from labeling.inventory.services import save_meaning, save_term

PASSWORD = "a long enough passphrase"
TOPIC_WORDS = {
    "Band": ["album", "guitar", "tour", "concert", "singer", "drummer", "stadium", "chorus", "record", "encore"],
    "Chess": ["rook", "bishop", "pawn", "checkmate", "gambit", "knight", "diagonal", "castling", "endgame", "board"],
}
SENTENCE_TEMPLATE = "The {} and {} of the queen, with {} and {}."
_context_numbers = itertools.count()


def create_term(name, meanings, **fields):
    """Save a term with `fields`. `meanings` maps each meaning's name to its seed phrases."""
    term = save_term(Term(name=name, **fields))
    for meaning_name, seed_phrases in meanings.items():
        save_meaning(Meaning(term=term, name=meaning_name), seed_phrases)
    return term


def create_queen():
    """Save the term "queen", with the meanings Band (the target) and Chess."""
    term = create_term("queen", {"Band": ["album guitar", "tour"], "Chess": ["rook bishop", "pawn"]})
    term.target = term.meanings.get(name="Band")
    return save_term(term)


def generate_sentences(meaning, count, seed=0):
    """Return `count` sentences that use "queen" with four of the `TOPIC_WORDS` of `meaning`. They may repeat."""
    rng = random.Random(f"{meaning} {seed}")
    return [SENTENCE_TEMPLATE.format(*rng.sample(TOPIC_WORDS[meaning], 4)) for _ in range(count)]


def create_documents(texts):
    """Save a local document for each distinct text."""
    documents = [Document.from_text(text) for text in dict.fromkeys(texts)]
    return Document.objects.bulk_create(documents)


def create_queen_documents():
    """Save 40 documents for each meaning of `create_queen`."""
    return create_documents(generate_sentences("Band", 40) + generate_sentences("Chess", 40))


def create_context(term, text, label=None, assumed=None, test_set=None):
    """Save the first mention of `term` in `text` as a training context, or in the test set named `test_set`.

    `label` is a meaning's name, a list of names, "other" or "cannot tell". With none, the context waits for editors.
    `assumed` names the meaning of its assumed label.
    """
    ids_by_name = dict(term.meanings.values_list("name", "id"))
    label_names = [label] if isinstance(label, str) else label or []
    meaning_ids = [ids_by_name[name] for name in label_names if name in ids_by_name]
    context = Context.from_marked_text(
        term.mention_finder.find_first(text),
        term=term,
        split=Split.TEST if test_set else Split.TRAIN,
        test_set=TestSet.objects.get_or_create(name=test_set)[0] if test_set else None,
        identity=str(next(_context_numbers)),
        verdict=Verdict.MEANING if meaning_ids else label or "",
        meanings=meaning_ids,
        assumed_id=ids_by_name.get(assumed),
        waiting=label is None,
        ruled=label is not None,
    )
    context.save()
    invalidate_terms([term.pk], Change.TEST_CONTEXTS)
    return context

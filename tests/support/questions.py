"""Helpers for the tests of a term's ten questions and of its model's "other" answers."""

import uuid

from labeling.corpus.models import Context, Split, compute_digest
from labeling.workflows.questions import answer_question
from tests.support.factories import TOPIC_WORDS

BEE_TEXTS = [
    "The queen lays her eggs in the hive while worker bees gather nectar.",
    "A beekeeper marked the queen before the swarm left the hive.",
    "Without a queen, the bees of a hive stop making honey.",
    "Worker bees feed royal jelly to the larva that becomes the queen of the hive.",
    "In spring the old queen leaves the hive with a swarm of bees.",
    "Drones mate with the queen, and the bees return to the hive with pollen.",
]


def create_pool_context(term, text, **fields):
    """Save the first mention of `term` in `text` as a pool context."""
    marked_text = term.mention_finder.find_first(text)
    context = Context.from_marked_text(
        marked_text, term=term, split=Split.POOL, identity=compute_digest(text), **fields
    )
    context.save()
    return context


def get_correct_choice(term, text):
    """Return the id of the meaning of "queen" whose topic words occur in `text`, or "other"."""
    for name, words in TOPIC_WORDS.items():
        if any(word in text for word in words):
            return term.meanings.get(name=name).pk
    return "other"


def answer_open_questions(question_round, admin, choice=None, max_count=None):
    """Answer `choice`, by default the correct one, to the first `max_count` open questions. Return their contexts."""
    term = question_round.term
    contexts = [question.context for question in question_round.get_open_questions()[:max_count]]
    for context in contexts:
        answer_question(term, admin, context.pk, choice or get_correct_choice(term, context.text), uuid.uuid4().hex)
    question_round.refresh_from_db()
    return contexts

"""Trained terms with known test results, for the tests of the error analysis and of experiments."""

from typing import NamedTuple

from tests.support import factories
from tests.support.jobs import run_job_inline

CHESS_WORDS = "rook pawn gambit"
BAND_WORDS = "album tour guitar"


class ContextSpec(NamedTuple):
    """A test context. The model predicts Chess for `CHESS_WORDS`, and Band for `BAND_WORDS`."""

    text: str
    label: str | list[str] | None = None
    assumed: str | None = None


CORRECTLY_PREDICTED = ContextSpec(CHESS_WORDS, label="Chess")
WRONGLY_PREDICTED = ContextSpec(CHESS_WORDS, label="Band")


def create_scored_term(test_contexts, name="queen", seed_phrases=("pawn",), examples_per_meaning=2):
    """Create a term with the meanings Band and Chess, train naive-bayes, and score it on `test_contexts`."""
    term = factories.create_term(name, {"Band": [], "Chess": list(seed_phrases)})
    for meaning, words in (("Band", BAND_WORDS), ("Chess", CHESS_WORDS)):
        for sentence in factories.generate_sentences(meaning, examples_per_meaning):
            factories.create_context(term, f"{sentence} {words}", assumed=meaning)
    for context in test_contexts:
        factories.create_context(term, f"{name} {context.text}", context.label, context.assumed, test_set="first")
    assert run_job_inline("train", term, provider="naive-bayes").state == "done"
    return term

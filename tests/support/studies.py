"""A term with a predictable model, for tests of studies."""

from labeling.accounts.services import update_site_settings
from tests.support import factories
from tests.support.jobs import run_job_inline


def train_album_model(queen):
    """Give `queen` a model that answers Band for "album" and Chess for "rook", and return it."""
    update_site_settings(chosen_provider="naive-bayes", extra_providers=[])
    factories.create_context(queen, "queen album", "Band")
    factories.create_context(queen, "queen rook", "Chess")
    assert run_job_inline("train", queen).state == "done"
    return queen


def add_scored_contexts(term, count, word="album", label=None, test_set="set"):
    """Add `count` test contexts with `word` to `term`, and let its model predict them."""
    for number in range(count):
        factories.create_context(term, f"{word} {term} {number}", label, test_set=test_set)
    run_job_inline("score", term)

"""Predict with the served models in the database."""

from labeling.core.exceptions import UserError
from labeling.serving import model_cache
from providers.answering import Answer, Answerer, TermEntry, VersionKey
from providers.model import Model


class DatabaseAnswerer(Answerer):
    """An `Answerer` that gets its terms and models from the database, through `model_cache`."""

    error_class = UserError

    def __init__(self, includes_withheld_terms: bool = False) -> None:
        self._includes_withheld_terms = includes_withheld_terms

    def get_term_entry(self, name: str) -> TermEntry:
        entry = model_cache.get_term_entry(name)
        if entry.is_withheld and not self._includes_withheld_terms:
            raise UserError(f"“{entry.name}” is held back until it reaches its target accuracy.", "held_back")
        return entry

    def load_model(self, version_key: VersionKey) -> Model:
        return model_cache.load_model(version_key.version_id, version_key.digest)


_answerer = DatabaseAnswerer()
_preview_answerer = DatabaseAnswerer(includes_withheld_terms=True)

predict_batch = _answerer.predict_batch
"""Return an answer or an error for each item, in order. An item is a mapping with `PredictionRequest`'s fields."""

predict_mentions = _answerer.predict_mentions
"""Return an answer or an error for each of the mentions that a lexicon found in one text."""

raise_for_error = _answerer.raise_for_error
"""Return one result of `predict_batch`, or raise `UserError` if it is an error."""


def predict_one(item: object) -> Answer:
    """Return the answer for `item`, a mapping with the fields of `PredictionRequest`, or raise `UserError`."""
    [answer] = predict_batch([item])
    return raise_for_error(answer)


def preview_prediction(item: object) -> Answer:
    """Do what `predict_one` does, for an admin, who may also try a term that is held back from callers."""
    [answer] = _preview_answerer.predict_batch([item])
    return raise_for_error(answer)

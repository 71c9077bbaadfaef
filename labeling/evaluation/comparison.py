"""Paired comparison of two models on the same judged contexts, and the check that a new model must pass."""

from typing import Any, NamedTuple

from labeling.core.exceptions import UserError
from labeling.corpus.models import Split
from labeling.evaluation.scoring import (
    SCORED_VERDICTS,
    load_labels,
    load_replacements,
    predict_contexts,
    score_predictions,
)
from labeling.inventory.models import Term
from labeling.serving.model_cache import build_document_model, load_model
from labeling.serving.models import ModelVersion
from providers.base import Array, NoEncoderError, ProviderError
from providers.encoders.embedding_cache import enable_embedding_cache
from providers.labels import OTHER_MEANING_ID
from providers.metrics.accuracy import compute_mcnemar_p_value
from providers.model import Model

SIGNIFICANCE_LEVEL = 0.05


class ChangedPrediction(NamedTuple):
    """A context for which the two models predict different meanings."""

    context_id: int
    meaning_id_before: int
    meaning_id_after: int
    credit_gain: float
    """Positive if only the second model is correct, and negative if only the first is."""

    @property
    def involves_other(self) -> bool:
        """Whether one of the two predictions is "other"."""
        return OTHER_MEANING_ID in (self.meaning_id_before, self.meaning_id_after)

    def to_dict(self) -> dict[str, Any]:
        """Return the change under its keys in the API."""
        return {
            "context_id": self.context_id,
            "before": self.meaning_id_before,
            "after": self.meaning_id_after,
            "gain": self.credit_gain,
        }


class VersionComparison(NamedTuple):
    """The results of two models, "before" and "after", on the same contexts."""

    context_count: int
    correct_before: float
    correct_after: float
    changes: list[ChangedPrediction]

    @property
    def fixed_count(self) -> int:
        """The number of contexts that only the second model predicts correctly."""
        return sum(change.credit_gain > 0 for change in self.changes)

    @property
    def broken_count(self) -> int:
        """The number of contexts that only the first model predicts correctly."""
        return sum(change.credit_gain < 0 for change in self.changes)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of McNemar's exact test."""
        smaller_count, larger_count = sorted([self.fixed_count, self.broken_count])
        return min(2 * compute_mcnemar_p_value(smaller_count, larger_count), 1)

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison under its keys in the API."""
        return {
            "n": self.context_count,
            "right_before": self.correct_before,
            "right_after": self.correct_after,
            "changes": [change.to_dict() for change in self.changes],
            "gained": self.fixed_count,
            "lost": self.broken_count,
            "p": self.p_value,
        }


def compare_versions(before: ModelVersion, after: ModelVersion) -> VersionComparison:
    """Compare the versions `before` and `after`. Raises `UserError` unless they have the same term and target."""
    if before.term_id != after.term_id or before.target_id != after.target_id:
        raise UserError("Choose two versions of one term, in the same mode.")
    model_before = load_model(before.pk, before.digest)
    model_after = load_model(after.pk, after.digest)
    with enable_embedding_cache():
        return _compare_models(before.term, before.target_id, model_before, model_after)


def get_rejection_reason(term: Term, mode: str, model: Model) -> str:
    """Return why the newly trained `model` must not replace the served version of `term` in `mode`, or "" if it may.

    It is rejected if it is significantly worse on the judged test contexts, or if it lacks an encoder that the served
    version has. It is always accepted if its meanings differ from the served version's, or if that version is damaged.
    If only one of the two models detects unlisted meanings, contexts on which either answers "other" are not compared.
    """
    versions = term.versions.filter_served().filter(provider=model.provider_name, mode=mode, damaged=False)
    served_version = versions.first()
    if served_version is None:
        return ""

    # Otherwise one worker that cannot download the encoder would downgrade the model for the whole installation.
    missing_encoder_reason = ""
    if model.fallback_provider_name and "encoder" in served_version.facts:
        missing_encoder_reason = f"Version {served_version.pk} uses an encoder, and this one could not."

    try:
        served_model = load_model(served_version.pk, served_version.digest)
        if {*served_model.meaning_ids, OTHER_MEANING_ID} != {*model.meaning_ids, OTHER_MEANING_ID}:
            return ""
        comparison = _compare_models(term, served_version.target_id, served_model, model)
    except NoEncoderError:
        return missing_encoder_reason
    except ProviderError:  # the served model is damaged
        return ""

    if _detects_unlisted_meanings(served_model) != _detects_unlisted_meanings(model):
        listed_changes = [change for change in comparison.changes if not change.involves_other]
        comparison = comparison._replace(changes=listed_changes)
    if compute_mcnemar_p_value(comparison.fixed_count, comparison.broken_count) >= SIGNIFICANCE_LEVEL:
        return missing_encoder_reason
    return (
        f"It gets {comparison.broken_count} judged contexts wrong that version {served_version.pk} gets right, "
        f"and mends only {comparison.fixed_count}."
    )


def _detects_unlisted_meanings(model: Model) -> bool:
    """Return whether `model` was trained to answer "other" for a meaning that is not listed.

    `Model.meaning_ids` cannot show that, because every binary model has a column for "other".
    """
    return model.glossary is not None and not model.glossary.is_complete


def _compare_models(term: Term, target_id: int | None, before: Model, after: Model) -> VersionComparison:
    """Compare the models `before` and `after` on the judged test contexts of `term`.

    All test sets are used together, because a paired test does not need its contexts to come from one distribution.
    """
    contexts = term.contexts.filter(split=Split.TEST, verdict__in=SCORED_VERDICTS).order_by("id")
    replacements = load_replacements([term.pk])
    labels = load_labels(contexts, replacements)

    def compute_outcomes(model: Model) -> Array:
        predictions = predict_contexts(build_document_model(term, model), contexts)
        return score_predictions(predictions, labels, target_id, replacements).outcomes

    outcomes_before = compute_outcomes(before)
    outcomes_after = compute_outcomes(after)
    changes = []
    for outcome_before, outcome_after in zip(outcomes_before.tolist(), outcomes_after.tolist(), strict=False):
        context_id, meaning_id_before, _, credit_before = outcome_before
        _, meaning_id_after, _, credit_after = outcome_after
        if meaning_id_before != meaning_id_after:
            credit_gain = credit_after - credit_before
            changes.append(ChangedPrediction(context_id, meaning_id_before, meaning_id_after, credit_gain))
    return VersionComparison(
        context_count=len(outcomes_before),
        correct_before=float(outcomes_before["credit"].sum()),
        correct_after=float(outcomes_after["credit"].sum()),
        changes=changes,
    )

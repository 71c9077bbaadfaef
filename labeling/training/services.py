"""Train a term's models, check them against the served ones, and publish them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from django.utils import timezone

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.core.progress import Progress
from labeling.evaluation.comparison import get_rejection_reason
from labeling.inventory.models import Term
from labeling.serving.models import ActiveModel, Mode
from labeling.serving.services import count_target_merges, publish_model
from labeling.training.datasets import apply_training_settings, build_training_set
from labeling.training.provenance import describe_training_inputs
from providers.base import MissingDependencyError, NothingToLearnError
from providers.data import TrainingSet
from providers.model import Model


@dataclass
class _TrainingResults:
    """The outcome of training several providers. Both dictionaries are keyed by provider name."""

    trained_providers: dict[str, str] = field(default_factory=dict)
    """Each value is the warning of the provider's model, or empty."""
    skip_reasons: dict[str, str] = field(default_factory=dict)
    rejection_messages: list[str] = field(default_factory=list)


def train_models(term: Term, provider_names: Sequence[str], only_mode: str | None, progress: Progress) -> str:
    """Train and publish a model of `term` for each of `provider_names` and each mode, and return a summary for users.

    The modes are M-way and, if the term has a target meaning, binary; `only_mode` selects one of them. A model that
    fails the release check, or whose provider is held, is stored but not served. Raises `UserError` if no provider
    could be trained.
    """
    started_at = timezone.now()
    built_from = describe_training_inputs(term, provider_names)
    target_merge_count = count_target_merges(term)
    modes = _select_modes(term, only_mode)
    training_set = build_training_set(term)
    training_set = apply_training_settings(training_set, SiteSettings.load().training_settings, provider_names)
    if not training_set.meanings:
        raise UserError(f"“{term}” has no meanings. Add them first.")
    trained_on = _describe_training_set(training_set)

    results = _TrainingResults()
    providers_and_modes = list(product(provider_names, modes))
    for provider_name, mode in progress.iterate_items(providers_and_modes, _format_progress_message):
        target_id = term.target_id if mode == Mode.BINARY else None
        try:
            model = Model.train(provider_name, training_set, target_id)
            reason = get_rejection_reason(term, mode, model)
            publish_model(
                term,
                mode,
                model,
                trained_at=started_at,
                trained_on=trained_on,
                built_from=built_from,
                target_merge_count=target_merge_count,
                rejection_reason=reason,
            )
        except (NothingToLearnError, MissingDependencyError) as error:
            results.skip_reasons[provider_name] = str(error)
            continue
        results.trained_providers[provider_name] = model.warning
        if reason:
            results.rejection_messages.append(f"The new {provider_name} model ({mode}) was held back. {reason}")

    if not results.trained_providers:
        distinct_reasons = dict.fromkeys(results.skip_reasons.values())
        raise UserError(" ".join(distinct_reasons))
    held_providers = ActiveModel.list_held_providers(term)
    results.rejection_messages += [
        f"A rollback holds {name} on an earlier version. Release it under Models to serve the new one."
        for name in results.trained_providers
        if name in held_providers
    ]
    return _format_summary(results, training_set)


def _select_modes(term: Term, only_mode: str | None) -> list[Mode]:
    """Return the modes that `term` can be trained in, limited to `only_mode` unless that is None."""
    possible_modes = [Mode.M_WAY, Mode.BINARY] if term.target_id else [Mode.M_WAY]
    modes = [mode for mode in possible_modes if only_mode is None or mode == only_mode]
    if not modes:
        raise UserError(f"“{term}” has no target meaning, which binary mode needs.")
    return modes


def _describe_training_set(training_set: TrainingSet) -> dict[str, Any]:
    """Return the value of `ModelVersion.trained_on` for `training_set`. Its keys are stored, and sent by the API."""
    counts_by_origin = Counter(example.origin for example in training_set.examples)
    meanings_by_frequency = training_set.get_cached_result(TrainingSet.sort_canonically).meanings
    settings = training_set.settings
    return {
        "editorial": counts_by_origin["editorial"],
        "assumed": counts_by_origin["assumed"],
        "unlabelled": len(training_set.unlabelled),
        "commonest": meanings_by_frequency[0].id,
        "settings": settings.to_dict() | {"stop_list": len(settings.stop_list)},
    }


def _format_progress_message(provider_and_mode: tuple[str, Mode]) -> str:
    provider_name, mode = provider_and_mode
    return f"Training {provider_name}, {mode}"


def _format_summary(results: _TrainingResults, training_set: TrainingSet) -> str:
    """Return the job's message: the providers trained, held back and skipped, and the meanings with no examples."""
    sentences = [f"Trained {', '.join(results.trained_providers)}. Examples: {len(training_set.examples)}."]
    sentences += [f"{name}: {warning}" for name, warning in results.trained_providers.items() if warning]
    sentences += results.rejection_messages
    sentences += [f"Skipped {name}: {reason}" for name, reason in results.skip_reasons.items()]

    ids_with_examples: set[int] = set()
    for example in training_set.examples:
        ids_with_examples.update(example.meaning_ids)
    names_without_examples = [meaning.name for meaning in training_set.meanings if meaning.id not in ids_with_examples]
    if ids_with_examples and names_without_examples:
        sentences.append(f"There are no examples of {', '.join(names_without_examples)}.")
    return " ".join(sentences)

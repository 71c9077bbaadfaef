"""An admin's choice of the served version: rolling back, which starts a hold, and releasing that hold."""

from collections.abc import Collection

from django.db import transaction

from labeling.core.exceptions import UserError
from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Term
from labeling.serving.active import list_providers_to_train, update_active_models
from labeling.serving.models import ActiveModel, Mode, ModelVersion, ModelVersionQuerySet
from labeling.serving.services import set_live_version


@transaction.atomic
def serve_version(version: ModelVersion) -> bool:
    """Serve `version` with its counterpart in the other mode, and return whether that is a rollback.

    Serving any but the provider's newest version is a rollback, which holds until `release_hold`. Serving the newest
    releases the hold. Raises `UserError` if `version` could not answer.
    """
    term = load_locked_term(version.term_id)
    version = _reload_version(version)
    if obstacle := describe_serving_obstacle(version, list_providers_to_train(term)):
        raise UserError(f"Version {version.pk} cannot be served. {obstacle}", "conflict")

    candidates = _get_candidates(term, version.provider)
    counterpart = candidates.filter(pk=version.counterpart_id).first() if version.counterpart_id else None
    is_rollback = version != candidates.filter(mode=version.mode).first()
    if is_rollback:
        _roll_back(version, counterpart)
    else:
        _serve_newest_versions(term, version.provider, chosen_versions=[version, counterpart])
    _save_hold(term, version.provider, is_held=is_rollback)
    return is_rollback


@transaction.atomic
def release_hold(version: ModelVersion) -> None:
    """End the hold on the term and provider of `version`, if there is one.

    The provider's newest versions are then served, unless they failed the release check, and the policy applies again.
    """
    term = load_locked_term(version.term_id)
    if version.provider in ActiveModel.list_held_providers(term):
        _serve_newest_versions(term, version.provider)
        _save_hold(term, version.provider, is_held=False)


def describe_serving_obstacle(version: ModelVersion, provider_names: Collection[str]) -> str:
    """Return why `version` cannot be served, or "" if it can.

    `version` must come from `annotate_status`, and `provider_names` from `list_providers_to_train`.
    """
    if not version.is_installed:
        return f"The provider {version.provider} is not installed."
    if version.provider not in provider_names:
        return f"The provider {version.provider} is not enabled in the settings."
    if version.mode == Mode.BINARY and version.target_id != version.term.target_id:
        return f"It was trained for “{version.target}”, which is no longer the target meaning."
    if not version.is_usable:
        return f"It was trained before another meaning was merged into “{version.target}”."
    if version.damaged:
        return "Its file is damaged."
    return ""


def _reload_version(version: ModelVersion) -> ModelVersion:
    """Return `version` as it is stored now, with its status. Raise `UserError` if training has pruned it."""
    stored_version = ModelVersion.objects.annotate_status().filter(pk=version.pk).first()
    if stored_version is None:
        raise UserError(f"Version {version.pk} has been deleted.", "not_found")
    return stored_version


def _get_candidates(term: Term, provider: str) -> ModelVersionQuerySet:
    """Return the versions of `term` and `provider` that could be served, the most recently trained first."""
    versions = ModelVersion.objects.filter_usable().filter(term=term, provider=provider, damaged=False)
    return versions.order_by("-trained_at", "-id")


def _roll_back(version: ModelVersion, counterpart: ModelVersion | None) -> None:
    """Make `version` and `counterpart` live. An M-way version without one answers binary requests too."""
    set_live_version(version)
    if counterpart:
        set_live_version(counterpart)
    elif version.mode == Mode.M_WAY:
        ModelVersion.objects.filter(term=version.term_id, provider=version.provider, mode=Mode.BINARY).update(
            live=False
        )


def _serve_newest_versions(term: Term, provider: str, chosen_versions: Collection[ModelVersion | None] = ()) -> None:
    """Make the newest version of `provider` live in each mode.

    One that failed the release check replaces a live version only if it is among the admin's `chosen_versions`.
    """
    for mode in Mode:
        candidates = _get_candidates(term, provider).filter(mode=mode)
        newest_version = candidates.first()
        if newest_version is None:
            continue
        is_accepted = not newest_version.rejection_reason or newest_version in chosen_versions
        if is_accepted or not candidates.filter(live=True).exists():
            set_live_version(newest_version)


def _save_hold(term: Term, provider: str, is_held: bool) -> None:
    """Store whether `provider` is held for `term`, and update the term's active model."""
    held_providers = [name for name in ActiveModel.list_held_providers(term) if name != provider]
    if is_held:
        held_providers.append(provider)
    ActiveModel.objects.filter(term=term).update(held_providers=held_providers)
    update_active_models(Term.objects.filter(pk=term.pk))

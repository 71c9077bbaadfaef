"""Store trained models as versions, and serve them."""

import hashlib
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from labeling.inventory.changes import load_locked_term
from labeling.inventory.models import Term
from labeling.serving.active import update_active_models
from labeling.serving.models import ActiveModel, Mode, ModelFile, ModelVersion
from providers.model import Model

MAX_UNSERVED_VERSIONS = 4
"""How many versions are kept for a rollback, beside the live one, for each term, provider and mode."""


def publish_model(
    term: Term,
    mode: str,
    model: Model,
    *,
    trained_at: datetime,
    trained_on: dict[str, Any] | None = None,
    built_from: dict[str, Any] | None = None,
    target_merge_count: int | None = None,
    rejection_reason: str = "",
) -> ModelVersion:
    """Store `model` as a version of `term` in `mode`, and serve it unless it has a `rejection_reason` or is held.

    If a stored version has the same digest, that version is updated and no new one is created. `target_merge_count` is
    what `count_target_merges` returned when training began, by default what it returns now.
    """
    if target_merge_count is None:
        target_merge_count = count_target_merges(term)
    content = model.to_bytes()
    digest = hashlib.sha256(content).hexdigest()
    field_values: dict[str, Any] = {
        "target_id": term.target_id if mode == Mode.BINARY else None,
        "target_merge_count": target_merge_count if mode == Mode.BINARY else 0,
        "trained_at": trained_at,
        "facts": model.metadata,
        "built_from": built_from or {},
        "rejection_reason": rejection_reason,
        "damaged": False,
    }
    if trained_on is not None:
        field_values["trained_on"] = trained_on
    with transaction.atomic():
        load_locked_term(term.pk)
        version, _ = ModelVersion.objects.update_or_create(
            term=term, provider=model.provider_name, mode=mode, digest=digest, defaults=field_values
        )
        # The file is written for an existing version too, which repairs it if it is damaged.
        ModelFile(version=version, content=content).save()
        _link_counterpart(version)
        if not rejection_reason and version.provider not in ActiveModel.list_held_providers(term):
            set_live_version(version)
        update_active_models(Term.objects.filter(pk=term.pk))
        _delete_old_versions(version)
    return version


def count_target_merges(term: Term) -> int:
    """Return how many meanings have been merged into the target of `term`, or 0 if it has no target."""
    return term.meanings.filter(merged_into=term.target_id).count() if term.target_id else 0


def _link_counterpart(version: ModelVersion) -> None:
    """Pair `version` with the other mode's version from the same training run, or else with its live version.

    The link is stored because `trained_at` does not last: it changes when a later run gives the same model.
    """
    provider_versions = ModelVersion.objects.filter(term=version.term_id, provider=version.provider)
    other_mode_versions = provider_versions.exclude(mode=version.mode)
    same_run_version = other_mode_versions.filter(trained_at=version.trained_at).first()
    if same_run_version:
        provider_versions.filter(pk=same_run_version.pk).update(counterpart=version)
        version.counterpart = same_run_version
    elif version.counterpart_id is None:
        version.counterpart = other_mode_versions.filter(live=True).first()
    provider_versions.filter(pk=version.pk).update(counterpart=version.counterpart_id)


def set_live_version(version: ModelVersion) -> None:
    """Make `version` the live one of its locked term, provider and mode. Call `update_active_models` afterwards."""
    _get_sibling_versions(version).filter(live=True).exclude(pk=version.pk).update(live=False)
    version.live = True
    version.save(update_fields=["live"])


def get_damaged_versions() -> QuerySet[ModelVersion]:
    """Return the served versions whose file was found not to match its digest."""
    return ModelVersion.objects.filter_served().filter(damaged=True)


def _get_sibling_versions(version: ModelVersion) -> QuerySet[ModelVersion]:
    """Return the versions with the same term, provider and mode as `version`, including it."""
    return ModelVersion.objects.filter(term=version.term_id, provider=version.provider, mode=version.mode)


def _delete_old_versions(version: ModelVersion) -> None:
    """Delete the siblings of `version` that are not live, except the newest `MAX_UNSERVED_VERSIONS`."""
    unserved_versions = _get_sibling_versions(version).filter(live=False).order_by("-trained_at")
    old_ids = list(unserved_versions.values_list("id", flat=True)[MAX_UNSERVED_VERSIONS:])
    ModelVersion.objects.filter(id__in=old_ids).delete()

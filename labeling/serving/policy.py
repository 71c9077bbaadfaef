"""The policy for callers who name no provider, and the other site settings that decide what is served."""

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from labeling.accounts.models import SiteSettings
from labeling.accounts.services import load_locked_settings, update_site_settings
from labeling.core.exceptions import UserError
from labeling.core.stale_writes import FieldValues, reject_stale_write
from labeling.inventory.changes import lock_terms
from labeling.inventory.models import Meaning, Term
from labeling.jobs.services import enqueue_jobs
from labeling.serving.active import update_active_models
from labeling.serving.models import ActiveModel, Mode, ModelVersion
from providers.metrics.utility import ERROR_COSTS, POLICY_ALWAYS, POLICY_CONFIDENT, POLICY_VOTE, compute_min_confidence
from providers.registry import get_provider_class

POLICY_NAMES = (POLICY_ALWAYS, POLICY_CONFIDENT, POLICY_VOTE)
VOTE_PROVIDER = "vote"
"""The provider that the policy `POLICY_VOTE` serves."""
MAX_ERROR_COST = int(ERROR_COSTS[-1])


class PendingTerms(NamedTuple):
    """The numbers of trained terms whose active model does not follow a policy yet, by cause."""

    untrained_count: int
    """Those that lack a model of the policy's provider."""
    held_count: int

    @property
    def total_count(self) -> int:
        return self.untrained_count + self.held_count


class Policy(NamedTuple):
    """How callers who name no provider are answered. It applies to all terms, each through its `ActiveModel`."""

    name: str
    """One of `POLICY_NAMES`."""
    provider: str
    error_cost: float

    @property
    def min_confidence(self) -> float:
        """The confidence below which an answer is withheld, or 0."""
        return compute_min_confidence(self.error_cost) if self.name == POLICY_CONFIDENT else 0

    @property
    def description(self) -> str:
        """What the policy does, as a phrase for users."""
        if self.name == POLICY_CONFIDENT:
            return (
                f"{self.provider}, abstaining below {self.min_confidence:.1%} confidence "
                f"(a wrong answer costs {self.error_cost:g})"
            )
        if self.provider == VOTE_PROVIDER:
            return f"{self.provider}, abstaining unless a majority agrees"
        return f"{self.provider}, always answering"

    def is_followed_by(self, active_model: ActiveModel) -> bool:
        """Return whether `active_model` has this policy's provider and threshold."""
        return active_model.provider == self.provider and active_model.min_confidence == self.min_confidence

    def count_pending_terms(self) -> PendingTerms:
        """Count the trained terms that still answer with another provider or another threshold."""
        pending_models = ActiveModel.objects.exclude(provider=self.provider, min_confidence=self.min_confidence)
        hold_flags = [active_model.is_held for active_model in pending_models]
        return PendingTerms(untrained_count=hold_flags.count(False), held_count=hold_flags.count(True))


def get_policy(site_settings: SiteSettings | None = None) -> Policy:
    """Return the policy that `site_settings` specify, by default the stored ones."""
    site_settings = site_settings or SiteSettings.load()
    if site_settings.abstains:
        name = POLICY_CONFIDENT
    elif site_settings.default_provider == VOTE_PROVIDER:
        name = POLICY_VOTE
    else:
        name = POLICY_ALWAYS
    return Policy(name, site_settings.default_provider, site_settings.error_cost)


def get_policy_values() -> FieldValues:
    """Return the policy in force, in the form that `set_policy` takes as `loaded_values`."""
    return {"policy": get_policy().description}


@transaction.atomic
def set_policy(policy: Policy, loaded_values: FieldValues | None = None) -> None:
    """Put `policy` in force for all terms, and queue training for those that lack its provider.

    `POLICY_VOTE` ignores `policy.provider`. Raises `StaleWriteError` if the policy has changed since `loaded_values`.
    """
    if policy.name not in POLICY_NAMES or not 0 <= policy.error_cost <= MAX_ERROR_COST:
        raise UserError(
            f"Choose the policy {POLICY_ALWAYS}, {POLICY_CONFIDENT} or {POLICY_VOTE}, "
            f"and a cost from 0 to {MAX_ERROR_COST}."
        )
    provider = VOTE_PROVIDER if policy.name == POLICY_VOTE else policy.provider
    get_provider_class(provider)  # raises for an unknown name
    site_settings = _lock_terms_and_settings()
    reject_stale_write("Policy", loaded_values, get_policy_values())
    values = {"chosen_provider": provider, "error_cost": policy.error_cost, "abstains": policy.name == POLICY_CONFIDENT}
    _save_and_apply_settings(site_settings, values)


def get_settings_values(field_names: list[str]) -> FieldValues:
    """Return the settings `field_names`, in the form that `update_settings` takes as `loaded_values`.

    The default provider is part of the policy, so it brings the whole policy with it.
    """
    values = SiteSettings.load().format_values(name for name in field_names if name != "chosen_provider")
    return values | get_policy_values() if "chosen_provider" in field_names else values


@transaction.atomic
def update_settings(values: dict[str, Any], loaded_values: FieldValues | None = None) -> SiteSettings:
    """Save `values`, keyed by the field names of `SiteSettings`, and apply them to what is served.

    A new default provider always answers, because a threshold fits only the provider that it was chosen for. Raises
    `StaleWriteError` if one of these settings has changed since `loaded_values`.
    """
    affects_serving = "chosen_provider" in values or "extra_providers" in values
    site_settings = _lock_terms_and_settings() if affects_serving else load_locked_settings()
    reject_stale_write("Settings", loaded_values, get_settings_values(list(values)))
    if not affects_serving:
        return update_site_settings(**values)
    if _get_default_provider(site_settings, values) != site_settings.default_provider:
        values = values | {"abstains": False}
    return _save_and_apply_settings(site_settings, values)


def enable_provider(provider: str) -> None:
    """Add `provider` to those that are trained and served, unless it is enabled already."""
    get_provider_class(provider)  # raises for an unknown name
    if provider in SiteSettings.load().enabled_providers:
        return
    with transaction.atomic():
        site_settings = _lock_terms_and_settings()
        extra_providers = list(dict.fromkeys([*site_settings.extra_providers, provider]))
        _save_and_apply_settings(site_settings, {"extra_providers": extra_providers})


def _lock_terms_and_settings() -> SiteSettings:
    """Lock all terms and then the site settings, and return the settings."""
    lock_terms(Term.objects.values_list("pk", flat=True))
    return load_locked_settings()


def _get_default_provider(site_settings: SiteSettings, values: dict[str, Any]) -> str:
    """Return the default provider that `site_settings` would have with `values`."""
    chosen_provider = values.get("chosen_provider", site_settings.chosen_provider)
    return SiteSettings(chosen_provider=chosen_provider).default_provider


def _save_and_apply_settings(old_settings: SiteSettings, values: dict[str, Any]) -> SiteSettings:
    """Save `values` over the locked `old_settings`, update the active models, and queue what a new policy needs.

    Unless `values` has "extra_providers", a replaced default provider stays enabled for the callers who name it.
    """
    provider = _get_default_provider(old_settings, values)
    if provider != old_settings.default_provider and "extra_providers" not in values:
        values = values | {"extra_providers": [name for name in old_settings.enabled_providers if name != provider]}
    # Read first, because the models of a provider that was disabled have missed every training since.
    trained_term_ids = set(_get_served_versions(provider).values_list("term", flat=True))

    site_settings = update_site_settings(**values)
    update_active_models(Term.objects.all())
    if "abstains" in values:  # Only a choice of policy or a new default provider sets it.
        _queue_missing_models(provider, trained_term_ids)
    return site_settings


def _get_served_versions(provider: str) -> QuerySet[ModelVersion]:
    return ModelVersion.objects.filter_served().filter(provider=provider, mode=Mode.M_WAY)


def _queue_missing_models(provider: str, trained_term_ids: set[int]) -> None:
    """Queue the training of `provider` for the terms outside `trained_term_ids`, and those that lack one mode of it."""
    terms_with_meanings = Meaning.objects.filter(retired=False).values("term")
    term_ids = []
    for active_model in ActiveModel.objects.filter(term__in=terms_with_meanings).order_by("term__key"):
        lacks_mode = active_model.provider != provider and not active_model.is_held
        if lacks_mode or active_model.term_id not in trained_term_ids:
            term_ids.append(active_model.term_id)
    enqueue_jobs("train", term_ids, {"provider": provider})

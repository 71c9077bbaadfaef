"""Reading and writing each term's active model: the one that answers callers who name no provider."""

from collections import defaultdict

from django.db.models import F, Q, QuerySet

from labeling.accounts.cache import invalidate_cache
from labeling.accounts.models import SiteSettings
from labeling.inventory.models import Term
from labeling.serving.models import ActiveModel, Mode, ModelVersion


def get_active_version(term: Term, mode: str = Mode.M_WAY) -> ModelVersion | None:
    """Return the version that answers requests for `term` in `mode` that name no provider, or None."""
    return get_active_versions(term).get(mode)


def get_active_versions(term: Term) -> dict[str, ModelVersion]:
    """Return the versions that answer requests for `term` that name no provider, by the request's mode.

    Their threshold is `version.term.active_model.min_confidence`, which costs no further query.
    """
    versions = ModelVersion.objects.filter_active().filter(term=term).index_by_request()
    return {mode: version for (_, mode), version in versions.items()}


def list_providers_to_train(term: Term) -> list[str]:
    """Return the enabled providers, starting with the default, and the active provider of `term` if it is not one."""
    active_providers = ModelVersion.objects.filter_active().filter(term=term).values_list("provider", flat=True)
    return list(dict.fromkeys([*SiteSettings.load().enabled_providers, *active_providers]))


def update_active_models(terms: QuerySet[Term]) -> None:
    """Bring the active models of the locked `terms`, and their served providers, in line with the site settings.

    Nothing else writes the `provider` and `min_confidence` of an `ActiveModel`. Call it after any change to the live
    versions, a hold, the policy or the enabled providers.
    """
    site_settings = SiteSettings.load()
    versions = ModelVersion.objects.filter(term__in=terms)
    live_versions = versions.filter_usable().filter(live=True).order_by("id")
    modes_by_term: dict[int, dict[str, set[str]]] = defaultdict(dict)
    for term_id, provider, mode in live_versions.values_list("term", "provider", "mode"):
        modes_by_term[term_id].setdefault(provider, set()).add(mode)
    stored_models = {model.term_id: model for model in ActiveModel.objects.filter(term__in=terms)}

    changed_models = []
    for term_id, modes_by_provider in modes_by_term.items():
        stored_model = stored_models.get(term_id, ActiveModel())
        if stored_model.is_held and stored_model.provider in modes_by_provider:
            continue
        provider = _choose_provider(stored_model.provider, modes_by_provider, site_settings)
        if provider == site_settings.default_provider:
            min_confidence = site_settings.min_confidence
        elif provider == stored_model.provider:
            min_confidence = stored_model.min_confidence
        else:
            min_confidence = 0  # A threshold fits only the confidences of the provider that it was chosen for.
        if (provider, min_confidence) != (stored_model.provider, stored_model.min_confidence):
            changed_models.append(ActiveModel(term_id=term_id, provider=provider, min_confidence=min_confidence))
    ActiveModel.objects.bulk_create(
        changed_models, update_conflicts=True, unique_fields=["term"], update_fields=["provider", "min_confidence"]
    )

    is_in_use = Q(provider__in=site_settings.enabled_providers) | Q(provider=F("term__active_model__provider"))
    used_ids = versions.filter(is_in_use).values("pk")
    versions.filter(is_enabled=False, pk__in=used_ids).update(is_enabled=True)
    versions.filter(is_enabled=True).exclude(pk__in=used_ids).update(is_enabled=False)
    invalidate_cache()


def _choose_provider(active_provider: str, modes_by_provider: dict[str, set[str]], site_settings: SiteSettings) -> str:
    """Return the provider that should be active for a term, given the modes in which each has a live version.

    The default provider takes over once it answers every mode that `active_provider` does. Another provider takes over
    only if the term would otherwise have no model, or no M-way model.
    """
    candidates = list(modes_by_provider)
    m_way_candidates = [provider for provider in candidates if Mode.M_WAY in modes_by_provider[provider]]
    candidates = m_way_candidates or candidates
    active_modes = modes_by_provider[active_provider] if active_provider in candidates else set()
    default_provider = site_settings.default_provider
    if default_provider in candidates and modes_by_provider[default_provider] >= active_modes:
        return default_provider
    preferred_providers = [active_provider, *site_settings.enabled_providers, *candidates]
    return next(provider for provider in preferred_providers if provider in candidates)

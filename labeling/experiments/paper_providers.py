"""The providers that the two papers describe, and their training beside a term's active model."""

from importlib.util import find_spec

from labeling.accounts.models import SiteSettings
from labeling.core.progress import Progress
from labeling.evaluation.services import score_term
from labeling.inventory.models import Term
from labeling.serving.active import get_active_version
from labeling.serving.policy import update_settings
from labeling.training.services import train_models
from providers.install_gensim import INSTALL_COMMAND

DULUTH_PROVIDERS = ("duluth1", "duluth2", "duluth3", "duluth4", "duluth5", "duluth-b")
GENSIM_PROVIDERS = ("lda", "vote")
PAPER_PROVIDERS = ("naive-bayes", *GENSIM_PROVIDERS, *DULUTH_PROVIDERS)
"""Those that the papers' tables and figures measure."""
MISSING_GENSIM_MESSAGE = (
    f"LDA, the vote and the experiments need gensim, which is not installed. To add it, run `{INSTALL_COMMAND}`."
)


def is_gensim_installed() -> bool:
    return find_spec("gensim") is not None


def list_trainable_providers() -> list[str]:
    """Return those of `PAPER_PROVIDERS` whose dependencies are installed."""
    excluded_providers = () if is_gensim_installed() else GENSIM_PROVIDERS
    return [name for name in PAPER_PROVIDERS if name not in excluded_providers]


def list_disabled_providers(site_settings: SiteSettings) -> list[str]:
    """Return the trainable providers that `site_settings` do not enable."""
    return [name for name in list_trainable_providers() if name not in site_settings.enabled_providers]


def enable_paper_providers() -> bool:
    """Enable all trainable providers, and return whether any was disabled."""
    site_settings = SiteSettings.load()
    disabled_providers = list_disabled_providers(site_settings)
    if disabled_providers:
        update_settings({"extra_providers": [*site_settings.extra_providers, *disabled_providers]})
    return bool(disabled_providers)


def train_paper_providers(term: Term, progress: Progress) -> str:
    """Train and score the papers' providers for `term`, except those that would replace its active model.

    A new version of the active provider would, and so would one of the default provider. So would any M-way version
    if the term has no active one. Return a summary for users.
    """
    active_version = get_active_version(term)
    if active_version is None:
        return "Left out, because it has no active model."
    protected_providers = (active_version.provider, SiteSettings.load().default_provider)
    provider_names = [name for name in list_trainable_providers() if name not in protected_providers]
    summary = train_models(term, provider_names, None, progress.create_subrange(0, 0.8))
    score_term(term, progress.create_subrange(0.8, 1))
    return summary

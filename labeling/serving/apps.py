"""The Django configuration of the `serving` app."""

from django.apps import AppConfig


class ServingConfig(AppConfig):
    """Connects the signals that keep the prediction cache up to date."""

    name = "labeling.serving"

    def ready(self) -> None:
        """Invalidate the in-process cache whenever a row that predictions depend on is saved or deleted."""
        # Models can be imported only once the apps are loaded.
        from labeling.accounts.cache import invalidate_cache_on_write
        from labeling.accounts.models import SiteSettings, Token, User
        from labeling.inventory.models import Meaning, Term
        from labeling.serving.models import ActiveModel, ModelVersion

        invalidate_cache_on_write(SiteSettings, Token, User, Term, Meaning, ModelVersion, ActiveModel)

"""A base class for forms whose response is a page and not a redirect, so that reloading it submits them again."""

import secrets

from django import forms
from django.contrib.sessions.backends.base import SessionBase

USED_KEYS_SESSION_KEY = "used_submission_keys"
MAX_USED_KEYS = 50


class SingleUseForm(forms.Form):
    """Carries a random key in a hidden field, by which a repeated submission is recognized."""

    submission_key = forms.CharField(
        widget=forms.HiddenInput, required=False, max_length=64, initial=lambda: secrets.token_urlsafe(16)
    )

    def is_used(self, session: SessionBase) -> bool:
        """Return whether `mark_used` has been called in `session` for an earlier submission of this form."""
        return self["submission_key"].data in session.get(USED_KEYS_SESSION_KEY, [])

    def mark_used(self, session: SessionBase) -> None:
        """Record in `session` that this valid submission has been saved."""
        if key := self.cleaned_data["submission_key"]:
            session[USED_KEYS_SESSION_KEY] = [key, *session.get(USED_KEYS_SESSION_KEY, [])][:MAX_USED_KEYS]

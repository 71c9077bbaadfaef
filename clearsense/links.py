"""Absolute URLs that both the pages and the API give to users."""

from django.http import HttpRequest
from django.urls import reverse

from labeling.accounts.models import User
from labeling.accounts.services import create_password_key


def build_password_link(request: HttpRequest, user: User) -> str:
    """Return a one-time URL, on the host of `request`, at which `user` sets a password."""
    return request.build_absolute_uri(reverse("join", args=[create_password_key(user)]))
